"""A source's skeletons, reduced to the few numbers that a picture of them needs."""

from collections.abc import Mapping

import msgspec
import numpy as np

from stream_skel.model import SkeletonClassifier
from stream_skel.model.records import ClassInfo, Label
from stream_skel.pipeline.projection import best_axes

Point = tuple[float, float]
Axis = tuple[tuple[str, float], ...]
"""The features that make up most of an axis, each with its signed part."""
_LANE_VARIANCE = 0.02


class Ellipse(msgspec.Struct, frozen=True):
    label: Label
    proposed: bool
    alert: bool
    mean: Point
    anchor: Point
    covariance: tuple[Point, Point]


class Portrait(msgspec.Struct, frozen=True):
    """Lengths are in standard deviations. With only one axis, each class has a lane."""

    axes: tuple[Axis, ...]
    skeletons: tuple[Ellipse, ...]
    cr: tuple[Point, ...]


def _points(array: np.ndarray) -> tuple:
    return tuple(map(tuple, array.round(2).tolist()))


def _axis(parts: np.ndarray, features: list[str]) -> Axis:
    main = [j for j in np.argsort(-abs(parts))[:3] if abs(parts[j]) > 0.4 * abs(parts).max()]
    return tuple({features[j]: round(float(parts[j]), 2) for j in main}.items())


def portray(model: SkeletonClassifier, classes: Mapping[Label, ClassInfo]) -> Portrait:
    """`classes` has each as users see it, by the model's name for it."""
    geometry = model.geometry()
    weights, parts = best_axes(geometry)
    means, anchors, cr = (x @ weights for x in (geometry.means, geometry.anchors, geometry.cr))
    covariances = weights.T @ geometry.covariances @ weights
    if weights.shape[1] == 1:
        lanes = np.array([[list(classes).index(label)] for label in geometry.labels])
        means, anchors = np.hstack([means, lanes]), np.hstack([anchors, lanes])
        cr = np.hstack([cr, np.full_like(cr, -1)])
        covariances = np.array([np.diag([c.item(), _LANE_VARIANCE]) for c in covariances])
    skeletons = tuple(
        Ellipse(info.name, info.status == "proposed", info.alert, mean, anchor, _points(covariance))
        for info, mean, anchor, covariance in zip(
            [classes[label] for label in geometry.labels],
            _points(means),
            _points(anchors),
            covariances,
            strict=True,
        )
    )

    every = model.column_features
    features = [str(every[column]) for column in geometry.columns]
    axes = tuple(_axis(part, features) for part in parts.T)
    return Portrait(axes, skeletons, _points(cr))
