"""A source is silent when it has been missed for longer than its patience, outside any silence.

Two clocks can show that: the readings of the rest of the fleet, and in a service the wall's.
A source with no normal of its own is never missed, since such sources come and go.
"""

import math
from collections.abc import Iterator

from stream_skel.pipeline import events, silences
from stream_skel.pipeline.fleet import SHARED_PART, Fleet
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.roll.timers import Timers
from stream_skel.readings import NO_TIME, times

LEAST_PATIENCE = 600 * times.SECOND
"""A restart of a gateway or a producer takes less."""
_GAPS = 2.5
"""A source's patience in its longest usual gaps: on a steady beat, one reading may be lost."""
_INCIDENT_SLOT = 600 * times.SECOND
"""Sources whose last readings fall in one such slot share an incident, on any partition."""


def patience(fleet: Fleet, name: str | None) -> int:
    longest_gap = fleet[name].health.longest_gap
    return max(LEAST_PATIENCE, round(_GAPS * longest_gap))


def timers_of(fleet: Fleet) -> Timers:
    assert fleet.shared is not None
    if (timers := fleet.shared.timers).outdated:
        timers.keep_for(map(str, fleet.names()), lambda name: patience(fleet, name))
    return timers


def by_the_readings(fleet: Fleet, timers: Timers, replaying: bool) -> Iterator[Event]:
    """After `timers.run`. A replay marks nobody: each mark was saved with its event."""
    missed: list[str | None] = []
    for name, timer in timers.run_out().items():
        left, length = timer.tolist()
        left = _due(fleet, name, timers.now - int(length - left), timers.now) - timers.now
        timer[:] = left if left >= 0 else math.inf, patience(fleet, name)  # a rebaseline changes it
        missed += [name] * (left < 0)
    if missed and fleet.in_order and not replaying:
        fleet.urgent.add(SHARED_PART)
        yield from _mark(fleet, missed, timers.now)


def _due(fleet: Fleet, name: str | None, heard: int, now: int) -> int:
    return silences.excused_until(fleet.settings, name, heard, now) + patience(fleet, name)


class WallClock:
    """When a live monitor was first seen to have each source's latest reading. It is not saved."""

    def __init__(self) -> None:
        self._heard: dict[str | None, tuple[int, int]] = {}
        """Each source's count of readings, and since when."""
        self._called = NO_TIME

    def call(self, fleet: Fleet, now: int) -> list[Event]:
        if 0 <= now - self._called < times.SECOND:  # a service asks at every turn
            return []
        self._called = now
        before, self._heard, missed = self._heard, {}, []
        for name in fleet.names():
            readings = fleet.readings(name)
            count, heard = before.get(name, (None, now))
            heard = heard if count == readings else now
            self._heard[name] = readings, heard
            # Without `by`, a partition that has never had a reading stands for no machine.
            is_late = heard + LEAST_PATIENCE < now and (name is not None or readings)
            if is_late and not fleet[name].silent and _due(fleet, name, heard, now) < now:
                missed.append(name)
        return _mark(fleet, missed, now) if missed else []


def _mark(fleet: Fleet, missed: list[str | None], now: int) -> list[Event]:
    """An outage has no incident, since the `silent` events that bring it about have paged."""
    sources = [fleet.changing_source(name) for name in missed if not fleet[name].silent]
    count = len(sources) + sum(fleet[name].silent is not None for name in fleet.names())
    half = max(len(fleet) / 2, 1)
    most = f"{count:,} of {len(fleet):,} sources{' of a partition' * bool(fleet.prefix)} are silent"
    told = []
    for source in sources:
        last = now if source.last_time == NO_TIME else source.last_time
        source.silent = f"silent-{times.iso(last - last % _INCIDENT_SLOT)}"
        since = times.iso(source.last_time) if source.readings else "the bootstrap"
        text = f"has sent nothing since {since or f'its reading {source.readings:,}'}"
        text += f"; {most}" * (count > half)
        fields = {"incident": source.silent, "severity": "critical" if count > half else "warning"}
        told.append(events.event("silent", source.name, None, text, **fields))
    if count - len(sources) <= half < count:
        told.append(events.event("outage", None, None, most, severity="critical"))
    return told
