"""What the pictures share: their look, their cache, and their axis of time."""

import base64
import functools
import io
import threading
import warnings
from collections.abc import Callable, Hashable, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stream_skel.console.words import instant

# Each of these can be read on both the light and the dark page.
INK = "#77818f"
BLUE, GREEN, RED, AMBER = "#2f7de1", "#2f9e77", "#e5484d", "#e08a00"
FAINT = 0.2
"""The opacity of a grid or an area."""
WIDTH = 6.0
"""Inches. A picture is shown a little larger in a wide column, and at half that on a phone."""
INCHES_A_LETTER = 0.12
"""In the larger letters that a phone gets."""
NAME_LENGTH = 13
_MARGIN = 0.33
"""Inches, for a line of text beside the plot."""
_FAR = 5
"""In ranges of the usual values, which so keep about a tenth of an axis or more."""
_SHORTEST_SPAN = timedelta(seconds=5)
"""An axis of time shows whole seconds, so a shorter one would repeat its labels."""

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a class may be called "$5 to $10"
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser has fonts for more scripts than matplotlib
    "svg.hashsalt": "stream-skel",
    "timezone": "UTC",
    "font.size": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 7),
    "savefig.transparent": True,
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], INK),
    **dict.fromkeys(["xtick.color", "ytick.color", "grid.color"], INK),
    "grid.alpha": FAINT,
    "lines.linewidth": 1,
    "lines.markersize": 4,
}
# An SVG image has its own viewport, so it can enlarge its text where it is shown small.
_FONTS = (
    b"<style>text{font-family:system-ui,sans-serif!important}"
    b"@media(max-width:480px){text{font-size:14px!important}}</style></svg>"
)
_drawing = threading.Lock()  # matplotlib's settings belong to the whole process


class Picture(NamedTuple):
    address: str
    description: str
    width: int
    height: int


@functools.lru_cache
def picture(description: str, draw: Callable[..., Figure], *subject: Hashable) -> Picture:
    """What `draw` makes of `subject`. A page that has not changed costs no drawing."""
    with _drawing, mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, svg = draw(*subject), io.BytesIO()
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(svg, format="svg", metadata=metadata)
    encoded = base64.b64encode(svg.getvalue().replace(b"</svg>", _FONTS)).decode()
    width, height = (round(96 * inches) for inches in figure.get_size_inches())
    return Picture(f"data:image/svg+xml;base64,{encoded}", description, width, height)


def frame(
    height: float, left: float, bottom: float = _MARGIN, right: float = _MARGIN
) -> tuple[Figure, Axes]:
    """One plot with these margins, in inches. Fixed margins take half the time of fitted ones."""
    figure = Figure(figsize=(WIDTH, height))
    box = left / WIDTH, bottom / height, 1 - (left + right) / WIDTH, 1 - (bottom + _MARGIN) / height
    return figure, figure.add_axes(box)


def on_scale(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Which values can share an axis with the usual ones. An error code would flatten them."""
    reach = _FAR * np.ptp(usual) or np.inf
    return (values >= usual.min() - reach) & (values <= usual.max() + reach)


def tell_off_scale(plot: Axes, what: str) -> None:
    plot.set_title(f"Off the scale: {what}", loc="right", color=RED, size="medium")


def short(name: object) -> str:
    """A long name loses its middle, since those of one plant often start alike."""
    text = "".join(c if c.isprintable() else " " for c in str(name))
    half = NAME_LENGTH // 2
    return text if len(text) <= NAME_LENGTH else f"{text[:half]}…{text[-half:]}"


def places(times: Sequence[str | None], readings: Sequence[int]) -> tuple[bool, tuple[float, ...]]:
    """Where moments go on an axis of time: by their times if all have one, else by reading."""
    instants = [instant(time) for time in times if time]
    if len(instants) == len(times) and max(instants) - min(instants) >= _SHORTEST_SPAN:
        return True, tuple(dates.date2num(instants).tolist())
    return False, tuple((np.array(readings) + 1.0).tolist())


def label_time(plot: Axes, timed: bool) -> None:
    if timed:
        locator = dates.AutoDateLocator(minticks=2, maxticks=5)
        locator.maxticks[dates.DAILY] = 6  # two months, in its longest step of 14 days
        for unit in (dates.MINUTELY, dates.SECONDLY):  # its own steps jump from 1 to 5
            locator.intervald[unit] = [1, 2, 5, 10, 15, 30]
        plot.xaxis.set_major_locator(locator)
        labels = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
        zeros = ["%Y", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
        plot.xaxis.set_major_formatter(
            dates.ConciseDateFormatter(locator, None, labels, None, zeros, show_offset=False)
        )
    else:
        plot.xaxis.set_major_locator(ticker.MaxNLocator(4, integer=True))
        plot.xaxis.set_major_formatter("#{x:,.0f}")
