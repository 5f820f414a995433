"""The classifier on data too wide for whole covariances."""

import lzma

import numpy as np
import pytest

from scripts.benchmark.wide_plant import WidePlant
from stream_skel import SkelError, SkeletonClassifier, storage
from stream_skel.policy.sampling import placed
from stream_skel.policy.splitting import two_groups
from stream_skel.skeleton.bank import NONE
from stream_skel.skeleton.fitting import measured
from stream_skel.skeleton.tuning import MOST_NARROW
from tests.model.format_1 import FOLDER


def started(features=200, classes=3, seed=600, **options):
    plant = WidePlant(features, classes)
    return plant, SkeletonClassifier(**options).bootstrap(*plant.draw(seed))


def right(model, rows, truth):
    return (model.observe_many(rows).label.to_numpy() == truth).mean()


def assert_finds_the_new_class(model, plant):
    rows, truth = plant.draw(1200, new=0.2)
    said, new = model.observe_many(rows).label.to_numpy(), truth == plant.classes
    assert (said[new][-100:] == "new-1").mean() > 0.9
    assert model.counts.proposals_made == 1 and not (said[~new] == "new-1").any()


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("features", "noise"), [(64, 1), (128, 0.05), (256, 0.05), (512, 1)])
def test_nothing_new_gives_no_proposal_and_a_new_class_gives_one(features, noise, shared):
    plant = WidePlant(features, shared=shared, noise=noise)
    model = SkeletonClassifier().bootstrap(*plant.draw(2000))
    assert right(model, *plant.draw(3000)) > 0.97
    assert not model.counts.proposals_made
    assert_finds_the_new_class(model, plant)


def test_two_groups_are_sought_with_a_class_s_own_factors_whitened():
    """Otherwise those few directions are all that varies, and chance cuts the class along one."""
    plant = WidePlant(512)
    engine = SkeletonClassifier().bootstrap(*plant.draw(2000))._engine
    bank, (rows, truth) = engine.bank, plant.draw(1000)
    for label in range(10):
        (k,), own = (
            bank.skeletons_of(engine.register.slots[label]),
            placed(bank, rows[truth == label]),
        )
        assert not two_groups(bank, k, own, np.empty(len(own), np.bool_))
        distances = measured(bank, NONE, own)[0]
        assert distances.std() < 0.15 * distances.mean()


def test_the_widest_readings_take_little_memory_and_wider_ones_are_refused():
    plant, model = started(4096, 2, 200)
    assert right(model, *plant.draw(300)) > 0.95
    assert sum(array.nbytes for array in model._engine.bank.arrays.values()) < 80e6
    with pytest.raises(SkelError, match="4,096"):
        SkeletonClassifier().bootstrap(np.ones((2, 4097)))


@pytest.mark.parametrize("shared", [False, True])
def test_an_unlabelled_seed_finds_the_classes(shared):
    plant = WidePlant(200, 4, shared=shared)
    plant.means /= 4 if shared else 1  # shared factors then outweigh the classes in every feature
    model = SkeletonClassifier().bootstrap(plant.draw(800)[0])
    rows, truth = plant.draw(1000)
    said = model.observe_many(rows).label
    assert len({pair for pair in zip(said, truth, strict=True) if isinstance(pair[0], str)}) == 4
    assert len(model.classes) == 4 and said.notna().mean() > 0.95


def test_a_cold_start_learns_from_labels_mostly_by_first_order_steps():
    plant, model = WidePlant(200, 3), SkeletonClassifier()
    model.learn_many(*plant.draw(3000))
    assert right(model, *plant.draw(500)) > 0.95
    assert model.counts.first_order_steps > 3 * model.counts.exact_steps


def test_a_cold_start_that_grows_wide_keeps_its_classes():
    plant, model = WidePlant(MOST_NARROW + 20, 3), SkeletonClassifier()
    rows, truth = plant.draw(900)
    model.learn_many(rows[:600, : MOST_NARROW - 10], truth[:600])
    model.learn_many(rows[600:601, : MOST_NARROW + 10], truth[600:601])
    assert (model.predict_many(rows[601:]) == truth[601:]).mean() > 0.95
    model.learn_many(*plant.draw(1500))
    rows, truth = plant.draw(300)
    assert (model.predict_many(rows) == truth).all()
    SkeletonClassifier.from_state(model.to_state())


def test_values_may_be_missing_from_the_seed_and_from_the_stream():
    plant = WidePlant(200, 3)

    def holed(count, share):
        rows, truth = plant.draw(count)
        return np.where(plant.rng.random(rows.shape) < share, np.nan, rows), truth

    model = SkeletonClassifier().bootstrap(*holed(600, 0.2))
    for share in (0.2, 0.6, 0.0):
        assert right(model, *holed(1000, share)) > 0.95
    assert_finds_the_new_class(model, plant)


def test_a_feature_that_leaves_the_others_or_first_moves_is_blamed():
    plant = WidePlant(200, 3)
    rows, truth = plant.draw(601)
    rows[:, 5] = 7.0
    model = SkeletonClassifier().bootstrap(rows[:600], truth[:600])
    for feature, move in ((40, 25.0), (5, 0.001)):
        x = dict(enumerate(rows[600] + move * np.eye(200)[feature]))
        assert model.score_one(x) > 1 and model.explain_one(x)[feature] > 0.6


def test_drift_tells_a_move_and_a_new_factor_from_chance():
    plant, model = started(classes=1, seed=300)
    model.learn_many(*plant.draw(3000))
    calm = model.drift(0)
    assert calm.shift < 0.3 and calm.rotation < 0.1 and calm.spread == pytest.approx(1, abs=0.1)
    for _ in range(8):
        plant.means[0, 9] += 1
        model.learn_many(*plant.draw(300))
    assert next(iter(model.drift(0).features)) == 9
    plant.loadings[0, 0] = 0.7 * plant.rng.normal(size=200)
    model.learn_many(*plant.draw(2000))
    assert model.drift(0).rotation > 0.5


def test_a_rebaseline_takes_a_recalibration_and_keeps_a_fault():
    plant, model = started(classes=1, seed=300)
    assert_finds_the_new_class(model, plant)
    model.accept("new-1", name="leak")
    plant.means[0] += 2
    model.rebaseline(plant.draw(300)[0])
    rows, truth = plant.draw(500, new=0.3)
    assert right(model, rows, np.array([0, "leak"], object)[truth]) > 0.95


@pytest.mark.parametrize("disturbance", ["full", "rotation"])
def test_a_saved_model_goes_on_alike_and_questions_change_nothing(tmp_path, disturbance):
    plant, model = started(disturbance=disturbance)
    model.observe_many(plant.draw(700, new=0.1)[0])
    model.save(tmp_path / "model")
    twin, (rows, truth) = SkeletonClassifier.load(tmp_path / "model"), plant.draw(600, new=0.1)
    x = dict(enumerate(rows[0]))
    assert twin.memberships_one(x) and twin.explain_one(x) and twin.drift(0)
    geometry = twin.geometry()
    assert geometry.covariances.shape == (len(geometry.labels), 64, 64)
    loop = [twin.observe_one(dict(enumerate(row))).novelty for row in rows]
    assert model.observe_many(rows).novelty.tolist() == loop
    assert storage.encode(twin.to_state()) == storage.encode(model.to_state())
    assert (model.predict_many(rows) == truth)[truth < 3].mean() > 0.95


def test_a_class_goes_to_a_sibling_model():
    plant, model = started()
    sibling = SkeletonClassifier.from_state(model.to_state())
    assert_finds_the_new_class(model, plant)
    sibling.adopt_class(model.export_class("new-1"), "leak")
    assert right(sibling, plant.draw(200, new=1.0)[0], "leak") > 0.9


def test_a_wide_model_and_class_of_format_1_go_on():
    """Release 0.1.0 wrote them, with whole covariances, after 400 readings of this plant."""
    stored = storage.decode(lzma.decompress((FOLDER / "wide/format-1.skel.xz").read_bytes()), "it")
    plant, names = WidePlant(130, 1), np.array(["idle", "leak"], object)
    plant.draw(1000)
    model, sibling = (SkeletonClassifier.from_state(stored["classifier"]) for _ in range(2))
    sibling.forget("leak")
    sibling.dismiss("new-1")
    sibling.adopt_class(stored["exported"], "leak")
    for each in (model, sibling):
        rows, truth = plant.draw(2000, new=0.3)
        assert right(each, rows, names[truth]) > 0.95 and not each.proposals
        noisy = (rows + plant.rng.normal(size=rows.shape) * 1.5)[truth == 0]
        assert (each.score_many(noisy) > 1).mean() > 0.9
        SkeletonClassifier.from_state(each.to_state())


def _mostly_constant(rows):
    rows[:, 20:] = 3.0
    return rows


AWKWARD = {
    "mostly constant": _mostly_constant,
    "duplicated": lambda rows: np.tile(rows[:, :20], 10),
    "in odd units": lambda rows: (rows + 1e4) * np.geomspace(1e-9, 1e9, 200),
    "whole numbers": lambda rows: (rows / 4).round(),
    "with spikes": lambda rows: np.where(
        np.random.default_rng(0).random(rows.shape) < 2e-5, 1e9, rows
    ),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_features_do_no_harm(kind):
    plant = WidePlant(200, 3)
    (seed, labels), (rows, truth) = plant.draw(600), plant.draw(6000)
    model = SkeletonClassifier().bootstrap(AWKWARD[kind](seed), labels)
    assert right(model, AWKWARD[kind](rows), truth) > 0.95 and not model.proposals
    assert (model.score_many(AWKWARD[kind](plant.draw(100, new=1.0)[0])) > 1).mean() > 0.9


@pytest.mark.parametrize("count", [1, 2, 12, 45])
def test_a_small_class_beside_large_ones_keeps_its_readings(count):
    plant = WidePlant(300, 3, shared=True)
    seed = map(np.concatenate, zip(plant.draw(600), plant.draw(count, new=1.0), strict=True))
    model = SkeletonClassifier().bootstrap(*seed)
    rows, truth = plant.draw(2000, new=0.2)
    assert right(model, rows, truth) > 0.95 and not model.proposals


def test_identical_rows_make_a_model_and_a_stuck_reading_one_proposal():
    model = SkeletonClassifier().bootstrap(np.ones((50, 200)), ["still"] * 50)
    assert right(model, np.ones((200, 200)), "still") == 1
    assert model.score_many(np.ones((1, 200)) + np.eye(200)[:1])[0] > 1
    plant, model = started()
    rows, stuck = plant.draw(3000)[0], plant.draw(1, new=1.0)[0]
    rows[::3] = stuck
    model.observe_many(rows)
    assert model.counts.proposals_made == 1
    SkeletonClassifier.from_state(model.to_state())
