"""The Gaussians that describe a partition, and reclassification by them to equilibrium."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stream_skel.clustering import diagonal
from stream_skel.clustering.space import BLOCK
from stream_skel.clustering.tuning import TUNING


@dataclass(frozen=True)
class Mixture:
    """Sizes (k), means and variances (k, d), and for full covariances whiteners (k, d, d)."""

    sizes: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    whiteners: np.ndarray | None

    @classmethod
    def of(cls, table: "Table", labels: np.ndarray, full: bool = False) -> "Mixture":
        """Describe the clusters of `labels`; -1 marks a row that has none yet."""
        k, d = labels.max() + 1, len(table.columns)
        sizes, means, variances = np.empty(k), np.empty((k, d)), np.empty((k, d))
        diagonal.estimate(table.columns, table.floors, labels, sizes, means, variances)
        whiteners = _whiteners(table, labels, means, variances) if full else None
        return cls(sizes, means, variances, whiteners)

    def take(self, clusters: np.ndarray) -> "Mixture":
        """The mixture of these clusters alone, in this order."""
        whiteners = None if self.whiteners is None else self.whiteners[clusters]
        return Mixture(
            self.sizes[clusters], self.means[clusters], self.variances[clusters], whiteners
        )

    def assign(self, columns: np.ndarray, labels: np.ndarray) -> tuple[int, float]:
        """Move each row to its likeliest cluster. Returns the rows moved and the log-likelihood."""
        gaussians = self.sizes, self.means, self.variances
        if self.whiteners is None:
            return diagonal.assign(columns, labels, *gaussians)
        live = np.flatnonzero(self.sizes)
        constants = np.log(self.sizes[live] / self.sizes.sum())
        constants += np.log(np.einsum("cii->ci", self.whiteners)[live] / np.sqrt(2 * np.pi)).sum(1)
        before, likelihood = labels.copy(), 0.0
        for start in range(0, len(labels), BLOCK):
            block = columns[:, start : start + BLOCK]
            whitened = (self.whiteners[c] @ (block - self.means[c, :, None]) for c in live)
            squares = np.array([np.einsum("ij,ij->j", white, white) for white in whitened])
            scores = constants[:, None] - squares / 2
            winners = live[scores.argmax(axis=0)]
            likelihood += np.nansum(scores.max(axis=0))
            if (gappy := np.isnan(scores[0])).any():  # judged feature by feature on what they have
                theirs = winners[gappy]
                likelihood += diagonal.assign(block.compress(gappy, axis=1), theirs, *gaussians)[1]
                winners[gappy] = theirs
            labels[start : start + BLOCK] = winners
        return int((before != labels).sum()), float(likelihood)


def _whiteners(
    table: "Table", labels: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """Inverse Cholesky factors of covariances drawn toward the pooled one, worth d + 2 rows."""
    k, d = means.shape
    scatters, sizes = np.empty((k, d, d)), np.empty(k)
    complete = ~np.isnan(table.columns.sum(axis=0))
    for c in range(k):
        members = np.flatnonzero(complete & (labels == c))
        members = members[:: 1 + len(members) // TUNING.enough]
        gaps = table.columns.take(members, axis=1) - means[c, :, None]
        scatters[c], sizes[c] = gaps @ gaps.T, len(members)
    pooled = (scatters.sum(axis=0) + np.diag(variances.min(axis=0))) / (sizes.sum() + 1)
    prior_rows, floors = d + TUNING.prior_rows, TUNING.ridge + table.floors
    covariances = (scatters + prior_rows * pooled) / (sizes + prior_rows)[:, None, None]
    covariances += np.diag(floors * np.diag(pooled) + diagonal.VARIANCE_FLOOR)
    return np.linalg.inv(np.linalg.cholesky(covariances))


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
        d = self.mixture.means.shape[1]
        spread = d if self.mixture.whiteners is None else d * (d + 1) // 2
        parameters = np.count_nonzero(self.mixture.sizes) * (1 + d + spread)
        return self.history[-1].log_likelihood - parameters * np.log(len(self.labels)) / 2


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
        labels, n, before = labels.copy(), len(labels), -np.inf
        for _ in range(passes):
            mixture = Mixture.of(self, labels, full)
            moved, likelihood = mixture.assign(self.columns, labels)
            history = (*history, Pass("full" if full else "diagonal", n, moved, likelihood))
            if not moved or abs(likelihood - before) < TUNING.least_gain * (
                n - TUNING.quick_sample
            ):
                break
            before = likelihood
        return Refined(labels, mixture, tuple(history))
