"""A seed from the topic, a shadow, a deployment and a rollback."""

import json

import pandas as pd
import pytest

from scripts.trials.rig import START, pump_model
from stream_skel.kafka.topics import Topics
from stream_skel.pipeline.commands import ListAlerts, ListFaults, MarkFault, Rename, ShowAlert
from stream_skel.pipeline.monitor import Monitor
from stream_skel.readings.times import SECOND, iso
from stream_skel.service import deploying
from tests.service.helpers import (
    as_messages,
    command,
    failing,
    learnt,
    readings,
    serve_all,
    told,
    working,
)


def deploy(rig, model, *options):
    return command("deploy", model, *rig.address, "--timeout", 120, *options)


def name_a_leak(rig, worker):
    rig.publish(as_messages(readings(900, leaks=True, pump="pump-0"), 0, b"pump-0"))
    rig.drain(worker)
    alert = max(rig.service.ask(ListAlerts()).alerts, key=lambda alert: alert.readings)
    assert rig.service.send(MarkFault(alert.id, "leak"), 120).error is None


def faults(rig):
    return [[fault.name for fault in monitor.faults] for monitor in rig.monitors()]


def test_a_seed_is_the_topics_history_between_two_times(rigs, pump, tmp_path, capfd):
    rig, model = rigs(pump, 2), tmp_path / "model.skel"
    for at, reading in enumerate(readings(1_000)):
        value = b"junk" if at == 500 else json.dumps(reading).encode()
        key, stamp = b"pump-%d" % (at % 2), (START + at) * 1000
        rig.producer.send(rig.topics.readings, value, key, None, at // 10 % 2, stamp)
    rig.producer.flush()
    since, until = (iso((START + at) * SECOND) for at in (100, 700))
    words = ["bootstrap", *rig.address, "--by", "pump", "-o", model]
    assert command(*words, "--since", since, "--until", until) == 0
    said = capfd.readouterr().err
    assert "from 599 readings" in said and "Left out 1 " in said
    assert [source.name for source in Monitor.load(model).sources] == ["pump-0", "pump-1"]
    assert command(*words, "--since", "2099-01-01") == 1
    assert "no message in that period" in capfd.readouterr().err


def test_a_shadow_reads_the_same_topic_and_touches_nothing_of_the_service(rigs, pump, fleet):
    rig = rigs(pump)
    shadow = Topics.of(rig.topics.readings, shadow="next")
    with working(rig) as service:
        rig.model = fleet
        rig.environment["STREAM_SKEL_GROUP"] = rig.topics.group  # as in a copy of its settings
        process = rig.serve("--shadow", "next")
        rig.publish(as_messages(readings(50, pump="pump-0")))
        process.wait_for(lambda: process.metric("readings_total", shadow="next") == 50, "decisions")
        words = ["classes", "rename", "idle", "rest", "--source", "pump-0", "--timeout", 120]
        assert command(*words, *rig.address, "--shadow", "next") == 0
        rig.drain(service)
        assert service.metric("commits_total", outcome="aborted") == 0
    assert ["source" in d for d in rig.values(rig.topics.decisions)] == [False] * 50
    assert [d["source"] for d in rig.values(shadow.decisions)] == ["pump-0"] * 50
    assert not rig.read(rig.topics.commands) and rig.read(shadow.commands)


def test_a_new_model_is_deployed_with_the_named_faults_and_outlasts_a_restart(
    rigs, fleet, tmp_path, caplog
):
    rig, new = rigs(fleet, 2), pump_model(tmp_path / "new.skel", sources=6)
    with working(rig) as worker:
        name_a_leak(rig, worker)
        rig.publish(as_messages(failing(200, pump="pump-1"), 1, b"pump-1"))
        rig.drain(worker)
        assert rig.service.ask(ListAlerts(open=True)).alerts
        assert deploy(rig, new) == 0
    assert sorted(e["id"] for e in told(rig, "opened")) == sorted(
        e["id"] for e in told(rig, "resolved")
    )
    rig.add_partitions(3)
    serve_all(rig, as_messages(readings(10, pump="pump-5"), 2, b"pump-5"))  # with the old --model
    assert caplog.text.count("--model is not used") == 1
    assert learnt(rig) == {"pump-0": 0, "pump-1": 0, "pump-5": 10}
    assert not rig.values(rig.topics.decisions)[-1].get("warming"), "it is in the new seed"
    assert faults(rig) == [["leak"]] * 3


def test_a_rollback_restores_the_backup_and_keeps_named_faults_unless_told(rigs, fleet, tmp_path):
    rig, backup = rigs(fleet, 2), tmp_path / "backup.skel"
    rig.publish(as_messages(readings(20, pump="pump-0"), 0, b"pump-0"))
    with working(rig) as worker:
        rig.drain(worker)
        assert command("export", *rig.address, "-o", backup) == 0
        name_a_leak(rig, worker)
        assert deploy(rig, backup) == 0
        assert (learnt(rig), faults(rig)) == ({"pump-0": 20}, [["leak"]] * 2)
        assert deploy(rig, backup, "--forget-faults") == 0
        assert rig.service.ask(ListFaults()).faults == []
        assert (learnt(rig), faults(rig)) == ({"pump-0": 20}, [[]] * 2)


def test_answers_on_both_sides_of_a_deployment_are_kept_and_no_id_is_used_twice(
    rigs, fleet, tmp_path
):
    rig, new = rigs(fleet, 2), pump_model(tmp_path / "new.skel", sources=6)
    stuck = [
        message
        for n in (0, 1)
        for message in as_messages(failing(200, pump=f"pump-{n}"), n, b"%d" % n)
    ]
    serve_all(rig, stuck)
    first, second = (
        {e["source"]: e["id"] for e in told(rig, "opened")}[f"pump-{n}"] for n in (0, 1)
    )
    sent = [
        MarkFault(second, "before", alone=True),
        deploying.command(new),
        MarkFault(first, "after", alone=True),
        Rename("idle", "rest", source="pump-0"),
    ]
    ids = rig.service.submit_all(sent)  # while the service is stopped
    rig.model = new
    with working(rig) as worker:
        *kept, stale = (rig.service.wait(each, 120).error for each in ids)
        assert kept == [None] * 3 and "has been replaced" in stale
        assert [sorted(names) for names in faults(rig)] == [["after", "before"]] * 2
        assert rig.service.ask(ShowAlert(second)).alerts[0].answer.name == "before"
        for options in ([], ["--forget-faults"]):
            assert deploy(rig, new, *options) == 0
            rig.publish(stuck)
            rig.drain(worker)
    opened = [event["id"] for event in told(rig, "opened")]
    assert len(set(opened)) == len(opened) >= 6


def test_a_backup_given_as_the_model_is_used_or_else_named_as_unused(rigs, pump, tmp_path, caplog):
    rig, backup = rigs(pump), tmp_path / "backup.skel"
    serve_all(rig, as_messages(readings(10)))
    assert command("export", *rig.address, "-o", backup) == 0
    rig.model = backup
    serve_all(rig, as_messages(readings(100)))
    assert learnt(rig) == 110 and "stream-skel deploy" in caplog.text
    for expected in (15, 20):  # an override that is left in place discards nothing more
        serve_all(rig, as_messages(readings(5)), overrides=["other-model"])
        assert learnt(rig) == expected
    assert "discards nothing" in caplog.text


def test_a_rebaseline_gives_every_partition_a_new_sensor(rigs, fleet, tmp_path):
    rig, file = rigs(fleet, 2), tmp_path / "normal.csv"

    def with_oil(name, count, level=5):
        stream = readings(count, seed=count, pump=name)
        return [r | {"oil": level + at * 7919 % 101 / 100} for at, r in enumerate(stream)]

    pd.DataFrame(with_oil("pump-0", 400) + with_oil("pump-1", 401)).to_csv(file, index=False)
    rig.publish(as_messages(readings(5, pump="pump-0"), 1, b"k"))
    with working(rig) as worker:
        rig.drain(worker)
        assert command("rebaseline", file, *rig.address, "--timeout", 120) == 0
        rig.add_partitions(3)
        stream = with_oil("pump-0", 50, 50) + with_oil("pump-1", 50, 50) + with_oil("pump-3", 50)
        rig.publish(as_messages(stream, 2, b"k"))
        rig.drain(worker)
    assert {monitor.settings.sensors[-1] for monitor in rig.monitors()} == {"oil"}
    blamed = {(event["source"], next(iter(event["features"]))) for event in told(rig, "opened")}
    assert blamed == {("pump-0", "oil"), ("pump-1", "oil")}
    assert command("export", *rig.address, "-o", tmp_path / "now.skel") == 0
    decisions = Monitor.load(tmp_path / "now.skel").observe(with_oil("pump-2", 5)).decisions
    assert list(decisions["status"]) == ["known"] * 5


@pytest.mark.parametrize("how", ["retired", "idle"])
def test_a_source_that_is_gone_stays_gone_through_a_restart_and_an_export(rigs, tmp_path, how):
    stream = [
        reading | {"pump": f"pump-{n}", "time": START + 60 * at}
        for n in range(3)
        for at, reading in enumerate(readings(1_000, seed=n))
    ]
    seed = [reading for reading in stream if reading["time"] < START + 60 * 400]
    model = tmp_path / "model.skel"
    Monitor.bootstrap(seed, by="pump", idle="1h" if how == "idle" else None).save(model)
    rig = rigs(model, 2)
    with working(rig) as worker:
        others = sorted(stream[1_400:2_000] + stream[2_400:], key=lambda r: r["time"])
        rig.publish(as_messages(stream[400:410] + others, 1, b"k"))
        rig.drain(worker)
        if how == "retired":
            assert command("sources", "retire", "pump-0", *rig.address, "--timeout", 120) == 0
    serve_all(rig)
    assert [event["source"] for event in told(rig, how)] == ["pump-0"]
    assert learnt(rig) == {"pump-1": 600, "pump-2": 600}
    assert command("export", *rig.address, "-o", model) == 0
    assert [source.name for source in Monitor.load(model).sources] == ["pump-1", "pump-2"]
