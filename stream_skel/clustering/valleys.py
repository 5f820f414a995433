"""Finding the count: start with too many clusters, and join those with no valley between them.

A likelihood criterion would cut one skewed or heavy-tailed class into many Gaussians. Here two
clusters stay apart only if the rows thin out, beyond chance, along the line that best parts them.
"""

import numpy as np

from stream_skel.compiling import kernel

# A valley's depth must be this many standard errors, after its density is raised by SHALLOW.
SIGNIFICANCE = 3.0
SHALLOW = 1.2
_BINS = 24  # over twice the distance between the two means
_RIDGE = 0.02


@kernel
def _project(rows: np.ndarray, first: int, fold: int, places: np.ndarray) -> None:
    """Place every second row on Fisher's discriminant of the others: 0 and 1 are their means.

    `rows` (m, d) holds one cluster up to `first`, then the other. Holding rows out keeps a line
    fitted to noise from showing a gap. The line comes from a few conjugate-gradient steps, which
    need no d by d matrix and stay near the diagonal solution when rows are few.
    """
    m, d = rows.shape
    means = np.empty((2, d))
    spread, line, residual = np.empty(d), np.empty(d), np.empty(d)
    step, image = np.empty(d), np.empty(d)
    used = (m + 1 - fold) // 2
    used_first = (first + 1 - fold) // 2
    for i in range(d):
        means[0, i] = means[1, i] = spread[i] = line[i] = step[i] = 0.0
    for j in range(fold, m, 2):
        side = 0 if j < first else 1
        weight = 1 / (used_first if j < first else used - used_first)
        for i in range(d):
            means[side, i] += weight * rows[j, i]
    for j in range(fold, m, 2):
        side = 0 if j < first else 1
        for i in range(d):
            spread[i] += (rows[j, i] - means[side, i]) ** 2
    typical = 1e-12
    for i in range(d):
        typical += spread[i] / d
    for i in range(d):
        spread[i] += typical * 2 / used
        residual[i] = means[1, i] - means[0, i]
    ridge, before = _RIDGE + d / used, 1.0
    for _ in range(6):
        size = 0.0
        for i in range(d):
            size += residual[i] ** 2 / spread[i]
        if size < 1e-200:
            break
        for i in range(d):
            step[i] = residual[i] / spread[i] + size / before * step[i]
            image[i] = ridge * spread[i] * step[i]
        for j in range(fold, m, 2):
            side = 0 if j < first else 1
            along = 0.0
            for i in range(d):
                along += (rows[j, i] - means[side, i]) * step[i]
            for i in range(d):
                image[i] += along * (rows[j, i] - means[side, i])
        curvature = 0.0
        for i in range(d):
            curvature += step[i] * image[i]
        for i in range(d):
            line[i] += size / curvature * step[i]
            residual[i] -= size / curvature * image[i]
        before = size
    span = 1e-300
    for i in range(d):
        span += (means[1, i] - means[0, i]) * line[i]
    for j in range(1 - fold, m, 2):
        along = 0.0
        for i in range(d):
            along += (rows[j, i] - means[0, i]) * line[i]
        places[j] = along / span


@kernel
def valley_depth(places: np.ndarray) -> float:
    """By how many standard errors the emptiest stretch of (0, 1) is under a peak on each side."""
    below = np.empty(_BINS + 1)
    for b in range(_BINS + 1):
        below[b] = 0.0
    for j in range(len(places)):
        if -0.5 <= places[j] < 1.499:
            below[int((places[j] + 0.5) * _BINS / 2) + 1] += 1
    for b in range(_BINS):
        below[b + 1] += below[b]
    depth = 0.0
    for width in range(2, 9, 2):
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
            errors = np.sqrt(2 * peak) - np.sqrt(2 * SHALLOW * valley)
            if errors > depth:
                depth = errors
    return depth


@kernel
def join_unparted(
    columns: np.ndarray, labels: np.ndarray, sizes: np.ndarray, means: np.ndarray, most: int
) -> None:
    """Join clusters, nearest first, until valleys part every pair and `most` or fewer are left.

    `columns` holds no NaN. `labels`, `sizes` and `means` are updated in place.
    """
    (k, d), n = means.shape, len(labels)
    gaps = np.empty((k, k))  # squared distances: 0 until measured, negated once a valley is found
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
                    rank = -1 / gaps[p, q] if gaps[p, q] > 0 else -gaps[p, q]  # untested first
                    if rank < lowest:
                        a, b, lowest = p, q, rank
        if gaps[a, b] < 0:
            if left <= most:
                return
        elif sizes[a] > 2 and sizes[b] > 2:
            first, m = int(sizes[a]), int(sizes[a] + sizes[b])
            rows, places = np.empty((m, d)), np.empty(m)
            next_a, next_b = 0, first
            for j in range(n):
                if labels[j] == a or labels[j] == b:
                    for i in range(d):
                        rows[next_a if labels[j] == a else next_b, i] = columns[i, j]
                    next_a += labels[j] == a
                    next_b += labels[j] == b
            for fold in range(2):
                _project(rows, first, fold, places)
            if valley_depth(places) > SIGNIFICANCE:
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
