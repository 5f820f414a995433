"""The readings that a source collects before it learns, or relearns, what is normal."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream_skel.model.records import Label


@dataclass
class Warmup:
    remaining: int
    labels: list[Label | None] = field(default_factory=list)
    _cells: bytearray = field(default_factory=bytearray)

    def add(self, rows: np.ndarray, labels: Sequence[Label | None] | None) -> None:
        self._cells += rows.tobytes()
        self.labels += [None] * len(rows) if labels is None else labels

    def rows(self, columns: int) -> np.ndarray:
        return np.frombuffer(self._cells).reshape(len(self.labels), columns).copy()

    def to_state(self) -> list[Any]:
        return [self.remaining, self.labels, bytes(self._cells)]

    @classmethod
    def from_state(cls, state: list[Any], columns: int) -> "Warmup":
        remaining, labels, cells = state
        if remaining < 1 or len(cells) != 8 * columns * len(labels):
            raise ValueError("a warm-up that does not add up")
        return cls(remaining, labels, bytearray(cells))
