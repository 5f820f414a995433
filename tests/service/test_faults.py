"""The short form of scripts/trials/faults.py."""

import pytest

from scripts.local.broker import Broker
from scripts.trials.faults import TRIALS, Trials
from tests.service.helpers import QUICK


@pytest.fixture(scope="module")
def trials(kafka_tools, tmp_path_factory):
    """With a broker of their own: the shared one would recover every test's topics at a restart."""
    folder = tmp_path_factory.mktemp("faults")
    broker = Broker(folder / "kafka")
    broker.start()
    try:
        yield Trials(broker, folder, 30_000, kills=4, environment=QUICK)
    finally:
        broker.stop(kill=True)


@pytest.mark.parametrize("name", [name for name in TRIALS if name != "three_brokers"])
def test_a_disturbed_run_publishes_and_learns_what_an_undisturbed_one_does(trials, name):
    assert getattr(trials, name)()


def test_a_worker_starts_and_loses_nothing_with_one_broker_of_three_frozen(trials):
    assert trials.three_brokers(short=True)
