"""Sends each reading to its source's home."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from stream_skel.kafka import moved
from stream_skel.kafka.homes import Homes, hashed_home
from stream_skel.kafka.moved import MovedRecord
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.topics import Topics
from stream_skel.kafka.transactions import Outbox
from stream_skel.readings import Decoded
from stream_skel.readings.batch import Coded
from stream_skel.service.messages import only, row_ids

REROUTE_SECONDS = 10
"""For this long after a source has a reading on another partition, its readings at home go through
the moved topic too, or they would overtake that one. Only their order depends on it."""
_STAYS = -1
"""In place of a home, for a row that is not moved."""
_SOLE_SOURCE = ""
"""The one source of long form without `by`. Its tags may come on any partition; its home is 0."""


def _routed(partition: Partition, group: Decoded) -> Coded:
    """The source of each row that has a home."""
    if group.batch.sources is not None:
        return group.batch.sources
    if partition.routed:
        return Coded(np.zeros(len(group.batch), int), [_SOLE_SOURCE])
    return Coded.nothing(len(group.batch))


class _Sighting(NamedTuple):
    """A source in a group of messages."""

    timestamp: int
    """The timestamp of its first message."""
    source: str
    partition: int
    keyed: bool
    """Whether its messages have one key. If not, they may come on every partition."""


def _sightings(partition: Partition, group: Decoded) -> Iterator[_Sighting]:
    sources = _routed(partition, group)
    codes, from_start = np.unique(sources.codes, return_index=True)
    _, from_end = np.unique(sources.codes[::-1], return_index=True)
    firsts, lasts = group.owners[from_start].tolist(), group.owners[::-1][from_end].tolist()
    for code, first, last in zip(codes.tolist(), firsts, lasts, strict=True):
        if code >= 0:
            message = group.messages[first]
            keyed = partition.by and bool(message.key) and message.key == group.messages[last].key
            yield _Sighting(message.timestamp, sources.values[code], partition.number, keyed)


class Router:
    """Claims homes for new sources, and puts readings that came elsewhere in the outbox."""

    def __init__(self, topics: Topics, homes: Homes) -> None:
        self._topics, self._homes = topics, homes
        self._rerouted: dict[int, dict[str, float]] = defaultdict(dict)
        """By home, when each source last had a reading elsewhere; the longest ago first."""
        self._last_reroute = -np.inf

    @property
    def rerouting(self) -> bool:
        """Whether readings have lately come on the wrong partition."""
        return time.monotonic() - self._last_reroute < REROUTE_SECONDS

    def _home(self, source: str) -> int | None:
        return 0 if source == _SOLE_SOURCE else self._homes.get(source)

    def _note(self, home: int, source: str) -> None:
        self._rerouted[home].pop(source, None)
        self._rerouted[home][source] = self._last_reroute = time.monotonic()

    def locate(self, groups: Iterable[tuple[Partition, Decoded]], partitions: int) -> None:
        """Claim a home for each new source, and note those that have readings elsewhere.

        A new source's home is the partition of its earliest reading. For one with no steady key a
        hash decides, or the partition that is read first would get all such sources. That kind may
        always have readings with another worker, which have yet to arrive.
        """
        seen = [each for p, group in groups if p.routed for each in _sightings(p, group)]
        new = sorted((each for each in seen if self._home(each.source) is None), reverse=True)
        preferred = {
            each.source: each.partition if each.keyed else hashed_home(each.source, partitions)
            for each in new
        }
        self._homes.claim(preferred, partitions)
        for each in seen:
            home = self._home(each.source)
            if home is not None and (home != each.partition or (partitions > 1 and not each.keyed)):
                self._note(home, each.source)

    def arrived(self, partition: Partition, group: Decoded) -> None:
        """Reroute the sources whose moved readings came from another partition."""
        sources, home = _routed(partition, group), partition.number
        for code in np.unique(sources.codes[group.batch.position["partition"] != home]):
            if code >= 0:
                self._note(home, sources.values[code])

    def end_old_reroutes(self, held: Mapping[int, Partition]) -> None:
        """A partition in `held` goes on rerouting until it has consumed what it wrote to itself."""
        oldest = time.monotonic() - REROUTE_SECONDS
        for home, since in self._rerouted.items():
            if home not in held or held[home].cursor.moved >= held[home].noted:
                for source, _ in list(takewhile(lambda each: each[1] <= oldest, since.items())):
                    del since[source]

    def split(self, partition: Partition, group: Decoded, outbox: Outbox) -> Decoded:
        """The rows that the partition is to learn now. The others leave."""
        number, sources = partition.number, _routed(partition, group)
        rerouted, homes = self._rerouted[number], map(self._home, sources.values)
        going = [
            _STAYS if home is None or (home == number and source not in rerouted) else home
            for source, home in zip(sources.values, homes, strict=True)
        ]
        if max(going, default=_STAYS) == _STAYS:
            return group
        targets = np.array([*going, _STAYS])[sources.codes]
        targets[list(group.batch.refusals)] = _STAYS
        for home in set(going) - {_STAYS}:
            items = _moved_records(group, sources, np.flatnonzero(targets == home))
            outbox.add_exactly(self._topics.moved, home, list(moved.batches(items)))
            outbox.moved += len(items)
        stays = targets == _STAYS
        sent = moved.SentAway(row_ids(group)[~stays].astype(moved.ROW_ID).tobytes())
        outbox.add(self._topics.moved, number, [moved.encode(sent)])
        return only(group, stays)


def _moved_records(group: Decoded, sources: Coded, rows: np.ndarray) -> list[MovedRecord]:
    """The messages that hold these rows."""
    owners, starts = np.unique(group.owners[rows], return_index=True)
    indexes, edges = group.batch.position["index"][rows].tolist(), [*starts.tolist(), len(rows)]
    times, codes = group.batch.times[rows[starts]].tolist(), sources.codes[rows].tolist()
    items = []
    for owner, when, start, end in zip(owners.tolist(), times, edges, edges[1:], strict=False):
        meant = None if end - start == group.arrays.get(owner, 1) else indexes[start:end]
        source = sources.values[codes[start]] if len(set(codes[start:end])) == 1 else ""
        items.append(MovedRecord(group.messages[owner], meant, source=source, time=when))
    return items
