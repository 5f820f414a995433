import os

import pytest

from scripts.local.broker import Broker, missing_tools


@pytest.fixture(scope="session")
def kafka_tools():
    """Skips, or in CI fails, where a real broker cannot be started."""
    if problem := missing_tools():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(problem)


@pytest.fixture(scope="session")
def broker(kafka_tools, tmp_path_factory):
    """One Apache Kafka for the whole run. Each test uses topics of its own."""
    running = Broker(tmp_path_factory.mktemp("kafka"))
    running.start()
    yield running
    running.stop(kill=True)
