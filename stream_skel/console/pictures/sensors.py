"""A sensor over time, against its expected band."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.ndimage import median_filter

from stream_skel.console import words
from stream_skel.console.pictures import drawing
from stream_skel.console.pictures.drawing import BLUE, FAINT, GREEN, RED, Picture
from stream_skel.pipeline.alerts.records import Alert
from stream_skel.pipeline.settings import Limits
from stream_skel.readings import times

Values = ArrayLike | Sequence[float | None]
MOST_POINTS = 300
"""About one for every other pixel."""
_RARE = 0.05
"""The share of a curve's values, at either end, that may be left off the scale."""
_GAP = 20
"""Where readings came this many times slower than usual there was an outage, and is no line."""


class Curves(NamedTuple):
    """One sensor at each point, with NaN or None where it has no value."""

    actual: Values
    expected: Values
    low: Values
    high: Values
    """Like `low`, infinite where nothing on that side pages."""
    furthest: Values = math.nan
    """Where a point is a mean: the value furthest outside the band, which is drawn as a dot."""


def against_band(
    name: str,
    readings: ArrayLike,
    moments: ArrayLike,
    curves: Curves,
    alerts: Sequence[tuple[int, float]] = (),
    limits: Limits = (None, None),
) -> Picture:
    """A picture of one point or of millions, which are then averaged.

    Each point has its source's count of `readings`, which rise, and its time among `moments`, in
    microseconds or as `NO_TIME`. `alerts` are shaded, each from one count to another or infinity.
    """
    readings, moments = np.asarray(readings), np.asarray(moments)
    table = np.array(np.broadcast_arrays(*(np.array(curve, float) for curve in curves)))
    shown = readings, moments
    if len(readings) > MOST_POINTS:
        runs = np.array_split(np.arange(len(readings)), MOST_POINTS)
        table = np.transpose([_as_one(table[:, run]) for run in runs])
        middles = [run[len(run) // 2] for run in runs]
        shown = readings[middles], moments[middles]
    timed, places = drawing.places(list(map(times.iso, shown[1].tolist())), shown[0].tolist())
    x = _in_order(np.array(places))
    spans = tuple(
        tuple(np.interp(span, shown[0], x).tolist()) for span in alerts if span[1] >= readings[0]
    )
    pace = np.diff(x, prepend=x[0]) / np.diff(shown[0], prepend=-1).clip(min=1)
    gaps = np.flatnonzero(pace > _GAP * (np.median(pace) or math.inf))
    points = np.insert(np.vstack([x, table]), gaps, math.nan, axis=1)
    description = f"{name} over time, against its expected band"
    return drawing.picture(description, _draw, timed, points.tobytes(), spans, limits)


def of_alert(alert: Alert) -> dict[str, Picture]:
    """A picture for each sensor that the alert's trace follows."""
    trace, pictures = alert.trace, {}
    if trace is None or not trace.readings:
        return {}
    moments = [times.parse_time(time) if time else times.NO_TIME for time in trace.times]
    limits = {blame.name: blame.limit for blame in alert.sensors}
    for name, curve in trace.sensors.items():
        expected, band = np.array([curve.expected, curve.band], float)
        curves = Curves(curve.actual, expected, expected - band, expected + band)
        pictures[name] = against_band(
            name, trace.readings, moments, curves, [span_of(alert)], (None, limits.get(name))
        )
    return pictures


def span_of(alert: Alert) -> tuple[int, float]:
    return alert.opened.reading, math.inf if alert.resolved is None else alert.resolved.reading


def _as_one(run: np.ndarray) -> list[float]:
    """The `Curves` of several points, as those of one."""
    actual, _, low, high, _ = run
    means = [known.mean() if len(known := row[~np.isnan(row)]) else math.nan for row in run[:-1]]
    outside = np.nan_to_num(np.maximum(low - actual, actual - high))
    return [*means, actual[outside.argmax()] if outside.max() > 0 else math.nan]


def _in_order(places: np.ndarray) -> np.ndarray:
    """The places on the axis of time, with any absurd or late one moved to its neighbours."""
    usual = median_filter(places, 3, mode="mirror")
    return np.maximum.accumulate(np.where(abs(places - usual) <= np.ptp(usual), places, usual))


def value_ticks(values: np.ndarray) -> dict[float, str]:
    """Round values among these, each written out in the sensor's own units."""
    values = values[np.isfinite(values)]
    if not len(values):
        return {}
    low, high = values.min(), values.max()
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high)
    margin = (high - low) / 20  # the plot's own
    within = [tick for tick in ticks if low - margin <= tick <= high + margin] or [low]
    return {tick: f"{tick:z,.13g}" for tick in within}


def _scale(lines: np.ndarray, dots: np.ndarray) -> tuple[float, float]:
    """The lowest and highest value to show. The `dots` count only if they lie near the lines."""
    curves = [np.sort(line[np.isfinite(line)]) for line in lines]
    values = np.concatenate(curves)
    if not len(values):
        return 0.0, 0.0
    cuts = [(curve, math.ceil(_RARE * (len(curve) - 2))) for curve in curves]
    usual = np.concatenate([curve[cut : len(curve) - cut] for curve, cut in cuts])
    values = np.append(values, dots)
    near = values[drawing.on_scale(values, usual)]
    return near.min(), near.max()


def _draw(timed: bool, points: bytes, spans: Sequence[Sequence[float]], limits: Limits) -> Figure:
    """The figure. `points` are the places and the `Curves`, as bytes so that it can be cached."""
    table = np.frombuffer(points).reshape(1 + len(Curves._fields), -1)
    x, values, hard = table[0], table[[1, -1]], np.array(limits, float)
    bottom, top = _scale(table[1:-1], table[-1])
    actual, expected, low, high, furthest = shown = np.clip(table[1:], bottom, top)
    ticks = value_ticks(shown)
    left = drawing.INCHES_A_LETTER * (2 + max([5, *map(len, ticks.values())]))
    figure, plot = drawing.frame(2.0, left)
    for start, stop in spans:
        plot.axvspan(start, stop, color=RED, alpha=FAINT / 2, lw=0)
        plot.axvline(start, color=RED)
    for limit in hard[(bottom <= hard) & (hard <= top)]:
        plot.axhline(limit, color=RED, ls=":")
    plot.fill_between(x, low, high, color=GREEN, alpha=FAINT, lw=0)
    plot.plot(x, expected, color=GREEN, ls="--")
    is_whole = len(x) > 1 and not np.isnan(actual[~np.isnan(x)]).any()
    plot.plot(x, actual, color=BLUE, marker="" if is_whole else ".")
    plot.plot(x, furthest, ".", color=RED)
    ends = []
    for off, edge, marker, sign, extreme in [
        (values < bottom, bottom, "v", "▼", np.min),
        (values > top, top, "^", "▲", np.max),
    ]:
        if off.any():
            plot.plot(x, np.where(off.any(0), edge, math.nan), marker, color=RED, clip_on=False)
            ends.append(f"{sign} {words.value(extreme(values[off]))}")
    if ends:
        drawing.tell_off_scale(plot, "  ".join(ends))
    plot.margins(x=0.01)
    plot.grid()
    plot.set_yticks(list(ticks), list(ticks.values()))
    drawing.label_time(plot, timed)
    return figure
