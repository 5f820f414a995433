"""Following drift without swallowing the intruder, on generated streams."""

import numpy as np
import pytest

from stream_skel import SkeletonClassifier

pytestmark = pytest.mark.parametrize(("d", "seed"), [(2, 0), (2, 1), (6, 2), (6, 3), (20, 4)])


class Plant:
    """Two unit Gaussians: "a" at the origin, with 70% of the readings, and "b" far from it."""

    def __init__(self, d, seed):
        self.d, self.rng = d, np.random.default_rng(seed)
        rows, truth = self.stream(1000)
        self.model = SkeletonClassifier().bootstrap(rows, truth)

    def at(self, first, second=0.0):
        """A place, or a path of places, in the first two features."""
        first, second = np.broadcast_arrays(first, second)
        return np.stack([first, second, *[np.zeros_like(first)] * (self.d - 2)], -1)

    def stream(self, count, share=0.0, where=0.0, spread=1.0):
        """Rows and their classes; a `share` of them are "new", around `where`."""
        rows, draw = self.rng.normal(size=(count, self.d)), self.rng.random((2, count))
        truth = np.where(draw[0] < share, "new", np.where(draw[1] < 0.3, "b", "a"))
        rows[truth == "b", -1] -= 25
        return np.where((truth == "new")[:, None], rows * spread + where, rows), truth

    def say(self, rows, labels=None):
        return self.model.observe_many(rows, labels)["label"].to_numpy()


@pytest.fixture
def plant(d, seed):
    return Plant(d, seed)


@pytest.mark.parametrize("count", [2000, 20_000])
def test_a_class_that_drifts_ten_deviations_keeps_its_name_and_shows_it(plant, count):
    rows, truth = plant.stream(count)
    rows[truth == "a"] += plant.at(np.linspace(0, 10, count))[truth == "a"]
    assert (plant.say(rows) == truth).mean() > 0.97
    moved, still = plant.model.drift("a"), plant.model.drift("b")
    assert plant.model.counts.proposals_made == 0
    assert moved.shift == pytest.approx(10, rel=0.15) and still.shift < 0.6
    assert next(iter(moved.features)) == 0
    assert moved.spread == pytest.approx(1, abs=0.2) and still.rotation < 0.2


def test_a_class_that_widens_keeps_its_name_and_shows_its_spread(plant):
    rows, truth = plant.stream(30_000)
    rows[truth == "a"] *= np.minimum(np.linspace(1, 2.5, 30_000), 2)[truth == "a", None]
    assert (plant.say(rows) == truth).mean() > 0.97
    drift = plant.model.drift("a")
    assert drift.spread == pytest.approx(2, rel=0.1) and drift.rotation < 0.25
    assert plant.model.counts.proposals_made == 0


def test_a_class_that_turns_shows_its_rotation(d, seed):
    rows = np.random.default_rng(seed).normal(size=(41_000, d)) * ([3.0] + [1.0] * (d - 1))
    angle = np.clip(np.linspace(-0.05, 1.5, len(rows)), 0, np.pi / 3)
    turned = (rows[:, 0] + 1j * rows[:, 1]) * np.exp(1j * angle)
    rows[:, 0], rows[:, 1] = turned.real, turned.imag
    model = SkeletonClassifier().bootstrap(rows[:1000], ["a"] * 1000)
    assert (model.observe_many(rows[1000:])["label"] == "a").mean() > 0.97
    assert model.drift("a").rotation > 0.5 and model.drift("a").shift < 0.6


@pytest.mark.parametrize(("count", "share"), [(4000, 0.3), (30_000, 0.1), (30_000, 0.6)])
def test_a_class_that_creeps_out_of_a_known_one_is_proposed(plant, count, share):
    rows, truth = plant.stream(count, share, plant.at(np.minimum(np.linspace(0, 9, count), 7)))
    said, truth = plant.say(rows)[-count // 6 :], truth[-count // 6 :]
    names = [proposal.name for proposal in plant.model.proposals]
    assert np.isin(said[truth == "new"], names).mean() > 0.9
    assert (said[truth == "a"] == "a").mean() > 0.95


def test_a_class_that_comes_ever_more_often_beside_a_known_one_is_proposed(plant):
    rows, truth = plant.stream(8000, np.linspace(0, 0.4, 8000), plant.at(5.0))
    said, truth = plant.say(rows)[-2000:], truth[-2000:]
    assert (said[truth == "new"] == "new-1").mean() > 0.85
    assert (said[truth == "a"] == "a").mean() > 0.95


@pytest.mark.parametrize(("share", "spread"), [(0.3, 1), (0.01, 1), (0.2, 4), (0.2, 0.1)])
def test_one_new_class_gets_one_name(plant, share, spread):
    rows, truth = plant.stream(20_000, share, plant.at(8.0 * max(spread, 1)), spread)
    said = plant.say(rows)[truth == "new"]
    assert (said[len(said) // 2 :] == "new-1").mean() > 0.95
    assert plant.model.counts.proposals_made == 1


@pytest.mark.parametrize("share", [0.3, 1.0])
def test_two_that_arrive_together_get_two_names(plant, share):
    second = plant.rng.random(3000) < 0.5
    rows, truth = plant.stream(3000, share, plant.at(10.0, 10.0 * second))
    said, new = plant.say(rows), (truth == "new") & (np.arange(3000) > 500)
    assert plant.model.counts.proposals_made == 2
    assert abs(np.corrcoef(said[new] == "new-1", second[new])[0, 1]) > 0.98


def test_one_straight_after_another_gets_its_own_name(plant):
    rows = plant.stream(600, 1.0, plant.at(12.0, np.repeat([0.0, 10.0], 300)))[0]
    said = plant.say(rows)
    assert set(said[60:300]) == {"new-1"} and set(said[360:]) == {"new-2"}


@pytest.mark.parametrize(("share", "reach"), [(0.01, 10), (0.05, 10), (0.02, 50), (0.1, 30)])
def test_scattered_outliers_get_no_name(plant, share, reach):
    rows, truth = plant.stream(20_000, share)
    rows[truth == "new"] = plant.rng.uniform(-reach, reach, ((truth == "new").sum(), plant.d))
    said = plant.say(rows)
    assert plant.model.counts.proposals_made == 0
    assert (said == truth)[truth != "new"].mean() > 0.97


def test_classes_that_return_after_100_000_readings_get_their_old_names(plant):
    plant.say(plant.stream(2000, 0.3, plant.at(8.0))[0])
    assert (plant.say(plant.rng.normal(size=(100_000, plant.d))) == "a").mean() > 0.98
    rows, truth = plant.stream(1000, 0.3, plant.at(8.0))
    assert (plant.say(rows) == np.where(truth == "new", "new-1", truth)).mean() > 0.97
    assert plant.model.counts.proposals_made == 1


def test_an_intruder_never_becomes_normal_by_persisting(plant):
    decisions = plant.model.observe_many(plant.stream(50_000, 1.0, plant.at(9.0))[0])
    assert set(decisions["status"][100:]) <= {"proposed", "unknown"}
    assert decisions["novelty"][-1000:].median() > 1.5


def test_a_wandering_run_of_strange_readings_gets_one_name(d, seed):
    def wander(count):
        steps = rng.normal(size=(count, d))
        for n in range(1, count):
            steps[n] = 0.9 * steps[n - 1] + 0.44 * steps[n]
        return steps

    rng = np.random.default_rng(seed)
    model = SkeletonClassifier().bootstrap(wander(3000), ["a"] * 3000)
    fault = wander(600)
    fault[:, 0] += np.linspace(10, 70, 600)
    assert (model.observe_many(fault)["label"] == "new-1").mean() > 0.85
    assert model.counts.proposals_made == 1


@pytest.mark.parametrize("frozen", [slice(None), slice(1)])
def test_a_sensor_frozen_on_a_plausible_value_does_not_make_its_thaw_strange(plant, frozen):
    rows = plant.rng.normal(size=(20_000, plant.d))
    rows[:, frozen] = 0.5
    plant.say(rows)
    rows, truth = plant.stream(1000)
    assert (plant.say(rows) == truth).mean() > 0.93
    assert plant.model.counts.proposals_made == 0


def test_labels_that_agree_turn_a_proposal_into_that_class(plant):
    plant.say(plant.stream(1000, 0.3, plant.at(9.0))[0])
    rows, truth = plant.stream(1000, 0.3, plant.at(9.0))
    plant.say(
        rows, np.where(np.arange(1000) % 20 == 0, np.where(truth == "new", "leak", truth), None)
    )
    leak = plant.model.describe("new-1")
    assert (leak.name, leak.status, leak.alert) == ("leak", "known", True)
    assert plant.model.proposals == []


def test_labels_of_the_known_classes_alone_never_name_an_intruder_beside_them(plant):
    plant.say(plant.stream(2000, 0.3, plant.at(5.0))[0])
    rows, truth = plant.stream(20_000, 0.3, plant.at(5.0))
    said = plant.say(rows, np.where(truth == "new", None, truth))
    assert [proposal.name for proposal in plant.model.proposals] == ["new-1"]
    assert (said[truth == "new"] == "new-1").mean() > 0.85


def test_late_labels_correct_a_class_that_jumped(plant):
    rows, truth = plant.stream(3000, 0.5, plant.at(12.0))
    truth = np.where(truth == "new", "b", truth)
    readings = [dict(enumerate(row)) for row in rows.tolist()]
    said = []
    for n, x in enumerate(readings):
        said.append(plant.model.observe_one(x).label)
        if n >= 300 and n % 10 == 0:
            plant.model.learn_one(readings[n - 300], truth[n - 300])
    assert (said == truth)[1000:].mean() > 0.97
