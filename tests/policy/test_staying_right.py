"""What happens to a healthy class must not leave it worse off for good."""

import numpy as np
import pytest
from scipy.signal import lfilter

from stream_skel import SkeletonClassifier


class Machine:
    """Five unit Gaussians, of which the second has the faults."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.model = SkeletonClassifier().bootstrap(self.rows(2000))

    def rows(self, count, fault=0.0):
        rows = self.rng.normal(size=(count, 5))
        rows[:, 1] += fault
        return rows

    def alerting(self, rows):
        """The share of `rows` that are not given to a healthy class."""
        return self.model.observe_rows(rows).flagged.mean()


@pytest.fixture(params=range(3))
def machine(request):
    return Machine(request.param)


@pytest.mark.parametrize("size", [4, 5])
def test_the_proposal_of_one_blip_never_takes_the_healthy_readings(machine, size):
    machine.alerting(machine.rows(40, size))
    assert machine.model.proposals
    machine.alerting(machine.rows(70_000))
    assert machine.alerting(machine.rows(30_000)) < 0.02


def test_a_named_fault_that_fades_keeps_its_place_and_leaves_health_alone(machine):
    machine.alerting(machine.rows(300, -10))
    machine.model.accept("new-1", name="leak")
    machine.alerting(machine.rows(3500, np.linspace(-10, 1.7, 3500).clip(max=0)))
    assert machine.alerting(machine.rows(30_000)) < 0.025
    assert (machine.model.observe_many(machine.rows(200, -10)).label == "leak").mean() > 0.9


def test_a_fault_that_lasts_neither_draws_the_healthy_class_in_nor_outlives_its_repair(machine):
    assert machine.alerting(machine.rows(60_000, -5.5)) > 0.99
    assert machine.alerting(machine.rows(2000)) < 0.025


@pytest.mark.parametrize("calm", [0.3, [1, 0.3, 1, 1, 1], [1, 0, 1, 1, 1]])
def test_a_calm_spell_does_not_narrow_a_class(machine, calm):
    machine.alerting(machine.rows(20_000) * calm)
    assert machine.alerting(machine.rows(300)) < 0.1
    assert machine.alerting(machine.rows(5000)) < 0.015
    assert machine.model.counts.proposals_made == 0


def test_a_class_that_does_not_follow_drift_is_still_there_after_a_ramp(machine):
    machine.model.follows_drift = False
    machine.alerting(machine.rows(10_000, np.linspace(0, -12, 10_000)))
    assert machine.alerting(machine.rows(500, -12)) == 1
    assert machine.alerting(machine.rows(5000)) < 0.025


NOISES = {
    "rare counts": lambda rng, shape: rng.poisson(0.1, shape).astype(float),
    "heavy tails": lambda rng, shape: rng.standard_t(3, shape),
    "slow noise": lambda rng, shape: lfilter([1], [1, -0.9], rng.normal(size=shape), axis=0),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("noise", NOISES)
def test_awkward_noise_stays_known_with_no_proposal(noise, seed):
    rows = NOISES[noise](np.random.default_rng(seed), (152_000, 5))
    model = SkeletonClassifier().bootstrap(rows[:2000])
    assert model.observe_rows(rows[2000:]).flagged.mean() < 0.025
    assert model.counts.proposals_made == 0
