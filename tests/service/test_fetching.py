"""The short ways between a batch and its records, against kafka-python's own."""

import random

import pytest
from kafka import TopicPartition

from scripts.trials.rig import wait_for
from stream_skel.kafka.fetching import fetch_whole_batches
from stream_skel.kafka.transactions import send_all
from tests.service.helpers import as_messages, configure, readings, serve_all


def consume(consumer, place, start, end):
    found = []
    with consumer:
        consumer.assign([place])
        consumer.seek(place, start)

        def done():
            found.extend(consumer.poll(50).get(place, []))
            return consumer.position(place) >= end

        wait_for(done, "the end")
    return [(r.partition, r.offset, r.timestamp, r.key, r.value, r.headers) for r in found]


@pytest.mark.parametrize(("codec", "clock"), [(None, "CreateTime"), ("lz4", "LogAppendTime")])
def test_the_records_are_those_that_the_client_gives(rigs, pump, codec, clock):
    rig, dice = rigs(pump, 2), random.Random(0)
    place = TopicPartition(rig.topics.readings, 1)
    configure(rig, place.topic, "message.timestamp.type", clock)
    options = {"transactional_id": place.topic, "compression_type": codec, "linger_ms": 100}
    with rig.cluster.producer(**options) as producer:
        producer.init_transactions()
        for count, keep in [(200, True), (50, False), (1, True), (300, True), (5, False)]:
            producer.begin_transaction()
            for _ in range(count):
                key = dice.choice([None, b"", b"k" * 200])
                value = dice.choice([b"", b"v" * dice.randrange(20_000), key and None, b"{}"])
                headers = dice.choice([None, [("h", b"x" * 300)]])
                stamp = 1_700_000_000_000 + dice.randrange(-(10**9), 10**9)
                producer.send(place.topic, value if key else value or b"", key, headers, 1, stamp)
            producer.flush()
            (producer.commit_transaction if keep else producer.abort_transaction)()
    for start, count in [(0, 501), (77, 424)]:
        expected = consume(rig.cluster.consumer(), place, start, 561)
        short = fetch_whole_batches(rig.cluster.consumer(max_poll_records=10), place.topic)
        assert consume(short, place, start, 561) == expected and len(expected) == count


@pytest.mark.parametrize("codec", [None, "lz4"])
def test_the_client_reads_what_went_straight_into_its_batches(rigs, pump, codec):
    rig, dice = rigs(pump), random.Random(0)
    place, sizes = TopicPartition(rig.topics.readings, 0), [0, 1, 50, 63, 64, 8191, 8192]
    sent = [
        (
            dice.choice([None, b"", dice.randbytes(dice.choice(sizes))]),
            dice.choice([None, b"", dice.randbytes(dice.choice(sizes))]),
            [("h", b"x")] if dice.random() < 0.01 else None,
        )
        for _ in range(3_000)
    ]
    sent = [(key, value if key else value or b"", headers) for key, value, headers in sent]
    with rig.cluster.producer(compression_type=codec, linger_ms=10_000) as producer:
        parts = sent[:1], sent[1:3], sent[3:100], sent[100:]  # a later one joins an open batch
        futures = [future for part in parts for future in send_all(producer, place, part)]
        producer.flush()
    assert len(futures) < len(sent) / 20 and futures[-1].get().offset == len(sent) - 1
    found = consume(rig.cluster.consumer(), place, 0, len(sent))
    assert [(key, value, headers or None) for *_, key, value, headers in found] == sent
    offsets, stamps = ([record[field] for record in found] for field in (1, 2))
    assert offsets == [*range(len(sent))] and stamps == sorted(stamps)
    assert (stamps[0], stamps[-1]) == (futures[0].get().timestamp, futures[-1].get().timestamp)


class _NotUtf8(str):
    def encode(self, *_):
        return b"\xff"


def test_a_header_that_is_not_text_stops_nothing(rigs, pump):
    rig = rigs(pump)
    ((_, _, value),) = as_messages(readings(1))
    rig.producer.send(rig.topics.readings, value, headers=[(_NotUtf8("h"), b"")]).get()
    serve_all(rig)
    assert len(rig.read(rig.topics.decisions)) == 1
