"""A stretch of a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

BLOCK_ROWS = 16_384  # enough to repay the calls for a block, and few enough to hold as dicts


@dataclass(frozen=True)
class Block:
    """Consecutive items, and the line of each: lines of text, an Arrow table, or parsed rows."""

    items: Any
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, part: slice) -> "Block":
        return Block(self.items[part], self.lines[part])

    def __iter__(self) -> Iterator[tuple[Any, int]]:
        return zip(self.items, self.lines.tolist(), strict=True)

    @classmethod
    def of(cls, pairs: list[tuple[Any, int]]) -> "Block":
        return cls([item for item, _ in pairs], np.array([line for _, line in pairs], np.int64))

    def parts(self, size: int) -> Iterator["Block"]:
        return (self[start : start + size] for start in range(0, len(self), size))
