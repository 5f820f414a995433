import numpy as np
import pytest

from stream_skel import SkeletonClassifier


def false_alarms(d, seed, rate, *, missing=False, tails=None):
    rng = np.random.default_rng(seed)
    noise = rng.standard_t(tails, (31_000, d)) if tails else rng.normal(size=(31_000, d))
    rows = noise @ rng.normal(size=(d, d))
    model = SkeletonClassifier(false_alarm_rate=rate).bootstrap(rows[:1000], ["a"] * 1000)
    if missing:
        rows[rng.permuted(np.tile(np.arange(d) < d // 2, (len(rows), 1)), axis=1)] = np.nan
    return (model.observe_many(rows[1000:])["status"] != "known").mean()


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize(("rate", "tails"), [(0.002, None), (0.01, None), (0.05, None), (0.01, 5)])
@pytest.mark.parametrize("d", [2, 8, 30])
def test_the_false_alarm_rate_is_met_within_half_as_much_again(d, rate, tails, missing):
    assert rate / 1.5 < false_alarms(d, d, rate, missing=missing, tails=tails) < rate * 1.5


def test_a_time_ordered_seed_is_not_vouched_for_by_its_neighbours():
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.normal(size=(600, 6)), 20, axis=0) + rng.normal(size=(12_000, 6)) / 20
    model = SkeletonClassifier().bootstrap(rows[:2000], ["a"] * 2000)
    assert (model.score_many(rows[2000:]) > 1).mean() < 0.05


@pytest.mark.parametrize(
    ("count", "start", "length", "size"),
    [(600, 250, 30, 300), (600, 100, 10, 300), (300, 20, 8, 100)],
)
def test_one_glitch_in_the_seed_batch_does_not_blind_the_model(count, start, length, size):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(count, 5))
        rows[start : start + length, 2] += size
        model = SkeletonClassifier().bootstrap(rows, ["a"] * count)
        assert (model.score_many(rng.normal(size=(500, 5)) + 8 * np.eye(5)[0]) > 1).mean() > 0.95


def test_a_feature_with_no_value_in_the_seed_batch_makes_nothing_strange():
    rows = np.random.default_rng(0).normal(size=(3000, 3)) + 50 * np.eye(3)[2]
    model = SkeletonClassifier().bootstrap(rows[:1000] * [1, 1, np.nan], ["a"] * 1000)
    assert (model.observe_many(rows[1000:])["label"] == "a").mean() > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_mode_that_the_seed_batch_fitted_badly_reconfigures_its_class(seed):
    rng = np.random.default_rng(seed)
    rows, rare = rng.normal(size=(21_000, 6)), np.arange(21_000) % 150 == 7
    rows[rare] = rows[rare] / 30 + 3.5
    model = SkeletonClassifier().bootstrap(rows[:1000], ["a"] * 1000)
    said = model.observe_many(rows[1000:])["label"].to_numpy()
    assert (said[rare[1000:]][-100:] == "a").mean() > 0.9
    assert model.describe("a").skeletons > 1 and model.counts.proposals_made == 0


@pytest.mark.parametrize("count", [100, 140, 400])
def test_a_gaussian_with_few_rows_to_its_features_gets_one_skeleton(count):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(count, 130)) @ rng.normal(size=(130, 130))
    assert SkeletonClassifier().bootstrap(rows, ["a"] * count).describe("a").skeletons == 1


@pytest.mark.parametrize(("d", "classes", "seeded"), [(32, 10, 2000), (64, 3, 300), (128, 1, 200)])
def test_a_quiet_stream_of_many_features_never_comes_apart(d, classes, seeded):
    rng, count = np.random.default_rng(d), seeded + 20_000
    labels, mixing = rng.integers(classes, size=count), np.eye(d) + rng.normal(size=(d, d)) / 16
    rows = (rng.normal(0, 3, (classes, d))[labels] + rng.normal(size=(count, d))) @ mixing
    model = SkeletonClassifier().bootstrap(rows[:seeded], labels[:seeded])
    assert (model.observe_many(rows[seeded:])["status"] != "known").mean() < 0.015
    assert model.counts.proposals_made == 0
