"""Answers from two people at once, and answers that reach far."""

import pytest

from stream_skel.console.app import console_app
from stream_skel.console.rendering import address
from stream_skel.console.targets import InProcess
from stream_skel.pipeline import commands as c
from tests.alerts.plant import Plant
from tests.console.visiting import Client

PROPOSAL, ALERT = address("class", source="a", name="new-1"), address("alert", id="a/alert-1")


@pytest.fixture
def monitor():
    """The same trouble is open on two pumps."""
    plant = Plant(by=True)
    for pump in "ab":
        plant.play(400, pump, current=12)
    return plant.monitor


def client_of(monitor):
    return Client(console_app(InProcess(monitor, "plant")))


def test_the_same_trouble_on_two_sources_is_one_proposal(monitor):
    assert "new-1 on b and 1 other source" in client_of(monitor).get("/").text


def test_only_an_answer_that_reaches_beyond_its_page_asks_first(monitor):
    client = client_of(monitor)

    client.press(ALERT, "normal")
    assert client.asked is None
    client.press(address("class", source="b", name="new-1"), "merge", name="class-1")
    assert "alert b/alert-1 marked normal" in client.asked


def test_an_undo_that_changes_another_source_asks_first(monitor):
    monitor.mark_fault("a/alert-1", "short", alone=True)
    client = client_of(monitor)

    client.press(ALERT, "undo")

    assert "b: alert b/alert-1 is then called 'new-1'" in client.asked


def test_a_fault_is_treated_as_healthy_from_a_source_that_only_recognised_it(monitor):
    monitor.mark_fault("a/alert-1", "short", alone=True)

    page = client_of(monitor).press(address("class", source="b", name="short"), "unflag")

    assert page.status == 200 and "Done" in page.text and monitor.faults == []


def test_nothing_changes_until_it_is_confirmed(monitor):
    client = client_of(monitor)
    form = {"token": client.get(PROPOSAL).token, "do": "merge", "name": "class-1"}

    assert "Please confirm" in client.http.post(f"/{PROPOSAL}", data=form).text

    assert monitor.answers == []


def test_an_answer_on_an_old_view_is_refused(monitor):
    client = client_of(monitor)
    assert 'name="seen" value="0"' in client.http.get(f"/{ALERT}").text
    monitor.mark_fault("a/alert-1", "short", who="ana")

    page = client.press(ALERT, "normal", seen=0)

    assert "out of date: alert a/alert-1 named 'short' by ana" in page.text
    assert monitor.alert("a/alert-1").is_open


def test_two_people_undo_the_same_answer(monitor):
    monitor.mark_fault("a/alert-1", "short")
    monitor.close("a/alert-1")
    client, closed = client_of(monitor), monitor.answers[-1].id
    assert f'name="answer" value="{closed}"' in client.http.get(f"/{ALERT}").text

    pages = [client.press(ALERT, "undo", answer=closed) for _ in range(2)]

    assert "Done" in pages[0].text and "Taken back" in pages[0].text
    assert "Already undone" in pages[1].text
    assert monitor.alert("a/alert-1").label == "short"


def test_a_command_on_a_class_is_undone_from_the_list_of_answers(monitor):
    monitor.do(c.Dismiss("new-1", source="a"))
    client = client_of(monitor)
    assert "proposal 'new-1' dismissed" in client.get("said").text

    client.press(address("said", id=monitor.answers[0].id), "undo")

    assert [entry["name"] for entry in monitor.classes("a")] == ["class-1", "new-1"]
