"""The order in which the rows of a table in long form were measured."""

from collections.abc import Iterable, Iterator

import numpy as np

from stream_skel.readings.columns import Cells
from stream_skel.readings.converting import read_key, read_times
from stream_skel.readings.schema import Schema
from stream_skel.readings.times import DAY, HOUR, NO_TIME
from stream_skel.readings.zones import on_wall_clock

Parts = Iterator[tuple[Cells, np.ndarray]]
"""Cells that are few enough to convert at once, each time with the numbers of their rows."""

_PART_CELLS = 1 << 22  # 32 MB of numbers. Even a row of long form is as wide as a reading.


def _comes_twice(schema: Schema, times: np.ndarray) -> np.ndarray:
    """Which times are in the hour before summer time ends, and may mean the hour after.

    None may if any is in that later hour already, for then they came with their offsets.
    """
    known = np.where(times == NO_TIME, 0, times)
    before, at, after = (
        on_wall_clock(known + n * HOUR, schema.time_format.zone) for n in (-1, 0, 1)
    )
    return (at == after) & np.all(at != before)


def _second_pass(times: np.ndarray) -> np.ndarray:
    """Which of one sensor's times, all in an hour that the clock repeats, are in the repeat.

    They are those from its step back on. If it has none, as when it sends hourly or its rows were
    sorted by the clock, they are those that equal the one before.
    """
    steps = np.diff(times, prepend=times[:1] - 1)
    return np.cumsum(steps < 0) > 0 if np.any(steps < 0) else steps == 0


def needs_sorting(schema: Schema, parts: Iterable[Cells]) -> bool:
    """Whether this is long form whose time may ever go back."""
    latest = np.empty(0, np.int64)
    for part in parts if schema.long_form and schema.time else ():
        times = np.append(latest, read_times(schema, part))
        times = times[times != NO_TIME]
        if np.any(np.diff(times) < 0) or _comes_twice(schema, times).any():
            return True
        latest = times[-1:]
    return False


def time_order(schema: Schema, cells: Cells) -> np.ndarray:
    """The rows of long form by their times, which are kept in `cells`.

    The order of each sensor's rows tells which of two times a row has. A row with no time stays
    behind the row above it.
    """
    assert schema.long_form is not None
    times = cells.times = read_times(schema, cells)
    if (is_twice := _comes_twice(schema, times)).any():
        for _, rows in read_key(schema, cells, (*schema.by, *schema.long_form.tags))[0].groups():
            rows = rows[times[rows] != NO_TIME]
            if len(rows) and times[rows[0]] > times[rows[-1]]:  # the newest is first
                rows = rows[::-1]
            twice = rows[is_twice[rows]]
            for year in np.split(twice, np.flatnonzero(np.diff(times[twice]) > DAY) + 1):
                times[year[_second_pass(times[year])]] += HOUR
    above = np.maximum.accumulate(np.where(times == NO_TIME, 0, np.arange(cells.size)))
    return times[above].argsort(kind="stable")


def _split(schema: Schema, rows: np.ndarray) -> list[np.ndarray]:
    size = 1 + _PART_CELLS // len(schema.features)
    return np.split(rows, range(size, len(rows), size))


def by_time(schema: Schema, cells: Cells) -> Parts:
    return ((cells.take(rows), rows) for rows in _split(schema, time_order(schema, cells)))


def as_they_come(schema: Schema, parts: Iterable[Cells]) -> Parts:
    count = 0
    for cells in parts:
        for rows in _split(schema, np.arange(cells.size)):
            yield cells if len(rows) == cells.size else cells.take(rows), count + rows
        count += cells.size
