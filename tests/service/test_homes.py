"""A source has one model, whatever partition its readings come on."""

import json
import zlib

import pytest
from kafka import TopicPartition

from scripts.trials.rig import START, pump_model
from stream_skel.kafka import homes, routing
from stream_skel.kafka.topics import Topics
from stream_skel.pipeline.commands import ListAlerts, MarkFault
from stream_skel.pipeline.monitor import Monitor
from stream_skel.service.messages import Fields
from tests.service.helpers import as_messages, command, learnt, readings, serve_all, told, working

TIME = Fields(carry=("time",))


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    return pump_model(tmp_path_factory.mktemp("models") / "timed.skel", sources=4, timed=True)


def pump(number, count, leaks=False):
    stream = readings(count, seed=60 + number, leaks=leaks, pump=f"pump-{number}")
    return [reading | {"time": START + at} for at, reading in enumerate(stream)]


def decided(rig):
    """Each reading's answer, by its source and time."""
    found = [d for v in rig.values(rig.topics.decisions) for d in (v if type(v) is list else [v])]
    answers = {(d["source"], d["time"]): (d["label"], d["novelty"], d["alerting"]) for d in found}
    assert len(answers) == len(found), "each is decided once"
    return answers


def in_order(model, stream):
    """What one monitor decides, given the readings in their true order."""
    frame = Monitor.load(model).observe(stream).decisions
    rows = zip(stream, frame["label"], frame["novelty"], frame["alerting"], strict=True)
    return {(r["pump"], r["time"]): (c if type(c) is str else None, n, a) for r, c, n, a in rows}


def test_a_source_that_changes_partition_in_a_fault_keeps_its_model_and_its_alert(rigs, timed):
    rig, stream = rigs(timed, 3), pump(0, 900, leaks=True)
    with working(rig, fields=TIME) as worker:
        for partition, start in enumerate(range(0, 900, 300)):
            rig.publish(as_messages(stream[start : start + 300], 2 - partition, b"pump-0"))
            rig.drain(worker)
        worker.wait_for(lambda: worker.metric("moved_messages_total") == 600, "the metric")
    assert decided(rig) == in_order(timed, stream)
    assert [r.partition for r in rig.read(rig.topics.decisions)] == sorted([0, 1, 2] * 300)
    assert {record.partition for record in rig.read(rig.topics.events)} == {2}
    assert learnt(rig) == {"pump-0": 900}


@pytest.mark.parametrize("keyed", [False, True])
def test_a_backlog_with_no_steady_key_is_learnt_in_the_order_of_its_timestamps(rigs, timed, keyed):
    rig = rigs(timed, 3)
    rig.cluster._settings["fetch_max_bytes"] = 20_000  # so that it comes in many fetches
    stream = [r for pair in zip(pump(0, 1_000, True), pump(1, 1_000), strict=True) for r in pair]
    for at, reading in enumerate(stream):
        value, stamp = json.dumps(reading).encode(), START * 1000 + at
        key = b"%d" % at if keyed else None
        rig.producer.send(rig.topics.readings, value, key, None, at // 7 % 3, stamp)
        if at % 100 == 99:
            rig.producer.flush()
    serve_all(rig, fields=TIME)
    assert decided(rig) == in_order(timed, stream)
    assert max(len(monitor.status()) for monitor in rig.monitors()) == 1, "they are spread out"


@pytest.mark.usefixtures("long_replays")
def test_unkeyed_readings_that_two_workers_move_are_learnt_in_the_order_of_their_times(rigs, timed):
    rig, stream = rigs(timed, 2), pump(0, 300)
    options = {"fields": TIME, "lateness": 3_600}
    with working(rig, **options) as one, working(rig, **options) as other:
        for partition in (1, 0):
            rig.publish(as_messages(stream[partition::2], partition))
            one.wait_for(
                lambda p=partition: (
                    sum(w.metric("moved_messages_total") for w in (one, other)) == 150 * (2 - p)
                ),
                "the moves",
            )
    assert not rig.read(rig.topics.decisions)
    with working(rig, fields=TIME) as worker:
        rig.drain(worker)
        assert learnt(rig) == {"pump-0": 300}
    assert decided(rig) == in_order(timed, stream)


def test_long_form_that_is_keyed_by_tag_meets_in_one_model(rigs, tmp_path):
    rows = [
        {"time": START + at, "tag": tag, "value": value}
        for at, reading in enumerate(readings(600))
        for tag, value in reading.items()
    ]
    Monitor.bootstrap(rows[:2_500]).save(tmp_path / "model")
    rig, live = rigs(tmp_path / "model", 3), rows[2_500:]
    for at, row in enumerate(live):
        value, key = json.dumps(row).encode(), row["tag"].encode()
        rig.producer.send(rig.topics.readings, value, key, None, at % 5 % 3, START * 1000 + at)
    serve_all(rig)
    alone = Monitor.load(rig.model).observe(live).decisions
    assert [monitor.status()[0].readings for monitor in rig.monitors()] == [100, 0, 0]
    novelties = [decision["novelty"] for decision in rig.values(rig.topics.decisions)]
    assert len(novelties) == len(live) and set(novelties) - {None} == set(alone["novelty"].dropna())


@pytest.mark.parametrize(("partitions", "missed"), [(1, ["pump-1"]), (2, [])])
def test_a_source_is_not_missed_while_its_readings_may_be_on_their_way(
    rigs, timed, partitions, missed
):
    rig = rigs(timed, partitions)
    rig.give_homes({"pump-0": 0, "pump-1": 0})
    early, late = pump(1, 1_000)[:5], pump(1, 1_000)[5:]
    serve_all(rig, as_messages(early + pump(0, 1_000), 0, b"k"))
    serve_all(rig, as_messages(late, partitions - 1, b"k"))
    assert [event["source"] for event in told(rig, "silent")] == missed


def test_reroutes_end_also_where_another_worker_holds_their_home(monkeypatch):
    router = routing.Router(Topics.of("t"), None)
    router._note(1, "pump-0")
    router.end_old_reroutes({})
    assert list(router._rerouted[1]) == ["pump-0"]
    monkeypatch.setattr(routing, "REROUTE_SECONDS", 0)
    router.end_old_reroutes({})
    assert not router._rerouted[1]


def test_nothing_is_moved_for_a_producer_that_keeps_to_any_hash(rigs, timed):
    rig = rigs(timed, 3)
    place = {n: zlib.crc32(b"pump-%d" % n) % 3 for n in range(8)}
    assert any(place[n] != homes.hashed_home(f"pump-{n}", 3) for n in place)
    for _ in range(2):
        serve_all(rig, [m for n in place for m in as_messages(pump(n, 5), place[n], b"%d" % n)])
    assert not rig.read(rig.topics.moved) and len(rig.read(rig.topics.homes)) <= 4


def test_an_array_of_several_sources_is_shared_out_however_large(rigs, timed):
    rig = rigs(timed, 2)
    rig.give_homes({"pump-0": 0, "pump-1": 1})
    stream = [r for pair in zip(pump(0, 30), pump(1, 30), strict=True) for r in pair]
    large = [*stream[20:], {"pump": "pump-1", "padding": "x" * 900_000}]
    serve_all(rig, as_messages([stream[:20], large], 0, b"gateway"), fields=TIME)
    assert decided(rig) == in_order(timed, stream)
    assert [(d["offset"], d["index"]) for d in rig.values(rig.topics.dead)] == [(1, 40)]


@pytest.mark.usefixtures("long_replays")
def test_a_replay_repeats_the_order_of_direct_and_moved_readings(rigs, timed, monkeypatch):
    monkeypatch.setattr(routing, "REROUTE_SECONDS", 0)  # so that the source keeps changing ways
    rig, stream = rigs(timed, 2), pump(0, 60)
    with working(rig) as worker:
        for turn, partition in enumerate([0, 1, 0, 0, 1, 1, 0, 1, 0, 1]):
            rig.publish(as_messages(stream[6 * turn : 6 * turn + 6], partition, b"k"))
            rig.drain(worker)
        checkpoint = json.loads(
            rig.reader.committed(TopicPartition(rig.topics.readings, 0)).metadata
        )
        now, replay = (checkpoint["moves"][name] for name in ("now", "replay"))
        assert now[0] > replay[0] and now[2] > replay[2], "both logs are to be replayed"
        replayed = [monitor.parts() for monitor in rig.monitors()]
    assert replayed == [monitor.parts() for monitor in rig.monitors()]
    assert learnt(rig) == {"pump-0": 60}


def test_an_added_partition_is_read_from_its_start_and_knows_the_fleets_faults(
    rigs, timed, tmp_path
):
    rig, stream = rigs(timed), pump(0, 1_200, leaks=True)
    with working(rig, from_end=True) as worker:
        rig.publish(as_messages(stream[:900], 0, b"pump-0"))
        rig.drain(worker)
        alert = max(rig.service.ask(ListAlerts()).alerts, key=lambda alert: alert.readings)
        assert rig.service.send(MarkFault(alert.id, "leak"), 120).error is None
        rig.add_partitions(2)
        rig.publish(as_messages(stream[900:], 1, b"pump-0"))
        rig.publish(as_messages(pump(1, 900, leaks=True), 1, b"pump-1"))
        rig.drain(worker)
    assert learnt(rig) == {"pump-0": 1_200, "pump-1": 900}
    assert [s.name for s in rig.monitors()[1].status()] == ["pump-1"]
    assert "leak" in {e["class"] for e in told(rig, "resolved") if e["source"] == "pump-1"}
    assert command("export", *rig.address, "-o", tmp_path / "now.skel") == 0
    exported = Monitor.load(tmp_path / "now.skel")
    assert [fault.name for fault in exported.faults] == ["leak"]
    assert exported.alert(alert.id).answer.name == "leak"


def test_a_home_in_a_partition_that_the_worker_has_not_heard_of_gets_its_readings(rigs, timed):
    rig = rigs(timed)
    with working(rig) as worker:
        rig.reader.admin.create_partitions({rig.topics.moved: 2})
        rig.give_homes({"pump-0": 1})
        rig.publish(as_messages(pump(0, 5), 0, b"k"))
        worker.wait_for(lambda: worker.metric("moved_messages_total") == 5, "the move")
        rig.add_partitions(2)
        worker.wait_for(lambda: worker.metric("readings_total") == 5, "the decisions")
    assert [len(monitor.status()) for monitor in rig.monitors()] == [0, 1]


def test_an_added_partition_is_read_even_if_the_groups_client_misses_it(rigs, timed, monkeypatch):
    monkeypatch.setattr("stream_skel.kafka.transport._RECOUNT_SECONDS", 0.2)
    rig = rigs(timed)
    rig.cluster._settings["metadata_max_age_ms"] = 3_600_000
    with working(rig) as worker:
        rig.add_partitions(2)
        rig.publish(as_messages(pump(0, 5), 1, b"k"))
        worker.wait_for(lambda: worker.metric("readings_total") == 5, "the decisions")


def test_a_flood_of_names_stops_growing_the_directory_and_each_keeps_one_home(
    rigs, timed, monkeypatch
):
    monkeypatch.setattr(homes, "MAX_CLAIMS", 10)
    rig, (reading,) = rigs(timed, 2), readings(1)
    with working(rig) as worker:
        sizes = []
        for wave, partition in [(0, 0), (1, 0), (1, 1), (2, 1)]:
            names = [reading | {"pump": f"{wave}-{n}"} for n in range(10)]
            rig.publish(as_messages(names, partition, b"k"))
            rig.drain(worker)
            sizes.append(len(rig.read(rig.topics.homes)))
    assert len(set(sizes)) == 1
    assert sorted(n for name, n in learnt(rig).items() if "pump" not in name) == [1] * 20 + [2] * 10
