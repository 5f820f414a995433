"""Finding the count: start with too many clusters, and join those with no valley between them.

A likelihood criterion would cut one skewed or heavy-tailed class into many Gaussians. Here two
clusters stay apart only if the rows thin out, beyond chance, along the line that best parts them.
"""

import numpy as np

from stream_skel.clustering.discriminant import project
from stream_skel.jit.compiling import kernel

# A valley is this many standard errors deep, even with its rows counted this many times. A gap in
# one feature is looked for in every feature, so it must be far plainer.
_VALLEY_DEPTH, _VALLEY_HANDICAP = 3.2, 1.2
_GAP_DEPTH, _GAP_HANDICAP = 5.0, 20.0
_BINS = 24  # over twice the distance between the two means
_START = -0.4937  # off the round numbers, where tied rows would sit on a bin's edge
_GAP_SIDE = 0.1  # the least share of the rows on each side of a gap


@kernel
def deepest_valley(places: np.ndarray, narrowest: int, handicap: float) -> tuple[float, float]:
    """The depth and place of the stretch of (0, 1) that is furthest under a peak on each side.

    The stretch is `narrowest` bins or wider. The depth is in standard errors, after its rows are
    multiplied by `handicap`.
    """
    below = np.empty(_BINS + 1)
    for b in range(_BINS + 1):
        below[b] = 0.0
    for j in range(len(places)):
        position = (places[j] - _START) * _BINS / 2
        if 0 <= position < _BINS:
            below[int(position) + 1] += 1
    for b in range(_BINS):
        below[b + 1] += below[b]
    depth = place = 0.0
    for width in range(narrowest, 9, 2):
        for start in range(_BINS // 4, 3 * _BINS // 4 - width + 1):
            valley = below[start + width] - below[start]
            left = right = 0.0
            for b in range(_BINS - width + 1):
                rows = below[b + width] - below[b]
                if b + width <= start and rows > left:
                    left = rows
                elif b >= start + width and rows > right:
                    right = rows
            peak = left if left < right else right
            # The root of a Poisson count has a variance of 1/4.
            errors = np.sqrt(2 * peak) - np.sqrt(2 * handicap * valley)
            if errors > depth:
                depth, place = errors, _START + (2 * start + width) / _BINS
    return depth, place


@kernel
def join_unparted(
    columns: np.ndarray, labels: np.ndarray, sizes: np.ndarray, means: np.ndarray, most: int
) -> None:
    """Join clusters, nearest first, until valleys part every pair and `most` or fewer are left.

    Ward's distance joins the small ones first, so that both sides of a valley are large enough
    to show it. `columns` holds no NaN. `labels`, `sizes` and `means` are updated in place.
    """
    (k, d), n = means.shape, len(labels)
    gaps = np.empty((k, k))  # Ward's distances: 0 until measured, negated once a valley is found
    left = 0
    for a in range(k):
        left += sizes[a] > 0
        for b in range(k):
            gaps[a, b] = 0.0
    while left > 1:
        a = b = 0
        lowest = np.inf
        for p in range(k):
            for q in range(p):
                if sizes[p] > 0 and sizes[q] > 0:
                    if gaps[p, q] == 0:
                        gaps[p, q] = 1e-300
                        for i in range(d):
                            gaps[p, q] += (means[p, i] - means[q, i]) ** 2
                        gaps[p, q] *= sizes[p] * sizes[q] / (sizes[p] + sizes[q])
                    rank = -1 / gaps[p, q] if gaps[p, q] > 0 else -gaps[p, q]  # untested first
                    if rank < lowest:
                        a, b, lowest = p, q, rank
        if gaps[a, b] < 0:
            if left <= most:
                return
        elif sizes[a] > 2 and sizes[b] > 2:
            first, m = int(sizes[a]), int(sizes[a] + sizes[b])
            members, places = np.empty(m, np.int64), np.empty(m)
            next_a, next_b = 0, first
            for j in range(n):
                if labels[j] == a or labels[j] == b:
                    members[next_a if labels[j] == a else next_b] = j
                    next_a += labels[j] == a
                    next_b += labels[j] == b
            project(columns, members, first, places)
            if deepest_valley(places, 2, _VALLEY_HANDICAP)[0] > _VALLEY_DEPTH:
                gaps[a, b] = -gaps[a, b]
                continue
        for j in range(n):
            if labels[j] == a:
                labels[j] = b
        for i in range(d):
            means[b, i] += (means[a, i] - means[b, i]) * sizes[a] / (sizes[a] + sizes[b])
        sizes[b] += sizes[a]
        sizes[a] = 0.0
        left -= 1
        for c in range(k):
            gaps[b, c] = gaps[c, b] = 0.0


@kernel
def split_at_gaps(columns: np.ndarray, labels: np.ndarray, count: int, most: int) -> None:
    """Split the `count` clusters, up to `most`, wherever one feature alone shows an empty gap.

    The soft distance favours the features in which rows agree, so it overlooks a single telling
    feature among many idle ones.
    """
    d, n = columns.shape
    members, places = np.empty(n, np.int64), np.empty(n)
    c = 0
    while c < count < most:
        m = 0
        for j in range(n):
            members[m] = j
            m += labels[j] == c
        feature, border, deepest = -1, 0.0, _GAP_DEPTH
        for i in range(d):
            mean = lows = shortfall = 0.0
            for j in range(m):
                places[j] = columns[i, members[j]]
                mean += places[j] / m
            for j in range(m):
                lows += places[j] < mean
                shortfall += mean - places[j] if places[j] < mean else 0.0
            if _GAP_SIDE * m < lows < (1 - _GAP_SIDE) * m:
                low, high = mean - shortfall / lows, mean + shortfall / (m - lows)
                for j in range(m):
                    places[j] = (places[j] - low) / (high - low)
                depth, place = deepest_valley(places[:m], 3, _GAP_HANDICAP)
                if depth > deepest:
                    feature, border, deepest = i, low + place * (high - low), depth
        if feature < 0:
            c += 1
            continue
        for j in range(m):
            if columns[feature, members[j]] > border:
                labels[members[j]] = count
        count += 1
