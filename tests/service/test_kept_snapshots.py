import json

import pytest
from kafka import OffsetAndMetadata, TopicPartition

from stream_skel.kafka.provisioning import ensure_topics
from stream_skel.kafka.topics import KEPT_FOR_EVER, TopicSpec
from stream_skel.pipeline.monitor import Monitor
from tests.service import kept_snapshot
from tests.service.helpers import as_messages, command, learnt, readings, told, working

HOMES_OF_FORMAT_2 = TopicSpec(True, KEPT_FOR_EVER)
KEPT = {"today": None} | {
    path.name: path for path in sorted(kept_snapshot.FOLDER.glob("format-?.*.gz"))
}


def plant(rigs, folder, kept, partitions):
    """A topic as a worker left it. Where a marker or a compacted message was, there is a filler."""
    (folder / "model").write_bytes(kept["model"])
    rig = rigs(folder / "model", len(partitions), kept["group"])
    topics = rig.topics
    ensure_topics(rig.reader.admin, {topics.state: topics.own[topics.state]}, len(partitions))
    for number, partition in enumerate(partitions):
        rig.publish(as_messages(partition["readings"], number, b"key"))
        offsets = partition.get("state offsets", range(len(partition["state"])))
        by_offset = dict(zip(offsets, partition["state"], strict=True))
        for offset in range(max(offsets) + 1):
            key, value = by_offset.get(offset, (b"filler", b""))
            rig.producer.send(topics.state, value, key, partition=number)
        rig.producer.flush()
        place = TopicPartition(topics.readings, number)
        rig.reader.committed(place)  # which waits for a new broker's coordinator
        committed = OffsetAndMetadata(*partition["offset"], -1)
        rig.reader.admin.alter_group_offsets(topics.group, {place: committed})
    return rig


@pytest.mark.parametrize("name", KEPT)
def test_a_snapshot_of_any_format_is_restored_and_served(rigs, fleet, tmp_path, name):
    kept = kept_snapshot.read(KEPT[name] or kept_snapshot.write(rigs(fleet), tmp_path))
    rig = plant(rigs, tmp_path, kept, [kept])
    expected = [json.loads(decision) for decision in kept["decisions"]]
    with working(rig) as worker:
        worker.wait_for(lambda: worker.metric("readings_total") == len(expected), "the decisions")
    found = rig.values(rig.topics.decisions)
    assert [d["offset"] for d in found] == [d["offset"] for d in expected]
    assert "proposed" in {d["status"] for d in found}
    # A later release may tune the model, so a few borderline readings may fall otherwise.
    same = sum(a["label"] == b["label"] for a, b in zip(found, expected, strict=True))
    assert same > 0.95 * len(expected)


def test_a_fleet_of_format_1_is_upgraded_where_it_stands(rigs, tmp_path, caplog):
    """Its sources are where librdkafka's hash put them, and its worker was killed. After a fault
    was named on pump-0, that source changed partition, and its second model opened an alert."""
    kept = kept_snapshot.read(kept_snapshot.FOLDER / "format-1-fleet.msgpack.gz")
    rig = plant(rigs, tmp_path, kept, kept["partitions"])
    export = ["export", *rig.address, "--group", kept["group"], "-o", tmp_path / "now.skel"]

    def exported():
        assert command(*export) == 0
        monitor = Monitor.load(tmp_path / "now.skel")
        assert "leak" in [entry["name"] for entry in monitor.classes("pump-0")]
        return [source.readings for source in monitor.sources]

    assert exported() == [700, 60, 50, 50, 0]
    for _ in range(2):
        with working(rig) as worker:
            for name, home in kept["homes"].items():
                rig.publish(as_messages(readings(5, pump=name), home, name.encode()))
            rig.drain(worker)
    assert learnt(rig) == {"pump-0": 710, "pump-1": 70, "pump-2": 60, "pump-3": 60}
    assert exported() == [710, 70, 60, 60, 0]
    assert not rig.read(rig.topics.moved)
    assert [event["id"] for event in told(rig, "resolved")] == ["p1/pump-0/alert-1"]
    assert caplog.text.count("second model") == 1


def test_a_fleet_of_format_2_goes_on_from_its_deployed_model_and_its_moved_readings(rigs, tmp_path):
    """A fault was named, a model was deployed, and its worker was killed with both the readings
    of pump-0 and the moved ones of pump-1 still to replay."""
    kept = kept_snapshot.read(kept_snapshot.FOLDER / "format-2-fleet.msgpack.gz")
    (tmp_path / "model").write_bytes(kept["model"])
    rig = rigs(tmp_path / "model", 2, kept["group"])
    ensure_topics(rig.reader.admin, rig.topics.own | {rig.topics.homes: HOMES_OF_FORMAT_2}, 2)
    for ending, partitions in kept["topics"].items():
        for number, partition in enumerate(partitions):
            by_offset = {offset: message for offset, *message in partition["messages"]}
            for offset in range(partition["end"]):
                key, value, headers = by_offset.get(offset, (b"filler", b"", []))
                topic = rig.topics.readings + ending
                rig.producer.send(topic, value, key, list(map(tuple, headers)), number).get()
    for place, offset in zip(rig.places(rig.topics.readings), kept["offsets"], strict=True):
        rig.reader.committed(place)
        committed = OffsetAndMetadata(*offset, -1)
        rig.reader.admin.alter_group_offsets(rig.topics.group, {place: committed})
    with working(rig) as worker:
        for name in ("pump-1", "pump-2"):
            rig.publish(as_messages(readings(5, pump=name), 0, name.encode()))
        rig.drain(worker)
    assert learnt(rig) == {"pump-0": 30, "pump-1": 65, "pump-2": 5}
    assert not any(decision.get("warming") for decision in rig.values(rig.topics.decisions))
    assert [[fault.name for fault in monitor.faults] for monitor in rig.monitors()] == [
        ["leak"]
    ] * 2
