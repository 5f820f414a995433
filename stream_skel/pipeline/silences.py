"""Announced periods, as of maintenance. A reading in one goes down no chain at all."""

import numpy as np

from stream_skel.pipeline.settings import Settings
from stream_skel.readings import Batch


def covered(settings: Settings, batch: Batch, rows: np.ndarray) -> np.ndarray:
    """Which of these rows lie in a silence."""
    times, silenced = batch.times[rows], np.zeros(len(rows), bool)
    earliest, latest = times.min(), times.max()
    for silence in settings.silences:
        if silence.start <= latest and earliest <= silence.stop:
            inside = (times >= silence.start) & (times <= silence.stop)
            if silence.source is not None and batch.sources is not None:
                inside &= batch.sources.take(rows).objects() == silence.source
            silenced |= inside
    return silenced


def excused_until(settings: Settings, source: str | None, heard: int, now: int) -> int:
    """The time from which a source that was last `heard` then has been missed, as seen at `now`."""
    own = (each for each in settings.silences if each.source in (None, source))
    return max([heard, *(min(each.stop, now) for each in own if each.start <= now)])
