"""A source's skeletons as ellipses, among the readings in CR."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator, SymmetricalLogLocator

from stream_skel.console import words
from stream_skel.console.pictures import drawing
from stream_skel.console.pictures.drawing import AMBER, BLUE, GREEN, INK, RED, Picture
from stream_skel.pipeline.portrait import Axis, Ellipse, Point, Portrait

MAX_NAMED = 12
"""As many lines as fit beside the plot, in the larger letters that a phone gets."""
_TITLE_LENGTH = 26
"""The letters that fit along an axis on a phone. Lesser features are left out of its title."""
_TICKS = 5
_ROOM = 5
"""The standard deviations around the healthy classes that are never squeezed."""
_HEALTHY = (BLUE, GREEN, "#8e6fd8", "#17a2c4", "#7d9b2a")
_ALERTING = (RED, AMBER, "#d6409f", "#b0703c")


def outline(mean: np.ndarray, covariance: np.ndarray, sigmas: float = 2.0) -> np.ndarray:
    """(n, 2) points round the ellipse of a mean and a covariance in the plane."""
    variances, directions = np.linalg.eigh(covariance)
    angles = np.linspace(0, 2 * np.pi)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return mean + (circle * sigmas * np.sqrt(np.maximum(variances, 0))) @ directions.T


def ellipses(portrait: Portrait) -> Picture:
    names = ", ".join(dict.fromkeys(str(skeleton.label) for skeleton in portrait.skeletons))
    description = f"The skeletons of {names} as ellipses"
    return drawing.picture(description, _draw, portrait.axes, portrait.skeletons, portrait.cr)


def _draw(axes: tuple[Axis, ...], skeletons: tuple[Ellipse, ...], cr: tuple[Point, ...]) -> Figure:
    firsts: dict[object, Ellipse] = {}
    for skeleton in skeletons:
        firsts.setdefault(skeleton.label, skeleton)
    healthy, alerting = itertools.cycle(_HEALTHY), itertools.cycle(_ALERTING)
    colours = {label: next(alerting if each.alert else healthy) for label, each in firsts.items()}
    letters = min(max(len(str(label)) for label in firsts), drawing.NAME_LENGTH)
    figure, plot = drawing.frame(3.8, 0.9, 0.7, drawing.INCHES_A_LETTER * (letters + 3))

    outlines = [outline(np.array(each.mean), np.array(each.covariance)) for each in skeletons]
    strays, drawn = np.reshape(cr, (-1, 2)), np.vstack(outlines)
    near = np.all([drawing.on_scale(strays[:, axis], drawn[:, axis]) for axis in (0, 1)], axis=0)
    if not near.all():
        drawing.tell_off_scale(plot, words.count(len(strays[~near]), "cross", "es"))
    plot.plot(*strays[near].T, "x", c=INK, mew=0.5)
    for skeleton, points in zip(skeletons, outlines, strict=True):
        colour = colours[skeleton.label]
        style = "--" if skeleton.proposed else "-"
        plot.add_patch(Polygon(points, ls=style, ec=colour, fc=(colour, drawing.FAINT)))
        plot.plot(*np.transpose([skeleton.anchor, skeleton.mean]), "o-", c=colour, mfc="none")

    means = np.array([skeleton.mean for skeleton in skeletons])
    usual = means[[not skeleton.alert for skeleton in skeletons]]
    _fit_axes(plot, axes, usual, np.vstack([means, strays[near]]))
    _name(plot, list(firsts.values())[:MAX_NAMED], colours)
    return figure


def _name(plot: Axes, skeletons: list[Ellipse], colours: dict[object, str]) -> None:
    """Each name has a line of its own beside the plot, however close the classes lie."""
    for line, skeleton in enumerate(sorted(skeletons, key=lambda each: each.mean[1])):
        colour = colours[skeleton.label]
        plot.annotate(
            drawing.short(skeleton.label),
            skeleton.mean,
            (1.03, (line + 0.5) / len(skeletons)),
            textcoords="axes fraction",
            va="center",
            color=colour,
            arrowprops={
                "arrowstyle": "-",
                "color": colour,
                "lw": 0.5,
                "ls": ":",
                "relpos": (0, 0.5),
            },
        )


def _fit_axes(plot: Axes, axes: tuple[Axis, ...], usual: np.ndarray, points: np.ndarray) -> None:
    """Name each axis by its main features, and squeeze it if something lies very far out."""
    plot.set_yticks([])  # with one feature, each class has a lane
    for index, (name, parts) in enumerate(zip("xy", axes, strict=False)):
        terms = [f"{'+−'[part < 0]} {drawing.short(f)}" for f, part in parts]
        titles = [" ".join(terms[:n]).removeprefix("+ ") for n in range(len(terms), -1, -1)]
        title = next(each for each in titles if len(each) <= _TITLE_LENGTH)
        reach = abs(usual[:, index]).max(initial=0) + _ROOM
        axis = getattr(plot, f"{name}axis")
        axis.labelpad = 12  # room for the larger figures that a phone gets
        axis.set_major_locator(MaxNLocator(_TICKS))
        axis.set_label_text(f"{title}{'' if title == titles[0] else ' …'} (σ)")
        if abs(points[:, index]).max() > 6 * reach:
            getattr(plot, f"set_{name}scale")("asinh", linear_width=reach)
            axis.set_major_locator(ticks := SymmetricalLogLocator(base=10, linthresh=2 * reach))
            ticks.set_params(numticks=_TICKS)
            axis.set_major_formatter("{x:g}")
    plot.autoscale_view()
