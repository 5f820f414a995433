import numba
import numpy as np
import pytest

from stream_skel.policy import trial
from stream_skel.skeleton import disturbance, perturbation, slots
from stream_skel.skeleton.fitting import fit, fit_one, log_volume, measured
from stream_skel.skeleton.layout import KEPT
from stream_skel.skeleton.tuning import TUNING
from tests.skeleton import naive
from tests.skeleton.banks import FLOOR, empty_bank, some_covariance


def test_a_fit_is_the_sample_moments_shrunk_toward_the_prior():
    rng, bank = np.random.default_rng(0), empty_bank(4)
    rows, k = rng.normal(size=(30, 4)) * [1, 2, 3, 4], slots.add_skeleton(bank, 1)
    bank.pooled[:4, :4] = pooled = some_covariance(4, rng)
    fit_one(bank, k, rows)
    expected = naive.shrunk(rows, naive.shrunk(rows, pooled, 64), 8) + FLOOR * np.eye(4)
    distances = [naive.distance(x, rows.mean(0), expected) for x in rows]
    assert measured(bank, k, rows)[0] == pytest.approx(distances, rel=1e-4)


def test_a_fit_with_a_third_missing_recovers_the_covariance():
    rng, bank = np.random.default_rng(0), empty_bank(4)
    covariance, k = some_covariance(4, rng), slots.add_skeleton(bank, 1)
    rows = rng.multivariate_normal(np.ones(4), covariance, 5000)
    rows[:, 1:][rng.random((5000, 3)) < 0.4] = np.nan
    fit(bank, rows, np.full(5000, k), np.array([k]), True)
    assert bank.covariances[k, :4, :4] == pytest.approx(covariance, abs=0.12)
    assert bank.means[k, :4] == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize(("d", "n"), [(1, 3), (16, 32), (17, 65), (40, 200)])
def test_interleaved_skeletons_get_their_own_moments_however_far_out(d, n):
    rng, bank = np.random.default_rng(d), empty_bank(d)
    chosen = np.array([slots.add_skeleton(bank, owner) for owner in (1, 1, 2)])
    homes = rng.permutation(np.repeat([-1, *chosen], n))
    rows = rng.normal(size=(4 * n, d)) + 1e6 * homes[:, None]
    fit(bank, rows, homes, chosen, True)
    for k in chosen:
        own = rows[homes == k]
        covariance = np.cov(own.T, bias=True).reshape(d, d)
        assert bank.skeletons["count"][k] == n
        assert bank.means[k, :d] == pytest.approx(own.mean(0), abs=1e-7)
        assert bank.covariances[k, :d, :d] == pytest.approx(covariance, abs=1e-7)


@pytest.mark.parametrize("d", [1, 5, 20])
def test_the_volume_within_parts_is_that_of_their_residuals(d):
    rng, bank = np.random.default_rng(d), empty_bank(d)
    parts = rng.integers(3, size=150)
    rows = rng.normal(size=(150, d)) + 9 * parts[:, None]
    residuals = np.vstack([rows[parts == p] - rows[parts == p].mean(0) for p in range(3)])
    expected = np.linalg.slogdet(residuals.T @ residuals / 150 + FLOOR * np.eye(d))[1] / 2
    assert log_volume(bank, rows, parts, 3) == pytest.approx(expected, abs=1e-6)


@numba.njit
def measure_columns(bank, k, columns, out):
    disturbance.measure_columns(bank, k, columns, out)


def fitted(d):
    """A bank, its one skeleton, the rows behind that and the covariance that it should have."""
    rng, bank = np.random.default_rng(d), empty_bank(d)
    bank.pooled[:d, :d] = pooled = some_covariance(d, rng)
    rows, k = rng.multivariate_normal(np.ones(d), pooled, 70), slots.add_skeleton(bank, 1)
    fit_one(bank, k, rows)
    prior = max(8, d / 2)
    shape = naive.shrunk(rows, naive.shrunk(rows, pooled, 8 * prior), prior) + FLOOR * np.eye(d)
    return bank, k, rows, shape


@pytest.mark.parametrize("d", [1, 6, 16, 17, 50])
def test_distances_are_the_same_by_column_by_row_and_along_the_axes(d):
    bank, k, rows, shape = fitted(d)
    expected = [naive.distance(x, rows.mean(0), shape) for x in rows]
    holed = rows.copy()
    holed[33, -1] = np.nan
    case = trial.buffer_of(holed, np.zeros(70, KEPT), np.zeros(70, np.int64))
    measure_columns(bank, k, case.columns, case.distances)
    by_column = np.where(np.arange(70) == 33, np.nan, expected)
    assert case.distances[:70] == pytest.approx(by_column, rel=1e-3, abs=1e-5, nan_ok=True)
    assert not bank.skeletons["has_axes"][k]
    assert measured(bank, k, rows)[0] == pytest.approx(expected, rel=1e-4)
    perturbation.decompose(bank, k)
    assert measured(bank, k, rows)[0] == pytest.approx(expected, rel=1e-4)


def test_a_push_keeps_its_direction_when_the_axes_are_found():
    bank, k, rows, _ = fitted(6)
    move = rows[0] - rows.mean(0)
    bank.pushes[k, :6] = move @ bank.whiteners[k, :6, :6]
    perturbation.decompose(bank, k)
    assert bank.pushes[k, :6] == pytest.approx(move @ bank.whiteners[k, :6, :6], abs=1e-4)


def test_at_the_cap_the_weakest_is_folded_into_its_nearest_with_their_moments_kept():
    rng, bank = np.random.default_rng(0), empty_bank(3)
    groups = [rng.normal(size=(40, 3)) + 20 * n for n in range(TUNING.family_cap - 1)]
    groups.append(rng.normal(size=(10, 3)) + 43)
    made = [slots.add_skeleton(bank, 1) for _ in groups]
    for k, group in zip(made, groups, strict=True):
        fit_one(bank, k, group)
    assert slots.add_skeleton(bank, 1) == made[-1]
    both = np.r_[groups[2], groups[-1]]
    assert bank.means[made[2], :3] == pytest.approx(both.mean(0))
    assert bank.covariances[made[2], :3, :3] == pytest.approx(np.cov(both.T, bias=True))
