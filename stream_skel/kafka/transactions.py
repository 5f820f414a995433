"""The commit: outputs, snapshots and input offsets become visible together or not at all."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from itertools import chain
from typing import Any, TypeVar

from kafka import ConsumerGroupMetadata, KafkaProducer, OffsetAndMetadata, TopicPartition, errors

from stream_skel.kafka.batches.packing import Records
from stream_skel.kafka.cluster import Cluster, abandon, confirm

T = TypeVar("T")

_CLAIMS_AT_ONCE = 16
"""Transactional ids claimed in parallel. Each may wait for a lost broker, and takes two threads."""
_BRIEF_CLAIMS = [4] * 3
"""The seconds that the first tries at a claim get. A new producer finds a frozen broker's
successor sooner than one that waits."""
_LINGER_MS = 10_000
"""Long, so that nothing is sent before the commit flushes it or its batch is full."""
_KEEP_ALIVE_SECONDS = 0.5

Headers = list[tuple[str, bytes]]
Message = tuple[bytes | None, bytes | None, Headers | None]
"""A key, a value and headers."""
Offsets = Callable[[dict[TopicPartition, int]], dict[TopicPartition, OffsetAndMetadata]]
"""Gives the offsets to commit, from the last offset written in each place."""


class _OverdueError(errors.KafkaTimeoutError):
    """A step was abandoned, and may yet take effect."""


class Outbox:
    """The messages of the next transaction. `counts` has each topic's number of partitions."""

    def __init__(self, counts: dict[str, int]) -> None:
        self._counts, self.moved = counts, 0
        """`moved` counts the readings' messages that it sends on to their homes."""
        self.messages: dict[TopicPartition, list[Message]] = defaultdict(list)

    def add(self, topic: str, partition: int, messages: list[Message]) -> None:
        """An output that is short of partitions shares those that it has."""
        if messages:
            self.messages[TopicPartition(topic, partition % self._counts[topic])] += messages

    def add_exactly(self, topic: str, partition: int, messages: list[Message]) -> None:
        """As `add`, for messages that no other partition may get. An error renews the counts."""
        if partition >= self._counts[topic]:
            raise errors.KafkaError(f"{topic} has gained partition {partition}")
        self.add(topic, partition, messages)

    def __len__(self) -> int:
        return sum(map(len, self.messages.values()))


def send_all(producer: KafkaProducer, place: TopicPartition, messages: list[Message]) -> list[Any]:
    """Queue the messages. Gives a future for each record batch; the last is the last message's.

    `send` takes far longer than writing the record does. A batch is accepted or refused whole, so
    only the message that opens one goes through `send`, and a kernel writes the rest straight
    into it. That uses the client's internals, like `fetching`.
    """
    accumulator, now = producer._accumulator, time.time_ns() // 1_000_000
    futures, done, records = [], 0, Records(messages)
    while done < len(messages):
        key, value, headers = messages[done]
        futures.append(producer.send(place.topic, value, key, headers, place.partition, now))
        done += 1
        with accumulator._tp_lock(place):
            if done < len(messages) and (batches := accumulator._batches[place]):
                done += _fill(batches[-1].records, records, done, now)
    return futures


def _fill(batch: Any, records: Records, start: int, now: int) -> int:
    """Add records to one of the client's open batches, and give their number."""
    if batch.is_full():
        return 0
    builder, room = batch._builder, batch._batch_size - batch.size_in_bytes()
    count, packed = records.pack(start, now - builder._first_timestamp, batch.next_offset(), room)
    batch.skip(count)
    builder._buffer += packed
    builder._num_records, builder._last_offset = batch.next_offset(), batch.next_offset() - 1
    return count


def _in_background(work: Callable[[], T]) -> "Future[T]":
    """The client's calls have no timeout, so they run in a thread that can be abandoned."""
    result: Future[T] = Future()

    def attempt() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=attempt, name="transaction", daemon=True).start()
    return result


class Committer:
    """One producer's transactions. After any error it must be closed, and a new one made.

    Each partition has a transactional id, and a worker commits under that of its lowest. Claiming
    the ids of all its partitions ends at once whatever their last owners left open, which would
    otherwise hold up the restore and every reader until it timed out.
    """

    def __init__(
        self,
        cluster: Cluster,
        stem: str,
        partitions: Collection[int],
        keep_alive: Callable[[], None],
    ) -> None:
        self._seconds = cluster.transaction_seconds
        self._keep_alive = keep_alive
        self._producers: list[KafkaProducer] = []
        """The first commits. There is none for a worker with no partitions."""
        ids = [f"stream-skel.{stem}.{number}" for number in sorted(partitions)]
        for start in reversed(range(0, len(ids), _CLAIMS_AT_ONCE)):
            self._keep_claiming(cluster, ids[start : start + _CLAIMS_AT_ONCE])

    def _keep_claiming(self, cluster: Cluster, ids: list[str]) -> None:
        for seconds in _BRIEF_CLAIMS:
            with contextlib.suppress(_OverdueError):
                return self._claim(cluster, ids, seconds)
        return self._claim(cluster, ids, self._seconds)

    def _claim(self, cluster: Cluster, ids: list[str], seconds: float) -> None:
        """Claim the ids side by side, and keep only the producer of the first."""
        self.close()
        claims, kept = [], 0
        try:
            for name in ids:
                self._keep_alive()
                producer = cluster.producer(transactional_id=name, linger_ms=_LINGER_MS)
                self._producers.append(producer)
                claims.append(_in_background(producer.init_transactions))
            self._finish(claims, "claiming the partitions", seconds)
            kept = 1
        finally:
            self.close(kept)

    def _finish(self, steps: list["Future[None]"], what: str, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while wait(steps, timeout=_KEEP_ALIVE_SECONDS).not_done:
            self._keep_alive()
            if time.monotonic() > deadline:
                raise _OverdueError(f"{what} took over {seconds:g} s")
        for step in steps:
            step.result()

    def _commit(self, outbox: Outbox, offsets: Offsets, member: ConsumerGroupMetadata) -> None:
        (producer,) = self._producers
        producer.begin_transaction()
        sent = {place: send_all(producer, place, part) for place, part in outbox.messages.items()}
        # After a failed send, commit_transaction() can return without committing or raising.
        confirm(producer, chain.from_iterable(sent.values()))
        written = {place: futures[-1].value.offset for place, futures in sent.items()}
        for place, futures in sent.items():  # in case `send_all` has ceased to fit the client
            if written[place] - futures[0].value.offset + 1 < len(outbox.messages[place]):
                raise errors.KafkaError(f"fewer messages reached {place.topic} than were sent")
        # The broker refuses these offsets, and so the whole, from a member that lost its place.
        producer.send_offsets_to_transaction(offsets(written), member)
        producer.commit_transaction()

    def commit(self, outbox: Outbox, offsets: Offsets, member: ConsumerGroupMetadata) -> None:
        """Commit, or raise KafkaError. A timeout leaves the result open until the next claim."""
        attempt = _in_background(lambda: self._commit(outbox, offsets, member))
        self._finish([attempt], "a commit", self._seconds)

    def close(self, kept: int = 0) -> None:
        while len(self._producers) > kept:
            abandon(self._producers.pop())
