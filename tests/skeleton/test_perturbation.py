import numba
import numpy as np
import pytest

from stream_skel import SkeletonClassifier
from stream_skel.skeleton import narrow
from stream_skel.skeleton.fitting import fit_all, measured
from stream_skel.skeleton.slots import add_skeleton
from stream_skel.skeleton.tuning import TUNING
from tests.skeleton import naive
from tests.skeleton.banks import FLOOR, covariance_with, empty_bank, learn, plant, some_covariance

SPECTRA = {
    "spread": lambda d: np.geomspace(0.003, 3, d),
    "tied": lambda d: np.ones(d),
    "two ties": lambda d: np.repeat([0.1, 2.0], d // 2),
    "rank-deficient": lambda d: np.r_[np.zeros(d // 2), np.geomspace(0.1, 3, d // 2)],
}


def readings(covariance, count, rng):
    values, axes = np.linalg.eigh(covariance)
    return rng.normal(size=(count, len(values))) * np.sqrt(np.maximum(values, 0)) @ axes.T


def score_error(bank, k, mean, covariance, probes):
    values, axes = np.linalg.eigh(covariance + FLOOR * np.eye(len(mean)))
    exact = (((probes - mean) @ axes) ** 2 / values).sum(1)
    return np.abs(measured(bank, k, probes)[0] / exact - 1).mean()


def first_order_share(head):
    return head["first_order_steps"] / (head["first_order_steps"] + head["exact_steps"])


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("d", [4, 16, 64])
def test_scores_stay_within_3_percent_of_an_exact_decomposition(d, spectrum):
    rng, bank = np.random.default_rng(d), empty_bank(d)
    covariance = covariance_with(SPECTRA[spectrum](d), rng)
    k = plant(bank, np.zeros(d), covariance + FLOOR * np.eye(d))
    rows = readings(covariance, 100_000, rng)
    learn(bank, k, rows)
    mean, exact = naive.fading_covariance(rows[-30_000:], np.zeros(d), TUNING.memory)
    assert bank.covariances[k, :d, :d] == pytest.approx(exact, abs=1e-4)
    assert score_error(bank, k, mean, exact, readings(covariance, 2000, rng)) < 0.03
    assert bank.axes[k, :d, :d].T @ bank.axes[k, :d, :d] == pytest.approx(np.eye(d), abs=1e-9)
    if spectrum == "spread":
        assert first_order_share(bank.head) >= 0.9


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("d", [4, 16, 64])
def test_the_classifier_itself_learns_by_first_order_steps(d, labelled):
    rng = np.random.default_rng(d)
    rows = readings(covariance_with(SPECTRA["spread"](d), rng), 41_000, rng)
    model = SkeletonClassifier().bootstrap(rows[:1000], ["a"] * 1000)
    model.learn_many(rows[1000:], ["a"] * 40_000 if labelled else None)
    counts = model.counts
    assert counts.first_order_steps >= max(9 * counts.exact_steps, 50)


@numba.njit
def step(bank, k):
    """Whether a first-order step was enough."""
    narrow.step(bank, k)
    return bank.head.first_order_steps == 1


def test_a_small_step_is_equations_16_and_17():
    rng, bank, d = np.random.default_rng(0), empty_bank(6), 6
    covariance = covariance_with(2.0 ** np.arange(d), rng)
    k = plant(bank, np.zeros(d), covariance)
    values, axes = bank.eigenvalues[k, :d].copy(), bank.axes[k, :d, :d].copy()
    e = rng.normal(size=d) * 3
    change = np.outer(e, e) / 2049 - covariance / 2048
    bank.covariances[k, :d, :d] += change * 2047 / 2048
    bank.pooled[:d, :d] += change
    assert step(bank, k)
    new_values, new_axes = naive.perturbed(values, axes, change)
    assert bank.eigenvalues[k, :d] - values == pytest.approx(new_values - values, abs=2e-4)
    assert bank.axes[k, :d, :d] - axes == pytest.approx(new_axes - axes, abs=1e-4)
    assert np.abs(new_axes - axes).max() > 1e-3


def test_a_change_too_large_for_first_order_is_solved_exactly():
    rng, bank, d = np.random.default_rng(0), empty_bank(8), 8
    k = plant(bank, np.zeros(d), some_covariance(d, rng))
    other = some_covariance(d, rng)
    bank.covariances[k, :d, :d] = bank.pooled[:d, :d] = other
    assert not step(bank, k)
    assert score_error(bank, k, np.zeros(d), other, readings(other, 100, rng)) < 1e-3


def test_a_reading_with_holes_adds_its_conditional_mean_and_covariance():
    rng, bank, d = np.random.default_rng(0), empty_bank(5), 5
    covariance = some_covariance(d, rng)
    k = plant(bank, np.zeros(d), covariance, count=99.0)
    before, x = bank.covariances[k, :d, :d].copy(), np.array([1.0, np.nan, -2.0, np.nan, 0.5])
    learn(bank, k, x[None])
    e, spread = naive.conditional(x, np.zeros(d), covariance)
    expected = 0.99 * before + 0.01 * (0.99 * np.outer(e, e) + spread)
    assert bank.covariances[k, :d, :d] == pytest.approx(expected, abs=1e-6)
    assert bank.means[k, :d] == pytest.approx(e / 100, abs=1e-6)


def test_counts_have_the_fits_and_each_skeleton_s_first_decomposition():
    rows = np.random.default_rng(0).normal(size=(420, 3))
    model = SkeletonClassifier().bootstrap(rows[:20], ["a"] * 20)
    counts = model.counts
    assert (counts.first_order_steps, counts.exact_steps, counts.factorisations) == (0, 0, 5 + 1)
    model.learn_many(rows[20:] / 2)  # each of little weight, and none doubtful
    model.memberships_one({0: 9.0})
    counts = model.counts
    assert (counts.exact_steps, counts.factorisations) == (1, 5 + 1)
    assert counts.first_order_steps >= 10


def test_a_few_holes_are_filled_in_a_second_pass_that_keeps_a_narrow_axis_narrow():
    rng, bank = np.random.default_rng(0), empty_bank(2)
    rows = rng.normal(size=(400, 1)) + rng.normal(size=(400, 2)) / 100
    rows[::10, 0] = np.nan
    k = add_skeleton(bank, 1)
    fit_all(bank, rows, np.full(400, k), np.array([k]))
    assert (bank.head["factorisations"], bank.skeletons[k]["count"]) == (2, 400)
    assert np.linalg.eigvalsh(bank.covariances[k, :2, :2])[0] == pytest.approx(1e-4, rel=0.2)
