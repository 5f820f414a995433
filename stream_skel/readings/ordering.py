"""The order in which the rows of a table in long form were measured."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from stream_skel.readings.columns import Cells
from stream_skel.readings.converting import read_key, read_times
from stream_skel.readings.schema import Schema
from stream_skel.readings.times import DAY, NO_TIME


def _second_pass(times: np.ndarray) -> np.ndarray:
    """Which of one sensor's times, all in an hour that the clock repeats, are in the repeat.

    They are those from its step back on. If it has none, as when it sends hourly or its rows were
    sorted by the clock, they are those that equal the one before.
    """
    steps = np.diff(times, prepend=times[0] - 1)
    return np.cumsum(steps < 0) > 0 if np.any(steps < 0) else steps == 0


def _earlier_and_later(schema: Schema, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """The two times that each row may have. They differ in the hour that ends summer time."""
    times = read_times(schema, cells)
    if schema.time_format.zone is None:
        return times, times
    folded = replace(schema, time_format=replace(schema.time_format, fold=1))
    return times, np.maximum(times, read_times(folded, cells))


def needs_sorting(schema: Schema, parts: Iterable[Cells]) -> bool:
    """Whether this is long form whose time may ever go back."""
    latest = NO_TIME
    for part in parts if schema.long_form and schema.time else ():
        times, later = _earlier_and_later(schema, part)
        reached = np.maximum.accumulate(np.append(latest, later))
        if np.any((times != NO_TIME) & (times < reached[:-1])):
            return True
        latest = reached[-1]
    return False


def _true_times(schema: Schema, cells: Cells) -> np.ndarray:
    """The order of each sensor's rows tells which of two times a row has."""
    assert schema.long_form is not None
    times, later = _earlier_and_later(schema, cells)
    if np.array_equal(times, later):
        return times
    for _, rows in read_key(schema, cells, (*schema.by, *schema.long_form.tags))[0].groups():
        rows = rows[times[rows] != NO_TIME]
        if len(rows) and times[rows[0]] > times[rows[-1]]:  # the newest is first
            rows = rows[::-1]
        twice = rows[later[rows] > times[rows]]
        for year in np.split(twice, np.flatnonzero(np.diff(times[twice]) > DAY) + 1):
            repeat = year[_second_pass(times[year])] if len(year) else year
            times[repeat] = later[repeat]
    return times


def time_order(schema: Schema, cells: Cells) -> np.ndarray:
    """The rows in the order in which to judge them, which for long form is that of their times.

    Those times are kept in `cells`. A row with no time stays behind the row above it.
    """
    rows = np.arange(cells.size)
    if schema.long_form is None:
        return rows
    times = cells.times = _true_times(schema, cells)
    return times[np.maximum.accumulate(np.where(times == NO_TIME, 0, rows))].argsort(kind="stable")
