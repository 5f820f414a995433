"""Cases that each fail without one rule for drift or proposals."""

import numpy as np
import pytest
from scipy.signal import lfilter

from stream_skel import SkeletonClassifier
from stream_skel.policy.tuning import TUNING

SEEDS = range(6)


def along(size, d=5, feature=0):
    return size * np.eye(d)[feature]


def started(rows, labels=None):
    return SkeletonClassifier().bootstrap(rows, ["a"] * len(rows) if labels is None else labels)


def slow_noise(rng, count, d=5):
    return lfilter([0.44], [1, -0.9], rng.normal(size=(count, d)), axis=0)


def mixed(rng, count, share, where):
    """Unit Gaussian rows of which a `share` are moved to `where`, and which those are."""
    moved = rng.random(count) < share
    return rng.normal(size=(count, len(where))) + moved[:, None] * where, moved


def said(model, rows):
    return model.observe_many(rows)["label"].to_numpy()


@pytest.mark.parametrize(
    ("seeded", "d", "size", "share", "count", "least"),
    [(1000, 30, 3.5, 0.4, 600, 0.2), (150, 8, 4, 0.1, 2000, 0.6)],
)
def test_an_intruder_at_the_edge_neither_moves_nor_widens_its_neighbour(
    seeded, d, size, share, count, least
):
    caught = []
    for rng in map(np.random.default_rng, SEEDS):
        model = started(rng.normal(size=(seeded, d)))
        rows, new = mixed(rng, count, share, along(size, d))
        caught.append((said(model, rows)[new] != "a").mean())
    assert np.mean(caught) > least


def test_the_lag_behind_a_drift_is_not_learnt_as_spread():
    rng = np.random.default_rng(0)
    model = started(rng.normal(size=(1000, 5)))
    swing = 3 * np.sin(np.arange(8000) / 150)
    model.learn_many(rng.normal(size=(8000, 5)) + np.outer(swing, along(1)))
    assert model.drift("a").spread < 1.02


def modes(rng, count):
    return rng.normal(size=(count, 5)) + np.outer(rng.integers(4, size=count), along(7))


def test_a_class_that_begins_later_beside_a_proposal_gets_its_own_name():
    names = []
    for rng in map(np.random.default_rng, SEEDS):
        model = started(modes(rng, 1000))
        for place in (0, 7):
            model.learn_many(rng.normal(size=(600, 5)) + along(20, feature=1) + along(place))
        names.append(model.counts.proposals_made)
    assert 1.6 < np.mean(names) <= 2


def test_where_known_classes_have_several_modes_a_new_one_may_too():
    for rng in map(np.random.default_rng, SEEDS):
        model = started(modes(rng, 1000))
        model.learn_many(mixed(rng, 1000, 0.5, along(7))[0] + along(20, feature=1))
        assert model.counts.proposals_made == 1


def test_a_run_that_jumps_gets_a_new_name():
    rng = np.random.default_rng(0)
    model, rows = started(slow_noise(rng, 3000)), slow_noise(rng, 600) + along(12)
    rows[300:] += along(40, feature=1)
    names = said(model, rows)
    assert set(names[100:300]) == {"new-1"} and set(names[400:]) == {"new-2"}


def test_a_run_just_past_the_threshold_is_proposed_from_its_one_visit():
    proposed = []
    for rng in map(np.random.default_rng, SEEDS):
        model = started(slow_noise(rng, 3000))
        model.learn_many(slow_noise(rng, 150) + along(4.6))
        proposed.append(model.counts.proposals_made > 0)
    assert np.mean(proposed) > 0.6


def test_after_a_long_spell_its_proposal_takes_no_reading_well_inside_a_known_class():
    taken = []
    for rng in map(np.random.default_rng, SEEDS):
        model = started(slow_noise(rng, 3000))
        model.learn_many(slow_noise(rng, 6000) + along(4.5))
        decisions = model.observe_many(slow_noise(rng, 2000))
        taken.append(((decisions.status == "proposed") & (decisions.novelty < 0.5)).sum())
    assert sum(taken) < 5


def test_in_a_correlated_stream_a_short_excursion_is_not_proposed():
    for rng in map(np.random.default_rng, SEEDS):
        model, rows = started(slow_noise(rng, 3000)), slow_noise(rng, 1500)
        rows[100:116] += along(12)
        model.learn_many(rows)
        assert model.counts.proposals_made == 0


def with_a_proposal(rng):
    model = started(rng.normal(size=(1000, 5)))
    model.learn_many(rng.normal(size=(200, 5)) + along(20))
    return model


def test_an_unknown_reading_beyond_a_proposal_waits_in_cr_as_that_proposals():
    model = with_a_proposal(np.random.default_rng(0))
    assert said(model, [along(20) + along(9, feature=1)]).tolist() == [None]
    bank = model._engine.bank
    latest = bank.kept[bank.kept["time"][: model.cr_capacity].argmax()]
    assert model._engine.register.name(bank.skeletons[latest["skeleton"]]["owner"]) == "new-1"


def test_a_proposal_grows_a_skeleton_for_a_part_too_rare_to_be_new():
    grown = []
    for rng in map(np.random.default_rng, range(12)):
        model = with_a_proposal(rng)
        model.learn_many(mixed(rng, 6000, 0.01, along(20) + along(4, feature=1))[0])
        grown.append(model.describe("new-1").skeletons > 1)
    assert np.mean(grown) > 0.3


def test_a_round_gives_back_the_readings_of_a_class_that_has_since_been_taught():
    left = []
    for rng in map(np.random.default_rng, SEEDS):
        model = started(rng.normal(size=(1000, 5)))
        model.learn_many(rng.normal(size=(9, 5)) + along(12))
        model.learn_many(rng.normal(size=(100, 5)) + along(12), ["b"] * 100)
        model.learn_many(rng.normal(size=(1100, 5)))
        left.append((model.geometry().cr[:, 0] > 8).sum())
    assert np.mean(left) < 7  # those in the class's outer half stay


def test_an_event_does_not_raise_the_threshold():
    rng = np.random.default_rng(0)
    model, rows = started(rng.normal(size=(2000, 5))), rng.normal(size=(5000, 5))
    rows[::12] = rng.uniform(-30, 30, rows[::12].shape)
    model.learn_many(rows)
    assert (model.score_many(rng.normal(size=(20_000, 5))) > 1).mean() > 0.004


def test_a_calm_spell_does_not_lower_the_threshold():
    rng = np.random.default_rng(0)
    model = started(rng.normal(size=(2000, 5)))
    model.learn_many(rng.normal(size=(20_000, 5)) * 0.3)
    assert (model.score_many(rng.normal(size=(5000, 5))) > 1).mean() < 0.02


def test_labels_teach_which_feature_decides():
    rows = np.random.default_rng(0).random((5000, 12))
    labels, model = (rows[:, 0] * 6).astype(int) % 2, SkeletonClassifier()
    model.learn_many(rows[:4000], labels[:4000])
    odds = model.predict_proba_many(rows[4000:])[[0, 1]].to_numpy()
    assert odds[np.arange(1000), labels[4000:]].mean() > 0.88


def test_labels_raise_the_trust_in_skeletons_that_describe_their_classes():
    rng, model = np.random.default_rng(0), SkeletonClassifier()
    labels = rng.integers(2, size=1500)
    model.learn_many(
        rng.normal(size=(1500, 2)) * (1 + 3 * labels[:, None]) @ [[1, 1], [0, 0.1]], labels
    )
    assert model._engine.bank.head["trust"] > TUNING.first_trust
