"""Wide skeletons, against whole covariances and real refits."""

import numba
import numpy as np
import pytest

from stream_skel.skeleton import factors, shapes, slots, wide
from stream_skel.skeleton.bank import NONE, TAILS
from stream_skel.skeleton.factors import Factors
from stream_skel.skeleton.fitting import fit_one, left_out, log_volume, measured
from stream_skel.skeleton.tuning import RANK
from tests.skeleton import naive
from tests.skeleton.banks import empty_bank, learn, measure
from tests.skeleton.test_disturbance import shares

D = 150


def whole(covariance):
    return covariance.loadings.T @ covariance.loadings + np.diag(covariance.noise)


def some_factors(rng, count=RANK, d=D):
    strengths = np.geomspace(3, 0.1, count)[:, None]
    return Factors(rng.normal(size=(count, d)) * strengths, rng.uniform(0.1, 2, d))


def draw(covariance, count, rng):
    loadings, noise = covariance
    own = rng.normal(size=(count, len(noise))) * np.sqrt(noise)
    return rng.normal(size=(count, len(loadings))) @ loadings + own


def plant(bank, covariance, count=2048.0):
    k = slots.add_skeleton(bank, 1)
    bank.skeletons["count"][k] = count
    wide.assign(bank, k, covariance)
    return k


@pytest.mark.parametrize("missing", [0, 1, 100])
def test_distance_density_and_shares_are_those_of_the_whole_covariance(missing):
    rng, bank, out = np.random.default_rng(0), empty_bank(D), np.empty(D)
    covariance = some_factors(rng)
    k, shape, mean = plant(bank, covariance), whole(covariance), np.zeros(D)
    other = plant(bank, wider := some_factors(rng, 5))
    for x in draw(covariance, 5, rng):
        x[rng.permutation(D)[:missing]] = np.nan
        rival, (m, cost, _) = measure(bank, other, x)[1], measure(bank, k, x)
        expected = naive.at_equal_tail(naive.distance(x, mean, shape), D - missing, D)
        assert m == pytest.approx(expected, rel=2e-3)
        e = naive.conditional(x, mean, shape)[0]
        assert bank.residual[:D] == pytest.approx(e, abs=0.02)
        odds = naive.log_density(x, mean, shape) - naive.log_density(x, mean, whole(wider))
        assert (TAILS + D) / 2 * np.log(rival / cost) == pytest.approx(odds, abs=0.1)
        shares(bank, k, x, out)
        terms = np.maximum(e * np.linalg.solve(shape, e), 0)
        assert out == pytest.approx(terms / terms.sum(), abs=1e-3)
    assert shapes.scored(bank, np.array([k]), np.arange(D))[0] == pytest.approx(shape, abs=0.05)


def test_the_rotation_is_equation_35_over_the_principal_axes():
    rng, bank = np.random.default_rng(0), empty_bank(D)
    covariance = some_factors(rng)._replace(noise=np.ones(D))
    k, x, bank.head["rotation"] = plant(bank, covariance), draw(covariance, 1, rng)[0], True
    values, axes = np.linalg.eigh(whole(covariance))
    with np.errstate(all="ignore"):  # the axes that are not kept are tied
        turns = naive.perturbed(values, axes, np.outer(x, x))[1] - axes
    expected = np.linalg.norm(turns[:, -RANK:], axis=0).mean()
    assert measure(bank, k, x)[2] == pytest.approx(expected, rel=0.01)


def test_a_small_turn_is_equation_17():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(D, D)))[0]
    values, e = np.r_[1.3 ** np.arange(RANK, 0, -1), np.zeros(D - RANK)], rng.normal(size=D) / 100
    rows = np.r_[(axes * np.sqrt(values)).T[:RANK], [e]]
    with np.errstate(all="ignore"):
        expected = naive.perturbed(values, axes, np.outer(e, e))[1].T[:RANK]
    turned = factors.turned(axes.T[:RANK], rows)
    assert np.abs(turned - expected).max() < 0.02 * np.abs(expected - axes.T[:RANK]).max()


@pytest.mark.parametrize("noise", [1.0, 1e-3])
def test_first_order_steps_follow_a_change_of_factors_and_of_noise(noise):
    rng, bank = np.random.default_rng(0), empty_bank(D)
    before, after = some_factors(rng, 8), some_factors(rng, 8)
    before, after = (c._replace(noise=c.noise * noise) for c in (before, after))
    k = plant(bank, before)
    learn(bank, k, draw(after, 20_000, rng))
    probes = draw(after, 200, rng)
    exact = np.array([naive.distance(x, np.zeros(D), whole(after)) for x in probes])
    assert np.abs(measured(bank, k, probes)[0] / exact - 1).mean() < 0.03
    assert bank.head["first_order_steps"] > 20 * bank.head["exact_steps"]
    axes = bank.whiteners[k, :RANK]
    assert axes @ axes.T == pytest.approx(np.eye(RANK), abs=1e-5)


@numba.njit
def left_out_distances(bank, count):
    return [left_out(bank, n, 0.0) for n in range(count)]


@pytest.mark.parametrize("n", [10, 25, 40, 100])
@pytest.mark.parametrize("like_its_family", [True, False])
def test_a_fit_knows_how_far_unseen_rows_will_lie(n, like_its_family):
    rng, bank, d = np.random.default_rng(n), empty_bank(512), 512
    family = some_factors(rng, 8, d)
    own = family if like_its_family else some_factors(rng, 8, d)
    bank.skeletons[NONE] = bank.skeletons[plant(bank, family)]
    fit_one(bank, NONE, draw(own, n, rng))
    unseen = np.exp(np.log(measured(bank, NONE, draw(own, 200, rng))[0]).mean())
    assert np.exp(np.log(left_out_distances(bank, n)).mean()) == pytest.approx(d, rel=0.02)
    assert unseen == pytest.approx(d, rel=0.08 if like_its_family else 0.25)


def test_a_fold_keeps_both_skeletons_spread_and_the_gap_between_them():
    rng, bank = np.random.default_rng(0), empty_bank(D)
    first, second, gap = some_factors(rng, 6), some_factors(rng, 6), rng.normal(size=D)
    k, other = plant(bank, first), plant(bank, second)
    bank.residual[:D] = gap
    wide.fold(bank, k, other, 0.25)
    expected = 0.75 * whole(first) + 0.25 * whole(second) + 0.75 * 0.25 * np.outer(gap, gap)
    assert whole(wide.running(bank, k)) == pytest.approx(expected, abs=0.01)


def test_the_volume_within_parts_is_near_that_of_the_true_covariance():
    rng = np.random.default_rng(0)
    covariance, parts = some_factors(rng, 8), rng.integers(2, size=6000)
    rows = draw(covariance, 6000, rng) + 50 * parts[:, None]
    expected = np.linalg.slogdet(whole(covariance))[1] / 2
    assert log_volume(empty_bank(D), rows, parts, 2) == pytest.approx(expected, abs=1.5)
