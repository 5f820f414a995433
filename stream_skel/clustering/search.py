"""The whole of Wallace and Kollias's method: subsets, refinement, and the choice between them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stream_skel.clustering.counting import (
    MAX_CLUSTERS,
    find_count,
    surplus,
)
from stream_skel.clustering.linkage import Linkage, Tree
from stream_skel.clustering.pruning import prune
from stream_skel.clustering.refinement import Refined, Table
from stream_skel.clustering.space import Space, fill_gaps
from stream_skel.clustering.tuning import TUNING
from stream_skel.clustering.whitening import regroup_whitened

MAX_SUBSET = 10_000  # its table of distances takes 800 MB
_WEIGHED_GAPS = 500_000  # pairs of rows × features, for one cluster's weights


@dataclass(frozen=True)
class SoftOptions:
    """The options of `SoftAgglomerative`, which explains them."""

    n_clusters: int | None = None
    softness: float = 2.0
    linkage_power: float = 2.0
    subset: int | None = None
    n_subsets: int = 8
    distance_threshold: float | None = None
    covariance: str = "auto"
    max_passes: int = 100
    max_clusters: int = MAX_CLUSTERS


@dataclass(frozen=True)
class Candidate:
    """One subset (row numbers), its tree, its clusters before refinement, and the result after."""

    subset: np.ndarray
    tree: Tree
    seeds: np.ndarray
    refined: Refined


Start = tuple[Candidate, np.ndarray]  # labels to refine on from, and the candidate that led to them


class Search:
    """One clustering of `rows` (n, d); `periods` holds the metrics as `space` defines them."""

    def __init__(
        self,
        rows: np.ndarray,
        periods: np.ndarray,
        options: SoftOptions,
        rng: np.random.Generator,
        sample: int = TUNING.sample,
    ) -> None:
        self.rows, self.options, self.rng = rows, options, rng
        self.space = space = Space(rows, periods)
        self.linkage = Linkage(
            options.softness, options.linkage_power, space.periods, space.categories
        )
        size = max(sample, options.subset or 0, TUNING.sample_a_cluster * (options.n_clusters or 0))
        self.sample = np.sort(rng.permutation(len(rows))[:size])
        drawn = rows[self.sample]
        self.table = Table.of(space.embedded(drawn))
        self.compared = fill_gaps(space.compared(drawn), np.zeros(len(drawn)), rng)

    def run(self) -> Candidate:
        """The best candidate, refined on all the rows."""
        options = self.options
        if options.n_clusters is not None:
            best = self._by_count(options.n_clusters)
        elif options.distance_threshold is not None:
            best = self._by_distance(options.distance_threshold)
        else:
            best = self._by_valleys()
        refined = best.refined
        if len(self.sample) < len(self.rows):
            table = replace(self.table, columns=self.space.embedded(self.rows))
            labels = np.empty(len(self.rows), np.int64)
            refined.mixture.assign(table.columns, labels)
            full = refined.mixture.whiteners is not None
            refined = table.refine(labels, options.max_passes, full, refined.history)
        return replace(best, subset=self.sample[best.subset], refined=refined)

    def feature_weights(self, labels: np.ndarray) -> np.ndarray:
        """The weights (k, d) of each cluster's features; one that never varies gets none."""
        weights = np.zeros((labels.max() + 1, self.rows.shape[1]))
        most = max(int((_WEIGHED_GAPS / self.rows.shape[1]) ** 0.5), 2)
        for cluster, row in enumerate(weights):
            members = self.rng.permutation(np.flatnonzero(labels == cluster))[:most]
            row[self.space.indices] = self.linkage.weights(self.space.compared(self.rows[members]))
        return weights

    def _by_count(self, count: int) -> Candidate:
        candidates = [self._attempt(count, turn % 2 == 1) for turn in range(self.options.n_subsets)]
        if len(candidates) == 1:
            return self._choose(candidates, [])
        # Valleys part classes that lie side by side, or that differ in one feature of many.
        voter, vote = self._vote(MAX_CLUSTERS)
        start = voter, prune(self.table, vote, count)
        return self._choose([*candidates, self._resume(*start)], [start])

    def _attempt(self, count: int, overcut: bool) -> Candidate:
        """Cut a fresh subset's tree as printed, or into too many clusters that are then pruned.

        The second way recovers two classes that merged early, and passes over stray outliers.
        """
        if not overcut:
            return self._seed(count, lambda tree: tree.cut(count))
        first = self._seed(count, lambda tree: tree.cut(TUNING.overcut * count, 2))
        return self._resume(first, prune(self.table, first.refined.labels, count))

    def _by_distance(self, threshold: float) -> Candidate:
        def cut(tree: Tree) -> np.ndarray:
            return tree.cut(tree.count_at(threshold))

        return self._choose([self._seed(1, cut) for _ in range(self.options.n_subsets)], [])

    def _by_valleys(self) -> Candidate:
        """Find the count from a few subsets."""
        turns = min(self.options.n_subsets, TUNING.count_votes)
        votes = [self._vote(self.options.max_clusters) for _ in range(turns)]
        chosen = sorted(votes, key=lambda vote: vote[1].max())[int(TUNING.vote_rank * turns)]
        return self._choose([self._resume(*chosen)], [chosen])

    def _vote(self, most: int) -> Start:
        pieces = surplus(min(self.options.subset or TUNING.sample, len(self.sample)), most)
        first = self._seed(pieces, lambda tree: tree.cut(pieces))
        labels = first.refined.labels.copy()
        filled = replace(self.table, columns=fill_gaps(self.table.columns, labels, self.rng))
        if self._full_trials(1):
            labels = regroup_whitened(filled, labels)
        return first, find_count(filled.columns, labels, most, self.rng)

    def _seed(self, count: int, cut: Callable[[Tree], np.ndarray]) -> Candidate:
        """Agglomerate a subset fit for `count` clusters, `cut` its tree, and refine."""
        n = len(self.sample)
        most = min(max(int(TUNING.subset_share * n), TUNING.few_rows), MAX_SUBSET)
        usual = min(max(TUNING.subset, TUNING.subset_a_cluster * count), most)
        subset = self.rng.permutation(n)[: max(self.options.subset or usual, count)]
        tree = self.linkage.tree(self.compared.take(subset, axis=1))
        labels = np.full(n, -1)
        labels[subset] = seeds = cut(tree)
        return Candidate(subset, tree, seeds, self.table.refine(labels, self.options.max_passes))

    def _resume(
        self, candidate: Candidate, labels: np.ndarray, full_passes: int | None = None
    ) -> Candidate:
        """Refine on from `labels`: diagonally, or with so many full-covariance passes."""
        passes = min(full_passes or self.options.max_passes, self.options.max_passes)
        refined = self.table.refine(labels, passes, bool(full_passes), candidate.refined.history)
        return replace(candidate, refined=refined)

    def _full_trials(self, count: int) -> int:
        """How many candidates may try full covariances."""
        if self.options.covariance == "diagonal":
            return 0
        d, n = self.table.columns.shape
        affordable = TUNING.budget / ((n + 4 * d) * count * d * d)  # scoring, and factorising
        tries = affordable > 1 / TUNING.overdraft or self.options.covariance == "full"
        return 1 + int(affordable) if tries else 0

    def _rank(self, candidate: Candidate) -> tuple[int, float]:
        """A given count comes first, then the merit, rounded so that equal partitions tie."""
        refined = candidate.refined
        return refined.count if self.options.n_clusters else 0, round(refined.merit, 2)

    def _choose(self, candidates: list[Candidate], starts: list[Start]) -> Candidate:
        """The best diagonal candidate, unless full covariances from it or `starts` fit better."""
        distinct = {self._rank(c): c for c in reversed(candidates)}
        ranked = [distinct[rank] for rank in sorted(distinct, reverse=True)]
        tried = ranked[: self._full_trials(ranked[0].refined.count)]
        if not tried:
            return ranked[0]
        starts = [(c, c.refined.labels) for c in tried] + starts
        best = max((self._resume(*start, TUNING.passes) for start in starts), key=self._rank)
        if best.refined.history[-1].moved and self.options.max_passes > TUNING.passes:
            best = self._resume(best, best.refined.labels, self.options.max_passes - TUNING.passes)
        return best if self.options.covariance == "full" else max(ranked[0], best, key=self._rank)
