"""Ways in which kafka-python would let a commit go wrong unnoticed."""

import pytest
from kafka import OffsetAndMetadata, TopicPartition, errors

from stream_skel.kafka import transactions
from stream_skel.kafka.membership import Membership
from stream_skel.kafka.provisioning import ensure_topics
from stream_skel.kafka.topics import TopicSpec
from stream_skel.kafka.transactions import Committer, Outbox


@pytest.fixture
def joined(rigs, pump):
    rig = rigs(pump)
    usual, small = TopicSpec(True, {}), TopicSpec(True, {"max.message.bytes": "1000"})
    ensure_topics(rig.reader.admin, {rig.topics.decisions: usual, rig.topics.dead: small}, 1)
    group = Membership(rig.cluster, rig.topics)
    group.await_assignment(lambda: None)
    committer = Committer(rig.cluster, rig.topics.readings, [0], lambda: None)
    yield rig, group, committer
    committer.close()
    group.close()


def commit(rig, committer, member, messages):
    outbox = Outbox(dict.fromkeys(messages, 1))
    for topic, values in messages.items():
        outbox.add(topic, 0, [(None, value, None) for value in values])
    offset = {TopicPartition(rig.topics.readings, 0): OffsetAndMetadata(7, "", -1)}
    committer.commit(outbox, lambda _: offset, member)


def assert_nothing_committed(rig):
    Committer(rig.cluster, rig.topics.readings, [0], lambda: None).close()
    assert rig.reader.committed(TopicPartition(rig.topics.readings, 0)) is None
    assert rig.read(rig.topics.decisions) == []


def test_messages_that_fill_many_batches_arrive_whole_and_in_order(joined):
    rig, group, committer = joined
    values = [b"%d" % n * (n % 300) for n in range(1, 6_000)] + [b"x" * 800_000, b"last"]
    commit(rig, committer, group.member, {rig.topics.decisions: values})
    assert [record.value for record in rig.read(rig.topics.decisions)] == values


def test_one_refused_message_fails_the_whole_commit(joined):
    rig, group, committer = joined
    messages = {rig.topics.decisions: [b"a"], rig.topics.dead: [b"b", b"c" * 5_000, b"d"]}
    with pytest.raises(errors.KafkaError):
        commit(rig, committer, group.member, messages)
    assert_nothing_committed(rig)


def test_a_message_that_the_client_loses_fails_the_whole_commit(joined, monkeypatch):
    rig, group, committer = joined
    usual = transactions.send_all
    monkeypatch.setattr(transactions, "send_all", lambda *sent: usual(*sent[:2], sent[2][::2]))
    with pytest.raises(errors.KafkaError, match="fewer messages"):
        commit(rig, committer, group.member, {rig.topics.decisions: [b"a", b"b", b"c"]})
    assert_nothing_committed(rig)


def test_a_member_that_has_lost_its_place_cannot_commit_even_with_a_live_producer(joined):
    rig, group, committer = joined
    member = group.member
    group.close()
    with pytest.raises(errors.CommitFailedError):
        commit(rig, committer, member, {rig.topics.decisions: [b"a"]})
    assert_nothing_committed(rig)
