"""Commands and `export` on a running service."""

import json
import math
from collections import Counter

import pandas as pd
import pytest

from stream_skel.errors import SkelError
from stream_skel.pipeline.commands import Rename
from stream_skel.pipeline.monitor import Monitor
from tests.service.helpers import as_messages, command, readings, serve_all, working


@pytest.fixture
def operator(capfd):
    def ask(rig, *words):
        capfd.readouterr()
        status = command(*words, *rig.address, "--json", "--timeout", 120)
        out, err = capfd.readouterr()
        return json.loads(out) if status == 0 else err

    return ask


def test_a_proposal_is_accepted_on_every_partition_exported_and_forgotten(
    rigs, pump, operator, tmp_path
):
    rig = rigs(pump, 3)
    for partition in (0, 1):  # the third has never met the leak
        rig.publish(as_messages(readings(2_000, seed=partition, leaks=True), partition))
    with working(rig) as worker:
        rig.drain(worker)
        proposals = [c for c in operator(rig, "classes", "list") if c["status"] == "proposed"]
        name = max((c for c in proposals if c["partition"] == 1), key=lambda c: c["size"])["name"]
        assert name.startswith("new-p1-")
        assert "There is no class" in operator(rig, "classes", "accept", "new-p9-1")
        events = operator(rig, "classes", "accept", name, "--name", "leak")
        kinds = Counter(event["event"] for event in events)
        assert (kinds["accepted"], kinds["adopted"]) == (1, 2)

        leak = {"flow": 50, "pressure": 2.3, "current": 19, "vibration": 2.5, "temperature": 50}
        rig.publish(m for partition in range(3) for m in as_messages([leak], partition))
        rig.drain(worker)
        last = {d["partition"]: (d["label"], d["status"]) for d in rig.values(rig.topics.decisions)}
        assert last == dict.fromkeys(range(3), ("leak", "known"))

        assert command("export", *rig.address, "-o", tmp_path / "now.skel") == 0
        exported = Monitor.load(tmp_path / "now.skel").models()[None]
        assert exported.predict_one(leak) == "leak" and exported.readings == 2_001

        events = operator(rig, "classes", "forget", "leak")
        assert [event["event"] for event in events].count("forgotten") == 3
        assert all(
            c["status"] != "known" or not c["alert"] for c in operator(rig, "classes", "list")
        )


def test_under_by_a_command_changes_one_source_once_and_export_joins_them(
    rigs, fleet, operator, tmp_path
):
    rig = rigs(fleet, 2)
    for n, count in enumerate([100, 200, 300]):
        rig.publish(as_messages(readings(count, seed=n, pump=f"pump-{n}"), n % 2, b"k"))
    with working(rig) as worker:
        rig.drain(worker)
        (event,) = operator(rig, "classes", "rename", "idle", "rest", "--source", "pump-1")
        assert (event["event"], event["source"]) == ("renamed", "pump-1")
        (event,) = operator(rig, "rebaseline", "--source", "pump-2")
        assert (event["event"], event["source"]) == ("warming", "pump-2")
        for source in ("pump-0", "pump-1", "pump-3"):  # the last has sent nothing
            assert "no class 'new-9'" in operator(
                rig, "classes", "accept", "new-9", "--source", source
            )
            assert "no class 'new-9'" in operator(
                rig, "classes", "show", "new-9", "--source", source
            )
        assert "no source 'x'" in operator(rig, "classes", "accept", "new-9", "--source", "x")
        assert "--source" in operator(rig, "classes", "rename", "duty", "work")
    assert command("export", *rig.address, "-o", tmp_path / "now.skel") == 0  # with no worker
    exported = Monitor.load(tmp_path / "now.skel")
    sources = exported.status()
    assert [source.readings for source in sources] == [100, 200, 300, 0]
    assert [source.warming for source in sources] == [False, False, True, False]
    resting = [entry["source"] for entry in exported.classes() if entry["name"] == "rest"]
    assert resting == ["pump-1"]


def test_a_command_waits_for_a_stopped_service_and_a_malformed_one_is_passed_over(rigs, pump):
    rig = rigs(pump)
    serve_all(rig)
    for junk in (b"not JSON", b'{"id": "x", "command": {"command": "explode"}}', b"[" * 10_000):
        rig.producer.send(rig.topics.commands, junk).get()
    sent = rig.service.submit(Rename("idle", "rest"))
    with pytest.raises(SkelError, match=r"partitions \[0\] have not.*will be applied"):
        rig.service.wait(sent, 0.1)
    assert rig.service.result(sent) is None
    with working(rig):
        assert rig.service.send(Rename("rest", "pause"), 120).error is None
    assert [event.kind for event in rig.service.result(sent).events] == ["renamed"]
    receipts = [e for e in rig.values(rig.topics.events) if e["event"] == "result"]
    results = [e["error"] for e in receipts if not e["command"].endswith("/forwarded")]
    assert [error and error[:28] for error in results] == ["The message is not a command"] * 3 + [
        None
    ] * 2


def test_a_command_larger_than_a_message(rigs, pump, operator, tmp_path):
    rig = rigs(pump)
    pd.DataFrame(readings(20_000)).mul(1.1).to_csv(tmp_path / "normal.csv", index=False)
    with working(rig):
        (event,) = operator(rig, "rebaseline", tmp_path / "normal.csv")
    assert (event["event"], event["readings"]) == ("ready", 20_000)
    assert len(rig.read(rig.topics.commands)) > 1


def test_a_topic_that_was_never_served_is_named(rigs, pump, operator):
    assert "No service has run" in operator(rigs(pump), "classes", "list")


def test_a_proposal_that_was_renamed_first_is_accepted_on_every_partition(rigs, pump, operator):
    rig = rigs(pump, 2)
    rig.publish(as_messages(readings(2_000, leaks=True)))
    with working(rig) as worker:
        rig.drain(worker)
        name = next(c for c in operator(rig, "classes", "list") if c["status"] == "proposed")
        operator(rig, "classes", "rename", name["name"], "leak")
        events = operator(rig, "classes", "accept", "leak")
    assert {"accepted", "adopted"} <= {event["event"] for event in events}


def test_a_restored_partition_applies_waiting_commands_before_it_decides(rigs, pump, monkeypatch):
    rig = rigs(pump)
    serve_all(rig)
    rig.service.submit(Rename("idle", "rest"))
    monkeypatch.setattr("stream_skel.kafka.transport.REFRESH_SECONDS", math.inf)
    serve_all(rig, as_messages(readings(200)))
    labels = {decision["label"] for decision in rig.values(rig.topics.decisions)}
    assert "rest" in labels and "idle" not in labels


def test_a_name_that_is_not_text_is_refused_before_it_is_sent(rigs, pump, operator):
    rig = rigs(pump)
    serve_all(rig)
    assert "UTF-8" in operator(rig, "classes", "rename", "idle", "\udcff")
    assert not rig.read(rig.topics.commands)


def test_export_checks_its_output_first(rigs, pump, capfd):
    assert command("export", *rigs(pump).address, "-o", "-") == 1
    assert "Name a file" in capfd.readouterr().err
