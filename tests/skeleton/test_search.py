import numba
import numpy as np
import pytest

from stream_skel.policy import correction, queries, search
from stream_skel.skeleton import disturbance
from stream_skel.skeleton.bank import TAILS
from stream_skel.skeleton.costs import renew_costs
from tests.skeleton import naive
from tests.skeleton.banks import empty_bank, plant, some_covariance


@numba.njit
def best(bank, x):
    """The best known skeleton and the best proposed one."""
    disturbance.set_reading(bank, x)
    search.search(bank)
    found = bank.found
    return bank.shortlist[found.known].skeleton, bank.shortlist[found.proposal].skeleton


@pytest.mark.parametrize("d", [3, 16, 40])
def test_the_sieve_finds_what_scoring_every_skeleton_finds(d):
    rng, bank = np.random.default_rng(d), empty_bank(d)
    shapes = [(rng.normal(size=d) * 3, some_covariance(d, rng)) for _ in range(40)]
    slots = np.array([plant(bank, *shape, owner=1 + n % 8) for n, shape in enumerate(shapes)])
    bank.classes["proposed"][8] = True
    renew_costs(bank)
    proposed, agreed = np.arange(40) % 8 == 7, []
    for n in range(120):
        x = rng.multivariate_normal(*shapes[n % 40])
        x[0] = np.nan if n % 3 == 0 else x[0]
        densities = np.array([naive.log_density(x, *shape) for shape in shapes])
        kind = proposed == proposed[n % 40]
        found = best(bank, x)[int(proposed[n % 40])]
        assert found in slots[kind]
        agreed.append(found == slots[kind][densities[kind].argmax()])
    assert np.mean(agreed) >= 0.98


@numba.njit
def teach(bank, x, label, probabilities):
    best(bank, x)
    place = correction.weigh(bank)
    correction.posterior(bank, place, probabilities)
    correction.correct(bank, place, label)


def test_the_correction_is_adagrad_on_a_softmax_over_skeletons_and_bins():
    rng, bank = np.random.default_rng(0), empty_bank(2)
    means = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
    for owner, mean in enumerate(means, 1):
        plant(bank, mean, np.eye(2), owner=owner)
    bank.bin_start[:], bank.bin_scale[:] = -4.0, 4.0
    terms, energies = bank.terms[..., 1:4], bank.energies[..., 1:4]
    terms[:], energies[:] = rng.normal(size=terms.shape) / 4, rng.random(terms.shape)
    x, bins, probabilities = np.array([0.3, 0.6]), [17, 18], np.zeros(4)
    odds = 0.5 * np.array([naive.log_density(x, mean, np.eye(2), TAILS) for mean in means])
    softmax = np.exp(odds + terms[0, 17] + terms[1, 18])
    expected = naive.corrected(terms, energies, bins, odds, label=1)
    teach(bank, x, 2, probabilities)
    assert probabilities[1:] == pytest.approx(softmax / softmax.sum(), rel=1e-4)
    assert terms == pytest.approx(expected, abs=1e-5)


def test_each_class_has_the_least_disturbance_of_its_skeletons():
    rng, bank = np.random.default_rng(0), empty_bank(5)
    bank.gain[:5], bank.amplitude[:5] = 0.5, 3.0
    shapes = [(rng.normal(size=5), some_covariance(5, rng)) for _ in range(6)]
    for n, shape in enumerate(shapes):
        plant(bank, *shape, owner=1 + n // 2)
    raw, least = rng.normal(size=5), np.full(4, np.inf)
    queries.disturbances(bank, raw, least)
    m = np.array([naive.distance(naive.bent(raw, 0, 0.5, 3.0), *shape) for shape in shapes])
    assert least[1:] == pytest.approx(np.sqrt((m**2 + 5) / 2).reshape(3, 2).min(1), rel=1e-4)
