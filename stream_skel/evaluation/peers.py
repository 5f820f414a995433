"""The textbook detectors that a plant engineer would otherwise use, for comparison.

Each is fitted to the first three quarters of the seed, takes its limit from the rest, and looks
only backwards. Their settings are the best of a grid on the recordings of docs/benchmarks.md.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestNeighbors

from stream_skel.evaluation.paging import Watch

_FITTED = 0.75
_LIMIT = 0.999  # the quantile of the held-out seed's scores
_EXPLAINED = 0.9  # the variance that PCA's leading components hold
_LAGS = 3
_MOST_NEIGHBOURS = 2_000  # rows in the index


class Peer(NamedTuple):
    """A detector that scores rows, with its rule for opening and resolving an alert."""

    score: Callable[[np.ndarray, int], np.ndarray]
    """Takes standardised rows, and the number of first ones to fit to. Scores every row."""
    margin: float
    """The multiple of the held-out limit past which a reading is out."""
    opens: int = 3
    """The readings in a row that are out when it pages."""
    resolves: int = 12
    """The readings in a row that are in when it resolves."""

    def watch(self, seed: np.ndarray, stream: np.ndarray) -> Watch:
        fitted = int(_FITTED * len(seed))
        scores = self.score(_standardised(seed, stream), fitted)
        scores -= np.median(scores[fitted : len(seed)])
        limit = self.margin * max(np.quantile(scores[fitted : len(seed)], _LIMIT), 1e-9)
        novelty = scores[len(seed) :] / limit
        alerting, is_open, run = [], False, 0
        for is_out in (novelty > 1).tolist():
            run = run + 1 if is_out != is_open else 0
            if run == (self.resolves if is_open else self.opens):
                is_open, run = not is_open, 0
            alerting.append(is_open)
        opened = np.flatnonzero(np.diff(np.array(alerting, np.int8), prepend=0) == 1)
        return Watch(opened.tolist(), np.array(alerting, bool), novelty)


def _standardised(seed: np.ndarray, stream: np.ndarray) -> np.ndarray:
    """A gap takes the last value. A constant's unit is a tenth of its size, or of 1."""
    rows = pd.DataFrame(np.concatenate([seed, stream])).ffill()
    centre, spread = rows[: len(seed)].mean(), rows[: len(seed)].std(ddof=0)
    spread = spread.where(spread > 1e-9 * centre.abs(), centre.abs().clip(lower=1) / 10)
    return ((rows - centre) / spread).fillna(0).clip(-1e6, 1e6).to_numpy()


def _principal_components(rows: np.ndarray, fitted: int) -> np.ndarray:
    """The larger of Hotelling's T² and of Q, each against its own 99% point."""
    with np.errstate(invalid="ignore"):  # a seed with no variance at all
        pca = PCA(svd_solver="full").fit(rows[:fitted])
    variances = np.maximum(pca.explained_variance_, 1e-6)
    leading = int(np.argmax(variances.cumsum() >= _EXPLAINED * variances.sum())) + 1
    squares = pca.transform(rows)[:, :leading] ** 2
    t2 = squares @ (1 / variances[:leading])
    q = np.maximum(((rows - pca.mean_) ** 2).sum(1) - squares.sum(1), 0)
    t2_limit, q_limit = np.quantile([t2[:fitted], q[:fitted]], 0.99, axis=1)
    return np.sqrt(np.maximum(t2 / max(t2_limit, 1e-9), q / max(q_limit, 1e-3)))


def _nearest_neighbours(rows: np.ndarray, fitted: int) -> np.ndarray:
    known = rows[: fitted : max(fitted // _MOST_NEIGHBOURS, 1)]
    return NearestNeighbors(n_neighbors=3).fit(known).kneighbors(rows)[0].mean(1)


def _autoregression(rows: np.ndarray, fitted: int) -> np.ndarray:
    """The Mahalanobis size of the error of a linear forecast from the last few readings."""
    padded = np.pad(rows, [(_LAGS, 0), (0, 0)], mode="edge")
    past = np.hstack([padded[lag : lag + len(rows)] for lag in range(_LAGS)])
    forecast = Ridge().fit(past[:fitted], rows[:fitted]).predict(past)
    errors = rows - forecast.reshape(rows.shape)
    covariance = EmpiricalCovariance(store_precision=False).fit(errors[:fitted]).covariance_
    root = np.linalg.cholesky(covariance + 1e-4 * np.eye(len(covariance)))
    return np.linalg.norm(np.linalg.solve(root, errors.T), axis=0)


PEERS = {
    "PCA": Peer(_principal_components, margin=2.0),
    "neighbours": Peer(_nearest_neighbours, margin=2.0, resolves=50),
    "autoregression": Peer(_autoregression, margin=1.25),
}
