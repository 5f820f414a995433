"""The short way from a batch to its records, against kafka-python's own."""

import random

import pytest
from kafka import TopicPartition

from scripts.trials.rig import wait_for
from stream_skel.kafka.fetching import fetch_whole_batches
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


class _NotUtf8(str):
    def encode(self, *_):
        return b"\xff"


def test_a_header_that_is_not_text_stops_nothing(rigs, pump):
    rig = rigs(pump)
    ((_, _, value),) = as_messages(readings(1))
    rig.producer.send(rig.topics.readings, value, headers=[(_NotUtf8("h"), b"")]).get()
    serve_all(rig)
    assert len(rig.read(rig.topics.decisions)) == 1
