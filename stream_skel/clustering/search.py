"""The whole of Wallace and Kollias's method: subsets, refinement, and the choice between them."""

from dataclasses import dataclass, replace

import numpy as np

from stream_skel.clustering.counting import MAX_CLUSTERS, find_count, split_further, surplus
from stream_skel.clustering.linkage import Linkage, Tree
from stream_skel.clustering.pruning import prune
from stream_skel.clustering.refinement import Refined, Table
from stream_skel.clustering.space import Space, fill_gaps

MAX_SUBSET = 10_000  # its table of distances takes 800 MB
_SAMPLE = 5000  # the subsets compete on this many rows, and only the winner meets them all
_SUBSET = 200
_WEIGHED_ROWS = 128
_COUNT_VOTES = 3
_TRIAL_PASSES = 4
# Rows × clusters × features² of a full-covariance pass, summed over the candidates that try one.
# The best always does, unless it alone would take four times as much.
_FULL_BUDGET = 2e9


@dataclass(frozen=True)
class Settings:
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


class Search:
    """One clustering of `rows` (n, d); `periods` holds the metrics as `space` defines them."""

    def __init__(
        self, rows: np.ndarray, periods: np.ndarray, settings: Settings, rng: np.random.Generator
    ) -> None:
        self.rows, self.settings, self.rng = rows, settings, rng
        self.space = space = Space(rows, periods)
        self.linkage = Linkage(
            settings.softness, settings.linkage_power, space.periods, space.categories
        )
        size = max(_SAMPLE, settings.subset or 0, 20 * (settings.n_clusters or 0))
        self.sample = np.sort(rng.permutation(len(rows))[:size])
        sample = rows[self.sample]
        self.table = Table.of(space.embedded(sample))
        self.compared = fill_gaps(space.compared(sample), np.zeros(len(sample)), rng)

    def run(self) -> Candidate:
        """The best candidate, refined on all the rows."""
        settings = self.settings
        turns = range(settings.n_subsets)
        if settings.n_clusters is not None:
            candidates = [self._by_count(settings.n_clusters, turn) for turn in turns]
        elif settings.distance_threshold is not None:
            candidates = [self._by_distance(settings.distance_threshold) for _ in turns]
        else:
            votes = [self._by_valleys() for _ in turns[:_COUNT_VOTES]]
            candidates = [sorted(votes, key=lambda c: c.refined.count)[len(votes) // 2]]
        best = self._choose(candidates)
        refined = best.refined
        if len(self.sample) < len(self.rows):
            table = replace(self.table, columns=self.space.embedded(self.rows))
            labels = np.empty(len(self.rows), np.int64)
            refined.mixture.assign(table.columns, labels)
            full = refined.mixture.whiteners is not None
            refined = table.refine(labels, settings.max_passes, full, refined.history)
        return replace(best, subset=self.sample[best.subset], refined=refined)

    def feature_weights(self, labels: np.ndarray) -> np.ndarray:
        """The weights (k, d) of each cluster's features; one that never varies gets none."""
        weights = np.zeros((labels.max() + 1, self.rows.shape[1]))
        for cluster, row in enumerate(weights):
            members = self.rng.permutation(np.flatnonzero(labels == cluster))[:_WEIGHED_ROWS]
            row[self.space.indices] = self.linkage.weights(self.space.compared(self.rows[members]))
        return weights

    def _by_count(self, count: int, turn: int) -> Candidate:
        """Cut a fresh subset's tree as printed, and on later turns against that cut's faults."""
        subset, tree = self._agglomerate(count)
        if turn % 4 == 1:  # outliers may hold the last clusters: pass over the strays
            return self._seed(subset, tree, tree.cut(count, max(2, len(subset) // (4 * count))))
        if turn % 4 == 2:  # two classes may have merged early: refine more clusters, then prune
            first = self._seed(subset, tree, tree.cut(3 * count, 2))
            return self._resume(first, prune(self.table, first.refined.labels, count))
        first = self._seed(subset, tree, tree.cut(count))
        if turn % 4 == 3:  # one telling feature may be lost among idle ones
            labels = first.refined.labels.copy()
            columns = fill_gaps(self.table.columns, labels, self.rng)
            labels = split_further(columns, labels, 4 * count, self.rng)
            return self._resume(first, prune(self.table, labels, count))
        return first

    def _by_distance(self, threshold: float) -> Candidate:
        subset, tree = self._agglomerate(1)
        return self._seed(subset, tree, tree.cut(tree.count_at(threshold)))

    def _by_valleys(self) -> Candidate:
        most = self.settings.max_clusters
        pieces = surplus(len(self.sample), most)
        subset, tree = self._agglomerate(min(pieces, self.settings.subset or pieces))
        first = self._seed(subset, tree, tree.cut(min(pieces, max(len(subset) // 3, 1))))
        labels = first.refined.labels.copy()
        columns = fill_gaps(self.table.columns, labels, self.rng)
        return self._resume(first, find_count(columns, labels, most, self.rng))

    def _agglomerate(self, count: int) -> tuple[np.ndarray, Tree]:
        n = len(self.sample)
        usual = min(
            max(_SUBSET, 10 * count), max(3 * n // 4, 20), MAX_SUBSET
        )  # subsets must differ
        subset = self.rng.permutation(n)[: max(self.settings.subset or usual, count)]
        return subset, self.linkage.tree(self.compared.take(subset, axis=1))

    def _seed(self, subset: np.ndarray, tree: Tree, seeds: np.ndarray) -> Candidate:
        labels = np.full(len(self.sample), -1)
        labels[subset] = seeds
        return Candidate(subset, tree, seeds, self.table.refine(labels, self.settings.max_passes))

    def _resume(self, candidate: Candidate, labels: np.ndarray) -> Candidate:
        history = candidate.refined.history
        refined = self.table.refine(labels, self.settings.max_passes, False, history)
        return replace(candidate, refined=refined)

    def _with_full(self, candidate: Candidate, passes: int) -> Candidate:
        refined, passes = candidate.refined, min(passes, self.settings.max_passes)
        refined = self.table.refine(refined.labels, passes, True, refined.history)
        return replace(candidate, refined=refined)

    def _rank(self, candidate: Candidate) -> tuple[int, float]:
        """A given count comes first, then the merit, rounded so that equal partitions tie."""
        refined = candidate.refined
        return refined.count if self.settings.n_clusters else 0, round(refined.merit, 2)

    def _choose(self, candidates: list[Candidate]) -> Candidate:
        """The best candidate, after last passes with full covariances where they fit better."""
        distinct = {self._rank(c): c for c in reversed(candidates)}
        ranked = [distinct[rank] for rank in sorted(distinct, reverse=True)]
        covariance, (k, d) = self.settings.covariance, ranked[0].refined.mixture.means.shape
        affordable = _FULL_BUDGET / (len(self.sample) * k * d * d)
        if covariance == "diagonal" or (covariance == "auto" and affordable < 1 / 4):
            return ranked[0]
        trials = [self._with_full(c, _TRIAL_PASSES) for c in ranked[: 1 + int(affordable)]]
        best = max(trials, key=self._rank)
        if best.refined.history[-1].moved and self.settings.max_passes > _TRIAL_PASSES:
            best = self._with_full(best, self.settings.max_passes - _TRIAL_PASSES)
        return best if covariance == "full" else max(ranked[0], best, key=self._rank)
