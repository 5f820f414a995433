"""The commit: outputs, snapshots and input offsets become visible together or not at all."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from typing import Any

from kafka import ConsumerGroupMetadata, KafkaProducer, OffsetAndMetadata, TopicPartition, errors

from stream_skel.kafka.cluster import Cluster, abandon

Headers = list[tuple[str, bytes]]
Message = tuple[bytes | None, bytes, Headers | None]
"""A key, a value and headers."""
Offsets = Callable[[dict[TopicPartition, int]], dict[TopicPartition, OffsetAndMetadata]]
"""Gives the offsets to commit, from the last offset written in each place."""


class Outbox:
    """The messages of the next transaction. `counts` has each topic's number of partitions."""

    def __init__(self, counts: dict[str, int]) -> None:
        self._counts = counts
        self.messages: dict[TopicPartition, list[Message]] = defaultdict(list)

    def add(self, topic: str, partition: int, messages: list[Message]) -> None:
        if messages:
            self.messages[TopicPartition(topic, partition % self._counts[topic])] += messages

    def __len__(self) -> int:
        return sum(map(len, self.messages.values()))


def send_all(producer: KafkaProducer, place: TopicPartition, messages: list[Message]) -> list[Any]:
    """Queue the messages. Gives a future for each record batch; the last is the last message's.

    `send` takes five times as long as encoding the record, in checks, locks and a future. A batch
    is accepted or refused whole, so only the message that opens one goes through `send`, and the
    rest go straight into it. That uses the client's internals, like `fetching`.
    """
    accumulator, now = producer._accumulator, int(time.time() * 1000)
    futures, done, last = [], 0, len(messages) - 1
    while done <= last:
        key, value, headers = messages[done]
        futures.append(producer.send(place.topic, value, key, headers, place.partition, now))
        done += 1
        with accumulator._tp_lock(place):
            if batches := accumulator._batches[place]:
                append = batches[-1].records.append
                while done < last and append(now, *messages[done]):
                    done += 1
    return futures


class Committer:
    """One producer's transactions. After any error it must be closed, and a new one made.

    Each partition has a transactional id, and a worker commits under that of its lowest. Claiming
    the ids of all its partitions ends at once whatever their last owners left open, which would
    otherwise hold up the restore and every reader until it timed out.
    """

    def __init__(
        self, cluster: Cluster, topic: str, partitions: Collection[int], tick: Callable[[], None]
    ) -> None:
        self._seconds = cluster.transaction_seconds
        self._tick = tick
        for partition in sorted(partitions, reverse=True):
            tick()
            self._producer = cluster.producer(
                transactional_id=f"stream-skel.{topic}.{partition}", linger_ms=10_000
            )
            try:
                self._producer.init_transactions()
            except errors.KafkaError:
                self.close()
                raise
            if partition != min(partitions):
                self.close()

    def _commit(self, outbox: Outbox, offsets: Offsets, member: ConsumerGroupMetadata) -> None:
        producer = self._producer
        producer.begin_transaction()
        sent = {place: send_all(producer, place, part) for place, part in outbox.messages.items()}
        producer.flush()
        # After a failed send, commit_transaction() can return without committing or raising.
        for futures in sent.values():
            for future in futures:
                future.get()
        written = {place: futures[-1].value.offset for place, futures in sent.items()}
        # The broker refuses these offsets, and so the whole, from a member that lost its place.
        producer.send_offsets_to_transaction(offsets(written), member)
        producer.commit_transaction()

    def commit(self, outbox: Outbox, offsets: Offsets, member: ConsumerGroupMetadata) -> None:
        """Commit, or raise KafkaError. A timeout leaves the result open until the next claim."""
        result: Future[None] = Future()

        def attempt() -> None:
            try:
                self._commit(outbox, offsets, member)
                result.set_result(None)
            except Exception as error:
                result.set_exception(error)

        # The client's calls have no timeout, so they run in a thread that can be abandoned.
        threading.Thread(target=attempt, name="commit", daemon=True).start()
        deadline = time.monotonic() + self._seconds
        while not wait([result], timeout=0.5).done:
            self._tick()
            if time.monotonic() > deadline:
                raise errors.KafkaTimeoutError(f"a commit took over {self._seconds:g} s")
        result.result()

    def close(self) -> None:
        abandon(self._producer)
