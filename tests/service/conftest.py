import contextlib
import math
import os
import shutil

import pytest

from scripts.trials.rig import Rig, pump_model
from stream_skel.kafka import unsaved as unsaved_parts
from tests.service.helpers import QUICK
from tests.service.one_machine import Site


@pytest.fixture(scope="session")
def pump(tmp_path_factory):
    return pump_model(tmp_path_factory.mktemp("models") / "pump.skel")


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    return pump_model(tmp_path_factory.mktemp("models") / "fleet.skel", sources=4)


@pytest.fixture
def long_replays(monkeypatch):
    """Slow work, such as a first compile, brings on no snapshot."""
    monkeypatch.setattr(unsaved_parts, "REPLAY_SECONDS", math.inf)


@pytest.fixture
def rigs(broker, tmp_path):
    """Makes a topic and the means to serve it."""
    with contextlib.ExitStack() as stack:

        def make(model, partitions=1, group=None):
            rig = stack.enter_context(Rig(broker.address, tmp_path, model, partitions, group))
            rig.environment = dict(QUICK)
            return rig

        yield make


@pytest.fixture
def site(fleet, tmp_path):
    """A copy of the fleet's model, and the means to serve it with no Kafka."""
    (tmp_path / "site").mkdir()
    with contextlib.closing(Site(tmp_path / "site", fleet)) as made:
        yield made


@pytest.fixture(scope="session")
def mqtt_tools():
    """Skips, or in CI fails, where a real MQTT broker cannot be started."""
    if absent := [tool for tool in ("mosquitto", "openssl") if shutil.which(tool) is None]:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"Install {absent[0]}.")
