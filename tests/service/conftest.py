import contextlib
import math

import pytest

from scripts.trials.rig import Rig, pump_model
from stream_skel.kafka import ledger
from tests.service.helpers import QUICK


@pytest.fixture(scope="session")
def pump(tmp_path_factory):
    return pump_model(tmp_path_factory.mktemp("models") / "pump.skel")


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    return pump_model(tmp_path_factory.mktemp("models") / "fleet.skel", sources=4)


@pytest.fixture
def long_replays(monkeypatch):
    """Slow work, such as a first compile, brings on no snapshot."""
    monkeypatch.setattr(ledger, "REPLAY_SECONDS", math.inf)


@pytest.fixture
def rigs(broker, tmp_path):
    """Makes a topic and the means to serve it."""
    with contextlib.ExitStack() as stack:

        def make(model, partitions=1, group=None):
            rig = stack.enter_context(Rig(broker.address, tmp_path, model, partitions, group))
            rig.environment = dict(QUICK)
            return rig

        yield make
