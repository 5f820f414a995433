"""Finding the count: start with too many clusters, and join those with no valley between them.

A likelihood criterion would cut one skewed or heavy-tailed class into many Gaussians. Here two
clusters stay apart only if the rows thin out, beyond chance, along the line that best parts them.
"""

import numpy as np

from stream_skel.clustering.tuning import TUNING
from stream_skel.jit.compiling import inner, kernel

_BINS = 24  # over twice the distance between the two means
_MARGIN = _BINS // 4  # the bins beyond each mean
_START = -0.4937  # off the round numbers, where tied rows would sit on a bin's edge

Half = tuple[np.ndarray, np.ndarray, np.ndarray]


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


class Halves:
    """A cluster's even rows and its odd ones: each half's columns, their mean and their scatter."""

    def __init__(self, columns: np.ndarray, members: np.ndarray) -> None:
        self.members, self.mean, self.halves = members, np.zeros(len(columns)), []
        for half in (members[::2], members[1::2]):
            rows = columns.take(half, axis=1)
            sums = rows.sum(axis=1)
            mean = sums / max(len(half), 1)
            gaps = rows - mean[:, None]
            self.halves.append((rows, mean, gaps @ gaps.T))
            self.mean += sums / len(members)


@inner
def _solve(system: np.ndarray, line: np.ndarray) -> None:
    """Replace `line` by the solution of a positive definite `system`, which is used up."""
    for i in range(len(line)):
        for j in range(i + 1, len(line)):
            share, pivot, row = system[i, j] / system[i, i], system[i, j:], system[j, j:]
            line[j] -= share * line[i]
            for a in range(len(row)):
                row[a] -= share * pivot[a]
    for i in range(len(line) - 1, -1, -1):
        for j in range(i + 1, len(line)):
            line[i] -= system[i, j] * line[j]
        line[i] /= system[i, i]


@kernel
def _place(fitted: tuple[Half, Half], unseen: tuple[Half, Half]) -> np.ndarray:
    """The `unseen` rows on Fisher's discriminant, where the `fitted` means are at 0 and at 1."""
    (first, start, scatter), (second, end, other_scatter) = fitted
    d, count = len(start), first.shape[1] + second.shape[1]
    system, line, spread, length = np.empty((d, d)), np.empty(d), 1e-12, 1e-300
    for i in range(d):
        for j in range(d):
            system[i, j] = scatter[i, j] + other_scatter[i, j]
        spread += system[i, i] / d
    for i in range(d):
        system[i, i] += (TUNING.discriminant_ridge + d / count) * (
            system[i, i] + 2 * spread / count
        )
        line[i] = end[i] - start[i]
    _solve(system, line)
    for i in range(d):
        length += line[i] * (end[i] - start[i])
    places = rest = np.empty(unseen[0][0].shape[1] + unseen[1][0].shape[1])
    places[:] = 0.0
    for rows, _, _ in unseen:
        for i in range(d):
            weight, origin = line[i] / length, start[i]
            for j in range(rows.shape[1]):
                rest[j] += (rows[i, j] - origin) * weight
        rest = rest[rows.shape[1] :]
    return places


def places_between(first: Halves, second: Halves) -> np.ndarray:
    """Where the rows of two clusters lie on the line that best parts them.

    The even rows give the line for the odd ones and the other way round, so a line fitted to noise
    shows no gap.
    """
    even, odd = zip(first.halves, second.halves, strict=True)
    return np.concatenate([_place(even, odd), _place(odd, even)])


def _is_parted(first: Halves, second: Halves) -> bool:
    """Whether a valley lies between two clusters."""
    if min(len(first.members), len(second.members)) <= 2:
        return False
    depth, _ = deepest_valley(places_between(first, second), 2, TUNING.valley_handicap)
    return depth > TUNING.valley_depth


def _wards(means: np.ndarray, sizes: np.ndarray, c: int) -> np.ndarray:
    """Ward's distance from cluster `c` to each, and infinity to one that is empty."""
    gaps = means - means[c]
    return np.where(sizes, np.vecdot(gaps, gaps) * sizes * sizes[c] / (sizes + sizes[c]), np.inf)


def join_unparted(columns: np.ndarray, labels: np.ndarray, most: int) -> np.ndarray:
    """Join clusters, nearest first, until valleys part every pair and at most `most` are left.

    Ward's distance joins the small ones first, so that both sides of a valley
    are large enough to show it. `columns` holds no NaN.
    """
    clusters = [Halves(columns, np.flatnonzero(labels == c)) for c in np.unique(labels)]
    means, k = np.array([each.mean for each in clusters]), len(clusters)
    sizes = np.array([len(each.members) for each in clusters])
    wards = np.array([_wards(means, sizes, c) for c in range(k)])
    wards[np.tri(k, dtype=bool)] = np.inf  # each pair has one place, above the diagonal
    untried = wards.copy()
    while (count := np.count_nonzero(sizes)) > 1:
        a, b = divmod(int(untried.argmin()), k)
        if untried[a, b] == np.inf:
            if count <= most:
                break
            a, b = divmod(int(wards.argmin()), k)
        elif _is_parted(clusters[a], clusters[b]):
            untried[a, b] = np.inf
            continue
        members = np.sort(np.concatenate([clusters[a].members, clusters[b].members]))
        clusters[b] = Halves(columns, members)
        means[b], sizes[b], sizes[a] = clusters[b].mean, len(members), 0
        to_joined = _wards(means, sizes, b)
        for table in (wards, untried):
            table[:b, b], table[b, b + 1 :] = to_joined[:b], to_joined[b + 1 :]
            table[a] = table[:, a] = np.inf
    joined = np.empty_like(labels)
    for label, c in enumerate(np.flatnonzero(sizes)):
        joined[clusters[c].members] = label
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
