"""Readings as dicts, nested or flat, into cells."""

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_skel.readings import names
from stream_skel.readings.columns import NUMBER_TYPES, Cells, Column
from stream_skel.readings.names import Row


def _columns(rows: Sequence[Row], wanted: Sequence[str]) -> dict[str, list[Any]]:
    """A key may be spelt otherwise in each row, and that row alone decides what it stands for."""
    keys = set().union(*rows)
    columns = {name: names.column(rows, name) for name in wanted if name in keys or "." in name}
    lacking = [name for name in wanted if name not in columns or None in columns[name]]
    if not lacking:
        return columns
    starts = {names.folded(name).partition(".")[0] for name in lacking}
    nested = any("." in name for name in lacking)
    spare = {
        key for key in keys.difference(wanted) if names.folded(key).partition(".")[0] in starts
    }
    if nested and spare:
        inner = ({key: row[key]} for row in rows for key in spare if key in row)
        spare = {name for part in inner for name in names.leaves(part)}.difference(wanted)
    if set(map(names.folded, spare)).isdisjoint(map(names.folded, lacking)):
        return columns
    columns = {name: columns.get(name) or [None] * len(rows) for name in wanted}
    for place, row in enumerate(rows):
        for name, key in names.match(wanted, {*row, *names.leaves(row)}).items():
            columns[name][place] = names.reach(row, key)
    return columns


def object_cells(rows: Sequence[Row], numeric: Sequence[str], others: Sequence[str]) -> Cells:
    """The fields `numeric` and `others` of each row."""
    found = _columns(rows, (*numeric, *others))
    columns: dict[str, Column] = dict(found)
    cells = Cells(len(rows), columns)
    blank = [None] * len(rows)
    table = [found.get(name, blank) for name in numeric]
    if table and NUMBER_TYPES.issuperset(map(type, itertools.chain.from_iterable(table))):
        with contextlib.suppress(OverflowError):
            cells.numbers = np.ascontiguousarray(np.array(table, np.float64).T)
    return cells
