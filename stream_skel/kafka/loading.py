"""Makes a partition of a snapshot, and replays the same messages in the same order up to its
committed offset."""

import bisect
from collections.abc import Mapping
from operator import attrgetter

import numpy as np

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.kafka import moved
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.locating import Locator, SavedHead
from stream_skel.kafka.moved import Consumed, Cursor, MovedRecord, Place
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.seeds import SEED_PART, Seed, id_prefix
from stream_skel.kafka.snapshots import Moves, Origin
from stream_skel.kafka.unsaved import Unsaved
from stream_skel.pipeline.fleet import SETTINGS_PART, is_source_part, part_key, source_of
from stream_skel.pipeline.monitor import Monitor
from stream_skel.readings.registry import Registry
from stream_skel.service.messages import only, row_ids

UNKNOWN_ORIGIN = Origin("", 0)
"""The origin of a partition that is loaded only to be read, as by `export`."""


class Replay:
    """Teaches a loaded partition the readings that were decided after its parts were saved.

    `through` gives, for each saved part, the `Cursor.sequence` up to which it has learnt.
    """

    def __init__(
        self, locator: Locator, partition: Partition, moves: Moves, through: Mapping[str, int]
    ) -> None:
        self._locator, self._partition = locator, partition
        self._moves, self._through = moves, through
        self._steps: list[tuple[Consumed, list[MovedRecord]]] = []
        self._sent = np.empty(0, np.int64)

    def _read_notes(self) -> None:
        client, moves = self._locator.client, self._moves
        sent, taken_until = [self._sent], moves.replay.moved
        untaken: dict[Place, MovedRecord] = {}
        for offset, content in moved.entries(
            client.read(self._locator.moved, moves.replay.moved, moves.noted)
        ):
            places = []
            if isinstance(content, moved.SentAway):
                sent.append(np.frombuffer(content.row_ids, moved.ROW_ID))
            elif isinstance(content, moved.MovedBatch):
                untaken |= {(offset, index): each for index, each in enumerate(content.items)}
            elif content.places is None and taken_until < content.until <= moves.now.moved:
                taken_until = content.until
                places = [place for place in untaken if place[0] < taken_until]
            elif content.places and moves.replay.taken < content.taken <= moves.now.taken:
                places = [place for place in content.places if place in untaken]
            if isinstance(content, Consumed) and places:
                self._steps.append((content, list(map(untaken.pop, places))))
        self._sent = np.sort(np.concatenate(sent))
        for _, items in self._steps:
            moved.fetch_referenced(items, client)

    def _own(self, records: list[ReadingRecord]) -> None:
        partition = self._partition
        for group in partition.unpack(records):
            ids = row_ids(group)
            was_sent = np.searchsorted(self._sent, ids) < np.searchsorted(self._sent, ids, "right")
            group = only(group, ~was_sent)
            turns = group.batch.position["offset"] + partition.cursor.taken
            partition.replay(group.batch, turns, self._through)
            partition.advance_to(group.messages[-1].offset + 1)

    def _take(self, consumed: Consumed, items: list[MovedRecord]) -> None:
        partition = self._partition
        partition.advance_to(consumed.before)
        for group, places in partition.open(items):
            partition.replay(group.batch, partition.cursor.sequence + places, self._through)
        partition.cursor = Cursor(
            consumed.before, consumed.until, partition.cursor.taken + len(items)
        )

    def run(self) -> None:
        """Replay up to the committed offsets, passing over what Kafka no longer has."""
        start, now = self._moves.replay, self._moves.now
        client, place = self._locator.client, self._locator.readings
        if start.sequence == now.sequence:
            self._partition.cursor = now
            return
        self._read_notes()
        steps = self._steps[::-1]
        kept = max(start.offset, client.start(place)), min(now.offset, client.high_water(place))
        for _, records, _ in client.read_many({place: range(*kept)}):
            while steps and records and steps[-1][0].before <= records[-1].offset:
                cut = bisect.bisect_left(records, steps[-1][0].before, key=attrgetter("offset"))
                self._own(records[:cut])
                self._take(*steps.pop())
                records = records[cut:]
            self._own(records)
        while steps:
            self._take(*steps.pop())
        self._partition.cursor = now


def _unheard_in_format_1(parts: dict[str, bytes], number: int) -> list[str]:
    """The seed's sources that this partition had not met, which format 1 saved among the rest."""
    named = [key for key in parts if is_source_part(key) and key != part_key(None)]
    return [key for key in named if storage.decode(parts[key], key).get("owner") != number]


def _take_as_saved(monitor: Monitor) -> None:
    monitor.fleet.take_changed()
    monitor.fleet.take_urgent()


def load(
    locator: Locator,
    found: SavedHead,
    registry: Registry | None,
    origin: Origin = UNKNOWN_ORIGIN,
    seed: Seed | None = None,
) -> Partition:
    """A partition as of its last commit. With no `seed`, it gets the one saved with it, if any."""
    head, (moves, commands) = found.head, locator.progress(found)
    if head.fields.registry and registry is None and moves.replay.sequence < moves.now.sequence:
        raise SkelError(
            f"{locator.title} was followed by readings that need a schema registry. "
            "Give --schema-registry."
        )
    stored, format_1 = locator.parts(found), head.origin is None
    parts = {part.name: part.data for part, _ in stored if part.data}
    own = {name: data for name, data in parts.items() if not name.startswith(SEED_PART)}
    monitor = Monitor(own, id_prefix(locator.number, by=part_key(None) not in own))
    kept = {n.removeprefix(SEED_PART): data for n, data in parts.items() if n not in own}
    unheard = _unheard_in_format_1(own, locator.number) if format_1 else []
    if unheard:
        kept = monitor.parts()
    if seed is None and SETTINGS_PART in kept:
        seed = Seed(kept, origin.digest)
    # What is migrated is all written anew, so that no snapshot mixes two formats.
    unsaved = Unsaved({} if format_1 else {part.name: copy for part, copy in stored})
    partition = Partition(
        locator.client.topics, locator.number, monitor, unsaved, origin, seed, head.fields,
        registry, moves.replay, commands, found.offset, moves.noted, locator.committed,
        found.saved_at,
    )  # fmt: skip
    _take_as_saved(monitor)
    Replay(locator, partition, moves, {part.name: part.through for part, _ in stored}).run()
    for key in unheard:
        if key in kept and monitor.fleet.part(key) == kept[key]:  # the replay has not met it either
            monitor.fleet.put(source_of(key), None)
    _take_as_saved(monitor)
    return partition
