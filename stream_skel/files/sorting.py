"""A file's rows in the order in which they are judged. Long form may be sorted by tag."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from stream_skel.files.records import Records
from stream_skel.readings import NO_TIME, Schema
from stream_skel.readings.columns import Cells, Column, as_list
from stream_skel.readings.converting import long_rows, read_times, time_order
from stream_skel.readings.objects import object_cells

_RECORDS = 2000  # handed on at a time

Numbered = list[tuple[Cells, np.ndarray]]
"""Consecutive parts, each with the numbers of its rows."""


def joined(parts: Sequence[Cells], numeric: Sequence[str]) -> Cells:
    """A file's parts as one. `numeric` names the columns of their `numbers`."""
    columns: dict[str, list] = {name: [] for part in parts for name in (*numeric, *part.columns)}
    refusals, start = {}, 0
    for part in parts:
        own: dict[str, Column] = {}
        if part.numbers is not None:
            own.update(zip(numeric, part.numbers.T, strict=True))
        own |= part.columns
        for name, cells in columns.items():
            cells += as_list(own[name]) if name in own else [None] * part.size
        refusals.update({start + row: refusal for row, refusal in part.refusals.items()})
        start += part.size
    lines = np.concatenate(
        [np.empty(0, np.int64), *(p.lines for p in parts if p.lines is not None)]
    )
    return Cells(start, dict(columns), refusals, lines=lines)


def goes_back(schema: Schema, blocks: Iterator[list[Cells]]) -> bool:
    latest = NO_TIME
    for part in (part for parts in blocks for part in parts):
        times = read_times(schema, part)
        times = np.append(latest, times[times != NO_TIME])
        if np.any(times[1:] < times[:-1]):
            return True
        latest = times[-1]
    return False


def in_time_order(
    schema: Schema, read: Callable[[], Iterator[list[Cells]]], *, can_repeat: bool
) -> Iterator[Numbered]:
    """Only long form is sorted, and it is held in memory only if it needs that."""
    step = long_rows(schema)
    if schema.long_form and schema.time and can_repeat and goes_back(schema, read()):
        whole = joined([part for parts in read() for part in parts], schema.numeric_fields)
        order = time_order(schema, whole)
        assert order is not None
        for start in range(0, len(order), step):
            rows = order[start : start + step]
            yield [(whole.take(rows), rows)]
        return
    count = 0
    for parts in read():
        numbered = []
        for part in parts:
            numbered.append((part, np.arange(count, count + part.size)))
            count += part.size
        if schema.long_form is None or sum(part.size for part in parts) <= step:
            yield numbered
            continue
        for part, rows in numbered:
            for start in range(0, part.size, step):
                some = rows[start : start + step]
                yield [(part.take(some - rows[0]), some)]


def sorted_records(schema: Schema, parts: Iterator[Records]) -> Iterator[Records]:
    """A file's records in order of time, after those that were refused."""
    readings, lines = [], []
    for part in parts:
        if refused := list(part.refusals):
            refusals = dict(enumerate(part.refusals.values()))
            yield Records([{} for _ in refused], part.lines[refused], refusals)
        readings += [row for place, row in enumerate(part.readings) if place not in part.refusals]
        lines += np.delete(part.lines, refused).tolist()
    order = time_order(schema, object_cells(readings, (), schema.other_fields))
    rows = list(range(len(readings))) if order is None else order.tolist()
    for start in range(0, len(rows), _RECORDS):
        some = rows[start : start + _RECORDS]
        yield Records([readings[row] for row in some], np.array([lines[row] for row in some]), {})
