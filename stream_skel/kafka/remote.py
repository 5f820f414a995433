"""An operator's side of the service: read its state, and send it commands."""

import contextlib
import time
import uuid
from collections.abc import Iterator

import msgspec
from kafka import TopicPartition

from stream_skel.errors import SkelError
from stream_skel.kafka import commands
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.reader import Reader, Record
from stream_skel.kafka.restoring import Restorer
from stream_skel.kafka.topics import Topics, partitions_of
from stream_skel.pipeline.commands import Command, List, Result, Show, combine
from stream_skel.pipeline.pipeline import Pipeline
from stream_skel.pipeline.records import Event


class Remote:
    """The service on one topic. Make it with `connect`."""

    def __init__(self, cluster: Cluster, topics: Topics, reader: Reader) -> None:
        self._cluster, self._topics, self._reader = cluster, topics, reader
        self._count = len(partitions_of(reader.admin, topics.readings))
        if not self._count or not partitions_of(reader.admin, topics.state):
            raise SkelError(
                f"No service has run on the topic {topics.readings!r} at {cluster.brokers}. "
                "Check --topic, or start `stream-skel serve`."
            )

    def pipelines(self) -> Iterator[Pipeline]:
        """A copy of each partition's pipeline, as of its last commit. No worker is involved."""
        for number in range(self._count):
            yield Restorer(self._reader, self._topics, number).pipeline()

    def send(self, command: Command, seconds: float) -> Result:
        """The result of a command, once every partition has applied it."""
        if isinstance(command, List | Show):
            return combine([pipeline.apply(command) for pipeline in self.pipelines()])
        model = Restorer(self._reader, self._topics, 0).model()
        envelope = commands.Envelope(uuid.uuid4().hex, command, model)
        outputs = partitions_of(self._reader.admin, self._topics.events)
        places = [TopicPartition(self._topics.events, n) for n in range(len(outputs))]
        positions = self._reader.ends(places)
        self._publish(envelope)
        return self._await(envelope.id, positions, seconds)

    def _publish(self, envelope: commands.Envelope) -> None:
        place = TopicPartition(self._topics.commands, 0)
        try:
            pieces = commands.pieces(envelope, self._reader.end(place))
        except UnicodeEncodeError as error:
            raise SkelError(f"{error.object!r} is not text. Write it in UTF-8.") from None
        with contextlib.closing(self._cluster.producer()) as producer:
            for key, value, headers in pieces:
                producer.send(place.topic, value, key, headers, place.partition).get()

    def _new_events(self, positions: dict[TopicPartition, int]) -> Iterator[Record]:
        for place, end in self._reader.ends(list(positions)).items():
            for records in self._reader.read(place, positions[place], end):
                yield from records
            positions[place] = end

    def _await(self, name: str, positions: dict[TopicPartition, int], seconds: float) -> Result:
        deadline = time.monotonic() + seconds
        receipts: dict[str, dict[int, commands.Receipt]] = {name: {}, name + commands.FORWARDED: {}}
        first, second = receipts.values()
        events = []
        while True:
            for record in self._new_events(positions):
                cause = dict(record.headers).get(commands.ID_HEADER, b"").decode(errors="replace")
                if cause not in receipts:
                    continue
                if msgspec.json.decode(record.value)["event"] == "result":
                    receipt = msgspec.json.decode(record.value, type=commands.Receipt)
                    receipts[cause][receipt.partition] = receipt
                else:
                    events.append(msgspec.json.decode(record.value, type=Event))
            awaited = second if any(receipt.forwarded for receipt in first.values()) else first
            silent = [n for n in range(self._count) if n not in first or n not in awaited]
            if not silent:
                results = [
                    Result(r.concerned, r.error) for r in (*first.values(), *second.values())
                ]
                return msgspec.structs.replace(combine(results), events=events)
            if time.monotonic() > deadline:
                raise SkelError(
                    f"After {seconds:g} s, partitions {silent} have not answered command {name}. "
                    "Check that `stream-skel serve` is running. The command stays in "
                    f"{self._topics.commands} and will be applied, so do not send it again."
                )
            time.sleep(0.1)


@contextlib.contextmanager
def connect(cluster: Cluster, topics: Topics) -> Iterator[Remote]:
    """The service, until the block ends. A Kafka failure in the block becomes a SkelError."""
    with cluster.explaining(), contextlib.closing(Reader(cluster, topics)) as reader:
        yield Remote(cluster, topics, reader)
