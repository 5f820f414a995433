"""An operator's side of the service: ask it, send it commands, and copy its state."""

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Self

from kafka import TopicPartition, errors

from stream_skel.errors import SkelError
from stream_skel.kafka import commands, copies, failures, queries
from stream_skel.kafka.cluster import Cluster, patiently
from stream_skel.kafka.provisioning import describe, partitions_of
from stream_skel.kafka.publisher import Publisher
from stream_skel.kafka.reader import Reader
from stream_skel.kafka.receipts import Receipts
from stream_skel.kafka.topics import Topics
from stream_skel.pipeline.commands import Command, Query, Result
from stream_skel.readings.registry import Registry
from stream_skel.service.commands import Envelope, WaitingError

REPLY_SECONDS = 5.0
"""How long workers get to answer a query, before a copy of the saved state does."""
_LOOK_SECONDS = 0.05


class UnreachableError(SkelError):
    """Kafka does not answer just now. The same `Remote` connects again when it is next used."""


class Remote:
    """The service on one topic. It connects when first used, and any thread may call it."""

    def __init__(self, cluster: Cluster, topics: Topics, registry: Registry | None = None) -> None:
        self._cluster, self._topics, self._registry = cluster, topics, registry
        self._lock = threading.RLock()
        self._reader: Reader | None = None
        self._publisher = Publisher(cluster)
        self._receipts = Receipts()
        self._copy: copies.Copy | None = None
        self.live = False
        """Whether workers answered the last query. If not, a copy of the saved state did."""
        self.unanswered: list[int] = []
        """The partitions that did not answer it, where others did."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            reader, self._reader = self._reader, None
            self._publisher.close()
            if reader is not None:
                reader.close()

    @contextlib.contextmanager
    def _connected(self) -> Iterator[Reader]:
        with self._lock:
            try:
                self._reader = self._reader or Reader(self._cluster, self._topics)
                yield self._reader
            except errors.KafkaError as error:
                kind = SkelError if failures.is_lasting(error) else UnreachableError
                explained = kind(self._cluster.explain(error))
                self.close()
                raise explained from None

    def _count(self, reader: Reader) -> int:
        """The partitions that the service has taken on."""
        found = describe(reader.admin, [self._topics.readings, self._topics.state])
        if not (count := min(map(len, found.values()))):
            raise SkelError(
                f"No service has run on the topic {self._topics.stem!r} at "
                f"{self._cluster.brokers}. Check --topic, or start `stream-skel serve`."
            )
        return count

    def workers(self) -> int:
        """The members of the service's group. One that has died counts until its session ends."""
        with self._connected() as reader:
            group = self._topics.group
            return len(patiently(lambda: reader.admin.describe_groups([group]))[group]["members"])

    def copy(self) -> copies.Copy:
        """The state as of each partition's last commit. No worker is involved."""
        with self._connected() as reader:
            count = self._count(reader)
            return copies.Copy(reader, self._topics, count, self._registry)

    def ask(self, query: Query) -> Result:
        """The answer of the workers or, if they give none, of a copy of the saved state."""
        with self._connected() as reader:
            count = self._count(reader)
            self.unanswered = []
            result = self._ask_workers(reader, query, count) if self.workers() else None
            self.live = result is not None
            if result is not None:
                self._copy = None
                return result
            if self._copy is None or not self._copy.is_current(reader, count):
                self._copy = None  # first, so that two are never in memory
                self._copy = self.copy()
            return queries.answer(self._copy.partitions, self._copy.unmet, query)

    def _ask_workers(self, reader: Reader, query: Query, count: int) -> Result | None:
        asked, answered = self._topics.queries, TopicPartition(self._topics.replies, 0)
        try:
            if not all(describe(reader.admin, [asked, answered.topic]).values()):
                return None
        except errors.TopicAuthorizationFailedError:
            return None
        envelope, position = Envelope.of(query), reader.end(answered)
        self._publish(reader, asked, envelope)
        replies, deadline = queries.Replies(envelope.id), time.monotonic() + REPLY_SECONDS
        results, silent = {}, set(range(count))
        while silent and time.monotonic() < deadline:
            time.sleep(_LOOK_SECONDS)
            start, position = position, reader.end(answered)
            for reply in replies.among(reader.read_kept(answered, start, position)):
                if silent >= set(reply.partitions):  # not so if a partition has changed hands
                    silent -= set(reply.partitions)
                    results[min(reply.partitions)] = reply.result
        self.unanswered = sorted(silent) if results else []
        return None if silent else queries.merge([results[number] for number in sorted(results)])

    def _publish(self, reader: Reader, topic: str, envelope: Envelope) -> None:
        place = TopicPartition(topic, 0)
        pieces = commands.pieces(envelope, 0)
        if len(pieces) > 1:
            pieces = commands.pieces(envelope, reader.end(place))
        self._publisher.publish(place, pieces)

    def submit_all(self, changes: Sequence[Command]) -> list[str]:
        """Put commands in Kafka, to be applied in order. Gives their ids, for `result`."""
        with self._connected() as reader:
            count, events = self._count(reader), self._topics.events
            model = copies.first_head(reader, self._topics).model
            envelopes = [Envelope.of(change, model) for change in changes]
            names = [envelope.id for envelope in envelopes]
            numbers = range(len(partitions_of(reader.admin, events)))
            self._receipts.expect(
                names, count, [TopicPartition(events, n) for n in numbers], reader
            )
            for sent, envelope in enumerate(envelopes):
                try:
                    self._publish(reader, self._topics.commands, envelope)
                except BaseException:
                    for unsent in names[sent:]:
                        del self._receipts.tickets[unsent]
                    raise
            return names

    def submit(self, change: Command) -> str:
        return self.submit_all([change])[0]

    def result(self, id: str) -> Result | None:
        """The result of a command submitted here, or None until every partition has applied it."""
        with self._connected() as reader:
            if self._receipts.tickets[id].silent:
                self._receipts.catch_up(reader)
            return self._receipts.tickets[id].result()

    def wait(self, id: str, seconds: float) -> Result:
        deadline = time.monotonic() + seconds
        while (result := self.result(id)) is None:
            if time.monotonic() > deadline:
                silent, topic = self._receipts.tickets[id].silent, self._topics.commands
                raise WaitingError(
                    f"After {seconds:g} s, partitions {silent} have not answered command {id}. "
                    f"Check that `stream-skel serve` is running. The command stays in {topic} "
                    "and will be applied, so do not send it again.",
                    id,
                )
            time.sleep(_LOOK_SECONDS)
        return result

    def send(self, command: Command, seconds: float) -> Result:
        """The answer to a query, or the result of a change once every partition has applied it."""
        return self.send_all([command], seconds)[0]

    def send_all(self, sent: Sequence[Command], seconds: float) -> list[Result]:
        """`send` for each. The changes go first and all at once, and each has `seconds`."""
        changes = [command for command in sent if not isinstance(command, Query)]
        ids = iter(self.submit_all(changes) if changes else [])
        return [
            self.ask(c) if isinstance(c, Query) else self.wait(next(ids), seconds) for c in sent
        ]
