"""Which sources have stopped sending.

A file's readings may be of any day, so a source is held against the fleet and not the clock.
"""

import statistics
from datetime import UTC, datetime, timedelta

from stream_skel.console.words import duration, instant
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.pipeline.status import SourceStatus

SILENCE = timedelta(minutes=10)
"""As in the rule StreamSkelSourceSilent."""


def fleet_time(statuses: list[SourceStatus]) -> datetime | None:
    """The time of the latest reading. A few clocks that run into the future do not count."""
    times = [instant(status.last_seen) for status in statuses if status.last_seen]
    if not times:
        return None
    now = datetime.now(UTC)
    return max([statistics.median_high(times), *(time for time in times if time <= now)])


def silences(statuses: list[SourceStatus]) -> dict[str | None, str]:
    """The silent sources, each with the words that follow "Silent"."""
    latest, silent = fleet_time(statuses), dict[str | None, str]()
    for status in statuses:
        if latest is None or status.name == SHARED:
            continue
        if not status.readings:
            silent[status.name] = "since the bootstrap"
        elif status.last_seen and (gap := latest - instant(status.last_seen)) > SILENCE:
            silent[status.name] = f"for {duration(gap)}"
    return silent
