"""The Gaussians that describe a partition, with diagonal or full covariances."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stream_skel.clustering import diagonal
from stream_skel.clustering.tuning import TUNING

_BLOCK = 4096


@dataclass(frozen=True)
class Mixture:
    """Sizes (k), means and variances (k, d), and for full covariances whiteners (k, d, d)."""

    sizes: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    whiteners: np.ndarray | None = None

    @classmethod
    def of(
        cls, columns: np.ndarray, floors: np.ndarray, labels: np.ndarray, full: bool = False
    ) -> "Mixture":
        """Describe the clusters of `labels`; -1 marks a row that has none yet."""
        k, d = labels.max() + 1, len(columns)
        sizes, means, variances = np.empty(k), np.empty((k, d)), np.empty((k, d))
        diagonal.estimate(columns, floors, labels, sizes, means, variances)
        whiteners = _whiteners(columns, floors, labels, means, variances) if full else None
        return cls(sizes, means, variances, whiteners)

    def take(self, clusters: np.ndarray) -> "Mixture":
        """The mixture of these clusters alone, in this order."""
        whiteners = None if self.whiteners is None else self.whiteners[clusters]
        return Mixture(
            self.sizes[clusters], self.means[clusters], self.variances[clusters], whiteners
        )

    @property
    def parameters(self) -> int:
        d = self.means.shape[1]
        spread = d if self.whiteners is None else d * (d + 1) // 2
        return int(np.count_nonzero(self.sizes)) * (1 + d + spread)

    def assign(self, columns: np.ndarray, labels: np.ndarray) -> tuple[int, float]:
        """Move each row to its likeliest cluster. Returns the rows moved and the log-likelihood."""
        gaussians = self.sizes, self.means, self.variances
        if self.whiteners is None:
            return diagonal.assign(columns, labels, *gaussians)
        live = np.flatnonzero(self.sizes)
        constants = np.log(self.sizes[live] / self.sizes.sum())
        constants += np.log(np.einsum("cii->ci", self.whiteners)[live] / np.sqrt(2 * np.pi)).sum(1)
        before, likelihood = labels.copy(), 0.0
        for start in range(0, len(labels), _BLOCK):
            block = columns[:, start : start + _BLOCK]
            scores = np.empty((len(live), block.shape[1]))
            for score, c in zip(scores, live, strict=True):
                white = self.whiteners[c] @ (block - self.means[c, :, None])
                np.einsum("ij,ij->j", white, white, out=score)
            scores = constants[:, None] - scores / 2
            winners = live[scores.argmax(axis=0)]
            likelihood += np.nansum(scores.max(axis=0))
            if (gappy := np.isnan(scores[0])).any():  # judged feature by feature on what they have
                theirs = winners[gappy]
                likelihood += diagonal.assign(block.compress(gappy, axis=1), theirs, *gaussians)[1]
                winners[gappy] = theirs
            labels[start : start + _BLOCK] = winners
        return int((before != labels).sum()), float(likelihood)


def _complete_rows(columns: np.ndarray, members: np.ndarray) -> Iterator[np.ndarray]:
    for start in range(0, len(members), _BLOCK):
        block = columns.take(members[start : start + _BLOCK], axis=1)
        complete = ~np.isnan(block.sum(axis=0))
        yield block if complete.all() else block[:, complete]


def _whiteners(
    columns: np.ndarray,
    floors: np.ndarray,
    labels: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> np.ndarray:
    """Inverse Cholesky factors of covariances drawn toward the pooled one, worth d + 2 rows."""
    k, d = means.shape
    scatters, sizes = np.zeros((k, d, d)), np.zeros(k)
    for c in range(k):
        for block in _complete_rows(columns, np.flatnonzero(labels == c)):
            block -= means[c, :, None]
            scatters[c] += block @ block.T
            sizes[c] += block.shape[1]
    pooled = (scatters.sum(axis=0) + np.diag(variances.min(axis=0))) / (sizes.sum() + 1)
    prior_rows = d + TUNING.prior_rows
    covariances = (scatters + prior_rows * pooled) / (sizes + prior_rows)[:, None, None]
    covariances += np.diag((TUNING.ridge + floors) * np.diag(pooled) + diagonal.VARIANCE_FLOOR)
    return np.linalg.inv(np.linalg.cholesky(covariances))
