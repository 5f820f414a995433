"""One partition of the readings topic: its monitor, and how far that has come."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import msgspec
import numpy as np
from kafka import OffsetAndMetadata, TopicPartition

from stream_skel.kafka import chunking, moved, outputs, snapshots
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.moved import Cursor, MovedRecord, Place
from stream_skel.kafka.seeds import SEED_PART, Seed
from stream_skel.kafka.snapshots import Moves, Origin, Part
from stream_skel.kafka.topics import Topics
from stream_skel.kafka.transactions import Outbox
from stream_skel.kafka.unsaved import Unsaved
from stream_skel.pipeline import routing
from stream_skel.pipeline.commands import Teach
from stream_skel.pipeline.encoding import Choice
from stream_skel.pipeline.fleet import is_source_part, part_key
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.readings import Batch, Decoded
from stream_skel.readings.registry import Registry
from stream_skel.service.commands import Envelope, Forwarded
from stream_skel.service.loop import Loop
from stream_skel.service.messages import Fields, only, unpack
from stream_skel.service.quarantine import FAILED, Quarantine


@dataclass
class Partition:
    """Everything that it learns goes into an outbox. If that is not committed, discard both."""

    topics: Topics
    number: int
    monitor: Monitor
    unsaved: Unsaved
    origin: Origin
    seed: Seed | None
    """None in an operator's copy of a partition that does not keep it."""
    fields: Fields
    registry: Registry | None
    cursor: Cursor
    commands: int
    """The next command to apply."""
    head: int
    """The offset in the state topic after which the next snapshot will be."""
    noted: int = 0
    """The offset after what this partition's worker last wrote to its moved topic."""
    committed: OffsetAndMetadata | None = None
    saved_at: float | None = None
    needs_head: bool = False
    quarantine: Quarantine = field(default_factory=Quarantine)
    _save_all: bool = False
    """Set when a message has crashed the monitor, so that no replay meets that message again."""
    _unpublished: list[Event] = field(default_factory=list)

    @property
    def by(self) -> bool:
        return bool(self.monitor.settings.schema.by)

    @property
    def routed(self) -> bool:
        """Whether readings have homes. If not, each partition is a source of its own."""
        return self.by or self.monitor.settings.schema.long_form is not None

    def sources(self) -> list[str]:
        """The names of the partition's sources, with a normal of their own or without."""
        fleet = self.monitor.fleet
        names = [*fleet.names(), *(fleet.shared.lights if fleet.shared else ())]
        return [name for name in names if name and name != SHARED]

    def has_met(self, source: str) -> bool:
        """Whether it has a model of the source, or has retired one of the seed's."""
        return part_key(source) in self.unsaved or source in self.monitor.fleet

    def take_from_seed(self, source: str) -> None:
        assert self.seed is not None
        with self.monitor.lock:
            self.monitor.fleet.put(source, self.seed.source(source, self.monitor.settings))
        self.note_changes([])

    def from_seed(self, wanted: Callable[[str], bool]) -> Monitor | None:
        """A monitor that answers queries on the wanted sources of the seed, if there are any."""
        sources = list(filter(wanted, self.seed.sources)) if self.seed else []
        schema = self.monitor.settings.schema
        return self.seed.only(sources, schema) if self.seed and sources else None

    def unpack(self, records: list[ReadingRecord]) -> Iterator[Decoded]:
        registry = self.registry if self.fields.registry else None
        return unpack(records, self.monitor.settings.schema, self.fields, registry, self.quarantine)

    def open(self, items: list[MovedRecord]) -> list[tuple[Decoded, np.ndarray]]:
        """The readings that are meant for this partition, and each one's index in `items`."""
        place_of = {id(item.record): place for place, item in enumerate(items)}
        opened = []
        for group in self.unpack([item.record for item in items]):
            places = np.array([place_of[id(record)] for record in group.messages], int)
            meant, indexes = np.ones(len(group.batch), bool), group.batch.position["index"]
            for owner in group.arrays:
                if (wanted := items[places[owner]].indexes) is not None:
                    rows = slice(*np.searchsorted(group.owners, [owner, owner + 1]))
                    meant[rows] = np.isin(indexes[rows], wanted)
            group = only(group, meant)
            opened.append((group, places[group.owners]))
        return opened

    def advance_to(self, offset: int) -> None:
        """Note that its own messages before `offset` have been decided or moved."""
        self.cursor = msgspec.structs.replace(self.cursor, offset=max(offset, self.cursor.offset))

    def note_changes(self, events: list[Event]) -> None:
        """Note which parts have changed since `cursor`."""
        self.unsaved.changed(self.monitor.fleet.take_changed(), self.cursor)
        self.unsaved.make_urgent(self.monitor.fleet.take_urgent(events))

    def tell(self, events: list[Event], outbox: Outbox) -> list[Event]:
        """Publish events, with the parts that they came from. Gives the same."""
        self.note_changes(events)
        outbox.add(self.topics.events, self.number, outputs.events(events))
        return events

    def decide(self, group: Decoded, loop: Loop, choice: Choice, outbox: Outbox) -> None:
        """Answer the messages. The caller then moves `cursor` past them."""
        with self.unsaved.working():
            outcome = loop.decide(group, self.monitor)
        self.tell(outcome.events, outbox)
        if outcome.taught:
            envelope = Envelope.of(Forwarded([*map(Teach, outcome.taught)]))
            chunks = chunking.chunks(envelope.id, envelope.encode(), self.commands)
            outbox.add(self.topics.commands, 0, chunks)
        self._save_all |= any(refusal.reason == FAILED for refusal in outcome.refusals.values())
        schema = self.monitor.settings.schema
        for topic, by_partition in [
            (self.topics.decisions, outputs.decisions(group, outcome, choice)),
            (self.topics.dead, outputs.dead(group, outcome, schema, self.registry)),
        ]:
            for number, messages in by_partition.items():
                outbox.add(topic, number, messages)

    def consumed(self, places: list[Place], until: int, outbox: Outbox) -> None:
        """Note that these moved records are decided, as are all before the offset `until`."""
        self.cursor = Cursor(self.cursor.offset, until, self.cursor.taken + len(places))
        if places:
            note = moved.Consumed(self.cursor.offset, until, places, self.cursor.taken)
            outbox.add(self.topics.moved, self.number, [moved.encode(note)])

    def replay(self, batch: Batch, turns: np.ndarray, through: Mapping[str, int]) -> None:
        """Learn readings that were answered before, each where its part has not learnt it yet."""
        events = routing.replay(self.monitor.fleet, batch, turns, through).events
        self.note_changes(events)
        # Only other rounding, as on another CPU, gives an event here. It has never been published.
        self._unpublished += events

    def _part(self, name: str) -> Part | None:
        assert self.seed is not None
        if name.startswith(SEED_PART):
            data = self.seed.part(name.removeprefix(SEED_PART))
        elif (
            (data := self.monitor.fleet.part(name)) is None
            and is_source_part(name)
            and name in self.seed.keys
        ):
            data = b""
        return None if data is None else Part(name, self.cursor.sequence, data)

    def _moves(self) -> Moves | None:
        moves = Moves(self.cursor, self.unsaved.replay_start(self.cursor), self.noted)
        return moves if self.noted or self.cursor.moved else None

    def snapshot(self, outbox: Outbox, seconds: float) -> None:
        """Write the parts that are due, or have been unsaved for `seconds`, and then a head."""
        outbox.add(self.topics.events, self.number, outputs.events(self._unpublished))
        if self._save_all:
            self.unsaved.make_urgent()
        self._unpublished, self._save_all = [], False
        with self.monitor.lock:
            chunks = self.unsaved.write(self._part, self.head + 1, seconds)
        if chunks or self.needs_head:
            replay = self.unsaved.replay_start(self.cursor)
            head = snapshots.Head(
                group=self.topics.group,
                model=self.monitor.settings.fingerprint,
                fields=self.fields,
                first=self.unsaved.first,
                checksum=self.unsaved.checksum,
                position=self.cursor.offset,
                replay=replay.offset,
                commands=self.commands,
                moves=self._moves(),
                origin=self.origin,
            )
            outbox.add(self.topics.state, self.number, [*chunks, snapshots.encode_head(head)])
            self.saved_at, self.needs_head = time.time(), False

    def offset(self, written: Mapping[TopicPartition, int]) -> OffsetAndMetadata:
        """The offset to commit, given the last offset that this commit wrote in each place."""
        self.head = written.get(TopicPartition(self.topics.state, self.number), self.head)
        self.noted = written.get(TopicPartition(self.topics.moved, self.number), self.noted - 1) + 1
        replay = self.unsaved.replay_start(self.cursor).offset
        checkpoint = snapshots.Checkpoint(self.head, replay, self.commands, self._moves())
        return OffsetAndMetadata(self.cursor.offset, msgspec.json.encode(checkpoint).decode(), -1)
