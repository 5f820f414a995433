"""Wallace and Kollias's clustering as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np

from stream_skel.clustering import validation
from stream_skel.clustering.counting import MAX_CLUSTERS, renumber
from stream_skel.clustering.metrics import Metrics, periods_of
from stream_skel.clustering.search import MAX_SUBSET, Search
from stream_skel.errors import SkelError


class SoftAgglomerative(validation.Clusterer):
    """Agglomerate a subset, weighing the features anew for each pair, then refine on every row.

    Features are scaled first, so their units do not matter. NaN marks a missing cell.

    Parameters
    ----------
    n_clusters
        The count at which merging stops; refinement may empty a cluster. None finds the count,
        unless `distance_threshold` is given.
    softness
        λ, from 1 (the closest feature alone decides) to inf (all count alike).
    linkage_power
        κ, from -inf (single linkage) through 1 (average) to inf (complete).
    subset
        Rows to agglomerate, at most 10,000. None takes 200, or ten a cluster if that is more, but
        no more than three quarters of the table.
    seed
        Chooses the subsets.
    metrics
        "absolute", "equal" (categories coded as numbers), "circular" (radians) or
        ("circular", period): one for all the features, a list, or a dict by name or position.
    distance_threshold
        Stop merging at this distance, in standard deviations; see `merge_distances_`.
    n_subsets
        Subsets to try. The likeliest result is kept, and 1 is the paper's single run.
    covariance
        "diagonal" refines as printed. "full" ends with full covariances, and "auto" does so where
        they fit better by the BIC.
    max_passes
        The most reclassifications in one stage of refinement.
    max_clusters
        The highest count that may be found.

    Attributes
    ----------
    labels_, n_clusters_
        Each row's cluster, numbered in the order of their first rows, and how many there are.
    feature_weights_
        (n_clusters_, n_features): the paper's x, which says what defines each cluster.
    history_
        Each pass's `covariance`, `rows`, `moved` and `log_likelihood`.
    covariance_
        "diagonal" or "full": the kind that was kept.
    subset_indices_, subset_labels_, merge_distances_
        The winning subset, its own clusters before refinement (-1 for a stray), and the distance
        of each of its merges.

    Examples
    --------
    >>> headings = [[358], [1], [3], [355], [178], [181], [184], [176]]
    >>> SoftAgglomerative(2, metrics=("circular", 360)).fit_predict(headings)
    array([0, 0, 0, 0, 1, 1, 1, 1])
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        softness: float = 2.0,
        linkage_power: float = 2.0,
        subset: int | None = None,
        seed: int | None = 0,
        *,
        metrics: Metrics = "absolute",
        distance_threshold: float | None = None,
        n_subsets: int = 8,
        covariance: str = "auto",
        max_passes: int = 100,
        max_clusters: int = MAX_CLUSTERS,
    ) -> None:
        self.n_clusters = n_clusters
        self.softness = softness
        self.linkage_power = linkage_power
        self.subset = subset
        self.seed = seed
        self.metrics = metrics
        self.distance_threshold = distance_threshold
        self.n_subsets = n_subsets
        self.covariance = covariance
        self.max_passes = max_passes
        self.max_clusters = max_clusters

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster `X` (n_samples, n_features); `y` is ignored."""
        self._check_options()
        rows = self._rows_to_fit(X)
        if min(max(self.subset or 0, self.n_clusters or 0), len(rows)) > MAX_SUBSET:
            raise SkelError(
                f"More than {MAX_SUBSET:,} rows would be agglomerated, and memory grows with their "
                "square. Lower subset or n_clusters: refinement reaches every row all the same."
            )
        search = Search(rows, periods_of(self.metrics, self._feature_names()), self)
        best = search.run()
        self.labels_ = best.refined.labels
        clusters = renumber(self.labels_)
        self._space, self._mixture = search.space, best.refined.mixture.take(clusters)
        self.n_clusters_ = len(clusters)
        self.feature_weights_ = search.feature_weights(self.labels_)
        self.history_ = list(best.refined.history)
        self.covariance_ = self.history_[-1].covariance
        self.subset_indices_, self.subset_labels_ = best.subset, best.seeds
        self.merge_distances_ = best.tree.heights
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest cluster of each row."""
        rows = self._rows_to_predict(X)
        labels = np.zeros(len(rows), np.int64)
        self._mixture.assign(self._space.embedded(rows), labels)
        return labels

    def _check_options(self) -> None:
        self._check_whole_numbers("n_subsets", "max_passes")
        validation.check_number("softness", self.softness, 1)
        validation.check_number("linkage_power", self.linkage_power, -np.inf)
        validation.check_whole("subset", self.subset, self.n_clusters or 1, optional=True)
        validation.check_choice("covariance", self.covariance, ("auto", "diagonal", "full"))
        if self.distance_threshold is not None:
            validation.check_number("distance_threshold", self.distance_threshold, 0)
            if self.n_clusters is not None:
                raise SkelError(
                    "n_clusters and distance_threshold are both set, but merging stops by one "
                    "rule. Set the other to None."
                )
