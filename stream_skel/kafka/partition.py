"""One partition of the readings topic: its pipeline, and how far that has come."""

import dataclasses
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import msgspec
import numpy as np
from kafka import OffsetAndMetadata, TopicPartition

from stream_skel.kafka import answers, commands, snapshots
from stream_skel.kafka.commands import Received
from stream_skel.kafka.ledger import Ledger
from stream_skel.kafka.messages import DeadLetter, Fields, Unpacked, unpack
from stream_skel.kafka.reader import Record
from stream_skel.kafka.topics import Topics
from stream_skel.kafka.transactions import Outbox
from stream_skel.pipeline.commands import Result
from stream_skel.pipeline.encoding import Choice, encode
from stream_skel.pipeline.pipeline import Pipeline
from stream_skel.pipeline.records import Batch, Event, Outcome


def _rows_of(batch: Batch, rows: np.ndarray) -> Batch:
    chosen = rows.tolist()
    return Batch(
        batch.rows[rows],
        sources=batch.sources and [batch.sources[row] for row in chosen],
        labels=batch.labels and [batch.labels[row] for row in chosen],
        position={name: values[rows] for name, values in batch.position.items()},
    )


@dataclass
class Partition:
    """Everything that it learns goes into an outbox. If that is not committed, discard both."""

    topics: Topics
    number: int
    pipeline: Pipeline
    ledger: Ledger
    fields: Fields
    position: int
    """The next message to decide."""
    commands: int
    """The next command to apply."""
    head: int
    """The offset in the state topic after which the next snapshot will be."""
    committed: OffsetAndMetadata | None = None
    saved_at: float | None = None
    _untold: list[Event] = dataclasses.field(default_factory=list)
    _needs_head: bool = False

    def unpack(self, records: list[Record]) -> Iterator[Unpacked]:
        return unpack(records, self.pipeline.settings, self.fields)

    def _learn(self, batch: Batch, end: int) -> Outcome:
        outcome = self.pipeline.process(batch)
        self.ledger.changed(self.pipeline.take_changed(), self.position)
        # An event is committed with its source's state, so no replay has to bring it about again.
        self.ledger.hurry(self.pipeline.part_of(event.source) for event in outcome.events)
        self.position = end
        return outcome

    def decide(
        self, group: Unpacked, choice: Choice, outbox: Outbox
    ) -> tuple[Outcome, list[DeadLetter]]:
        """Answer the messages. Gives the outcome, less its refusals, and all that was refused."""
        outcome = self._learn(group.batch, group.end)
        dead = answers.refused(group, outcome)
        topics, number = self.topics, self.number
        outbox.add(topics.decisions, number, answers.decisions(group, outcome, choice))
        outbox.add(topics.events, number, answers.events(outcome.events))
        outbox.add(topics.dead, number, answers.dead_letters(dead))
        return dataclasses.replace(outcome, refusals={}), dead

    def replay(self, group: Unpacked, through: Mapping[str, int]) -> None:
        """Learn messages that were answered before, each where its part has not learnt it yet."""
        batch = group.batch
        sources = batch.sources or [None]
        # A source is saved with its first reading, so one that has no part was refused.
        learnt = [through.get(self.pipeline.part_of(source), group.end) for source in sources]
        fresh = np.flatnonzero(batch.position["offset"] >= learnt)
        # Only other rounding, as on another CPU, gives an event here. It has never been published.
        self._untold += self._learn(_rows_of(batch, fresh), group.end).events

    def obey(self, received: Received, outbox: Outbox) -> list[Event]:
        """Apply a command, and answer it."""
        envelope, model = received.envelope, self.pipeline.settings.fingerprint
        self.commands, self._needs_head = received.offset + 1, True
        if envelope is None:
            result = Result(error=received.error)
        elif envelope.model not in (None, model):
            return []
        else:
            result = self.pipeline.apply(envelope.command)
        self.ledger.hurry(self.pipeline.take_changed())
        if result.forward is not None:
            forward = commands.Envelope(received.id + commands.FORWARDED, result.forward, model)
            outbox.add(self.topics.commands, 0, commands.pieces(forward, received.offset))
        error = result.error and result.error[: answers.ERROR_CHARACTERS]
        receipt = commands.Receipt(
            received.id, self.number, result.concerned, error, result.forward is not None
        )
        headers = [(commands.ID_HEADER, received.id.encode())]
        told = [*answers.events(result.events, headers), (None, encode(receipt), headers)]
        outbox.add(self.topics.events, self.number, told)
        return result.events

    def snapshot(self, outbox: Outbox, seconds: float) -> None:
        """Write the parts that are due, or have been unsaved for `seconds`, and then a head."""

        def part(name: str) -> snapshots.Part:
            with self.pipeline.lock:
                return snapshots.Part(name, self.position, self.pipeline.part(name))

        outbox.add(self.topics.events, self.number, answers.events(self._untold))
        self._untold = []
        chunks = self.ledger.write(part, self.head + 1, seconds)
        if chunks or self._needs_head:
            head = snapshots.Head(
                group=self.topics.group,
                model=self.pipeline.settings.fingerprint,
                fields=self.fields,
                first=self.ledger.first,
                checksum=self.ledger.checksum,
                position=self.position,
                replay=self.ledger.replay_start(self.position),
                commands=self.commands,
            )
            outbox.add(self.topics.state, self.number, [*chunks, snapshots.encode_head(head)])
            self.saved_at, self._needs_head = time.time(), False

    def offset(self, written: Mapping[TopicPartition, int]) -> OffsetAndMetadata:
        """The offset to commit, given the last offset that this commit wrote in each place."""
        self.head = written.get(TopicPartition(self.topics.state, self.number), self.head)
        replay = self.ledger.replay_start(self.position)
        checkpoint = snapshots.Checkpoint(self.head, replay, self.commands)
        return OffsetAndMetadata(self.position, msgspec.json.encode(checkpoint).decode(), -1)
