"""A seed's ways of running: clustered, refined as a mixture, and counted by held-out likelihood.

*Moments* are (k, w + 1, w + 1): each skeleton's sums of products of the columns and a constant 1.
"""

from itertools import pairwise

import numpy as np

from stream_skel.clustering.partition import partition
from stream_skel.pipeline.normal import learning
from stream_skel.pipeline.normal.layout import Bank
from stream_skel.pipeline.normal.tuning import TUNING

_NEGLIGIBLE = 1e-3  # share of a row
_FEWEST = 10.0  # rows in a skeleton
_CHUNK = 4096  # rows whose distances are held at once


def folds_of(n: int) -> list[slice]:
    edges = np.unique(np.arange(TUNING.folds + 1) * n // TUNING.folds).tolist()
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _moments(rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    rows = np.column_stack([rows, np.ones(len(rows))])
    moments = np.empty((len(shares), rows.shape[1], rows.shape[1]))
    for k, share in enumerate(shares):
        some = np.flatnonzero(share > _NEGLIGIBLE)
        weighted = rows.take(some, 0) * np.sqrt(share.take(some))[:, None]
        moments[k] = weighted.T @ weighted
    return moments


def _gaussians(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    counts = np.maximum(moments[:, -1, -1], 1e-9)
    means = moments[:, -1, :-1] / counts[:, None]
    squares = moments[:, :-1, :-1] / counts[:, None, None]
    covariances = squares - means[:, :, None] * means[:, None]
    is_empty = counts < _NEGLIGIBLE  # all that is left of it is rounding
    means[is_empty] = covariances[is_empty] = 0
    return counts, means, covariances


def bank_of(moments: np.ndarray, floors: np.ndarray, d: int, lag: int) -> Bank:
    counts, means, covariances = _gaussians(moments)
    bank = Bank.empty(len(counts), len(floors), d)
    bank.skeletons["count"], bank.means[:], bank.covariances[:] = counts, means, covariances
    bank.skeletons["rarity"] = -2 * np.log(counts / counts.sum())
    return learning.settle(bank, floors, lag)


def _shares(rows: np.ndarray, moments: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, float]:
    """(k, n) each skeleton's share of each row, and the log-likelihood of all of them."""
    counts, means, covariances = _gaussians(moments)
    roots = np.linalg.cholesky(learning.regularised(counts, covariances, floors))
    whiteners, (k, width) = np.linalg.inv(roots).astype(np.float32), means.shape
    white = (whiteners.reshape(-1, width) @ rows.T.astype(np.float32)).reshape(k, width, -1)
    white -= whiteners @ means[:, :, None].astype(np.float32)
    tails = np.log1p(np.einsum("kwn,kwn->kn", white, white) / TUNING.tails)
    peaks = np.log(counts / counts.sum()) - np.log(roots.diagonal(0, 1, 2)).sum(1)
    logs = peaks[:, None].astype(np.float32) - (TUNING.tails + width) / 2 * tails
    shares = np.exp(logs - (top := logs.max(0)))
    totals = shares.sum(0)
    return shares / totals, float((top + np.log(totals)).sum(dtype=float))


def _refined(rows: np.ndarray, labels: np.ndarray, floors: np.ndarray) -> np.ndarray:
    shares = (labels == np.arange(labels.max() + 1)[:, None]).astype(float)
    for _ in range(TUNING.passes):
        shares, _ = _shares(rows, _moments(rows, shares), floors)
        shares = shares[shares.sum(1) >= _FEWEST]
    return shares


def _held_out(rows: np.ndarray, shares: np.ndarray, floors: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean log-likelihood of each fold under the others, and the moments of all the rows."""
    folds = folds_of(len(rows))
    parts = [_moments(rows[fold], shares[:, fold]) for fold in folds]
    whole = np.sum(parts, axis=0)
    scores = (
        _shares(rows[f], whole - part, floors)[1] for f, part in zip(folds, parts, strict=True)
    )
    return sum(scores) / len(rows), whole


def _search(rows: np.ndarray, floors: np.ndarray, d: int, seed: int) -> np.ndarray:
    """Double the count of skeletons until that has twice failed to predict better."""
    needed = max(TUNING.fewest_readings, len(floors) ** 2 / 4)
    most = min(TUNING.most_skeletons, len(rows) / needed)
    if most < 2:
        return _moments(rows, np.ones((1, len(rows))))
    best, moments = _held_out(rows, np.ones((1, len(rows))), floors)
    count, failures = 2, 0
    while count <= most and failures < 2:
        shares = _refined(rows, partition(rows, count, seed=seed), floors)
        score, candidate = _held_out(rows, shares, floors)
        count, failures = 2 * count, failures + 1
        if score > best + TUNING.gain * d:
            best, moments, failures = score, candidate, 0
    return moments


def moments_by_fold(
    rows: np.ndarray, floors: np.ndarray, d: int, seed: int, is_single: bool = False
) -> list[np.ndarray]:
    """The moments of the ways of running in each fold of `rows`, whose first d are sensors."""
    sampled = rows[:: -(-len(rows) // TUNING.sampled)]
    found = np.zeros(0) if is_single else _search(sampled, floors, d, seed)

    def moments(part: np.ndarray) -> np.ndarray:
        shares = _shares(part, found, floors)[0] if len(found) > 1 else np.ones((1, len(part)))
        return _moments(part, shares)

    folds = (rows[fold] for fold in folds_of(len(rows)))
    chunks = (np.array_split(fold, -(-len(fold) // _CHUNK)) for fold in folds)
    return [np.sum(list(map(moments, parts)), axis=0) for parts in chunks]
