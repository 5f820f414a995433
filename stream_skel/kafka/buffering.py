"""Messages that have been fetched and not yet decided."""

import time
from collections.abc import Mapping

from stream_skel.kafka.fetching import ReadingRecord


class FetchBuffer:
    """A partition is paused while messages of it wait here, so that memory stays bounded."""

    def __init__(self) -> None:
        self._waiting: dict[int, list[ReadingRecord]] = {}
        self._delayed_until: dict[int, float] = {}

    def __contains__(self, number: int) -> bool:
        return number in self._waiting

    @property
    def has_work(self) -> bool:
        """Whether there is work for the next turn even if nothing more is fetched."""
        return any(number not in self._delayed_until for number in self._waiting)

    @property
    def keyless(self) -> bool:
        return any(not records[0].key for records in self._waiting.values())

    def add(self, polled: Mapping[int, list[ReadingRecord]]) -> None:
        for number, records in polled.items():
            if records:
                self._waiting.setdefault(number, []).extend(records)

    def put_back(self, number: int, records: list[ReadingRecord], seconds: float = 0) -> None:
        if records:
            self._waiting[number] = records + self._waiting.get(number, [])
        if records and seconds:
            self._delayed_until[number] = time.monotonic() + seconds

    def take(self, behind: set[int]) -> dict[int, list[ReadingRecord]]:
        """The messages to decide now: none that is newer than what is fetched of one `behind`.

        `behind` are the partitions that have more to fetch and may share sources with the others.
        Without this, a backlog would be learnt in long stretches, one partition after another.
        """
        now = time.monotonic()
        self._delayed_until = {n: until for n, until in self._delayed_until.items() if until > now}
        behind = behind - self._delayed_until.keys()
        if behind - self._waiting.keys():
            return {}
        newest = (max(record.timestamp for record in self._waiting[n]) for n in behind)
        horizon, taken = min(newest, default=None), {}
        for number in sorted(self._waiting.keys() - self._delayed_until.keys()):
            records = self._waiting.pop(number)
            if horizon is not None:
                late = (at for at, record in enumerate(records) if record.timestamp > horizon)
                if (cut := next(late, None)) is not None:
                    records, self._waiting[number] = records[:cut], records[cut:]
            if records:
                taken[number] = records
        return taken
