"""The merge loop of soft agglomeration, and cuts through its result.

Each cluster remembers its nearest later neighbour and a lower bound on that distance, and looks
again only when its bound is the smallest (Müllner's generic algorithm). A merge thus costs one row
of distances, and the linkage need not be monotone.
"""

import numpy as np

from stream_skel.clustering.tuning import TUNING
from stream_skel.jit.compiling import inner, kernel, lean
from stream_skel.jit.lanes import LANES, load, root, single, store, zeros

# Closer calls than this go to the earlier row, so that rounding, and thus units, decide nothing.
TIE = 1e-6
STALE = -1
_FAR = np.finfo(float).max


@inner
def _distance(distances: np.ndarray, sizes: np.ndarray, a: int, b: int) -> float:
    """Infinite if `b` is merged, and otherwise finite: even a NaN must merge."""
    distance = distances[np.uintp(a), np.uintp(b)]
    return (distance if distance < _FAR else _FAR) if sizes[np.uintp(b)] > 0 else np.inf


@lean
def closest_pair(
    distances: np.ndarray, sizes: np.ndarray, nearest: np.ndarray, bounds: np.ndarray
) -> int:
    """The lower index `a` of the closest living pair; its partner is `nearest[a]`."""
    m = len(sizes)
    while True:
        # The least first and its place after, since one loop for both would be a long chain.
        a, lowest = 0, np.inf
        for i in range(m):
            lowest = min(lowest, bounds[i])
        while bounds[a] > lowest + TIE:
            a += 1
        if nearest[a] != STALE:
            return a
        lowest = np.inf
        for j in range(a + 1, m):
            lowest = min(lowest, _distance(distances, sizes, a, j))
        bounds[a] = np.inf
        if lowest == np.inf:  # no later cluster is alive
            continue
        for j in range(a + 1, m):
            if _distance(distances, sizes, a, j) <= lowest + TIE:
                nearest[a], bounds[a] = j, _distance(distances, sizes, a, j)
                break


@lean
def record_merge(
    distances: np.ndarray,
    sizes: np.ndarray,
    nearest: np.ndarray,
    bounds: np.ndarray,
    a: int,
    b: int,
) -> None:
    """Fold `a` into the later `b`, whose row of `distances` already describes their union."""
    sizes[b] += sizes[a]
    sizes[a], bounds[a] = 0, np.inf
    nearest[b], bounds[b] = STALE, -np.inf
    for i in range(b):
        if sizes[i] > 0:
            distances[i, b] = distances[b, i]
            if distances[i, b] < bounds[i] - TIE:
                nearest[i], bounds[i] = b, distances[i, b]
            elif nearest[i] == a or nearest[i] == b:
                nearest[i] = STALE


@kernel
def merge_by_moments(columns: np.ndarray, pairs: np.ndarray, heights: np.ndarray) -> None:
    """Agglomerate (d, m) `columns` at λ = κ = 2, where f² = (mean_A - mean_B)² + var_A + var_B.

    Fills `pairs` (m - 1, 2) and `heights`.
    """
    d, m = columns.shape
    width = m + -m % LANES
    means, variances, distances = np.empty((d, width)), np.empty((d, width)), np.empty((m, width))
    sizes, nearest, bounds = np.empty(m, np.int64), np.empty(m, np.int64), np.empty(m)
    sizes[:], nearest[:], bounds[:] = 1, STALE, -np.inf
    for i in range(d):
        for j in range(width):
            means[i, j], variances[i, j] = columns[i, j] if j < m else 0.0, TUNING.gap_floor**2 / 2
    for step in range(-m, m - 1):  # the first m steps only fill the table
        a = b = step + m
        if step >= 0:
            a = closest_pair(distances, sizes, nearest, bounds)
            b = nearest[a]
            pairs[step, 0], pairs[step, 1], heights[step] = a, b, bounds[a]
            share = sizes[a] / (sizes[a] + sizes[b])
            for i in range(d):
                gap = means[i, a] - means[i, b]
                means[i, b] += share * gap
                variances[i, b] += share * (variances[i, a] - variances[i, b])
                variances[i, b] += share * (1 - share) * gap * gap
        for block in range(0 if step >= 0 else b - b % LANES, width, LANES):
            sums = zeros(distances)
            for i in range(d):
                gaps = load(means, (i, block)) - means[i, b]
                squares = gaps * gaps + load(variances, (i, block)) + variances[i, b]
                sums += 1.0 / root(single(squares))
            store(distances, (b, block), d / sums)
        if step >= 0:
            record_merge(distances, sizes, nearest, bounds, a, b)


@kernel
def cut(pairs: np.ndarray, count: int, least: int, labels: np.ndarray) -> None:
    """Label the last `count` clusters to hold `least` rows each; smaller strays get -1.

    `least` = 1 is the plain cut. It is lowered until there are that many such clusters.
    """
    m = len(labels)
    sizes, stop, least = np.empty(m, np.int64), -1, least + 1
    while stop < 0:
        sizes[:], least = 1, least - 1
        large, stop = (0, -1) if least > 1 else (m, 0)
        for step in range(m - 1):
            a, b = pairs[step, 0], pairs[step, 1]
            large += (sizes[a] + sizes[b] >= least) - (sizes[a] >= least) - (sizes[b] >= least)
            sizes[b] += sizes[a]
            if large >= count:
                stop = step + 1
    for step in range(m - 2, stop - 1, -1):  # undo the later merges
        sizes[pairs[step, 1]] -= sizes[pairs[step, 0]]
    for step in range(stop):
        sizes[pairs[step, 0]] = 0
    found = 0
    for j in range(m):
        labels[j] = found if sizes[j] >= least else -1
        found += sizes[j] >= least
    for step in range(stop - 1, -1, -1):
        labels[pairs[step, 0]] = labels[pairs[step, 1]]
