"""Reclassification to equilibrium, with its history."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream_skel.clustering.mixture import Mixture
from stream_skel.clustering.tuning import TUNING


@dataclass(frozen=True)
class Pass:
    """One reclassification: its Gaussians' kind, the rows classified and moved, and the fit."""

    covariance: str
    rows: int
    moved: int
    log_likelihood: float


@dataclass(frozen=True)
class Refined:
    """A partition, the mixture that gave it, and the passes that led there."""

    labels: np.ndarray
    mixture: Mixture
    history: tuple[Pass, ...]

    @property
    def count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.labels)))

    @property
    def merit(self) -> float:
        """The log-likelihood less the BIC's price for the parameters."""
        price = self.mixture.parameters * np.log(len(self.labels)) / 2
        return self.history[-1].log_likelihood - price


@dataclass(frozen=True)
class Table:
    """`columns` (d, n) to refine on, and each one's variance floor as `estimate` takes it."""

    columns: np.ndarray
    floors: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray) -> "Table":
        """Floor each feature by the chance that two rows tie in it.

        A cluster of tied values is infinitely likely, so integers need a high floor, which would
        blur the narrow features of continuous data.
        """
        counts = (np.unique(column[~np.isnan(column)], return_counts=True)[1] for column in columns)
        return cls(columns, np.array([c @ c / max(int(c.sum()), 1) ** 2 for c in counts]))

    def refine(
        self, labels: np.ndarray, passes: int, full: bool = False, history: Sequence[Pass] = ()
    ) -> Refined:
        """Refit and reclassify until equilibrium, or `passes` times, carrying on `history`."""
        labels, n = labels.copy(), len(labels)
        before = -np.inf
        for _ in range(passes):
            mixture = Mixture.of(self.columns, self.floors, labels, full)
            moved, likelihood = mixture.assign(self.columns, labels)
            history = (*history, Pass("full" if full else "diagonal", n, moved, likelihood))
            if not moved or (
                n > TUNING.exact_rows and abs(likelihood - before) < TUNING.least_gain * n
            ):
                break
            before = likelihood
        return Refined(labels, mixture, tuple(history))
