"""Snapshots, replays, and each refusal to start with its override."""

import dataclasses
import struct

import numpy as np
import pytest
from kafka import OffsetAndMetadata, TopicPartition

from scripts.trials.rig import pump_model, wait_for
from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.kafka import unsaved as unsaved_parts
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.cluster import BATCH_BYTES
from stream_skel.kafka.provisioning import _settings, ensure_topics, prepare
from stream_skel.kafka.snapshots import HEAD_KEY
from stream_skel.kafka.topics import KEPT_FOR_EVER, TopicSpec
from stream_skel.kafka.transactions import Committer
from stream_skel.service.messages import Fields
from tests.service.helpers import (
    as_messages,
    bootstrap,
    command,
    configure,
    learnt,
    readings,
    serve_all,
    wait_until_left,
    working,
)


def offsets(rig):
    return [d["offset"] for d in rig.values(rig.topics.decisions)]


def refused(rig, cause, said, **options):
    before = len(rig.read(rig.topics.state))
    with pytest.raises(SkelError, match=f"{said}.*--override {cause}`"), working(rig, **options):
        pass
    assert len(rig.read(rig.topics.state)) == before, "a refusal resets nothing"


@pytest.fixture
def served(rigs, pump):
    """A topic on which 100 readings have been decided, and 10 more wait."""
    rig = rigs(pump)
    serve_all(rig, as_messages(readings(100)))
    rig.publish(as_messages(readings(10)))
    rig.place = TopicPartition(rig.topics.readings, 0)
    wait_until_left(rig)
    return rig


@pytest.fixture
def unsaved(monkeypatch):
    """Workers stop with no last snapshot, as if killed."""
    monkeypatch.setattr(Assignment, "save", lambda *_: None)


def test_a_part_larger_than_a_chunk_is_restored(rigs, tmp_path):
    columns = [f"v{j}" for j in range(120)]
    rows = np.random.default_rng(0).normal(size=(500, 120))
    rig = rigs(bootstrap(tmp_path / "model", rows[:400], columns), 2)
    live = [dict(zip(columns, row, strict=True)) for row in rows[400:]]
    serve_all(rig, as_messages(live, 0) + as_messages(live[:50], 1))
    assert len(rig.monitors()[1].fleet.part("source:")) > BATCH_BYTES
    assert max(len(record.value) for record in rig.read(rig.topics.state)) == BATCH_BYTES
    serve_all(rig, as_messages(live[50:], 1))
    novelty = [d["novelty"] for d in rig.values(rig.topics.decisions)]
    assert novelty[:100] == novelty[100:]


def test_a_compacted_state_topic_is_restored(rigs, fleet):
    rig = rigs(fleet)
    eager = {"cleanup.policy": "compact", "segment.ms": "20", "min.cleanable.dirty.ratio": "0"}
    ensure_topics(rig.reader.admin, {rig.topics.state: TopicSpec(True, eager)}, 1)
    with working(rig, snapshot_seconds=0.001) as worker:
        for n in range(8):
            rig.publish(as_messages(readings(10, seed=n, pump=f"pump-{n % 2}")))
            rig.drain(worker)
    before = rig.monitors()[0].parts()
    wait_for(
        lambda: sum(r.key == HEAD_KEY for r in rig.read(rig.topics.state)) <= 3, "the log cleaner"
    )
    assert rig.monitors()[0].parts() == before
    serve_all(rig, as_messages(readings(10, pump="pump-3")))
    assert learnt(rig) == {"pump-0": 40, "pump-1": 40, "pump-3": 10}


def test_only_the_sources_that_changed_are_written(rigs, fleet):
    rig = rigs(fleet)
    serve_all(rig)
    before = len(rig.read(rig.topics.state))
    serve_all(rig, as_messages(readings(50, pump="pump-2")))
    written = {r.key for r in rig.read(rig.topics.state)[before:]}
    assert written == {b"0/source:pump-2", b"0/shared", HEAD_KEY}


def test_a_partition_holds_only_the_sources_that_it_meets(rigs, fleet, unsaved):
    rig = rigs(fleet, 2)
    for _ in range(3):
        serve_all(rig, as_messages(readings(5, pump="pump-1") + readings(1, pump="new"), 1, b"k"))
    held = [[status.name for status in monitor.status()] for monitor in rig.monitors()]
    assert held == [[], ["pump-1", "*", "new"]]
    assert learnt(rig) == {"pump-1": 15, "new": 3}


def test_a_replay_reads_labels_as_they_were_first_read(rigs, pump, unsaved):
    found = []
    for stops in (False, True):
        rig = rigs(pump)
        with working(rig, fields=Fields("mode")) as worker:
            rig.publish(as_messages(readings(40, mode="idle")))
            rig.drain(worker)
        if stops:
            serve_all(rig)  # with no --label
        found.append(rig.monitors()[0].models()[None].describe("idle"))
    assert found[0] == found[1]


def test_aborted_readings_and_markers_are_skipped_and_leave_no_lag(rigs, pump, unsaved):
    rig = rigs(pump)
    with rig.cluster.producer(transactional_id=rig.topics.readings) as producer:
        producer.init_transactions()
        for end in (producer.commit_transaction, producer.abort_transaction) * 2:
            producer.begin_transaction()
            rig.publish(as_messages(readings(10)), producer)
            end()
    with working(rig) as worker:
        worker.wait_for(lambda: rig.reader.end(rig.places(rig.topics.readings)[0]) == 44, "markers")
        rig.drain(worker)
    assert offsets(rig) == [*range(10), *range(22, 32)]
    assert learnt(rig) == 20


def test_a_new_group_can_start_at_the_end(rigs, pump):
    rig = rigs(pump)
    rig.publish(as_messages(readings(5)))
    serve_all(rig, from_end=True)
    serve_all(rig, as_messages(readings(2)), from_end=True)
    assert offsets(rig) == [5, 6]


def _altered(value):
    return value[:-9] + bytes([value[-9] ^ 1]) + value[-8:]


def _newer(value):
    return value[:8] + struct.pack("<H", storage.FORMAT_VERSION + 1) + value[10:]


@pytest.mark.parametrize(
    ("key", "damage", "said"),
    [
        (b"0/source:", _altered, "its part 'source:' at offset .* fails its checksum"),
        (b"0/source:", lambda value: value[:-100], "its part 'source:' .* was cut"),
        (b"0/source:", None, "some are missing"),
        (HEAD_KEY, _newer, f"its head at offset .* has format {storage.FORMAT_VERSION + 1}"),
    ],
)
def test_a_damaged_snapshot_is_refused_by_name(served, key, damage, said):
    rig = served
    saved = rig.read(rig.topics.state)
    ends = rig.reader.end(TopicPartition(rig.topics.state, 0))
    latest = {record.key: record.value for record in saved}
    latest[HEAD_KEY] = storage.encode(storage.decode(latest.pop(HEAD_KEY), "") | {"first": ends})
    latest[key] = damage and damage(latest[key])
    for name, value in latest.items():
        if value:
            head = rig.producer.send(rig.topics.state, value, name).get().offset
    checkpoint = f'{{"head": {head}, "replay": 100, "commands": 0}}'
    rig.reader.admin.alter_group_offsets(
        rig.topics.group, {rig.place: OffsetAndMetadata(100, checkpoint, -1)}
    )
    refused(rig, "unreadable-state", f"partition 0 of {rig.topics.state} cannot be read: .*{said}")
    serve_all(rig, overrides=["unreadable-state"])
    assert (offsets(rig), learnt(rig)) == (list(range(110)), 10)


def test_a_deleted_state_topic_is_refused(served):
    served.reader.admin.delete_topics([served.topics.state])
    wait_for(lambda: not served.places(served.topics.state), "the deletion")
    with pytest.raises(SkelError, match=r"past the end.*unreadable-state"), working(served):
        pass


def test_another_models_state_is_refused(served, tmp_path):
    served.model = bootstrap(tmp_path / "other", [[n % 7] for n in range(99)], ["flow"])
    refused(served, "other-model", "another bootstrap")
    serve_all(served, overrides=["other-model"])
    assert (offsets(served), learnt(served)) == (list(range(110)), 10)


def test_the_same_seed_bootstrapped_again_is_the_same_model(served, tmp_path):
    served.model = pump_model(tmp_path / "again")
    serve_all(served)
    assert learnt(served) == 110


def test_another_groups_state_is_refused(served):
    topics = dataclasses.replace(served.topics, group=f"{served.topics.group}-new")
    refused(served, "other-group", f"belongs to the group '{served.topics.group}'", topics=topics)
    with working(served, topics=topics, overrides=["other-group"]) as worker:
        worker.wait_for(lambda: worker.metric("readings_total") == 10, "the rest")
    assert offsets(served) == list(range(110))
    refused(served, "other-group", "belongs to the group .*-new")


def test_two_topics_can_be_served_under_one_groups_name(rigs, pump):
    one, other = rigs(pump), rigs(pump)
    topics = dataclasses.replace(other.topics, group=one.topics.group)
    with working(one) as first, working(other, topics) as second:
        for rig, worker in [(one, first), (other, second)]:
            rig.publish(as_messages(readings(5)))
            worker.wait_for(lambda w=worker: w.metric("readings_total") == 5, "the decisions")
            assert worker.metric("commits_total", outcome="aborted") == 0


def test_lost_offsets_are_refused(served):
    served.reader.admin.delete_groups([served.topics.group])
    refused(served, "lost-offsets", "expired or was deleted")
    serve_all(served, overrides=["lost-offsets"])
    assert (offsets(served), learnt(served)) == (list(range(110)), 110)


@pytest.mark.parametrize("offset", [60, 105])
def test_moved_offsets_are_refused(served, offset, unsaved):
    moved = {served.place: OffsetAndMetadata(offset, "", -1)}
    served.reader.admin.alter_group_offsets(served.topics.group, moved)
    refused(served, "moved-offsets", f"stands at offset 100.* at {offset}")
    serve_all(served, overrides=["moved-offsets"])
    assert offsets(served) == [*range(100), *range(offset, 110)]
    assert learnt(served) == 210 - offset


def test_expired_input_is_refused_only_past_the_snapshot(served):
    served.reader.admin.delete_records({served.place: 100})
    serve_all(served)
    served.publish(as_messages(readings(10)))
    served.reader.admin.delete_records({served.place: 115})
    refused(served, "expired-input", "from offset 110.* from 115")
    serve_all(served, overrides=["expired-input"])
    assert offsets(served) == [*range(110), *range(115, 120)]


@pytest.mark.parametrize(
    ("topic", "name", "value"),
    [
        ("state", "cleanup.policy", "compact,delete"),
        ("decisions", "max.message.bytes", "100000"),
    ],
)
def test_unsafe_topic_settings_are_refused(served, topic, name, value):
    configure(served, getattr(served.topics, topic), name, value)
    refused(served, "topic-settings", f"{topic} needs {name}=")
    serve_all(served, overrides=["topic-settings"])
    assert learnt(served) == 110


def test_a_state_topic_short_of_partitions_is_widened(rigs, pump):
    rig = rigs(pump, 2)
    ensure_topics(rig.reader.admin, {rig.topics.state: rig.topics.own[rig.topics.state]}, 1)
    serve_all(rig, as_messages(readings(3), 1))
    assert learnt(rig) == 3


def test_discarding_the_state_does_not_apply_old_commands_again(served, tmp_path):
    with working(served) as worker:
        served.drain(worker)
        assert command("rebaseline", *served.address, "--timeout", 120) == 0
    first = served.model
    other = bootstrap(tmp_path / "other", [[n % 7] for n in range(99)], ["flow"])
    for served.model in (other, first):
        serve_all(served, overrides=["other-model"])
    assert [e["event"] for e in served.values(served.topics.events)] == ["warming", "result"]
    assert not served.monitors()[0].status()[0].warming


def test_a_large_fleet_is_saved_over_several_commits(rigs, tmp_path, monkeypatch):
    rig, usual, sizes = rigs(pump_model(tmp_path / "model", 12)), Committer.commit, []

    def commit(committer, outbox, *rest):
        sizes.append(len(outbox.messages[TopicPartition(rig.topics.state, 0)]))
        outbox.messages = {place: part for place, part in outbox.messages.items() if part}
        usual(committer, outbox, *rest)

    monkeypatch.setattr(Committer, "commit", commit)
    monkeypatch.setattr(unsaved_parts, "_PARTS_A_COMMIT", 4)
    (reading,) = readings(1)
    serve_all(rig, as_messages([[reading | {"pump": f"pump-{n}"} for n in range(12)]]))
    assert max(sizes) <= 6 and sum(learnt(rig).values()) == 12


@pytest.mark.parametrize("ending", ["state", "commands", "events"])
def test_another_programs_topic_is_refused_before_anything_is_made_or_written(rigs, pump, ending):
    rig = rigs(pump)
    theirs = getattr(rig.topics, ending)
    ensure_topics(rig.reader.admin, {theirs: rig.topics.own[theirs]}, 1)
    rig.producer.send(theirs, b'{"valve": "open"}', b"plc-1").get()
    refused(rig, "foreign-topic", f"messages in {theirs},")
    assert [topic for topic in rig.topics.own if rig.places(topic)] == [theirs]
    assert len(rig.read(theirs)) == 1


def test_a_topic_whose_name_collides_with_one_of_the_services_is_named(rigs, pump):
    rig = rigs(pump)
    ensure_topics(rig.reader.admin, {f"{rig.topics.readings}_events": TopicSpec(True, {})}, 1)
    with pytest.raises(SkelError, match=r"collides with .*_events"), working(rig):
        pass


def test_moved_readings_are_kept_as_long_as_the_others(rigs, pump, caplog):
    rig, day = rigs(pump), 86_400_000

    def kept_for():
        return _settings(rig.reader.admin, [rig.topics.moved])[rig.topics.moved]["retention.ms"]

    configure(rig, rig.topics.readings, "retention.ms", str(90 * day))
    prepare(rig.reader.admin, rig.topics, 1, ())
    assert kept_for() == str(90 * day) and "less time" not in caplog.text
    configure(rig, rig.topics.readings, "retention.ms", "-1")
    prepare(rig.reader.admin, rig.topics, 1, ())
    assert "less time" in caplog.text
    prepare(rig.reader.admin, rig.topics, 1, ["topic-settings"])
    wait_for(lambda: kept_for() == "-1", "the setting")


def test_homes_are_compacted_or_else_kept_for_ever(rigs, pump):
    rig = rigs(pump)
    ensure_topics(rig.reader.admin, {rig.topics.homes: TopicSpec(True, KEPT_FOR_EVER)}, 1)
    rig.give_homes({"a": 0})
    rig.give_homes({"b": 0})
    assert len({record.key for record in rig.read(rig.topics.homes)}) == 2
    configure(rig, rig.topics.homes, "retention.ms", "60000")
    refused(rig, "topic-settings", "homes needs cleanup.policy=compact")


def test_a_broker_that_learns_late_of_a_topic_is_not_taken_for_a_denial(rigs, pump, monkeypatch):
    rig, late = rigs(pump), iter(range(3))
    describe = rig.reader.admin.describe_configs

    def describe_late(*arguments, **options):
        topics = describe(*arguments, **options)["topic"]
        return {"topic": topics if next(late, None) is None else {name: {} for name in topics}}

    monkeypatch.setattr(rig.reader.admin, "describe_configs", describe_late)
    prepare(rig.reader.admin, rig.topics, 1, ())
    assert next(late, None) is None
