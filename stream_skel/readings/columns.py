"""The fields of some readings as their carrier had them, and each kind of column's values."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream_skel.errors import ReadingError
from stream_skel.readings.batch import Coded, Refusal, Rows
from stream_skel.readings.numbers import NotANumber, NumberFormat
from stream_skel.readings.spelling import spell_quickly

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

    def parts(self, order: np.ndarray, size: int) -> Iterator[tuple["Cells", np.ndarray]]:
        """All the rows in this order, `size` at a time, and which rows each part has."""
        if self.size <= size and np.all(order[:-1] < order[1:]):
            yield self, order
        else:
            for rows in np.split(order, range(size, self.size, size)):
                yield self.take(rows), rows


def as_list(column: Column) -> list[Any]:
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        column = column.astype("datetime64[us]")
    return column if isinstance(column, list) else column.tolist()


def take(column: Column, rows: Rows) -> Column:
    if isinstance(column, Coded):  # without the values that are left in no row
        used, codes = np.unique(np.append(column.codes[rows], -1), return_inverse=True)
        return Coded(codes[:-1] - 1, [column.values[code] for code in used[1:].tolist()])
    if isinstance(column, list) and not isinstance(rows, slice):
        return [column[row] for row in rows.tolist()]
    return column[rows]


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

    def read(cell: Any) -> float:
        try:
            return form.read(cell)
        except NotANumber:
            return math.inf

    cells = coded(column)
    return np.array([*map(read, cells.values), math.nan])[cells.codes]


def read_words(column: Column, spell: Callable[[Any], Any]) -> tuple[Coded, dict[int, str]]:
    """Each cell as `spell` gives it, and by row the complaint about each that it refused."""
    cells, words, complaints = coded(column), [], {}
    for code, cell in enumerate(cells.values):
        try:
            words.append(spell_quickly(spell, cell))
        except ReadingError as error:
            words.append(None)
            complaints[code] = str(error)
    rows = np.flatnonzero(np.isin(cells.codes, list(complaints))).tolist() if complaints else ()
    return cells.renamed(words), {row: complaints[cells.codes[row]] for row in rows}
