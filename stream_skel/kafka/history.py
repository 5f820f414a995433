"""A topic's readings between two times, for a bootstrap."""

import contextlib
import heapq
from collections.abc import Callable
from operator import attrgetter

from kafka import TopicPartition

from stream_skel.errors import SkelError
from stream_skel.kafka.client import Client
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.topics import Topics

MAX_MESSAGES = 2_000_000
MAX_BYTES = 500_000_000
"""A seed is held in memory, at about ten times its messages' size while they are decoded."""


def read_history(
    cluster: Cluster,
    topic: str,
    since: int | None,
    until: int | None,
    advance: Callable[[float], None] = lambda _: None,
) -> list[ReadingRecord]:
    """The committed messages with timestamps from `since` up to `until`, both in milliseconds.

    The partitions are merged by timestamp. No group's offsets are touched.
    """
    with cluster.explaining(), contextlib.closing(Client(cluster, Topics.of(topic))) as client:
        places = client.places(topic)
        if not places:
            raise SkelError(f"There is no topic {topic!r} at {cluster.brokers}. Check --topic.")
        # Timestamps need not rise, as after a backfill, so all that follows the start is looked at.
        ranges = {
            place: range(client.offset_at(place, since) if since else client.start(place), end)
            for place, end in client.ends(places).items()
        }
        first, last = since or float("-inf"), until or float("inf")
        kept: dict[TopicPartition, list[ReadingRecord]] = {place: [] for place in places}
        seen = size = 0
        for place, records, _ in client.read_many(ranges):
            seen += len(records)
            advance(seen / sum(map(len, ranges.values())))
            chosen = [record for record in records if first <= record.timestamp < last]
            kept[place] += chosen
            size += sum(len(record.value or b"") for record in chosen)
            if size > MAX_BYTES or sum(map(len, kept.values())) > MAX_MESSAGES:
                raise SkelError(
                    f"That period of {topic} has over {MAX_MESSAGES:,} messages or {MAX_BYTES:,} "
                    "bytes, which is more than a seed may. Narrow it with --since and --until."
                )
    if not any(kept.values()):
        raise SkelError(
            f"The topic {topic} has no message in that period. Check --since and --until against "
            "the messages' timestamps and the topic's retention."
        )
    return list(heapq.merge(*kept.values(), key=attrgetter("timestamp")))
