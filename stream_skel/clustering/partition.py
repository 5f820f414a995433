"""Rows in, labels out: the one call that the model makes. It does not import scikit-learn."""

import numpy as np

from stream_skel.clustering.quick import quick_labels, renumber, standardise

METHODS = ("soft", "crisp", "fuzzy", "possibilistic")


def partition(
    rows: np.ndarray,
    n_clusters: int | None,
    method: str = "soft",
    seed: int = 0,
    *,
    thorough: bool = True,
    max_clusters: int = 32,
) -> np.ndarray:
    """Labels 0..k-1 for finite `rows` (n, d)."""
    n = len(rows)
    columns = np.empty(rows.shape[::-1])
    kept = standardise(np.require(rows, np.float64, "CW"), columns) if n > 1 else 0
    if not kept:
        return np.zeros(n, np.int64)
    labels = quick_labels(columns[:kept], min(n, n_clusters or max_clusters), not n_clusters, seed)
    renumber(labels)
    return labels
