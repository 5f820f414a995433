"""Sends each reading to its source's home."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile

import numpy as np

from stream_skel.kafka import moved
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.homes import Homes, hashed_home
from stream_skel.kafka.moved import Parcel
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.topics import Topics
from stream_skel.kafka.transactions import Outbox
from stream_skel.readings import Decoded
from stream_skel.readings.batch import Coded
from stream_skel.service.messages import only, row_ids

SCATTERED_SECONDS = 10
"""For this long after a reading came on another partition, its source's readings at home take the
same way round, or they would overtake it. The result does not rest on this, only the order."""
_STAYS = -1
_SOLE_SOURCE = ""
"""Long form without `by`. Its tags may come on any partition, and meet in the first."""


def _sources(group: Decoded) -> list[str]:
    return [] if group.batch.sources is None else group.batch.sources.values


def _routed(partition: Partition, group: Decoded) -> Coded:
    """The source of each row that has a home."""
    if group.batch.sources is not None:
        return group.batch.sources
    if partition.routed:
        return Coded(np.zeros(len(group.batch), int), [_SOLE_SOURCE])
    return Coded.nothing(len(group.batch))


def _first_and_last(group: Decoded) -> Iterator[tuple[str, ReadingRecord, ReadingRecord]]:
    """Each source in the group, with its first and its last message."""
    assert group.batch.sources is not None
    codes, owners = group.batch.sources.codes, group.owners
    found, firsts = np.unique(codes, return_index=True)
    _, from_end = np.unique(codes[::-1], return_index=True)
    for code, first, last in zip(found, owners[firsts], owners[::-1][from_end], strict=True):
        if code >= 0:
            yield _sources(group)[code], group.messages[first], group.messages[last]


def _is_steady(first: ReadingRecord, last: ReadingRecord) -> bool:
    return bool(first.key) and first.key == last.key


def _unkeyed(group: Decoded) -> list[str]:
    """The sources whose messages have no key, or changing ones."""
    ends = _first_and_last(group) if _sources(group) else ()
    return [source for source, first, last in ends if not _is_steady(first, last)]


def preferred_homes(homes: Homes, groups: Iterable[Decoded], partitions: int) -> dict[str, int]:
    """For each source with no home, the partition of its earliest reading.

    A source with no key, or with changing ones, comes on every partition. There a hash decides, or
    the partition that is read first would get all such sources.
    """
    earliest: dict[str, tuple[int, int]] = {}
    for group in groups:
        new = set(homes.homeless(_sources(group)))
        for source, first, last in _first_and_last(group) if new else ():
            if source in new:
                steady = _is_steady(first, last)
                home = first.partition if steady else hashed_home(source, partitions)
                choice = first.timestamp, home
                earliest[source] = min(earliest.get(source, choice), choice)
    return {source: home for source, (_, home) in earliest.items()}


class Router:
    """Holds what is to be moved until the commit that passes over it."""

    def __init__(self, topics: Topics, homes: Homes) -> None:
        self._topics, self._homes = topics, homes
        self._scattered: dict[int, dict[str, float]] = defaultdict(dict)
        """By home, when each source last had a reading elsewhere; the longest ago first."""
        self._leaving: dict[int, list[Parcel]] = defaultdict(list)
        """By home."""
        self._last_stray = -np.inf

    @property
    def busy(self) -> bool:
        """Whether readings have lately come on the wrong partition."""
        return time.monotonic() - self._last_stray < SCATTERED_SECONDS

    def _home(self, source: str) -> int | None:
        return 0 if source == _SOLE_SOURCE else self._homes.get(source)

    def _note(self, home: int, source: str) -> None:
        self._scattered[home].pop(source, None)
        self._scattered[home][source] = self._last_stray = time.monotonic()

    def note_strays(self, partition: Partition, group: Decoded, partitions: int) -> None:
        """Note the sources that are not at home here, or whose keys would scatter them.

        The second kind's other readings may be with another worker, and have yet to arrive.
        """
        loose = {_SOLE_SOURCE, *_unkeyed(group)} if partitions > 1 else set()
        for source in _routed(partition, group).values:
            home = self._home(source)
            if home is not None and (home != partition.number or source in loose):
                self._note(home, source)

    def arrived(self, partition: Partition, group: Decoded) -> None:
        """Note the sources of moved readings, but for those that only took the way round."""
        sources, home = _routed(partition, group), partition.number
        for code in np.unique(sources.codes[group.batch.position["partition"] != home]):
            if code >= 0:
                self._note(home, sources.values[code])

    def forget_old_strays(self, held: Mapping[int, Partition]) -> None:
        """Forget old strays, but not while readings are on their way round to a home in `held`."""
        oldest = time.monotonic() - SCATTERED_SECONDS
        for home, scattered in self._scattered.items():
            if home not in held or held[home].mark.moved >= held[home].noted:
                for source, _ in list(
                    takewhile(lambda noted: noted[1] <= oldest, scattered.items())
                ):
                    del scattered[source]

    def split(self, partition: Partition, group: Decoded, outbox: Outbox) -> Decoded:
        """The rows that the partition is to learn now. The others leave."""
        number, sources = partition.number, _routed(partition, group)
        scattered, homes = self._scattered[number], map(self._home, sources.values)
        going = [
            _STAYS if home is None or (home == number and source not in scattered) else home
            for source, home in zip(sources.values, homes, strict=True)
        ]
        if max(going, default=_STAYS) == _STAYS:
            return group
        targets = np.array([*going, _STAYS])[sources.codes]
        targets[list(group.batch.refusals)] = _STAYS
        for home in set(going) - {_STAYS}:
            self._leaving[home] += _parcels(group, sources, np.flatnonzero(targets == home))
        stays = targets == _STAYS
        sent = moved.Sent.of(row_ids(group)[~stays])
        outbox.add(self._topics.moved, number, [moved.encode(sent)])
        return only(group, stays)

    def dispatch(self, outbox: Outbox) -> int:
        """Put all that leaves in the outbox. Gives the count of messages."""
        count = sum(map(len, self._leaving.values()))
        for home, parcels in self._leaving.items():
            outbox.add_exactly(self._topics.moved, home, list(moved.bundles(parcels)))
        self._leaving.clear()
        return count


def _parcels(group: Decoded, sources: Coded, rows: np.ndarray) -> list[Parcel]:
    """The messages that hold these rows."""
    owners, starts = np.unique(group.owners[rows], return_index=True)
    indexes, edges = group.batch.position["index"][rows].tolist(), [*starts.tolist(), len(rows)]
    times, codes = group.batch.times[rows[starts]].tolist(), sources.codes[rows].tolist()
    parcels = []
    for owner, when, start, end in zip(owners.tolist(), times, edges, edges[1:], strict=False):
        meant = None if end - start == group.arrays.get(owner, 1) else indexes[start:end]
        source = sources.values[codes[start]] if len(set(codes[start:end])) == 1 else ""
        parcels.append(Parcel(group.messages[owner], meant, source=source, time=when))
    return parcels
