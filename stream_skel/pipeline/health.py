"""Sensors that have frozen on one value or dropped out of their source's readings."""

import numpy as np

from stream_skel.jit.compiling import kernel

_MIN_RUN = 100
_MARGIN = 5  # times the longest run in the seed

_LAST, _SAME, _ABSENT, _LONGEST_SAME, _LONGEST_ABSENT, _SEED_SIZE, _TO_LEARN = range(7)


@kernel
def _count_runs(rows: np.ndarray, state: np.ndarray) -> None:
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            value = rows[i, j]
            if np.isnan(value):
                state[_ABSENT, j] += 1
            else:
                state[_SAME, j] = state[_SAME, j] + 1 if value == state[_LAST, j] else 1
                state[_ABSENT, j] = 0
                state[_LAST, j] = value
            if state[_TO_LEARN, j] > 0:
                state[_TO_LEARN, j] -= 1
                state[_LONGEST_SAME, j] = max(state[_LONGEST_SAME, j], state[_SAME, j])
                state[_LONGEST_ABSENT, j] = max(state[_LONGEST_ABSENT, j], state[_ABSENT, j])


class Health:
    """Each column's current runs, against the longest among the first `seed_size` readings."""

    def __init__(self, columns: int, seed_size: int) -> None:
        self.state = np.zeros((7, columns))
        self.state[[_SEED_SIZE, _TO_LEARN]] = seed_size

    def update(self, rows: np.ndarray) -> None:
        _count_runs(rows, self.state)

    def faults(self) -> tuple[list[int], list[int]]:
        """The columns that are missing, and those that are frozen."""
        if self.state[_SAME : _ABSENT + 1].max() < _MIN_RUN:
            return [], []
        return self._overlong(_ABSENT, _LONGEST_ABSENT), self._overlong(_SAME, _LONGEST_SAME)

    def _overlong(self, run: int, longest: int) -> list[int]:
        """A column that rested for a quarter of its seed, such as a flag, may rest for ever."""
        usual = self.state[longest]
        overlong = self.state[run] >= np.maximum(_MIN_RUN, _MARGIN * usual)
        return np.flatnonzero(overlong & (4 * usual < self.state[_SEED_SIZE])).tolist()
