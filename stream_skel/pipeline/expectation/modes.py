"""A source's ways of running. Each mode shifts what is expected of each sensor.

A text feature with few values names its modes. Those that no text names are the classifier's
healthy classes, and a reading is in the one whose skeleton it lies nearest to.
"""

from typing import Any

import msgspec
import numpy as np

from stream_skel.jit.compiling import lean
from stream_skel.pipeline import saved
from stream_skel.pipeline.expectation import statistics
from stream_skel.pipeline.expectation.tuning import TUNING
from stream_skel.pipeline.stage import Stretch

_AS_BEFORE = -2  # the mode of a reading that keeps that of the last


@lean
def fill_modes(
    values: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    latest: np.ndarray,
    current: int,
    modes: np.ndarray,
) -> None:
    """Give each reading whose mode is -1 the nearest of `means` (k, d), by the `latest` values.

    One sensor counts only so much, so its fault changes no mode. In a tie the mode stays.
    """
    for i in range(len(values)):
        for j in range(len(latest)):
            latest[j] = latest[j] if np.isnan(values[i, j]) else values[i, j]
        least, before, current = np.inf, current, modes[i] if modes[i] >= 0 else current
        for mode in range(len(means) if modes[i] == -1 else 0):
            distance = 0.0
            for j in range(len(latest)):
                square = ((latest[j] - means[mode, j]) * precisions[j]) ** 2
                distance += square if square < TUNING.furthest_vote else TUNING.furthest_vote
            if distance < least - 1e-9 or (mode == before and distance < least + 1e-9):
                least, current = distance, mode
        modes[i] = current


class Modes:
    """The modes of one text feature, or with `feature` None those of the classes.

    A reading with no word, or a new one, is in the nearest. But where the word `is_sparse`, as
    when it is sent only on a change, a reading with none keeps the mode of the last.
    """

    def __init__(self, feature: int | None, words: list[str], sensors: int) -> None:
        self.feature, self.words, self.current = feature, words, 0
        self.is_sparse = False
        self.shares = np.ones(len(words))
        """Of the seed's readings."""
        self.shifts = np.zeros((len(words), sensors))
        self.centre, self.precisions, self.latest = np.zeros((3, sensors))
        """`centre + shifts` are the modes' means, and a precision is one over a
        sensor's standard deviation within them, or 0 if it does not tell them apart."""

    def of_rows(self, stretch: Stretch, values: np.ndarray) -> np.ndarray:
        if self.feature is None:
            named = np.full(len(values), -1)
        else:
            codes, words = stretch.categories[self.feature]
            place_of = {word: place for place, word in enumerate(self.words)}
            used, codes = np.unique(codes, return_inverse=True)
            absent = _AS_BEFORE if self.is_sparse else -1
            places = [place_of.get(str(words[c]), -1) if c >= 0 else absent for c in used.tolist()]
            named = np.array(places)[codes]
        means = self.centre + self.shifts
        fill_modes(values, means, self.precisions, self.latest, self.current, named)
        self.current = int(named[-1])
        return named

    def fit(self, values: np.ndarray, modes: np.ndarray, sensors: np.ndarray) -> None:
        """Find the shifts of those `sensors` to which the modes matter. -1 marks no mode."""
        self.shares = np.bincount(modes[modes >= 0], None, len(self.words)) / np.sum(modes >= 0)
        for j in sensors.tolist():
            present = ~np.isnan(values[:, j]) & (modes >= 0)
            groups, column = modes[present], values[present, j]
            if len(column) and statistics.explained(column, groups) > TUNING.explains:
                self.centre[j] = self.latest[j] = column.mean()
                column = column - self.centre[j]
                self.shifts[:, j] = statistics.group_means(column, groups, len(self.words))
                within = (column - self.shifts[groups, j]).std()
                self.precisions[j] = 1 / max(within, TUNING.ridge * column.std())

    def widen(self, sensors: int) -> None:
        more = sensors - len(self.centre)
        self.shifts = np.pad(self.shifts, [(0, 0), (0, more)])
        self.centre, self.precisions, self.latest = np.pad(self._vectors(), [(0, 0), (0, more)])

    def _vectors(self) -> np.ndarray:
        return np.array([self.centre, self.precisions, self.latest])

    def to_state(self) -> list[Any]:
        return [
            self.feature,
            self.words,
            self.current,
            self.shifts.copy(),
            self._vectors(),
            self.is_sparse,
            self.shares.copy(),
        ]

    @classmethod
    def from_state(cls, state: list[Any], sensors: int, features: int) -> "Modes":
        feature, words, current = msgspec.convert(state[:3], tuple[int | None, list[str], int])
        if feature not in (None, *range(features)) or not 0 <= current < len(words):
            raise ValueError("the modes of another feature")
        modes, vectors = cls(feature, words, sensors), np.zeros((3, sensors))
        saved.fill(modes.shifts, state[3])
        saved.fill(vectors, state[4])
        modes.current, (modes.centre, modes.precisions, modes.latest) = current, vectors
        modes.is_sparse = bool(state[5])
        saved.fill(modes.shares, state[6])
        return modes


def without_modes(
    all_modes: list[Modes], stretch: Stretch, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The values less their modes' shifts, and a number for each reading's combination of modes.

    That number is -1 where the combination is so rare that no trouble should wait for its return.
    """
    numbers, shares = np.zeros(len(values)), np.ones(len(values))
    for modes in all_modes:
        rows = modes.of_rows(stretch, values)
        values, numbers = values - modes.shifts[rows], numbers * len(modes.words) + rows
        shares *= modes.shares[rows]
    return values, np.where(shares < TUNING.rare_mode, -1.0, numbers)
