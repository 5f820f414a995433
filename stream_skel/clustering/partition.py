"""Rows in, labels out: the one call that the model makes. It does not import scikit-learn."""

from dataclasses import replace

import numpy as np
from numpy.random import default_rng

from stream_skel.clustering import centroids, search
from stream_skel.clustering.counting import MAX_CLUSTERS, renumber
from stream_skel.clustering.quick import quick_labels
from stream_skel.clustering.space import ABSOLUTE
from stream_skel.errors import SkelError

METHODS = ("soft", *centroids.KINDS)


def partition(
    rows: np.ndarray,
    n_clusters: int | None,
    method: str = "soft",
    seed: int = 0,
    *,
    thorough: bool = True,
    max_clusters: int = MAX_CLUSTERS,
) -> np.ndarray:
    """Labels 0..k-1, in the order of their first rows, for finite `rows` (n, d).

    k is at most `n_clusters`, as clusters may empty; None finds the count, from 1 to
    `max_clusters`. With `thorough` the result is that of `SoftAgglomerative` or `CMeans` at their
    defaults. Without, one start and a few passes give a rougher one of a given count far sooner.
    """
    if method not in METHODS:
        raise SkelError(f"{method!r} is not a clustering method. Choose from {', '.join(METHODS)}.")
    if len(rows) < 2:
        return np.zeros(len(rows), np.int64)
    rows = np.asarray(rows, np.float64)
    count = None if n_clusters is None else min(n_clusters, len(rows))
    if method != "soft":
        settings = centroids.Settings(count, method, max_clusters=max_clusters)
        if not thorough:
            settings = replace(settings, n_init=1, max_iter=10)
        points = centroids.Ranges.of(rows).scale(rows)
        labels = centroids.fit_centroids(points, settings, default_rng(seed)).labels(points)
    elif thorough or count is None:
        periods = np.full(rows.shape[1], ABSOLUTE)
        found = search.Search(
            rows, periods, search.Settings(count, max_clusters=max_clusters), default_rng(seed)
        )
        labels = found.run().refined.labels
    else:
        labels = quick_labels(rows, count, seed)
    renumber(labels)
    return labels
