"""Text features with few values, as context: each mode shifts what is expected of each sensor."""

from typing import Any

import msgspec
import numpy as np

from stream_skel.pipeline import saved
from stream_skel.pipeline.expectation import statistics
from stream_skel.pipeline.expectation.tuning import TUNING
from stream_skel.pipeline.stage import Stretch


class Mode:
    """One text feature. A reading with no word, or a new one, keeps the mode of the last."""

    def __init__(self, feature: int, words: list[str], sensors: int) -> None:
        self.feature, self.words, self.current = feature, words, 0
        self.shifts = np.zeros((len(words), sensors))

    def of_rows(self, stretch: Stretch) -> np.ndarray:
        codes, words = stretch.categories[self.feature]
        place_of = {word: place for place, word in enumerate(self.words)}
        used, codes = np.unique(codes, return_inverse=True)
        places = [np.nan if c < 0 else place_of.get(str(words[c]), np.nan) for c in used.tolist()]
        rows = np.r_[self.current, np.array(places)[codes]]
        modes = statistics.carried_forward(rows[:, None])[1:, 0].astype(np.intp)
        self.current = int(modes[-1])
        return modes

    def to_state(self) -> list[Any]:
        return [self.feature, self.words, self.current, self.shifts.copy()]

    @classmethod
    def from_state(cls, state: list[Any], sensors: int, features: int) -> "Mode":
        feature, words, current = msgspec.convert(state[:3], tuple[int, list[str], int])
        if not (0 <= feature < features and 0 <= current < len(words)):
            raise ValueError("a mode of another feature")
        mode = cls(feature, words, sensors)
        mode.current = current
        saved.fill(mode.shifts, state[3])
        return mode


def fit_modes(seed: Stretch, values: np.ndarray) -> list[Mode]:
    """The modes that matter, each fitted to what those before it leave. They leave `values`."""
    modes = []
    for feature, (codes, words) in enumerate(seed.categories):
        sizes = np.bincount(codes[codes >= 0])
        common = sorted(str(words[c]) for c in np.flatnonzero(sizes >= TUNING.fewest_in_mode))
        if len(common) < 2 or np.count_nonzero(sizes) > TUNING.most_modes:
            continue
        mode = Mode(feature, common, values.shape[1])
        rows = mode.of_rows(seed)
        for j, column in enumerate(values.T):
            present = ~np.isnan(column)
            groups, column = rows[present], column[present]
            if len(column) and statistics.explained(column, groups) > TUNING.explains:
                counts = np.maximum(np.bincount(groups, minlength=len(common)), 1)
                mode.shifts[:, j] = (
                    np.bincount(groups, column - column.mean(), len(common)) / counts
                )
        if mode.shifts.any():
            values -= mode.shifts[rows]
            modes.append(mode)
    return modes
