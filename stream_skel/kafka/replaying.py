"""Brings a snapshot up to its committed offset, by learning the same messages in the same order."""

import bisect
from collections.abc import Mapping
from operator import attrgetter

import numpy as np

from stream_skel.kafka import moved
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.locating import Locator
from stream_skel.kafka.moved import Mark, Parcel, Place, Took
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.snapshots import Moves
from stream_skel.service.messages import only, row_ids


class Replay:
    """`through` has the turn up to which each saved part has learnt."""

    def __init__(
        self, where: Locator, partition: Partition, moves: Moves, through: Mapping[str, int]
    ) -> None:
        self._where, self._partition, self._moves, self._through = where, partition, moves, through
        self._steps: list[tuple[Took, list[Parcel]]] = []
        self._sent = np.empty(0, np.int64)

    def _read_notes(self) -> None:
        reader, moves = self._where.reader, self._moves
        sent, taken_until = [self._sent], moves.replay.moved
        untaken: dict[Place, Parcel] = {}
        for offset, content in moved.entries(
            reader.read_kept(self._where.moved, moves.replay.moved, moves.noted)
        ):
            places = []
            if isinstance(content, moved.Sent):
                sent.append(content.ids())
            elif isinstance(content, moved.Bundle):
                untaken |= {(offset, index): each for index, each in enumerate(content.parcels)}
            elif content.places is None and taken_until < content.until <= moves.now.moved:
                taken_until = content.until
                places = [place for place in untaken if place[0] < taken_until]
            elif content.places and moves.replay.taken < content.taken <= moves.now.taken:
                places = [place for place in content.places if place in untaken]
            if isinstance(content, Took) and places:
                self._steps.append((content, list(map(untaken.pop, places))))
        self._sent = np.sort(np.concatenate(sent))
        for _, parcels in self._steps:
            moved.fetch_left_behind(parcels, reader, self._where.topics.readings)

    def _own(self, records: list[ReadingRecord]) -> None:
        partition = self._partition
        for group in partition.unpack(records):
            ids = row_ids(group)
            was_sent = np.searchsorted(self._sent, ids) < np.searchsorted(self._sent, ids, "right")
            group = only(group, ~was_sent)
            turns = group.batch.position["offset"] + partition.mark.taken
            partition.replay(group.batch, turns, self._through)
            partition.pass_to(group.last.offset + 1)

    def _take(self, took: Took, parcels: list[Parcel]) -> None:
        partition = self._partition
        partition.pass_to(took.before)
        for group, places in partition.open(parcels):
            partition.replay(group.batch, partition.mark.turn + places, self._through)
        partition.mark = Mark(took.before, took.until, partition.mark.taken + len(parcels))

    def run(self) -> None:
        """What Kafka no longer has is passed over."""
        start, now = self._moves.replay, self._moves.now
        reader, place = self._where.reader, self._where.readings
        if start.turn == now.turn:
            self._partition.mark = now
            return
        self._read_notes()
        steps = self._steps[::-1]
        kept = max(start.offset, reader.start(place)), min(now.offset, reader.high_water(place))
        for records in reader.read(place, *kept):
            while steps and records and steps[-1][0].before <= records[-1].offset:
                cut = bisect.bisect_left(records, steps[-1][0].before, key=attrgetter("offset"))
                self._own(records[:cut])
                self._take(*steps.pop())
                records = records[cut:]
            self._own(records)
        while steps:
            self._take(*steps.pop())
        self._partition.mark = now
