"""Banks made by hand, and ways into the functions that only kernels can call."""

import numba
import numpy as np

from stream_skel.skeleton import disturbance, perturbation
from stream_skel.skeleton.bank import BINS, LASTING, RECENT, Bank
from stream_skel.skeleton.slots import add_skeleton

FLOOR = 1e-5


def empty_bank(d):
    bank = Bank(d=d, K=16, C=16, S=0, R=64 + LASTING + RECENT)
    bank.resize(B=BINS)
    head = bank.head
    head["used"], head["max_skeletons"], head["cr_capacity"] = 1, 512, 64
    head["stretch"], head["threshold"], head["doubt"], head["trust"] = 1, 3 * d + 9, 1.5 * d, 0.5
    bank.order[:], bank.floor[:d] = range(d), FLOOR
    bank.classes["serial"], bank.classes["threshold"] = range(16), 1
    return bank


def plant(bank, mean, covariance, owner=1, count=2048.0, traffic=0.0):
    """A skeleton with just this covariance: it is its own prior."""
    d, k = len(mean), add_skeleton(bank, owner)
    families = bank.skeletons["family"].copy()
    bank.skeletons["family"][k] = -1
    bank.means[k, :d], bank.pooled[:d, :d] = mean, covariance - FLOOR * np.eye(d)
    bank.covariances[k] = bank.pooled * (count - 1) / count
    bank.skeletons["count"][k], bank.skeletons["traffic"][k] = count, traffic
    perturbation.decompose(bank, k)
    bank.skeletons["family"] = families
    return k


def covariance_with(values, rng):
    axes = np.linalg.qr(rng.normal(size=(len(values), len(values))))[0]
    return axes * values @ axes.T


def some_covariance(d, rng):
    return covariance_with(np.geomspace(0.05, 3, d), rng)


@numba.njit
def measure(bank, k, x):
    """The distance, the cost and the disturbance."""
    disturbance.set_reading(bank, x)
    m, reach = disturbance.measure(bank, k)
    return m, reach * bank.skeletons[k].factor, disturbance.disturbance(bank, k, m)


@numba.njit
def learn(bank, k, rows):
    for row in rows:
        disturbance.set_reading(bank, row)
        disturbance.measure(bank, k)
        perturbation.absorb(bank, k, 1.0, 1.0 / (bank.skeletons[k].count + 1.0))
        perturbation.follow(bank, k)
