"""The alerts that a late label means, when it gives only a period of time."""

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.pipeline.alerts import evidence, traces
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.ledger import Ledger
from stream_skel.pipeline.alerts.recorder import REACH, Points
from stream_skel.pipeline.alerts.records import Blame, Moment
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.library.signature import (
    Signature,
    enlarged,
    in_words,
    moments,
    signature,
)
from stream_skel.readings.times import iso, parse_time

_FEWEST = 3  # recorded readings from which a signature is taken


def overlapping(ledger: Ledger, start: int, stop: int) -> list[Entry]:
    """The alerts that opened in the period, or else those that were open during it."""
    opened_in, open_during = [], []
    for entry in ledger.entries():
        if entry.opened.time is not None and (opened := parse_time(entry.opened.time)) <= stop:
            ended = None if entry.resolved is None else entry.resolved.time or entry.opened.time
            if opened >= start:
                opened_in.append(entry)
            elif ended is None or parse_time(ended) > start:
                open_during.append(entry)
    return opened_in or open_during


def missed(ledger: Ledger, start: int, stop: int) -> Entry:
    """Remember a period for which nothing paged as a resolved alert, made from the recorder."""
    recorded = ledger.recorder.points()
    during = recorded.take((recorded.times >= start) & (recorded.times <= stop))
    if len(during.readings) < _FEWEST:
        raise SkelError(
            f"No alert and only {len(during.readings)} recorded readings lie between {iso(start)} "
            f"and {iso(stop)}. A source records its last {REACH:,} readings, ever "
            "more sparsely, and needs their times. Give a longer or a later period."
        )
    first, last = during.readings[[0, -1]].tolist()
    before = evidence.before(ledger.recorder, first, 0, beside_another=False)
    sensors = ledger.context.settings.sensors
    departure = signature(evidence.sample(during), before, ledger.usual, sensors)
    entry = Entry(
        ledger.new_id(),
        ledger.context.settings.fingerprint,
        first,
        opened=Moment(first, iso(during.times[0])),
        resolved=Moment(last + 1, iso(during.times[-1])),
        blamed=_blamed(ledger, departure, during),
        signatures=msgspec.msgpack.encode([departure, enlarged(departure)]),
    )
    entry.sensors = [blame.name for blame in entry.blamed]
    trace = traces.extended(during, recorded.take(recorded.readings <= last), first)
    entry.trace = ledger.pack(trace, entry.sensors)
    ledger.history.add(entry)
    return entry


def _blamed(ledger: Ledger, departure: Signature, during: Points) -> list[Blame]:
    """The sensors that departed most, with their mean values over the period."""
    values = np.stack(evidence.sample(during)[:2], axis=-1)
    means = moments(values)[0] + ledger.recorder.sensors["origin"][:, None]
    total = sum(float(np.linalg.norm(changes)) for changes in departure.values())
    blamed = []
    for name, changes in list(departure.items())[: TUNING.blamed]:
        sensor = ledger.context.settings.sensors.index(name)
        share = round(float(np.linalg.norm(changes)) / total, 3)
        trouble = "noise" if in_words(changes) == "noisier" else "level"
        actual, expected = means[sensor].tolist()
        blamed.append(Blame(name, trouble, share, actual, expected))
    return blamed
