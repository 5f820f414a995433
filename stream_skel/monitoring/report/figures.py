"""The report's pictures, as SVG."""

import io
import itertools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon

from stream_skel.model.records import ClassInfo, Drift, Feature, Geometry, Label
from stream_skel.monitoring.report.projection import best_axes, outline

MAX_CLASSES = 16
MAX_FEATURES = 10
MAX_PROPOSALS = 6
_COOL = ("#2b6cb0", "#2f9e77", "#7b5ea7", "#17a2c4", "#6b8e23", "#34495e", "#9c89e8", "#0f6b5c")
_WARM = ("#d62728", "#f08c00", "#d6409f", "#8c564b", "#c9a400")
_GREY = "#777777"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a class may be called "$5 to $10"
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser has fonts for more scripts than matplotlib
    "svg.hashsalt": "stream-skel",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def _short(name: object, length: int = 24) -> str:
    text = "".join(c if c.isprintable() else " " for c in str(name))
    return text if len(text) <= length else text[: length - 1] + "…"


def svg(draw: Callable[..., Figure], *subject: object) -> bytes:
    """Draw one of this module's figures."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        picture = io.BytesIO()
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        draw(*subject).savefig(picture, format="svg", metadata=metadata)
    return picture.getvalue()


def skeletons(geometry: Geometry, classes: list[ClassInfo], features: Sequence[Feature]) -> Figure:
    """Each skeleton's ellipse at two standard deviations, its move from its anchor, and CR."""
    figure = Figure(figsize=(9.6, 4.4), layout="constrained")
    plot = figure.subplots()
    weights, parts = best_axes(geometry)
    means, anchors, cr = (x @ weights for x in (geometry.means, geometry.anchors, geometry.cr))
    covariances = weights.T @ geometry.covariances @ weights
    if len(features) == 1:  # each class gets a lane, and CR the one below them
        lanes = {info.name: lane for lane, info in enumerate(classes)}
        heights = np.array([[lanes[label]] for label in geometry.labels])
        means, anchors = np.hstack([means, heights]), np.hstack([anchors, heights])
        cr = np.hstack([cr, np.full_like(cr, -1)])
        covariances = np.array([np.diag([c.item(), 0.02]) for c in covariances])
        plot.set_yticks([])
        plot.spines["left"].set_visible(False)

    cool, warm = itertools.cycle(_COOL), itertools.cycle(_WARM)
    styles = {
        info.name: {
            "color": next(warm if info.alert else cool),
            "linestyle": "--" if info.status == "proposed" else "-",
        }
        for info in classes
    }
    plot.scatter(cr[:, 0], cr[:, 1], s=9, c=_GREY, marker="x", linewidths=0.6)
    for label, mean, anchor, covariance in zip(
        geometry.labels, means, anchors, covariances, strict=True
    ):
        colour = styles[label]["color"]
        ellipse = Polygon(outline(mean, covariance), linestyle=styles[label]["linestyle"])
        ellipse.set(edgecolor=colour, facecolor=(colour, 0.18))
        plot.add_patch(ellipse)
        plot.plot(*np.transpose([anchor, mean]), "o-", c=colour, mfc="white", ms=4, lw=1)
        plot.plot(*mean, "o", c=colour, ms=4)

    healthy = {info.name for info in classes if not info.alert}
    usual = means[[label in healthy for label in geometry.labels]]
    _fit_axes(plot, usual, np.vstack([means, cr]), parts, features)
    legend = {
        Patch(ec=styles[c.name]["color"], fc=(styles[c.name]["color"], 0.18), ls=style): (
            _short(c.name) + (" (proposed)" if c.status == "proposed" else "")
        )
        for c in classes[:MAX_CLASSES]
        for style in [styles[c.name]["linestyle"]]
    }
    handles = [
        *legend,
        Line2D([], [], c=_GREY, marker="o", mfc="white", ms=4, lw=1),
        Line2D([], [], c=_GREY, marker="x", ms=4, ls=""),
    ]
    names = [*legend.values(), "where it started", f"CR: {len(cr):,} readings"]
    figure.legend(handles, names, loc="outside right upper", frameon=False)
    return figure


def _fit_axes(
    plot: Axes,
    usual: np.ndarray,
    everything: np.ndarray,
    parts: np.ndarray,
    features: Sequence[Feature],
) -> None:
    """Name each axis by its main features, and squeeze it if something lies very far out."""
    for index, (name, part) in enumerate(zip("xy", parts.T, strict=False)):
        main = [j for j in np.argsort(-abs(part))[:3] if abs(part[j]) > 0.4 * abs(part).max()]
        title = " ".join(f"{'+−'[int(part[j] < 0)]} {_short(features[j], 16)}" for j in main)
        reach = abs(usual[:, index]).max(initial=0) + 5
        unit = "σ"
        if abs(everything[:, index]).max() > 6 * reach:
            getattr(plot, f"set_{name}scale")("asinh", linear_width=reach)
            getattr(plot, f"{name}axis").set_major_formatter("{x:g}")
            unit = "σ, squeezed far out"
        plot.set(**{f"{name}label": f"{title.removeprefix('+ ')}  ({unit})"})
    plot.autoscale_view()


def drift(drifts: dict[Label, Drift]) -> Figure:
    """A grid of the classes and features that have moved most."""
    names = sorted(drifts, key=lambda name: -drifts[name].shift)[:MAX_CLASSES]
    moves = [item for name in names for item in drifts[name].features.items()]
    ranked = dict.fromkeys(feature for feature, _ in sorted(moves, key=lambda m: -abs(m[1])))
    features = list(ranked)[:MAX_FEATURES]
    grid = np.array([[drifts[name].features.get(f, 0.0) for f in features] for name in names])

    figure = Figure(figsize=(9.6, 1.0 + 0.3 * len(names)), layout="constrained")
    whole, each = figure.subplots(1, 2, sharey=True, width_ratios=[1, 3])
    shifts = [drifts[name].shift for name in names]
    whole.bar_label(whole.barh(range(len(names)), shifts, color=_COOL[0]), fmt="%.1f", padding=2)
    whole.set_yticks(range(len(names)), [_short(name) for name in names])
    whole.set(xlim=(0, max(3, 1.3 * shifts[0])), xlabel="shift (σ)")
    limit = max(3.0, float(abs(grid).max()))
    edges = (np.arange(size + 1) - 0.5 for size in grid.shape[::-1])
    each.pcolormesh(*edges, grid, cmap="RdBu_r", vmin=-limit, vmax=limit, edgecolors="white")
    for (row, column), move in np.ndenumerate(grid):
        ink = "white" if abs(move) > 0.6 * limit else "black"
        each.text(column, row, f"{move:+z.1f}", ha="center", va="center", color=ink)
    slant = {"rotation": 25, "ha": "right"} if len(features) > 5 else {}
    each.set_xticks(range(len(features)), [_short(f, 16) for f in features], **slant)
    each.tick_params(length=0)
    each.spines[:].set_visible(False)
    each.invert_yaxis()
    return figure


def proposals(pending: list[ClassInfo]) -> Figure:
    """For each proposal, the features in which it differs most from its nearest class."""
    shown = pending[:MAX_PROPOSALS]
    rows = (len(shown) + 1) // 2
    figure = Figure(figsize=(9.6, 1.8 * rows), layout="constrained")
    for place, info in enumerate(shown, 1):
        plot = figure.add_subplot(rows, 2, place)
        apart = dict(itertools.islice(info.apart.items(), 5))
        colours = [_WARM[0] if gap > 0 else _COOL[0] for gap in apart.values()]
        bars = plot.barh(range(len(apart)), list(apart.values()), color=colours)
        plot.bar_label(bars, fmt="{:+,.1f}", padding=2)
        plot.set_yticks(range(len(apart)), [_short(feature) for feature in apart])
        reach = 1.6 * max([1.0, *map(abs, apart.values())])
        plot.set(xlim=(-reach, reach), ylim=(4.6, -0.6), xticks=[])
        plot.axvline(0, c=_GREY, lw=0.8)
        plot.spines[:].set_visible(False)
        plot.tick_params(length=0)
        plot.set_title(f"{_short(info.name)}, in σ from {_short(info.nearest)}", fontsize=10)
    return figure
