"""A file's rows before they are readings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stream_skel.readings.names import Row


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
