"""Sends each reading to its source's home, as nearly in order as one worker can."""

import heapq
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter

import numpy as np

from stream_skel.kafka import moved
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.homes import Homes, hashed_home
from stream_skel.kafka.messages import only, row_ids
from stream_skel.kafka.moved import Parcel
from stream_skel.kafka.topics import Topics
from stream_skel.kafka.transactions import Outbox
from stream_skel.readings import Decoded

SCATTERED_SECONDS = 10
"""For this long after a reading came on another partition, its source's readings at home take the
same way round, or they would overtake it. The result does not rest on this, only the order."""
_STAYS = -1

_Timed = tuple[tuple[int, int], Parcel]
"""A parcel, after its message's timestamp and its reading's time."""


def _sources(group: Decoded) -> list[str]:
    return [] if group.batch.sources is None else group.batch.sources.values


def _first_and_last(group: Decoded) -> Iterator[tuple[str, ReadingRecord, ReadingRecord]]:
    """Each source in the group, with its first and its last message."""
    assert group.batch.sources is not None
    codes, owners = group.batch.sources.codes, group.owners
    found, firsts = np.unique(codes, return_index=True)
    _, from_end = np.unique(codes[::-1], return_index=True)
    for code, first, last in zip(found, owners[firsts], owners[::-1][from_end], strict=True):
        if code >= 0:
            yield _sources(group)[code], group.messages[first], group.messages[last]


def wishes(homes: Homes, groups: Iterable[Decoded], partitions: int) -> dict[str, int]:
    """For each source with no home, the partition of its earliest reading.

    A source with no key, or with changing ones, comes on every partition. There a hash decides, or
    the partition that is read first would get all such sources.
    """
    earliest: dict[str, tuple[int, int]] = {}
    for group in groups:
        new = set(homes.homeless(_sources(group)))
        for source, first, last in _first_and_last(group) if new else ():
            if source in new:
                steady = first.key and first.key == last.key
                home = first.partition if steady else hashed_home(source, partitions)
                wish = first.timestamp, home
                earliest[source] = min(earliest.get(source, wish), wish)
    return {source: home for source, (_, home) in earliest.items()}


class Router:
    """Holds what is to be moved until the commit that passes over it."""

    def __init__(self, topics: Topics, homes: Homes) -> None:
        self._topics, self._homes = topics, homes
        self._scattered: dict[int, dict[str, float]] = defaultdict(dict)
        """By home, when each source last had a reading elsewhere; the longest ago first."""
        self._leaving: dict[int, dict[int, list[_Timed]]] = defaultdict(lambda: defaultdict(list))
        """By home, and then by the partition on which they came."""
        self._last_stray = -np.inf

    @property
    def busy(self) -> bool:
        """Whether readings have lately come on the wrong partition."""
        return time.monotonic() - self._last_stray < SCATTERED_SECONDS

    def _note(self, home: int, source: str) -> None:
        self._scattered[home].pop(source, None)
        self._scattered[home][source] = self._last_stray = time.monotonic()

    def survey(self, number: int, group: Decoded) -> None:
        """Note the sources of a partition's messages that are not at home there."""
        for source in _sources(group):
            if (home := self._homes.get(source)) not in (None, number):
                self._note(home, source)

    def arrived(self, home: int, group: Decoded) -> None:
        """Note the sources of moved readings, but for those that only took the way round."""
        if (sources := group.batch.sources) is not None:
            for code in np.unique(sources.codes[group.batch.position["partition"] != home]):
                if code >= 0:
                    self._note(home, sources.values[code])

    def settle(self, home: int, drained: bool) -> None:
        """Forget old strays. Until nothing is on its way round to `home`, it is too soon."""
        scattered, now = self._scattered[home], time.monotonic()
        while drained and scattered:
            source = next(iter(scattered))
            if now - scattered[source] < SCATTERED_SECONDS:
                break
            del scattered[source]

    def split(self, number: int, group: Decoded, outbox: Outbox) -> Decoded:
        """The rows that partition `number` is to learn now. The others leave."""
        batch, scattered = group.batch, self._scattered[number]
        homes = [self._homes.get(source) for source in _sources(group)]
        going = [
            _STAYS if home is None or (home == number and source not in scattered) else home
            for source, home in zip(_sources(group), homes, strict=True)
        ]
        if batch.sources is None or max(going, default=_STAYS) == _STAYS:
            return group
        targets = np.array([*going, _STAYS])[batch.sources.codes]
        targets[list(batch.refusals)] = _STAYS
        for home in set(going) - {_STAYS}:
            self._leaving[home][number] += _parcels(group, np.flatnonzero(targets == home))
        stays = targets == _STAYS
        sent = moved.Sent.of(row_ids(group)[~stays])
        outbox.add(self._topics.moved, number, [moved.encode(sent)])
        return only(group, stays)

    def dispatch(self, outbox: Outbox) -> int:
        """Put all that leaves in the outbox, each home's by time. Gives the count of messages."""
        count = 0
        for home, origins in self._leaving.items():
            count += sum(map(len, origins.values()))
            merged = heapq.merge(*origins.values(), key=itemgetter(0))  # keeps each one's order
            bundles = list(moved.bundles(map(itemgetter(1), merged)))
            outbox.add_exactly(self._topics.moved, home, bundles)
        self._leaving.clear()
        return count


def _parcels(group: Decoded, rows: np.ndarray) -> list[_Timed]:
    """The messages that hold these rows."""
    owners, starts = np.unique(group.owners[rows], return_index=True)
    indexes, edges = group.batch.position["index"][rows].tolist(), [*starts.tolist(), len(rows)]
    times, parcels = group.batch.times[rows[starts]].tolist(), []
    for owner, when, start, end in zip(owners.tolist(), times, edges, edges[1:], strict=False):
        record = group.messages[owner]
        whole = end - start == group.arrays.get(owner, 1)
        parcel = Parcel(record, None if whole else indexes[start:end])
        parcels.append(((record.timestamp, when), parcel))
    return parcels
