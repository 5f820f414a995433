"""The plane in which a model's classes, their drift and CR are best told apart."""

from collections import Counter

import numpy as np

from stream_skel.model.records import Geometry


def best_axes(geometry: Geometry) -> tuple[np.ndarray, np.ndarray]:
    """Up to two axes, as (d, 2) weights, and each feature's (d, 2) part in them.

    This is Fisher's discriminant, with lengths in standard deviations within a skeleton, and with
    two changes. Every class counts alike, so that a small proposal gets room. Distances count by
    their logarithm, so that one far proposal does not hide the rest.
    """
    d = geometry.means.shape[1]
    within = np.average(geometry.covariances, axis=0, weights=geometry.weights + 1)
    variances, directions = np.linalg.eigh(within)
    variances = np.maximum(variances, 1e-4 * variances[-1] or 1.0)
    whiten = directions / np.sqrt(variances)

    sizes = Counter(geometry.labels)
    shares = np.array([1 / sizes[label] for label in geometry.labels])
    centre = np.median(geometry.anchors, axis=0)
    scatter = np.diag(1e-3 * variances / variances[-1])  # with nothing else, the principal axes
    for offsets, weights in [
        (geometry.means - centre, shares),
        (geometry.means - geometry.anchors, shares),
        (geometry.cr - centre, np.full(len(geometry.cr), 0.3 / max(len(geometry.cr), 30))),
    ]:
        points = offsets @ whiten
        lengths = np.linalg.norm(points, axis=1, keepdims=True) + 1e-12
        points *= np.log1p(lengths) / lengths
        scatter += (points.T * weights) @ points

    axes = whiten @ np.linalg.eigh(scatter)[1][:, ::-1][:, : min(d, 2)]
    parts = axes * np.sqrt(np.maximum(np.diag(within), variances[0]))[:, None]
    signs = np.sign(parts[np.abs(parts).argmax(axis=0), range(parts.shape[1])])
    return axes * signs, parts * signs
