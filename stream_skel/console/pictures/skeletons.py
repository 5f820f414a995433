"""A source's skeletons as ellipses, among the readings in CR."""

import itertools
import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from matplotlib.ticker import FixedLocator, MaxNLocator

from stream_skel.console.pictures import drawing
from stream_skel.console.pictures.drawing import AMBER, BLUE, GREEN, INK, RED, Picture
from stream_skel.pipeline.portrait import Axis, Ellipse, Point, Portrait

MAX_NAMED = 12
_HEALTHY = (BLUE, GREEN, "#8e6fd8", "#17a2c4", "#7d9b2a")
_ALERTING = (RED, AMBER, "#d6409f", "#b0703c")


def outline(mean: np.ndarray, covariance: np.ndarray, sigmas: float = 2.0) -> np.ndarray:
    """(n, 2) points round the ellipse of a mean and a covariance in the plane."""
    variances, directions = np.linalg.eigh(covariance)
    angles = np.linspace(0, 2 * np.pi, 48)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return mean + (circle * sigmas * np.sqrt(np.maximum(variances, 0))) @ directions.T


def ellipses(portrait: Portrait) -> Picture:
    names = ", ".join(dict.fromkeys(str(skeleton.label) for skeleton in portrait.skeletons))
    description = f"The skeletons of {names} as ellipses"
    return drawing.picture(description, _draw, portrait.axes, portrait.skeletons, portrait.cr)


def _draw(axes: tuple[Axis, ...], skeletons: tuple[Ellipse, ...], cr: tuple[Point, ...]) -> Figure:
    figure, plot = drawing.frame(3.8, left=0.9, bottom=0.7)
    strays = np.reshape(cr, (-1, 2))
    plot.scatter(strays[:, 0], strays[:, 1], s=9, c=INK, marker="x", linewidths=0.6)
    healthy, alerting = itertools.cycle(_HEALTHY), itertools.cycle(_ALERTING)
    colours: dict[object, str] = {}
    for skeleton in skeletons:
        is_first = skeleton.label not in colours
        if is_first:
            colours[skeleton.label] = next(alerting if skeleton.alert else healthy)
        colour = colours[skeleton.label]
        points = outline(np.array(skeleton.mean), np.array(skeleton.covariance))
        style = "--" if skeleton.proposed else "-"
        plot.add_patch(Polygon(points, ls=style, ec=colour, fc=(colour, 0.18)))
        plot.plot(*np.transpose([skeleton.anchor, skeleton.mean]), "o-", c=colour, mfc="none", ms=4)
        if is_first and len(colours) <= MAX_NAMED:
            top = skeleton.mean[0], points[:, 1].max()
            above: dict[str, Any] = {
                "xytext": (0, 3),
                "textcoords": "offset points",
                "ha": "center",
            }
            plot.annotate(drawing.short(skeleton.label), top, color=colour, weight="bold", **above)

    means = np.array([skeleton.mean for skeleton in skeletons])
    usual = means[[not skeleton.alert for skeleton in skeletons]]
    _fit_axes(plot, axes, usual, np.vstack([means, strays]))
    return figure


def _squeezed_ticks(reach: float, furthest: float) -> list[float]:
    """Zero, and up to three powers of ten on each side that lie where the axis is squeezed."""
    powers = range(round(math.log10(furthest)), round(math.log10(reach)) - 1, -1)
    ticks = [10.0**power for power in powers[:: math.ceil(len(powers) / 3)]]
    return sorted([0, *ticks, *(-tick for tick in ticks)])


def _fit_axes(plot: Axes, axes: tuple[Axis, ...], usual: np.ndarray, points: np.ndarray) -> None:
    """Name each axis by its main features, and squeeze it if something lies very far out."""
    plot.set_yticks([])  # with one feature, each class has a lane
    for index, (name, parts) in enumerate(zip("xy", axes, strict=False)):
        title = " ".join(f"{'+−'[part < 0]} {drawing.short(f, 14)}" for f, part in parts)
        reach = abs(usual[:, index]).max(initial=0) + 5
        axis = getattr(plot, f"{name}axis")
        axis.set_major_locator(MaxNLocator(5))
        axis.set_label_text(f"{title.removeprefix('+ ')} (σ)")
        if (furthest := abs(points[:, index]).max()) > 6 * reach:
            getattr(plot, f"set_{name}scale")("asinh", linear_width=reach)
            axis.set_major_locator(FixedLocator(_squeezed_ticks(reach, furthest)))
            axis.set_major_formatter("{x:g}")
    plot.margins(0.08)
    plot.autoscale_view()
