"""An operator's side of the service: ask it, send it commands, and copy its state."""

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence

from kafka import TopicPartition, errors

from stream_skel.errors import SkelError
from stream_skel.kafka import chunking, queries, saved_state
from stream_skel.kafka.client import Client
from stream_skel.kafka.cluster import Cluster, describe, retrying
from stream_skel.kafka.receipts import Receipts
from stream_skel.kafka.topics import Topics
from stream_skel.pipeline.commands import Command, Query, Result
from stream_skel.readings.registry import Registry
from stream_skel.service.commands import Envelope
from stream_skel.service.pace import LOOK_SECONDS, OUTAGE_SECONDS

REPLY_SECONDS = OUTAGE_SECONDS
"""How long workers get to answer a query, before a copy of the saved state does."""


class Remote(contextlib.AbstractContextManager["Remote"]):
    """The service on one topic. Any thread may call it.

    It connects when first used, and again after a failure, which is a SkelError.
    """

    def __init__(self, cluster: Cluster, topics: Topics, registry: Registry | None = None) -> None:
        self._cluster, self._topics, self._registry = cluster, topics, registry
        self._lock = threading.RLock()
        self._client: Client | None = None
        self._awaited: dict[str, Receipts] = {}
        self._copy: saved_state.SavedState | None = None
        self.live = False
        """Whether workers answered the last query. If not, a copy of the saved state did."""
        self.unanswered: list[int] = []
        """The partitions that did not answer it, where others did."""

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            client, self._client = self._client, None
            if client is not None:
                client.close()

    @contextlib.contextmanager
    def _connected(self) -> Iterator[Client]:
        with self._lock, self._cluster.explaining():
            try:
                self._client = self._client or Client(self._cluster, self._topics)
                yield self._client
            except errors.KafkaError:
                self.close()
                raise

    def _count(self, client: Client) -> int:
        """The partitions that the service has taken on."""
        found = describe(client.admin, [self._topics.readings, self._topics.state])
        if not (count := min(map(len, found.values()))):
            raise SkelError(
                f"No service has run on the topic {self._topics.stem!r} at "
                f"{self._cluster.brokers}. Check --topic, or start `stream-skel serve`."
            )
        return count

    def copy(self) -> saved_state.SavedState:
        """The state as of each partition's last commit. No worker is involved."""
        with self._connected() as client:
            return saved_state.SavedState(client, self._count(client), self._registry)

    def ask(self, query: Query) -> Result:
        """The answer of the workers or, if they give none, of a copy of the saved state."""
        with self._connected() as client:
            count = self._count(client)
            self.unanswered = []
            result = self._ask_workers(client, query, count)
            self.live = result is not None
            if result is not None:
                self._copy = None
                return result
            if self._copy is None or not self._copy.is_current(client, count):
                self._copy = None  # first, so that two are never in memory
                self._copy = self.copy()
            return queries.answer(self._copy.partitions, self._copy.unheard, query)

    def _ask_workers(self, client: Client, query: Query, count: int) -> Result | None:
        asked, answered = self._topics.queries, TopicPartition(self._topics.replies, 0)
        group, can_ask = self._topics.group, False
        members = retrying(lambda: client.admin.describe_groups([group]))[group]["members"]
        with contextlib.suppress(errors.TopicAuthorizationFailedError):
            can_ask = members and all(describe(client.admin, [asked, answered.topic]).values())
        if not can_ask:
            return None
        envelope, position = Envelope.of(query), client.end(answered)
        chunking.send(client, TopicPartition(asked, 0), envelope.id, envelope.encode())
        deadline = time.monotonic() + REPLY_SECONDS
        results, silent = {}, set(range(count))
        while silent and time.monotonic() < deadline:
            time.sleep(LOOK_SECONDS)
            start, position = position, client.end(answered)
            for reply in queries.replies(client, answered, start, position, envelope.id):
                if silent >= set(reply.partitions):  # not so if a partition has changed hands
                    silent -= set(reply.partitions)
                    results[min(reply.partitions)] = reply.result
        self.unanswered = sorted(silent) if results else []
        return None if silent else queries.merge([results[number] for number in sorted(results)])

    def submit_all(self, changes: Sequence[Command]) -> list[str]:
        """Put commands in Kafka, to be applied in order. Gives their ids, for `result`."""
        with self._connected() as client:
            receipts = Receipts(client, self._count(client))
            model = saved_state.fingerprint(client)
            envelopes = [Envelope.of(change, model) for change in changes]
            place = TopicPartition(self._topics.commands, 0)
            for envelope in envelopes:
                chunking.send(client, place, envelope.id, envelope.encode())
                self._awaited[envelope.id] = receipts
            return [envelope.id for envelope in envelopes]

    def submit(self, change: Command) -> str:
        return self.submit_all([change])[0]

    def result(self, id: str) -> Result | None:
        """A command's result, which is given once. None until every partition has applied it."""
        with self._connected() as client:
            if (receipts := self._awaited[id]).unanswered(id):
                receipts.catch_up(client)
            return None if receipts.unanswered(id) else self._awaited.pop(id).result(id)

    def wait(self, id: str, seconds: float) -> Result:
        deadline = time.monotonic() + seconds
        while (result := self.result(id)) is None:
            if time.monotonic() > deadline:
                silent, topic = self._awaited[id].unanswered(id), self._topics.commands
                raise SkelError(
                    f"After {seconds:g} s, partitions {silent} have not answered command {id}. "
                    f"Check that `stream-skel serve` is running. The command stays in {topic} "
                    "and will be applied, so do not send it again."
                )
            time.sleep(LOOK_SECONDS)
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
