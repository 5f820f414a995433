import dataclasses
import json

import pytest
from kafka import OffsetAndMetadata, TopicPartition

from stream_skel.kafka.provisioning import prepare
from tests.service import kept_snapshot
from tests.service.helpers import as_messages, working

KEPT = {"today": None} | {path.name: path for path in sorted(kept_snapshot.FOLDER.glob("*.gz"))}


@pytest.mark.parametrize("name", KEPT)
def test_a_snapshot_of_any_format_is_restored_and_served(rigs, tmp_path, name):
    kept = kept_snapshot.read(KEPT[name] or kept_snapshot.write(tmp_path))
    (tmp_path / "model").write_bytes(kept["model"])
    rig = rigs(tmp_path / "model")
    topics, admin = dataclasses.replace(rig.topics, group=kept["group"]), rig.reader.admin
    prepare(admin, topics, 1, ())
    rig.publish(as_messages(kept["readings"]))
    for key, value in kept["state"]:
        rig.producer.send(topics.state, value, key).get()
    place = TopicPartition(topics.readings, 0)
    rig.reader.committed(place)  # which waits for a new broker's coordinator
    admin.alter_group_offsets(topics.group, {place: OffsetAndMetadata(*kept["offset"], -1)})

    expected = [json.loads(decision) for decision in kept["decisions"]]
    with working(rig, topics) as worker:
        worker.wait_for(lambda: worker.metric("readings_total") == len(expected), "the decisions")
    found = rig.values(topics.decisions)
    assert [d["offset"] for d in found] == [d["offset"] for d in expected]
    assert "proposed" in {d["status"] for d in found}
    # A later release may tune the model, so a few borderline readings may fall otherwise.
    same = sum(a["label"] == b["label"] for a, b in zip(found, expected, strict=True))
    assert same > 0.95 * len(expected)
