"""A source's skeletons, reduced to the few numbers that a picture of them needs."""

import msgspec
import numpy as np

from stream_skel.model.inputs import plain
from stream_skel.model.records import Label
from stream_skel.pipeline.class_view import ClassView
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


def portray(shown: ClassView) -> Portrait:
    geometry, classes = shown.model.geometry(), {info.name: info for info in shown.classes}
    labels = [plain(shown.class_name(label)) for label in geometry.labels]
    weights, parts = best_axes(geometry)
    means, anchors, cr = (x @ weights for x in (geometry.means, geometry.anchors, geometry.cr))
    covariances = weights.T @ geometry.covariances @ weights
    if weights.shape[1] == 1:
        lanes = np.array([[list(classes).index(label)] for label in labels])
        means, anchors = np.hstack([means, lanes]), np.hstack([anchors, lanes])
        cr = np.hstack([cr, np.full_like(cr, -1)])
        covariances = np.array([np.diag([c.item(), _LANE_VARIANCE]) for c in covariances])
    skeletons = tuple(
        Ellipse(info.name, info.status == "proposed", info.alert, mean, anchor, _points(covariance))
        for info, mean, anchor, covariance in zip(
            [classes[label] for label in labels],
            _points(means),
            _points(anchors),
            covariances,
            strict=True,
        )
    )

    every = shown.model.column_features
    features = [str(every[column]) for column in geometry.columns]
    axes = tuple(_axis(part, features) for part in parts.T)
    return Portrait(axes, skeletons, _points(cr))
