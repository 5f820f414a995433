"""What the pages say when their target is slow or out of reach."""

import pytest
from selenium.webdriver.support.wait import WebDriverWait

from stream_skel.console import gateway
from stream_skel.console.app import console_app
from stream_skel.console.rendering import address
from tests.console.visiting import Client, Unreliable, lived, open_alert


@pytest.fixture
def plant(monkeypatch):
    monkeypatch.setattr(gateway, "FRESH_SECONDS", 0)
    monitor = lived()
    target = Unreliable(monitor)
    target.monitor, target.client = monitor, Client(console_app(target))
    yield target
    target.answering.set(), target.changing.set()


def test_a_page_keeps_what_it_knew_and_says_that_it_is_old(plant, monkeypatch):
    assert "pump-5" in plant.client.get("/").text
    plant.failure = "No broker answers."
    page = plant.client.get("/")
    assert "Cannot reach the plant. No broker answers. This page shows what was known" in page.text
    assert "pump-5" in page.text
    never_seen = plant.client.get("alerts")
    assert never_seen.status == 503 and "No broker answers." in never_seen.text
    assert "There are none" not in never_seen.text

    plant.failure = None
    assert "what was known" not in plant.client.get("/").text
    plant.answering.clear()
    monkeypatch.setattr(gateway, "PATIENCE_SECONDS", 0.01)
    assert "the plant is not answering yet" in plant.client.get("/").text


def test_a_waiting_command_is_shown_everywhere_and_sent_once(plant, monkeypatch):
    alert = open_alert(plant.monitor)
    page = address("alert", id=alert.id)
    plant.client.get(page), plant.client.get("alerts")
    plant.changing.clear()
    monkeypatch.setattr(gateway, "PATIENCE_SECONDS", 0.01)
    for _ in range(2):
        assert plant.client.press(page, "fault", name="leak").text.count("Still waiting") == 1
    assert "Still waiting" in plant.client.get("alerts").text
    plant.changing.set()
    WebDriverWait(plant.client, 60, 0.01).until(
        lambda client: f"Done: name {alert.id}" in client.get("alerts").text
    )
    assert "Still waiting" not in plant.client.get("alerts").text
    assert len(plant.monitor.alert(alert.id).answers) == 1


def test_a_tab_from_before_a_restart_does_not_take_anothers_outcome_for_its_own(plant):
    ours, theirs = (open_alert(plant.monitor, source).id for source in ("pump-5", "pump-3"))
    page = "/" + address("alert", id=ours)
    form = {"token": plant.client.get(page).token, "do": "fault", "name": "knock"}
    tab = plant.client.http.post(page, data=form).location
    assert "Done:" in plant.client.get(tab).text
    restarted = Client(console_app(plant))
    assert "Done:" in restarted.press(address("alert", id=theirs), "close").text
    assert "Done:" not in restarted.get(tab).text


def test_a_file_that_is_gone_or_damaged_is_said_to_be_so_until_it_is_back(
    client, model, monkeypatch
):
    monkeypatch.setattr(gateway, "FRESH_SECONDS", 0)
    whole = model.read_bytes()
    client.get("/")
    model.write_bytes(whole[:1000])
    assert "Cannot reach pumps.skel" in client.get("/").text
    model.unlink()
    assert "No such file" in client.get("/").text
    model.write_bytes(whole)
    assert "Cannot reach" not in client.get("/").text
