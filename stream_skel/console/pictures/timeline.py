"""Alerts over time, with a lane for each class."""

from matplotlib.figure import Figure

from stream_skel.console.pictures import drawing
from stream_skel.console.pictures.drawing import AMBER, BLUE, INK, RED, Picture
from stream_skel.pipeline.alerts.records import Alert

MAX_LANES = 8


def _colour(alert: Alert) -> str:
    if alert.is_open:
        return RED
    if alert.answer is None:
        return AMBER
    return INK if alert.answer.kind == "normal" else BLUE


def timeline(alerts: list[Alert], latest: str | None, readings: int) -> Picture | None:
    """`latest` and `readings` say how far the alerts' source has come."""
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
    lanes = list(dict.fromkeys(name for name, *_ in spans))
    figure, plot = drawing.frame(0.65 + 0.3 * len(lanes), left=1.7, bottom=0.35)
    for lane, name in enumerate(lanes):
        own = [span for span in spans if span[0] == name]
        colours = [colour for _, colour, *_ in own]
        bars = [(start, stop - start) for *_, start, stop in own]
        # The edge keeps a short alert visible among long ones.
        plot.broken_barh(bars, (lane - 0.28, 0.56), facecolors=colours, edgecolors=colours, lw=2)
    plot.axvline(now, color=INK, lw=0.8, ls=":")
    plot.set_yticks(range(len(lanes)), [drawing.short(name, 13) for name in lanes])
    plot.set_ylim(len(lanes) - 0.5, -0.5)
    plot.tick_params(axis="y", length=0)
    plot.spines["left"].set_visible(False)
    plot.grid(axis="x")
    drawing.label_time(plot, timed)
    return figure
