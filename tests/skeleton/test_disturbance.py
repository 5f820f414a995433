import numba
import numpy as np
import pytest

from stream_skel.skeleton import disturbance
from stream_skel.skeleton.bank import TAILS
from tests.skeleton import naive
from tests.skeleton.banks import empty_bank, measure, plant, some_covariance


def one_skeleton(d, count=2048.0):
    rng = np.random.default_rng(d)
    bank, mean, covariance = empty_bank(d), rng.normal(size=d), some_covariance(d, rng)
    k = plant(bank, mean, covariance, count=count)
    return bank, k, mean, covariance, rng.multivariate_normal(mean, covariance, 20)


@pytest.mark.parametrize("d", [1, 4, 16, 37])
def test_the_full_disturbance_follows_from_the_mahalanobis_distance(d):
    bank, k, mean, covariance, rows = one_skeleton(d)
    for x in rows:
        m, _, disturbed = measure(bank, k, x)
        expected = naive.distance(x, mean, covariance)
        assert m == pytest.approx(expected, rel=1e-4)
        assert disturbed == pytest.approx(np.sqrt((expected**2 + d) / 2), rel=1e-4)


@pytest.mark.parametrize("count", [50.0, 2000.0])
def test_the_rotation_is_equation_35_times_n_plus_1(count):
    bank, k, mean, covariance, rows = one_skeleton(5, count)
    bank.head["rotation"] = True
    for x in rows:
        expected = naive.rotation(x, mean, covariance, count) * (count + 1)
        assert measure(bank, k, x)[2] == pytest.approx(expected, rel=1e-4)


def test_only_the_rotation_is_blind_along_an_axis():
    bank, k, mean, covariance, _ = one_skeleton(4)
    x = mean + 30 * np.linalg.eigh(covariance)[1][:, -1]
    assert measure(bank, k, x)[2] > 100
    bank.head["rotation"] = True
    assert measure(bank, k, x)[2] < 0.01


@pytest.mark.parametrize("d", [6, 40])
def test_missing_features_score_the_marginal_at_equal_tail_probability(d):
    bank, k, mean, covariance, rows = one_skeleton(d)
    for n, x in enumerate(rows):
        x[np.random.default_rng(n).permutation(d)[: d // 2]] = np.nan
        expected = naive.at_equal_tail(naive.distance(x, mean, covariance), d - d // 2, d)
        assert measure(bank, k, x)[0] == pytest.approx(expected, rel=0.03, abs=0.25)
        assert bank.residual[:d] == pytest.approx(
            naive.conditional(x, mean, covariance)[0], abs=1e-4
        )


@pytest.mark.parametrize("missing", [0, 3])
def test_costs_give_the_odds_of_prior_times_student_t(missing):
    bank, first, mean, covariance, rows = one_skeleton(8)
    other = some_covariance(8, np.random.default_rng(1)) * 3
    second = plant(bank, mean + 1, other, owner=2, traffic=9.0)
    rows[:, :missing] = np.nan
    for x in rows:
        odds = -(TAILS + 8) / 2 * np.log(measure(bank, second, x)[1] / measure(bank, first, x)[1])
        densities = naive.log_density(x, mean + 1, other) - naive.log_density(x, mean, covariance)
        assert odds == pytest.approx(densities + np.log(10), abs=1e-3)


@numba.njit
def shares(bank, k, x, out):
    disturbance.set_reading(bank, x)
    disturbance.shares(bank, k, out)


def test_shares_are_the_positive_terms_of_the_distance_in_the_callers_order():
    bank, k, mean, covariance, rows = one_skeleton(19)
    bank.order[:] = np.roll(range(19), 1)
    out = np.empty(19)
    for x in rows:
        terms = np.maximum((x - mean) * np.linalg.solve(covariance, x - mean), 0)
        shares(bank, k, x, out)
        assert out[bank.order] == pytest.approx(terms / terms.sum(), abs=1e-4)
