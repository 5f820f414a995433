"""Readings as dicts, nested or flat, into cells."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_skel.readings import names
from stream_skel.readings.columns import Cells, plain_numbers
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
    table = plain_numbers([*itertools.chain.from_iterable(map(columns.__getitem__, numeric))])
    if numeric and table is not None:
        cells.numbers = np.ascontiguousarray(table.reshape(len(numeric), len(rows)).T)
    return cells
