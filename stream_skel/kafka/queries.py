"""Queries and their replies. Workers answer from memory, on topics that keep nothing for long."""

import logging
import uuid
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import msgspec
from kafka import TopicPartition
from msgspec.structs import replace

from stream_skel.kafka import chunking
from stream_skel.kafka.client import Client
from stream_skel.kafka.partition import Partition
from stream_skel.pipeline.commands import ListSources, Query, Result, combine
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.status import SourceStatus

log = logging.getLogger(__name__)

_QUERIES_A_TURN = 20
"""Of a longer backlog only the newest are answered, so that queries cannot hold up readings."""


class Reply(msgspec.Struct):
    """One worker's answer."""

    partitions: list[int]
    result: Result


def _ask(monitor: Monitor, number: int | None, query: Query) -> Result:
    result = monitor.apply(query)
    if query.source is not None and not result.concerned:
        # Where the source is, its error says more than the others' "there is no such source".
        result.concerned = monitor.apply(ListSources(source=query.source)).concerned
    for entry in result.classes:
        entry["partition"] = number
    return result


def answer(partitions: Iterable[Partition], unheard: Monitor | None, query: Query) -> Result:
    """The partitions' answer. `unheard` has the seed's sources that have sent nothing."""
    results = [_ask(partition.monitor, partition.number, query) for partition in partitions]
    if unheard is not None:
        result = _ask(unheard, None, query)
        outdated: dict[str, Any] = {"settings": None, "library": None, "seen": None}
        results.append(replace(result, **outdated, faults=[], answers=[], effects=[]))
    return merge(results)


def merge(results: list[Result]) -> Result:
    """`combine`, with one line for what every partition has: the shared model, or the only one."""
    result, merged = combine(results), dict[str | None, SourceStatus]()
    for status in result.sources:
        if other := merged.get(status.name):
            status = replace(
                max(other, status, key=lambda each: each.last_seen or ""),
                readings=other.readings + status.readings,
                alerts=other.alerts | status.alerts,
                proposals=[*other.proposals, *status.proposals],
            )
        merged[status.name] = status
    return replace(result, sources=list(merged.values()))


class Responder:
    """Answers the queries that come after it was made."""

    def __init__(self, client: Client) -> None:
        self._client, self._queries = client, TopicPartition(client.topics.queries, 0)
        self._position = client.end(self._queries)

    def respond(
        self,
        partitions: Collection[Partition],
        unheard: Callable[[], Monitor | None],
        ends: Mapping[TopicPartition, int],
    ) -> None:
        end, replies = ends[self._queries], TopicPartition(self._client.topics.replies, 0)
        start, self._position = max(self._position, end - _QUERIES_A_TURN), end
        for received in chunking.receive(self._client, self._queries, start, end):
            # Whoever may ask need not be one who may change anything.
            if partitions and received.envelope and isinstance(received.envelope.command, Query):
                try:
                    result = answer(partitions, unheard(), received.envelope.command)
                except Exception as error:  # a query changes nothing, so the readings can go on
                    log.error(f"A query failed: {error!r}")
                    result = Result(error=f"A worker could not answer: {error!r}.")
                reply = msgspec.msgpack.encode(Reply([p.number for p in partitions], result))
                packed = zlib.compress(reply, zlib.Z_BEST_SPEED)
                key = f"{received.id}/{uuid.uuid4().hex}"
                chunking.send(self._client, replies, key, packed)


def replies(client: Client, place: TopicPartition, start: int, end: int, query: str) -> list[Reply]:
    """The replies between two offsets to the query with this id."""
    found = chunking.gather(client, place, start, end, f"{query}/")
    return [msgspec.msgpack.decode(zlib.decompress(packed), type=Reply) for *_, packed in found]
