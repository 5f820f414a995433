"""What goes into and comes out of a table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Row = dict[str, Any]


@dataclass(frozen=True)
class FileOptions:
    """How to read a file. What is left unset is worked out from its first rows."""

    missing: tuple[str, ...] = ()
    separator: str | None = None  # " " stands for any run of spaces and tabs
    decimal: str | None = None
    encoding: str = "utf-8"
    header_line: int | None = None  # 0: the file has no header
    names: tuple[str, ...] = ()
    on_note: Callable[[str], None] = lambda _: None  # is told each assumption worth a check


@dataclass(frozen=True)
class Batch:
    """Consecutive rows. A refused row keeps its place, with NaN for every feature."""

    values: np.ndarray  # (rows, features) float64, NaN where missing
    lines: np.ndarray  # (rows,) int64, counted from 1
    labels: list[str | None] | None
    sources: list[str | None] | None
    carried: dict[str, list[Any]]
    refusals: dict[int, str]  # by index into this batch


@dataclass(frozen=True)
class Records:
    """Consecutive rows as JSON objects. A row that could not be read at all is `{}`."""

    readings: list[Row]
    lines: np.ndarray
    refusals: dict[int, str]


@dataclass(frozen=True)
class Block:
    """A stretch of a file before it is parsed: a list of lines, or an Arrow table."""

    items: Any
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, part: slice) -> "Block":
        return Block(self.items[part], self.lines[part])


class Cells(NamedTuple):
    """Some columns of a block. A feature that is already numbers is an array, not a list."""

    lines: np.ndarray
    features: list[list[Any] | np.ndarray]
    others: list[list[Any]]
    refusals: dict[int, str]
