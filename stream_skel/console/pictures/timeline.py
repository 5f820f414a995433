"""Alerts over time, with a lane for each class."""

from matplotlib.figure import Figure

from stream_skel.console.pictures import drawing
from stream_skel.console.pictures.drawing import AMBER, BLUE, INK, RED, Picture
from stream_skel.pipeline.alerts.records import Alert

MAX_LANES = 8
_LANE_INCHES = 0.33


def _colour(alert: Alert) -> str:
    if alert.is_open:
        return RED
    if alert.answer is None:
        return AMBER
    return INK if alert.answer.kind == "normal" else BLUE


def timeline(alerts: list[Alert], latest: str | None, readings: int) -> Picture | None:
    """A picture of one source's alerts, up to its `latest` time or its count of `readings`."""
    if not alerts:
        return None
    times = [a.opened.time for a in alerts] + [
        (a.resolved and a.resolved.time) or latest for a in alerts
    ]
    counts = [a.opened.reading for a in alerts] + [a.opened.reading + a.readings for a in alerts]
    timed, places = drawing.places([*times, latest], [*counts, max(readings, *counts)])
    names = ["Unknown" if alert.label is None else str(alert.label) for alert in alerts]
    lanes = list(dict.fromkeys(names))[:MAX_LANES]
    spans = tuple(
        (name if name in lanes else "Others", _colour(alert), start, stop)
        for name, alert, start, stop in zip(
            names, alerts, places, places[len(alerts) :], strict=False
        )
    )
    return drawing.picture("Alerts over time", _draw, timed, spans, places[-1])


def _draw(timed: bool, spans: tuple[tuple[str, str, float, float], ...], now: float) -> Figure:
    names, colours, starts, stops = zip(*spans, strict=True)
    lanes = list(dict.fromkeys(names))
    left = drawing.INCHES_A_LETTER * (drawing.NAME_LENGTH + 1)
    figure, plot = drawing.frame(_LANE_INCHES * (len(lanes) + 2), left)
    # The caps keep a short alert visible among long ones.
    plot.hlines(list(map(lanes.index, names)), starts, stops, colours, lw=8, capstyle="round")
    plot.axvline(now, color=INK, ls=":")
    plot.set_yticks(range(len(lanes)), list(map(drawing.short, lanes)))
    plot.set_ylim(len(lanes) - 0.5, -0.5)
    plot.tick_params(axis="y", length=0)
    plot.spines["left"].set_visible(False)
    plot.grid(axis="x")
    drawing.label_time(plot, timed)
    return figure
