"""A message or a command that meets a fault of stream-skel's own stops nothing."""

import pytest

from stream_skel.pipeline.commands import Rename
from stream_skel.pipeline.monitor import Monitor
from stream_skel.service import messages
from stream_skel.service.local import client
from tests.service.helpers import as_messages, learnt, readings, working
from tests.service.one_machine import Given, lines_of

CRASHES_THE_READING, CRASHES_THE_MONITOR = 7, 23


@pytest.fixture(autouse=True)
def faults(monkeypatch):
    """The monitor's strike only after it has changed."""
    read, process, apply = messages.read_messages, Monitor.process, Monitor.apply

    def reading(schema, records, *rest):
        assert not any(r.offset == CRASHES_THE_READING and r.value for r in records)
        return read(schema, records, *rest)

    def processing(monitor, batch, *rest):
        outcome = process(monitor, batch, *rest)
        assert CRASHES_THE_MONITOR not in batch.position["offset"][outcome.decided]
        return outcome

    def applying(monitor, command):
        result = apply(monitor, command)
        assert getattr(command, "new_name", None) != "crash"
        return result

    monkeypatch.setattr(messages, "read_messages", reading)
    monkeypatch.setattr(Monitor, "process", processing)
    monkeypatch.setattr(Monitor, "apply", applying)


def assert_only_they_were_refused(dead, result, monitor):
    expected = [("failed", CRASHES_THE_READING), ("failed", CRASHES_THE_MONITOR)]
    assert [(letter["reason"], letter["offset"]) for letter in dead] == expected
    assert "AssertionError" in result.error
    assert "crash" not in [entry["name"] for entry in monitor.classes("pump-0")]


def test_on_one_machine(site):
    with site.serving(Given(readings(40, pump="pump-0"))):
        pass
    result = client.send(site.model, Rename("idle", "crash", source="pump-0"))
    assert_only_they_were_refused(lines_of(site.dead), result, Monitor.load(site.model))
    assert site.learnt() == {"pump-0": 38}


@pytest.mark.usefixtures("long_replays")
def test_on_kafka(rigs, fleet):
    rig = rigs(fleet)
    with working(rig) as worker:
        for count in (10, 30):
            rig.publish(as_messages(readings(count, pump="pump-0")))
            rig.drain(worker)
        assert learnt(rig) == {"pump-0": 38}, "by a replay, which knows of no crash"
        result = rig.service.send(Rename("idle", "crash", source="pump-0"), 120)
    assert_only_they_were_refused(rig.values(rig.topics.dead), result, rig.monitors()[0])
    assert len(rig.read(rig.topics.decisions)) == 38
