"""Rows in, labels out: the one call that the model makes. It does not import scikit-learn."""

import numpy as np
from numpy.random import default_rng

from stream_skel.clustering import centroids
from stream_skel.clustering.counting import MAX_CLUSTERS, renumber
from stream_skel.clustering.quick import quick_labels
from stream_skel.clustering.search import Search, SoftOptions
from stream_skel.clustering.space import ABSOLUTE
from stream_skel.clustering.tuning import TUNING
from stream_skel.errors import SkelError

METHODS = ("soft", *centroids.KINDS)


def partition(
    rows: np.ndarray,
    n_clusters: int | None,
    method: str = "soft",
    seed: int = 0,
    *,
    max_clusters: int = MAX_CLUSTERS,
) -> np.ndarray:
    """Labels 0..k-1, in the order of their first rows, for finite `rows` (n, d).

    k is at most `n_clusters`, as clusters may empty; None finds the count, from 1 to
    `max_clusters`. It is a rough form of `SoftAgglomerative` or `CMeans`, with few starts and a
    few passes, and many times quicker.
    """
    if method not in METHODS:
        raise SkelError(f"{method!r} is not a clustering method. Choose from {', '.join(METHODS)}.")
    if len(rows) < 2:
        return np.zeros(len(rows), np.int64)
    rows = np.asarray(rows, np.float64)
    count = None if n_clusters is None else min(n_clusters, len(rows))
    if method != "soft":
        options = centroids.CMeansOptions(
            count, method, n_init=1, max_iter=TUNING.quick_iterations, max_clusters=max_clusters
        )
        points = centroids.Ranges.of(rows).scale(rows)
        labels = centroids.fit_centroids(points, options, default_rng(seed)).labels(points)
    elif count is None:
        periods = np.full(rows.shape[1], ABSOLUTE)
        votes = max(TUNING.quick_rows // len(rows), 1)
        soft = SoftOptions(
            n_subsets=votes, max_passes=votes * TUNING.passes, max_clusters=max_clusters
        )
        search = Search(rows, periods, soft, default_rng(seed), TUNING.quick_sample)
        labels = search.run().refined.labels
    else:
        labels = quick_labels(rows, count, seed)
    renumber(labels)
    return labels
