"""The whole of Wallace and Kollias's method: subsets, refinement, and the choice between them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stream_skel.clustering.counting import MAX_CLUSTERS, find_count, surplus
from stream_skel.clustering.linkage import Linkage, Tree
from stream_skel.clustering.pruning import prune
from stream_skel.clustering.refinement import Refined, Table
from stream_skel.clustering.space import BLOCK, Space, fill_gaps
from stream_skel.clustering.tuning import TUNING

MAX_SUBSET = 10_000  # its table of distances takes 800 MB


@dataclass(frozen=True)
class Candidate:
    """One subset (row numbers), its tree, its clusters before refinement, and the result after."""

    subset: np.ndarray
    tree: Tree
    seeds: np.ndarray
    refined: Refined


Start = tuple[Candidate, np.ndarray]  # labels to refine on from, and the candidate that led to them


class Search:
    """One clustering of `rows` (n, d) by the `options` of a `SoftAgglomerative`.

    `periods` holds the metrics as `space` defines them.
    """

    def __init__(self, rows: np.ndarray, periods: np.ndarray, options: Any) -> None:
        self.rows, self.options, self.rng = rows, options, np.random.default_rng(options.seed)
        self.space = space = Space(rows, periods)
        self.linkage = Linkage(
            options.softness, options.linkage_power, space.periods, space.categories
        )
        size = max(TUNING.sample, options.subset or 0, TUNING.few_rows * (options.n_clusters or 0))
        self.sample = np.sort(self.rng.permutation(len(rows))[:size])
        drawn = rows[self.sample]
        self.table = Table.of(space.embedded(drawn))
        self.compared = fill_gaps(space.compared(drawn), np.zeros(len(drawn)), self.rng)

    def run(self) -> Candidate:
        """The best candidate, refined on all the rows."""
        options, count, turns = self.options, self.options.n_clusters, self.options.n_subsets
        starts: list[Start] = []
        if count is None and options.distance_threshold is None:
            votes = [self._vote(options.max_clusters) for _ in range(turns // 2 + 1)]
            votes.sort(key=lambda vote: vote[1].max())
            candidates, starts = [], [votes[len(votes) // 2]]
        else:
            candidates = [self._attempt(count, turn % 2 == 1) for turn in range(turns)]
        if count and turns > 1:  # valleys part classes that differ in one feature of many
            voter, vote = self._vote(MAX_CLUSTERS)
            starts = [(voter, prune(self.table, vote, count))]
        best = self._choose([*candidates, *(self._resume(*start) for start in starts)], starts)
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
        most = max(int((BLOCK * TUNING.subset / self.rows.shape[1]) ** 0.5), 2)  # pairs are dear
        for cluster, row in enumerate(weights):
            members = self.rng.permutation(np.flatnonzero(labels == cluster))[:most]
            row[self.space.indices] = self.linkage.weights(self.space.compared(self.rows[members]))
        return weights

    def _attempt(self, count: int | None, overcut: bool) -> Candidate:
        """Cut a fresh subset's tree as printed, or into too many clusters that are then pruned.

        The second way recovers two classes that merged early, and passes over stray outliers.
        """
        if not (count and overcut):
            return self._seed(count)
        first = self._seed(count, TUNING.overcut)
        return self._resume(first, prune(self.table, first.refined.labels, count))

    def _seed(self, count: int | None, overcut: int = 1) -> Candidate:
        """Agglomerate a fresh subset to `count` clusters, or else to the threshold, and refine."""
        n, options = len(self.sample), self.options
        most = min(max(int(TUNING.subset_share * n), TUNING.few_rows), MAX_SUBSET)
        usual = min(max(TUNING.subset, TUNING.subset_a_cluster * (count or 1)), most)
        subset = self.rng.permutation(n)[: max(options.subset or usual, count or 1)]
        tree, labels = self.linkage.tree(self.compared.take(subset, axis=1)), np.full(n, -1)
        count = count or tree.count_at(options.distance_threshold)
        labels[subset] = seeds = tree.cut(overcut * count, min(overcut, 2))
        return Candidate(subset, tree, seeds, self.table.refine(labels, options.max_passes))

    def _vote(self, most: int) -> Start:
        """Cut a subset into too many clusters, and join those that no valley parts."""
        size = min(self.options.subset or TUNING.sample, len(self.sample))
        first = self._seed(surplus(size, most))
        pieces = first.refined.labels
        filled = fill_gaps(self.table.columns, pieces, self.rng)
        return first, find_count(filled, pieces, most, self.rng)

    def _resume(
        self, candidate: Candidate, labels: np.ndarray, full_passes: int | None = None
    ) -> Candidate:
        """Refine on from `labels`: diagonally, or with so many full-covariance passes."""
        passes = min(full_passes or self.options.max_passes, self.options.max_passes)
        refined = self.table.refine(labels, passes, bool(full_passes), candidate.refined.history)
        return replace(candidate, refined=refined)

    def _rank(self, candidate: Candidate) -> tuple[int, float]:
        """A given count comes first, then the merit, rounded so that equal partitions tie."""
        refined = candidate.refined
        return refined.count if self.options.n_clusters else 0, round(refined.merit, 2)

    def _choose(self, candidates: list[Candidate], starts: list[Start]) -> Candidate:
        """The best diagonal candidate, unless full covariances from one or `starts` fit better."""
        kind, (d, n) = self.options.covariance, self.table.columns.shape
        ranked = sorted(candidates, key=self._rank, reverse=True)
        cost = (n + d) * ranked[0].refined.count * d * d  # of scoring, and of factorising
        tries = max(int(TUNING.budget / cost), kind == "full")
        if kind == "diagonal" or not tries:
            return ranked[0]
        starts = [(c, c.refined.labels) for c in ranked[:tries]] + starts[:tries]
        best = max((self._resume(*start, TUNING.passes) for start in starts), key=self._rank)
        if best.refined.history[-1].moved and self.options.max_passes > TUNING.passes:
            best = self._resume(best, best.refined.labels, self.options.max_passes - TUNING.passes)
        return best if kind == "full" else max(ranked[0], best, key=self._rank)
