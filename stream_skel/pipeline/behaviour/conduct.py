"""Behaviour on its way through an ordinary normal, to ordinary alerts.

A reading has each measure as a sensor. Its one input says how busy the fleet usually is at that
hour, so a skeleton learns how far its source follows the fleet's day: a poller's does not at all.
"""

import msgspec
import numpy as np

from stream_skel.pipeline.alerts.records import Account, Blame
from stream_skel.pipeline.alerts.stage import Alerts
from stream_skel.pipeline.behaviour import words
from stream_skel.pipeline.behaviour.measures import Measures
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.behaviour.windows import Readings
from stream_skel.pipeline.chain import Chain, as_healthy_seed, take_as_healthy
from stream_skel.pipeline.normal.adapting import adapt
from stream_skel.pipeline.normal.stage import Normal
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.shared import pooling
from stream_skel.pipeline.stage import Context, Seed, Stretch
from stream_skel.readings import NO_TIME, Batch, Schema
from stream_skel.readings.times import SECOND
from stream_skel.storage import Document

_RHYTHM = "the fleet's usual events at this hour"


def settings_for(measures: Measures, fleet: Settings) -> Settings:
    """Only too much of a measure pages."""
    names = tuple(measure.name for measure in measures.all)
    return Settings(
        schema=Schema(sensors=(*names, _RHYTHM)),
        inputs=(_RHYTHM,),
        direction=dict.fromkeys(names, "up"),
        eagerness=fleet.eagerness,
        seed=fleet.seed,
        fingerprint=fleet.fingerprint,
    )


def levels(counts: np.ndarray) -> np.ndarray:
    """On this scale a small count moves by how many more it is, and a large one by its factor."""
    return np.log1p(counts / TUNING.small_count)


def _counts(levels: np.ndarray) -> np.ndarray:
    return TUNING.small_count * np.expm1(levels.clip(0, 100))


def as_readings(values: np.ndarray) -> Seed:
    """Each is judged alone, as if of another source."""
    seed = as_healthy_seed(Batch(values, np.full(len(values), NO_TIME)))
    seed.mixed = seed.unrelated = True
    return seed


class Conduct(Chain):
    """The fleet's, or one source's. It borrows the shared classifier, for the alerts' names."""

    def __init__(self, context: Context, measures: Measures) -> None:
        super().__init__(context, (Normal, Alerts))
        self.measures = measures
        self._examples: list[words.Example] = []

    def departures(self, values: np.ndarray) -> np.ndarray:
        """Those of many sources' readings, of which nothing is learnt."""
        departures = np.empty_like(values)
        for rows in pooling.in_turn(np.arange(len(values))):
            self.normal.process(stretch := as_readings(values[rows]))
            departures[rows] = stretch.departure
        return departures

    def judge(self, results: Results, readings: Readings, values: np.ndarray) -> np.ndarray:
        """Gives whether an alert is open at each reading."""
        stretch = Stretch(results.batch, readings.rows, values, 0, None, results.told)
        take_as_healthy(stretch)
        self.send(stretch, [self.normal])
        is_out, alerting = stretch.departure.max(axis=1) > 1, np.zeros(len(values), bool)
        # Most sources are never out, and need no record of their readings.
        start = 0 if self.alerts.ledger.readings else np.append(is_out, True).argmax()
        if start < len(values):
            (part := stretch.part(slice(start, None))).first += int(start)
            self._alert(results, part, readings.take(slice(start, None)), readings.take(is_out))
            alerting[start:] = part.alerting
        if self.warmup is not None:
            own, rows = Batch(values, stretch.times), np.arange(len(values))
            self.warmup.take(own, rows, ~is_out, alerting, self.context.settings)
        return alerting

    def learn_past(self, values: np.ndarray) -> None:
        """Make its copy of the fleet's normal its own."""
        adapt(self.normal, as_readings(values))
        self.readings, self.warmup = self.readings + len(values), None

    def _alert(self, results: Results, stretch: Stretch, readings: Readings, out: Readings) -> None:
        batch, measures = results.batch, self.measures

        def recount(row: int, blames: list[Blame], earlier: Account | None) -> Account:
            """Once the short window is calm, the latest events are not those to blame."""
            if earlier is not None and stretch.departure[row, : measures.kinds].max() <= 1:
                return earlier
            examples = self._with_examples(batch, out.take(out.rows <= stretch.rows[row]))
            deeds = words.deeds(measures, stretch.actual[row], stretch.expected[row], blames)
            source = words.sender(batch, stretch.rows[row])
            since = int(stretch.times[row]) - deeds[0].measure.window * SECOND
            examples = [each for each in examples if each.time >= since]
            account = words.account(source, measures, deeds, examples, not self.normal.pooled)
            return account if source == self.name else words.of_crowd(account)

        # An alert shows each count beside the usual one, which a person can check.
        units = np.append(measures.units, 1)
        usual = _counts(stretch.expected)
        stretch.band = (_counts(stretch.expected + stretch.band) - usual) * units
        stretch.actual, stretch.expected = _counts(stretch.actual).round(6) * units, usual * units
        stretch.spread, stretch.figures = stretch.spread * TUNING.small_count * units, None
        stretch.recount, stretch.told_of = recount, results.is_told_of[readings.rows]
        self.alerts.process(stretch)
        stretch.recount = None  # it refers to the stretch, and the cycle would keep the whole batch
        self._examples = self._with_examples(batch, out)

    def _with_examples(self, batch: Batch, out: Readings) -> list[words.Example]:
        latest = out.take(slice(-TUNING.candidates, None))
        new = [
            words.Example.of(self.measures, batch, row, added)
            for row, added in zip(latest.rows.tolist(), latest.added, strict=True)
        ]
        return [*self._examples, *new][-TUNING.candidates :]

    def to_state(self) -> Document:
        examples = msgspec.to_builtins(self._examples)
        return super().to_state() | {"examples": examples}

    def restore(self, state: Document) -> None:
        super().restore(state)
        self._examples = msgspec.convert(state["examples"], list[words.Example])
