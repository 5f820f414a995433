"""CR: the readings that no healthy skeleton explained, for an answer that calls them normal."""

from typing import NamedTuple

import numpy as np

from stream_skel.pipeline import saved
from stream_skel.pipeline.normal.tuning import CHANNELS, RECENT

_STEADY = 0.05  # the change between readings that are alike, so that time spreads them evenly


class Unexplained(NamedTuple):
    """n readings of a block, oldest first."""

    stamps: np.ndarray
    """(n, 2) the source's reading count, and that at which the spell of trouble began."""
    points: np.ndarray
    """(n, w) the skeletons' columns."""
    sent: np.ndarray
    """(n, d) each sensor's value or error code, in its own units."""
    offsets: np.ndarray
    """(n, d, channels) each channel's distance from its middle."""

    @classmethod
    def empty(cls, n: int, width: int, d: int) -> "Unexplained":
        offsets = np.zeros((n, d, len(CHANNELS)), np.float32)
        return cls(
            np.zeros((n, 2), np.int64), np.zeros((n, width), np.float32), np.zeros((n, d)), offsets
        )

    @classmethod
    def from_state(cls, arrays: list[np.ndarray], width: int, d: int) -> "Unexplained":
        readings = cls.empty(len(arrays[0]), width, d)
        for target, array in zip(readings, arrays, strict=True):
            saved.fill(target, array)
        return readings

    @property
    def readings(self) -> np.ndarray:
        return self.stamps[:, 0]

    def take(self, which: np.ndarray | slice) -> "Unexplained":
        return Unexplained(*(array[which] for array in self))

    def with_room(self, size: int) -> "Unexplained":
        more = self.empty(size - len(self.stamps), self.points.shape[1], self.sent.shape[1])
        return Unexplained(*map(np.concatenate, zip(self, more, strict=True)))

    def thinned(self, size: int, channels: np.ndarray) -> "Unexplained":
        """Each spell keeps as many as any other: its latest readings, and those that differ most
        from the one before or came longest after it."""
        if len(self.stamps) <= size:
            return self
        limits = np.minimum(channels["above"], channels["below"])
        sizes = np.arcsinh(self.offsets / limits, dtype=np.float32)
        sizes = np.hstack([sizes.reshape(len(sizes), -1), self.points])
        changes = np.abs(np.diff(sizes, axis=0)).max(1) + _STEADY
        worth = np.r_[np.inf, changes * np.sqrt(np.diff(self.readings))]
        worth[-RECENT:] = np.inf
        order = np.lexsort((-worth, self.stamps[:, 1]))
        spells = self.stamps[order, 1]
        ranks = np.arange(len(order)) - spells.searchsorted(spells)
        return self.take(np.sort(order[np.lexsort((-spells, ranks))[:size]]))
