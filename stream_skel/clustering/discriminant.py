"""The line that best parts two clusters, fitted without the rows that are placed on it."""

import numpy as np

from stream_skel.clustering.tuning import TUNING
from stream_skel.jit.compiling import kernel


@kernel
def _solve(gaps: np.ndarray, residual: np.ndarray, line: np.ndarray) -> None:
    """Fisher's discriminant `line` for the centred `gaps` (d, m) and the means' difference.

    A few conjugate-gradient steps need no d by d matrix, and the ridge keeps the line near the
    diagonal solution when rows are few. `residual` starts as that difference and is overwritten.
    """
    d, m = gaps.shape
    spread, step, image, along = np.empty(d), np.empty(d), np.empty(d), np.empty(m)
    typical = 1e-12
    for i in range(d):
        square = line[i] = step[i] = 0.0
        for j in range(m):
            square += gaps[i, j] ** 2
        spread[i] = square
        typical += square / d
    for i in range(d):
        spread[i] += typical * 2 / m
    ridge, before, enough = TUNING.discriminant_ridge + d / m, 1.0, 1e-200
    for _ in range(TUNING.discriminant_steps):
        size = 0.0
        for i in range(d):
            size += residual[i] ** 2 / spread[i]
        if size < enough:
            return
        if size > 1e3 * enough:
            enough = size / 1e3
        for j in range(m):
            along[j] = 0.0
        for i in range(d):
            step[i] = weight = residual[i] / spread[i] + size / before * step[i]
            for j in range(m):
                along[j] += weight * gaps[i, j]
        curvature = 0.0
        for i in range(d):
            total = ridge * spread[i] * step[i]
            for j in range(m):
                total += along[j] * gaps[i, j]
            image[i] = total
            curvature += step[i] * total
        for i in range(d):
            line[i] += size / curvature * step[i]
            residual[i] -= size / curvature * image[i]
        before = size


@kernel
def project(columns: np.ndarray, members: np.ndarray, first: int, places: np.ndarray) -> None:
    """Place the odd `members` on the discriminant of the even ones, and the other way round.

    The `first` members are one cluster, whose mean is placed at 0, and the rest are the other, at
    1. Holding rows out keeps a line that was fitted to noise from showing a gap.
    """
    d, m = len(columns), len(places)
    origin, difference, residual, line = np.empty(d), np.empty(d), np.empty(d), np.empty(d)
    for fold in range(2):
        used, used_first = (m + 1 - fold) // 2, (first + 1 - fold) // 2
        gaps = np.empty((d, used))
        for i in range(d):
            low = high = 0.0
            for j in range(used):
                x = gaps[i, j] = columns[i, np.uint64(members[np.uint64(2 * j + fold)])]
                low += x if j < used_first else 0.0
                high += 0.0 if j < used_first else x
            low, high = low / used_first, high / (used - used_first)
            for j in range(used):
                gaps[i, j] -= low if j < used_first else high
            origin[i] = low
            residual[i] = difference[i] = high - low
        _solve(gaps, residual, line)
        span = 1e-300
        for i in range(d):
            span += difference[i] * line[i]
        for j in range(1 - fold, m, 2):
            along, row = 0.0, np.uint64(members[j])
            for i in range(d):
                along += (columns[i, row] - origin[i]) * line[i]
            places[j] = along / span
