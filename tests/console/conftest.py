import os

import pytest

from scripts.local import browser as browsers
from stream_skel.console import gateway
from stream_skel.console.app import console_app
from stream_skel.console.targets import ModelFile
from tests.console.visiting import Client, lived


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """On a busy machine a page must not say that it is still waiting, unless a test wants that."""
    monkeypatch.setattr(gateway, "PATIENCE_SECONDS", 120)


@pytest.fixture
def model(tmp_path):
    """The file of a fleet with a history, and with faults in progress."""
    lived().save(tmp_path / "pumps.skel")
    return tmp_path / "pumps.skel"


@pytest.fixture
def client(model):
    return Client(console_app(ModelFile(model)))


@pytest.fixture(scope="session")
def chromium():
    if problem := browsers.missing_tools():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(problem)
    with browsers.chromium() as running:
        yield running


@pytest.fixture
def browser(chromium):
    browsers.resize(chromium, 1200, 900)
    chromium.get_log("browser")
    yield chromium
    chromium.get("about:blank")
