"""Slow, obvious twins of the kernels. They borrow nothing from the code under test."""

import itertools
import math

import numpy as np
from scipy.stats import norm, pmean


def power_mean(values, exponent):
    if math.isinf(exponent):
        return max(values) if exponent > 0 else min(values)
    unit = max(values) if exponent > 0 else min(values)
    return unit * pmean(np.divide(values, unit), exponent)


def metric(a, b, period):
    gap = abs(a - b)
    gap = float(a != b) if period == "equal" else min(gap, period - gap)
    return math.hypot(gap, 0.05)


def feature_distances(rows, first, second, power, periods):
    return [
        power_mean([metric(rows[a, i], rows[b, i], period) for a in first for b in second], power)
        for i, period in enumerate(periods)
    ]


def agglomerate(rows, softness, power, periods):
    """Each merge's distance, and the clusters after it."""
    across = -math.inf if softness == 1 else -1 / (softness - 1)
    clusters, known = {frozenset([j]) for j in range(len(rows))}, {}
    while len(clusters) > 1:
        pairs = list(itertools.combinations(clusters, 2))
        for pair in set(pairs) - set(known):
            known[pair] = power_mean(feature_distances(rows, *pair, power, periods), across)
        a, b = min(pairs, key=known.get)
        clusters = clusters - {a, b} | {a | b}
        yield known[a, b], clusters


def groups(labels):
    return {frozenset(np.flatnonzero(labels == c).tolist()) for c in set(labels) - {-1}}


def gaussians(rows, labels, floors):
    parts = [rows[labels == c] for c in range(labels.max() + 1)]
    seen = np.array([(~np.isnan(part)).sum(axis=0) for part in parts])
    scatter = seen * [np.nanvar(part, axis=0) for part in parts]
    pooled = scatter.sum(axis=0) / (seen - 1).sum(axis=0)
    prior = 2 / (1 + (seen / 20) ** 2)
    variances = (scatter + prior * pooled) / (seen + prior) + floors * pooled + 1e-6
    return [len(part) for part in parts], [np.nanmean(part, axis=0) for part in parts], variances


def log_joint(rows, sizes, means, variances):
    densities = norm.logpdf(rows[:, None, :], means, np.sqrt(variances))
    return np.nansum(densities, axis=2) + np.log(np.divide(sizes, sum(sizes)))


def places(rows, first):
    """Each row on the ridge discriminant of the rows of the other parity."""
    order, result = np.arange(len(rows)), np.empty(len(rows))
    for fold in (0, 1):
        used = order % 2 == fold
        a, b = rows[used & (order < first)], rows[used & (order >= first)]
        gaps = np.vstack([a - a.mean(axis=0), b - b.mean(axis=0)])
        m, d = gaps.shape
        spread = (gaps**2).sum(axis=0)
        ridge = (0.02 + d / m) * (spread + 2 * spread.mean() / m)
        difference = b.mean(axis=0) - a.mean(axis=0)
        line = np.linalg.solve(gaps.T @ gaps + np.diag(ridge), difference)
        result[~used] = (rows[~used] - a.mean(axis=0)) @ line / (difference @ line)
    return result


def valley_depth(values, narrowest, handicap):
    counts = np.histogram(values, 24, (-0.4937, 1.5063))[0]
    depths = [0.0]
    for width in range(narrowest, 9, 2):
        windows = np.convolve(counts, np.ones(width), "valid")
        for start in range(6, 19 - width):
            left, right = windows[: max(start - width + 1, 0)], windows[start + width :]
            peak = min(left.max(initial=0), right.max(initial=0))
            depths.append(math.sqrt(2 * peak) - math.sqrt(2 * handicap * windows[start]))
    return max(depths)
