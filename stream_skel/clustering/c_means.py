"""Crisp, fuzzy and possibilistic c-means as a scikit-learn estimator."""

from dataclasses import fields
from typing import Any, Self

import numpy as np

from stream_skel.clustering import validation
from stream_skel.clustering.centroids import KINDS, Options, Points, Ranges, fit_centroids
from stream_skel.clustering.counting import MAX_CLUSTERS, renumber
from stream_skel.errors import SkelError


class CMeans(validation.Clusterer):
    """The three c-means models of State et al. NaN marks a missing cell.

    Parameters
    ----------
    n_clusters
        The number of centroids. None finds it.
    kind
        "crisp" memberships are 0 or 1, "fuzzy" ones sum to 1, and "possibilistic" ones say how
        typical a row is of each cluster, so an outlier's are all low.
    seed
        Chooses the starts.
    fuzziness
        The exponent m, above 1. The crisp model ignores it.
    scale
        Divide each feature by its range, so that units do not matter. False is as printed.
    n_init
        Starts to try; the one of least loss is kept.
    max_iter, tol
        Stop after this many updates, or when no centroid moves by this share of a range.
    max_clusters
        The highest count that may be found.

    Attributes
    ----------
    labels_, n_clusters_
        Each row's cluster of highest membership, and the number of centroids. Clusters are
        numbered in the order of their first rows, and any that won no row come last.
    memberships_
        (n_samples, n_clusters_).
    cluster_centers_
        (n_clusters_, n_features), in the units of `X`.
    n_iter_
        The updates made in the last stage.

    Examples
    --------
    >>> model = CMeans(2, kind="fuzzy").fit([[0.0], [1.0], [9.0], [10.0]])
    >>> model.labels_
    array([0, 0, 1, 1])
    >>> model.memberships([[5.0]]).round(2)
    array([[0.5, 0.5]])
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        kind: str = "crisp",
        seed: int | None = 0,
        *,
        fuzziness: float = 2.0,
        scale: bool = True,
        n_init: int = 8,
        max_iter: int = 300,
        tol: float = Options.tol,
        max_clusters: int = MAX_CLUSTERS,
    ) -> None:
        self.n_clusters = n_clusters
        self.kind = kind
        self.seed = seed
        self.fuzziness = fuzziness
        self.scale = scale
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.max_clusters = max_clusters

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster `X` (n_samples, n_features); `y` is ignored."""
        self._check_options()
        rows = self._rows_to_fit(X)
        self._ranges = Ranges.of(rows, self.scale)
        points = self._ranges.scale(rows)
        model = fit_centroids(points, Options(*(getattr(self, f.name) for f in fields(Options))))
        self.labels_ = model.labels(points)
        self._model = model.led_by(renumber(self.labels_))
        self.n_clusters_, self.n_iter_ = len(model.centres), model.iterations
        self.memberships_ = self._memberships(points)
        self.cluster_centers_ = self._ranges.unscale(self._model.centres)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's cluster of highest membership."""
        rows = self._rows_to_predict(X)
        return self._model.labels(self._ranges.scale(rows))

    def memberships(self, X: Any) -> np.ndarray:
        """Each row's membership of each cluster, (n_samples, n_clusters_)."""
        rows = self._rows_to_predict(X)
        return self._memberships(self._ranges.scale(rows))

    def _memberships(self, points: Points) -> np.ndarray:
        return self._model.memberships(points.distances(self._model.centres)).T

    def _check_options(self) -> None:
        self._check_whole_numbers("n_init", "max_iter")
        validation.check_choice("kind", self.kind, KINDS)
        validation.check_number("tol", self.tol, 0)
        validation.check_number("fuzziness", self.fuzziness, 1)
        if self.kind != "crisp" and not 1 < self.fuzziness <= 100:
            raise SkelError(
                f"fuzziness={self.fuzziness!r} leaves {self.kind} memberships undefined. Give a "
                "number above 1 and up to 100, such as 2."
            )
