"""Finding the count: start with too many clusters, and join those with no valley between them.

A likelihood criterion would cut one skewed or heavy-tailed class into many Gaussians. Here two
clusters stay apart only if the rows thin out, beyond chance, along the line that best parts them.
"""

import numpy as np

from stream_skel.clustering.tuning import TUNING
from stream_skel.jit.compiling import kernel

_BINS = 24  # over twice the distance between the two means
_MARGIN = _BINS // 4  # the bins beyond each mean
_START = -0.4937  # off the round numbers, where tied rows would sit on a bin's edge


@kernel
def deepest_valley(places: np.ndarray, narrowest: int, handicap: float) -> tuple[float, float]:
    """The depth and place of the stretch of (0, 1) that is furthest under a peak on each side.

    The stretch is `narrowest` bins or wider. The depth is in standard errors, after its rows are
    multiplied by `handicap`.
    """
    below = np.empty(_BINS + 1)
    below[:] = 0.0
    for j in range(len(places)):
        position = (places[j] - _START) * _BINS / 2
        if 0 <= position < _BINS:
            below[int(position) + 1] += 1
    for b in range(_BINS):
        below[b + 1] += below[b]
    depth = place = 0.0
    for width in range(narrowest, TUNING.widest_valley + 1, 2):
        for start in range(_MARGIN, _BINS - _MARGIN - width + 1):
            valley = below[start + width] - below[start]
            left = right = 0.0
            for b in range(_BINS - width + 1):
                rows = below[b + width] - below[b]
                left = max(left, rows * (b + width <= start))
                right = max(right, rows * (b >= start + width))
            # The root of a Poisson count has a variance of 1/4.
            errors = np.sqrt(2 * min(left, right)) - np.sqrt(2 * handicap * valley)
            if errors > depth:
                depth, place = errors, _START + (2 * start + width) / _BINS
    return depth, place


def places_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Where the rows of two clusters, each (d, n), lie on the line that best parts them.

    The line is Fisher's discriminant, with the first mean at 0 and the second at 1. The even rows
    give the line for the odd ones and the other way round, so a line fitted to noise shows no gap.
    """
    places = []
    for fold in (0, 1):
        a, b = first[:, fold::2], second[:, fold::2]
        low, high = a.sum(1) / a.shape[1], b.sum(1) / b.shape[1]
        gaps = np.concatenate([a - low[:, None], b - high[:, None]], axis=1)
        scatter, (d, m) = gaps @ gaps.T, gaps.shape
        spread = scatter.diagonal() + (scatter.trace() / d + 1e-12) * 2 / m
        scatter.flat[:: d + 1] += (TUNING.discriminant_ridge + d / m) * spread
        line = np.linalg.solve(scatter, high - low)
        line /= (high - low) @ line + 1e-300
        places += [line @ rows[:, 1 - fold :: 2] - line @ low for rows in (first, second)]
    return np.concatenate(places)


def _is_parted(columns: np.ndarray, first: np.ndarray, second: np.ndarray) -> bool:
    """Whether a valley lies between the rows `first` and `second`."""
    if min(len(first), len(second)) <= 2:
        return False
    places = places_between(columns.take(first, 1), columns.take(second, 1))
    return deepest_valley(places, 2, TUNING.valley_handicap)[0] > TUNING.valley_depth


def join_unparted(columns: np.ndarray, labels: np.ndarray, most: int) -> np.ndarray:
    """Join clusters, nearest first, until valleys part every pair and at most `most` are left.

    Ward's distance joins the small ones first, so that both sides of a valley
    are large enough to show it. `columns` holds no NaN.
    """
    members = [np.flatnonzero(labels == c) for c in np.unique(labels)]
    means = np.array([columns.take(own, 1).mean(1) for own in members])
    parted = np.tri(len(members), dtype=bool)  # only the pairs above the diagonal count
    while (k := len(members)) > 1:
        sizes, products = np.array(list(map(len, members))), means @ means.T
        wards = products.diagonal() + products.diagonal()[:, None] - 2 * products
        wards = np.where(np.tri(k), np.inf, wards / (1 / sizes + 1 / sizes[:, None]))
        while not parted.all():
            a, b = divmod(int(np.where(parted, np.inf, wards).argmin()), k)
            parted[a, b] = _is_parted(columns, members[a], members[b])
            if not parted[a, b]:
                break
        else:
            if k <= most:
                break
            a, b = divmod(int(wards.argmin()), k)
        means[b] += (means[a] - means[b]) * sizes[a] / (sizes[a] + sizes[b])
        members[b] = np.sort(np.concatenate([members[a], members[b]]))
        parted[:b, b] = parted[b, b + 1 :] = False
        others = np.arange(k) != a
        means, parted = means[others], parted[others][:, others]
        del members[a]
    joined = np.empty_like(labels)
    for c, own in enumerate(members):
        joined[own] = c
    return joined


def _beyond_gap(columns: np.ndarray) -> np.ndarray | None:
    """Which rows lie above the plainest gap in any one of `columns`; None if there is no gap."""
    gaps = columns - columns.mean(axis=1, keepdims=True)
    lows, m = np.count_nonzero(gaps < 0, axis=1), gaps.shape[1]
    even = np.minimum(lows, m - lows) > TUNING.gap_side * m
    gaps, lows = gaps[even], lows[even, None]
    # Each feature is placed with the mean of its lower side at 0, and that of its upper at 1.
    shortfall = np.abs(gaps).sum(axis=1, keepdims=True) / 2
    places = (gaps / shortfall + 1 / lows) / (1 / lows + 1 / (m - lows))
    beyond, deepest = None, TUNING.gap_depth
    for feature in np.ascontiguousarray(places):
        depth, place = deepest_valley(feature, TUNING.narrowest_gap, TUNING.gap_handicap)
        if depth > deepest:
            beyond, deepest = feature > place, depth
    return beyond


def split_at_gaps(columns: np.ndarray, labels: np.ndarray, most: int) -> None:
    """Split the clusters, up to `most`, wherever one feature alone shows an empty gap.

    The soft distance favours the features in which rows agree, so it overlooks a single telling
    feature among many idle ones.
    """
    c, count = 0, labels.max() + 1
    while c < count < most:
        members = np.flatnonzero(labels == c)
        beyond = _beyond_gap(columns.take(members, axis=1))
        if beyond is None:
            c += 1
        else:
            labels[members[beyond]] = count
            count += 1
