"""The alerts stage alone, fed with troubles and surges that a test writes."""

import numpy as np

from stream_skel.pipeline.alerts.incidents import Incidents
from stream_skel.pipeline.alerts.stage import Alerts
from stream_skel.pipeline.library.answers import Origin
from stream_skel.pipeline.library.faults import Library
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.stage import Context, Stretch, Surge
from stream_skel.readings import Batch, Schema

SENSORS = ("flow", "pressure", "current")
LIMIT = 3.0  # in usual noises
LEVEL = 50.0


class Classes:
    """Every class alerts, and those called new-N are proposals."""

    def origin(self, name):
        return Origin(name)

    def fault_id(self, label):
        return label

    def alerting_class(self, name):
        return name

    def is_proposal(self, name):
        return str(name).startswith("new-")


def stage(name=None):
    settings = Settings(schema=Schema(sensors=SENSORS), fingerprint="f")
    return Alerts(
        Context(name, settings, "", Library(), Incidents(), stages={"classifier": Classes()})
    )


def departures(n, **spans):
    """Each keyword is a sensor, with a list of (start, stop, size in limits)."""
    table = np.zeros((n, len(SENSORS)))
    for name, each in spans.items():
        for start, stop, size in each:
            table[start:stop, SENSORS.index(name)] = size
    return table


def surge(row, key, on=True, label=None, feature="flow"):
    return Surge(row, key, on, label, {feature: 1.0}, max(row - 5, 0), {}, {})


def stretch(departure, first=0, surges=(), labels=None, warming=False, told=None):
    n = len(departure)
    counts = first + np.arange(n)
    batch = Batch(departure, counts * 1_000_000, position={"row": counts})
    actual = LEVEL + LIMIT * departure
    made = Stretch(batch, np.arange(n), actual, first, None, [] if told is None else told)
    made.values, made.actual, made.expected = actual, actual, np.full_like(actual, LEVEL)
    made.band, made.spread = np.full_like(actual, LIMIT), np.ones(len(SENSORS))
    made.departure, made.trouble = departure, (np.abs(departure) > 1).astype(np.int8)
    made.flagged, made.warming = made.trouble.any(1), warming
    made.faulty = made.flagged
    made.labels = np.array([None] * n if labels is None else labels, object)
    made.status = np.where(made.flagged, 2, 0).astype(np.int8)
    made.surges = [s._replace(row=s.row - first) for s in surges if first <= s.row < first + n]
    return made


def play(alerts, departure, surges=(), labels=None, step=None, warming=False):
    """Gives the events with their readings, and whether each reading was under an alert."""
    events, alerting, first = [], [], alerts.ledger.readings
    for start in range(0, len(departure), step or len(departure)):
        rows, told = slice(start, start + (step or len(departure))), []
        made = stretch(
            departure[rows], first + start, surges, labels and labels[rows], warming, told
        )
        alerts.process(made)
        events += [(first + start + row, event) for row, event in told]
        alerting += made.alerting.tolist()
    return events, np.array(alerting)


def pages(departure, surges=()):
    """Each page's reading and its blamed features."""
    events, _ = play(stage(), departure, surges)
    return [(row, list(event.features)) for row, event in events if event.kind == "opened"]
