"""Regrouping along the narrow directions that correlated features hide.

Per-feature distances and Gaussians cut a long, slanted cloud across its length, even where two
classes lie side by side. With the pooled within-cluster covariance divided out, they do not.
"""

import numpy as np

from stream_skel.clustering.diagonal import VARIANCE_FLOOR
from stream_skel.clustering.mixture import Mixture
from stream_skel.clustering.refinement import Table
from stream_skel.clustering.tuning import TUNING


def regroup_whitened(table: Table, labels: np.ndarray) -> np.ndarray:
    """Whiten and reclassify by turns. `table` holds no NaN."""
    columns = table.columns
    d, n = columns.shape
    for _ in range(np.clip(int(TUNING.budget / (n * d * d)), 1, TUNING.whitening_rounds)):
        gaps = columns - Mixture.of(columns, table.floors, labels).means[labels].T
        pooled = gaps @ gaps.T / n
        pooled += np.diag((TUNING.ridge + table.floors + d / n) * np.diag(pooled) + VARIANCE_FLOOR)
        white = np.linalg.inv(np.linalg.cholesky(pooled)) @ columns
        # Floors of 1 keep the clusters' variances nearly equal.
        labels = Table(white, np.ones(d)).refine(labels, TUNING.passes).labels
    return labels
