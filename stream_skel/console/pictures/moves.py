"""Signed moves by feature: a class's drift, or what sets it apart from another."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from stream_skel.console import words
from stream_skel.console.pictures import drawing
from stream_skel.console.pictures.drawing import AMBER, INK, Picture
from stream_skel.monitoring.paging import DRIFTED

MAX_FEATURES = 8


def bars(moves: Mapping[str, float], title: str) -> Picture | None:
    """The largest moves, in standard deviations; None if none would show."""
    largest = sorted(moves.items(), key=lambda item: -abs(item[1]))[:MAX_FEATURES]
    shown = tuple((name, round(move, 1)) for name, move in largest)
    if not any(move for _, move in shown):
        return None
    told = ", ".join(f"{name} {words.sigmas(move)}" for name, move in shown)
    return drawing.picture(f"{title}: {told}", _draw, shown)


def _draw(moves: tuple[tuple[str, float], ...]) -> Figure:
    names, sizes = zip(*moves, strict=True)
    figure, plot = drawing.frame(0.3 + 0.3 * len(moves), left=2.1, bottom=0.05)
    colours = [AMBER if abs(size) > DRIFTED else INK for size in sizes]
    drawn = plot.barh(range(len(moves)), sizes, height=0.6, color=colours)
    plot.bar_label(drawn, [words.sigmas(size) for size in sizes], padding=4)
    plot.set_yticks(range(len(moves)), [drawing.short(name) for name in names])
    reach = 1.6 * max(DRIFTED, *map(abs, sizes))
    plot.set(xlim=(-reach, reach), ylim=(len(moves) - 0.5, -0.5), xticks=[])
    plot.axvline(0, color=INK, lw=0.8)
    plot.spines[:].set_visible(False)
    plot.tick_params(length=0)
    return figure
