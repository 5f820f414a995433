"""An alert's sensors over time, against their expected bands."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import median_filter

from stream_skel.console import words
from stream_skel.console.pictures import drawing
from stream_skel.console.pictures.drawing import BLUE, GREEN, RED, Picture
from stream_skel.pipeline.alerts.records import Alert

Values = tuple[float | None, ...]
_RARE = 0.05
"""The share of a curve's values, at either end, that may be left off the scale."""


def against_expected(alert: Alert) -> dict[str, Picture]:
    """A picture for each sensor that the alert's trace follows."""
    trace = alert.trace
    if trace is None or not trace.readings:
        return {}
    timed, places = drawing.places(trace.times, trace.readings)
    places = _in_order(places)
    last = trace.readings[-1] if alert.resolved is None else alert.resolved.reading
    start, stop = np.interp([alert.opened.reading, last], trace.readings, places).tolist()
    return {
        name: drawing.picture(
            f"{name} over time, against its expected band",
            _draw,
            *(timed, places, start, stop),
            *map(tuple, (curve.actual, curve.expected, curve.band)),
        )
        for name, curve in trace.sensors.items()
    }


def _in_order(places: tuple[float, ...]) -> tuple[float, ...]:
    """One absurd or late time must neither flatten the picture nor fold it back."""
    usual = median_filter(places, 3, mode="mirror")
    sane = np.where(abs(places - usual) <= np.ptp(usual), places, usual)
    return tuple(np.maximum.accumulate(sane).tolist())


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


def _scale(curves: list[np.ndarray]) -> tuple[float, float]:
    """The lowest and highest value to show."""
    curves = [np.sort(curve[np.isfinite(curve)]) for curve in curves]
    values = np.concatenate(curves)
    if not len(values):
        return 0.0, 0.0
    cuts = [(curve, math.ceil(_RARE * (len(curve) - 2))) for curve in curves]
    usual = np.concatenate([curve[cut : len(curve) - cut] for curve, cut in cuts])
    near = values[drawing.on_scale(values, usual)]
    return near.min(), near.max()


def _draw(timed: bool, places: Values, start: float, stop: float, *curves: Values) -> Figure:
    x, actual, expected, band = (np.array(values, float) for values in (places, *curves))
    lines = [actual, expected, expected - band, expected + band]
    scale = _scale(lines)
    shown, expected, low, high = np.clip(lines, *scale)
    ticks = value_ticks(np.concatenate([shown, expected, low, high]))
    left = 0.2 + drawing.INCHES_A_LETTER * max([5, *map(len, ticks.values())])
    figure, plot = drawing.frame(2.0, left, bottom=0.35)
    plot.axvspan(start, stop, color=RED, alpha=0.08, lw=0)
    plot.axvline(start, color=RED, lw=1)
    plot.fill_between(x, low, high, color=GREEN, alpha=0.22, lw=0)
    plot.plot(x, expected, color=GREEN, lw=1, ls="--")
    sent = ~np.isnan(actual)  # a slow sensor's few values need dots to be seen
    plot.plot(x, shown, color=BLUE, lw=1.4, marker="" if sent.all() else ".", ms=4)
    below, above = actual < shown, actual > shown
    plot.plot(x[below], shown[below], "v", x[above], shown[above], "^", color=RED, clip_on=False)
    ends = [f"▼ {words.value(actual[below].min())}"] if below.any() else []
    ends += [f"▲ {words.value(actual[above].max())}"] if above.any() else []
    if ends:
        drawing.tell_off_scale(plot, "  ".join(ends))
    plot.margins(x=0.01)
    plot.grid()
    plot.set_yticks(list(ticks), list(ticks.values()))
    drawing.label_time(plot, timed)
    return figure
