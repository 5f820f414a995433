"""The fields of some readings as their carrier had them, and each kind of column's values."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream_skel.readings.batch import Coded, Refusal
from stream_skel.readings.numbers import NumberFormat

Column = list[Any] | np.ndarray | Coded
"""Python values, an array of numbers with NaN for none, or an array of times in some zone."""

_NUMBER_TYPES = frozenset({float, int, bool, type(None)})


@dataclass(slots=True)
class Cells:
    """What a reader found for a schema's fields. One that no reading has may be left out."""

    size: int
    columns: dict[str, Column]
    """By the schema's names."""
    refusals: dict[int, Refusal] = field(default_factory=dict)
    numbers: np.ndarray | None = None
    """(size, numeric fields), in place of those columns, if the reader has them all as numbers."""
    lines: np.ndarray | None = None
    """Each reading's line, if it came from a file."""
    times: np.ndarray | None = None
    """Each reading's time, if those have been read already."""

    def __getitem__(self, name: str) -> Column:
        return self.columns[name] if name in self.columns else Coded.nothing(self.size)

    def take(self, rows: np.ndarray) -> "Cells":
        places = enumerate(rows.tolist()) if self.refusals else ()
        return Cells(
            len(rows),
            {name: take(column, rows) for name, column in self.columns.items()},
            {row: self.refusals[old] for row, old in places if old in self.refusals},
            None if self.numbers is None else self.numbers[rows],
            None if self.lines is None else self.lines[rows],
            None if self.times is None else self.times[rows],
        )

    @staticmethod
    def concatenate(parts: Sequence["Cells"], numeric: Sequence[str] = ()) -> "Cells":
        """A file's parts as one. `numeric` names the columns of their `numbers`."""
        columns: dict[str, Any] = {name: [] for part in parts for name in (*numeric, *part.columns)}
        lines = np.concatenate([np.empty(0, int), *(part.lines for part in parts)])
        whole = Cells(0, columns, lines=lines)
        for part in parts:
            own = {} if part.numbers is None else dict(zip(numeric, part.numbers.T, strict=True))
            for name, column in (own | part.columns).items():
                columns[name] += as_list(column)
            whole.refusals.update({whole.size + row: why for row, why in part.refusals.items()})
            whole.size += part.size
        return whole


def as_list(column: Column) -> list[Any]:
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        column = column.astype("datetime64[us]")
    return column if isinstance(column, list) else column.tolist()


def take(column: Column, rows: np.ndarray) -> Column:
    if isinstance(column, Coded):  # without the values that are left in no row
        used, codes = np.unique(np.append(column.codes[rows], -1), return_inverse=True)
        return Coded(codes[:-1] - 1, [column.values[code] for code in used[1:].tolist()])
    return [column[row] for row in rows.tolist()] if isinstance(column, list) else column[rows]


def coded(column: Column) -> Coded:
    """The column by its distinct cells, so that a rule is applied once to each."""
    if isinstance(column, Coded):
        return column
    if isinstance(column, np.ndarray):
        values, codes = np.unique(column, return_inverse=True)
        return Coded(codes, as_list(values))
    with contextlib.suppress(TypeError):  # a cell that is a list
        found = Coded.of(column)
        # A dict takes True for 1, so only text is sure to have been told apart.
        if set(map(type, found.values)) <= {str} or bool not in set(map(type, column)):
            return found
    return Coded(np.arange(len(column)), column)


def plain_numbers(cells: list[Any]) -> np.ndarray | None:
    """(n,) float64, if each cell is a Python number or None."""
    try:
        return np.array(cells, np.float64) if _NUMBER_TYPES.issuperset(map(type, cells)) else None
    except OverflowError:
        return None


def read_numbers(column: Column, form: NumberFormat) -> np.ndarray:
    """(n,) float64: NaN where a cell is missing, and infinity where it is no number."""
    if isinstance(column, np.ndarray) and column.dtype.kind != "M":
        return column
    if isinstance(column, list) and (numbers := plain_numbers(column)) is not None:
        return numbers

    cells = coded(column)
    return np.array([*map(form.read, cells.values), math.nan])[cells.codes]
