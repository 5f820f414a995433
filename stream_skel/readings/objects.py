"""Readings as dicts, nested or flat, into cells."""

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_skel.readings import names
from stream_skel.readings.columns import NUMBER_TYPES, Cells
from stream_skel.readings.envelopes import refusal_of


def _outermost(name: str) -> str:
    return names.folded(name).partition(".")[0]


def object_cells(found: Sequence[Any], numeric: Sequence[str], others: Sequence[str]) -> Cells:
    """The fields `numeric` and `others` of each reading. What is no dict is refused."""
    refusals = {row: refusal_of(one) for row, one in enumerate(found) if type(one) is not dict}
    rows = [one if type(one) is dict else {} for one in found]
    wanted = (*numeric, *others)
    columns = {name: names.column(rows, name) for name in wanted}
    outermost = set(map(_outermost, wanted))
    if any(_outermost(key) in outermost for key in set().union(*rows).difference(wanted)):
        for row, values in enumerate(zip(*columns.values(), strict=True)):
            if None in values:  # this row may spell a name otherwise
                for name, value in zip(wanted, names.pick(rows[row], wanted), strict=True):
                    columns[name][row] = value
    cells = Cells(len(rows), dict(columns), refusals)
    table = [columns[name] for name in numeric]
    if table and NUMBER_TYPES.issuperset(map(type, itertools.chain.from_iterable(table))):
        with contextlib.suppress(OverflowError):
            cells.numbers = np.ascontiguousarray(np.array(table, np.float64).T)
    return cells
