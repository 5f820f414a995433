"""Wallace and Kollias's soft distance for any λ, κ and metrics, and the tree that it builds.

The paper's d = min Σ x_i^λ f_i is (Σ f_i^(-1/(λ-1)))^(-(λ-1)). Here it is multiplied by
F^(λ-1), for F features, which changes no merge and makes it a power mean of the f_i: it stays in
the features' scaled units, and has a limit as λ grows (their geometric mean).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stream_skel.clustering import merging
from stream_skel.clustering.tuning import TUNING

_UNSEEN = 1e30  # the f of a feature that a cluster's rows lack
_NEAR_ZERO = 1e-7


def _finite(exponent: float) -> float:
    """A power mean at 0 or infinity is a limit, which an exponent this near to it reaches."""
    return math.copysign(min(max(abs(exponent), _NEAR_ZERO), 1 / _NEAR_ZERO**2), exponent)


def power_mean(values: np.ndarray, exponent: float) -> np.ndarray:
    """(mean of x^p)^(1/p) along the first axis, by logarithms so that no power overflows."""
    powers = _finite(exponent) * np.log(values)
    highest = powers.max(0)
    return np.exp((highest + np.log(np.exp(powers - highest).mean(0))) / _finite(exponent))


@dataclass(frozen=True)
class Tree:
    """Merge `step` folds cluster `pairs[step, 0]` into `pairs[step, 1]` at `heights[step]`."""

    pairs: np.ndarray
    heights: np.ndarray

    def cut(self, count: int, least: int = 1) -> np.ndarray:
        """Labels for `count` clusters of `least` rows or more, with -1 for the strays."""
        labels = np.empty(len(self.pairs) + 1, np.int64)
        merging.cut(self.pairs, min(count, len(labels)), least, labels)
        return labels

    def count_at(self, threshold: float) -> int:
        """The clusters left when merging stops at the first distance over `threshold`."""
        return 1 + int((np.maximum.accumulate(self.heights) > threshold).sum())


def merge_all(distances: np.ndarray, unite: Callable[[int, int], np.ndarray]) -> Tree:
    """Merge to one cluster; `unite(a, b)` folds a into b and gives b's new row of distances."""
    m = len(distances)
    state = distances, np.ones(m, np.int64), np.full(m, merging.STALE), np.full(m, -np.inf)
    tree = Tree(np.empty((m - 1, 2), np.int64), np.empty(m - 1))
    for step in range(m - 1):
        a = merging.closest_pair(*state)
        b = int(state[2][a])
        tree.pairs[step], tree.heights[step] = (a, b), distances[a, b]
        distances[b] = unite(a, b)
        merging.record_merge(*state, a, b)
    return tree


@dataclass(frozen=True)
class Linkage:
    """λ, κ and, for each feature, its period (inf if it has none) and whether it is a category."""

    softness: float
    power: float
    periods: np.ndarray
    categories: np.ndarray

    def tree(self, columns: np.ndarray) -> Tree:
        """Agglomerate the rows of `columns` (d, m), which hold no NaN."""
        m = columns.shape[1]
        plain = np.isinf(self.periods).all() and not self.categories.any()
        if not (plain and self.softness == self.power == 2):
            return self._tree_by_totals(columns)
        tree = Tree(np.empty((m - 1, 2), np.int64), np.empty(m - 1))
        merging.merge_by_moments(np.ascontiguousarray(columns), tree.pairs, tree.heights)
        return tree

    def weights(self, columns: np.ndarray) -> np.ndarray:
        """The x that minimises a cluster's distance to itself: which features define it."""
        m = columns.shape[1]
        pairs = self._gaps(columns, np.arange(m))[:, *np.triu_indices(m, min(m - 1, 1))]
        present = (gaps[~np.isnan(gaps)] for gaps in pairs)
        f = np.array([power_mean(gaps, self.power) if len(gaps) else _UNSEEN for gaps in present])
        weights = (f / f.min()) ** self._across_features
        return weights / weights.sum()

    @property
    def _across_features(self) -> float:
        return -1 / (self.softness - 1) if self.softness > 1 else -np.inf

    def _gaps(self, columns: np.ndarray, members: np.ndarray) -> np.ndarray:
        """The floored metrics r_i from each of `members` to every row: (d, members, m)."""
        gaps = np.abs(columns[:, members, None] - columns[:, None, :])
        np.minimum(gaps, self.periods[:, None, None] - gaps, out=gaps)
        gaps[self.categories] = np.sign(gaps[self.categories])
        return np.sqrt(gaps * gaps + TUNING.gap_floor**2)

    def _tree_by_totals(self, columns: np.ndarray) -> Tree:
        # A cluster's totals of r^κ to every row, (d, m), add up in a merge. Only clusters of √m
        # rows keep theirs and the smaller ones recompute, so no m by m by d table exists.
        m, power, across = columns.shape[1], _finite(self.power), self._across_features
        owners, distances = np.arange(m), np.empty((m, m))
        kept: dict[int, np.ndarray] = {}

        def log_totals(cluster: int) -> np.ndarray:
            if cluster in kept:
                return kept.pop(cluster)
            gaps = self._gaps(columns, np.flatnonzero(owners == cluster))
            return np.logaddexp.reduce(power * np.log(gaps), axis=1)

        def unite(a: int, b: int) -> np.ndarray:
            united, row = np.logaddexp(log_totals(a), log_totals(b)), np.full(m, np.inf)
            owners[owners == a] = b
            if (size := np.count_nonzero(owners == b)) ** 2 > m:
                kept[b] = united
            order = owners.argsort()
            live, starts, counts = np.unique(owners[order], return_index=True, return_counts=True)
            logs = np.logaddexp.reduceat(united[:, order], starts, axis=1) - np.log(counts * size)
            row[live] = power_mean(np.exp(logs / power), across)
            return row

        for j in range(m):
            distances[j] = power_mean(self._gaps(columns, owners[j : j + 1])[:, 0], across)
        return merge_all(distances, unite)
