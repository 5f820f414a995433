"""The short form of scripts/trials/faults.py."""

import pytest

from scripts.trials.faults import TRIALS, Trials
from tests.service.helpers import QUICK


@pytest.fixture(scope="module")
def trials(broker, tmp_path_factory):
    return Trials(broker, tmp_path_factory.mktemp("faults"), 30_000, kills=4, environment=QUICK)


@pytest.mark.parametrize("name", [name for name in TRIALS if name != "three_brokers"])
def test_a_disturbed_run_publishes_and_learns_what_an_undisturbed_one_does(trials, name):
    assert getattr(trials, name)()


def test_a_worker_starts_and_loses_nothing_with_one_broker_of_three_frozen(trials):
    assert trials.three_brokers(short=True)
