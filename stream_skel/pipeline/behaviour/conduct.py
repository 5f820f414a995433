"""Behaviour on its way through an ordinary normal, to ordinary alerts."""

from collections.abc import Container

import msgspec
import numpy as np

from stream_skel.pipeline.alerts.records import Account, Blame
from stream_skel.pipeline.alerts.stage import Alerts
from stream_skel.pipeline.behaviour import words
from stream_skel.pipeline.behaviour.measures import Measures
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.behaviour.windows import Readings
from stream_skel.pipeline.chain import Chain, as_seed
from stream_skel.pipeline.normal.stage import Normal
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.stage import Context, Seed, Stretch
from stream_skel.readings import NO_TIME, Batch, Schema
from stream_skel.storage import Document

_TRIED = np.arange(0, 10, 0.02)  # excesses, up to some hundred thousand events


def settings_for(measures: Measures, fleet: Settings) -> Settings:
    """Each measure is a sensor, and only too much of it pages."""
    names = tuple(measure.name for measure in measures.all)
    return Settings(
        schema=Schema(sensors=names),
        direction=dict.fromkeys(names, "up"),
        eagerness=fleet.eagerness,
        seed=fleet.seed,
        fingerprint=fleet.fingerprint,
    )


def excess(counts: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """What a normal judges: how many more than usual a small count is, and how many times as many
    a large one. Fewer than usual is no sign of anything, and would only widen the limits."""
    return np.log((counts + TUNING.small_count) / (usual + TUNING.small_count)).clip(min=0)


def _as_values(stretch: Stretch) -> None:
    """Write what the stages before a normal would: every value is sound, and has no class."""
    count, values = len(stretch), stretch.numbers
    stretch.values, stretch.failing = values, np.zeros(values.shape, bool)
    stretch.intervals, stretch.flagged = np.ones(count), np.zeros(count, bool)
    stretch.labels, stretch.status = np.full(count, None), np.zeros(count, np.int8)


def _of_many(values: np.ndarray) -> Seed:
    _as_values(seed := as_seed(Batch(values, np.full(len(values), NO_TIME))))
    seed.mixed = True
    return seed


class Conduct(Chain):
    """The fleet's, or one source's. It borrows the shared classifier, for the alerts' names."""

    def __init__(self, context: Context, measures: Measures) -> None:
        super().__init__(context, (Normal, Alerts))
        self.measures = measures
        self._examples: list[words.Example] = []

    def fit(self, counts: np.ndarray, usual: np.ndarray) -> None:
        """Learn from many sources' readings.

        Each measure is judged alone. They rise together in an attack, and would excuse each other.
        """
        random = np.random.default_rng(self.context.settings.seed)
        counts = counts * random.lognormal(0, TUNING.chance_share, counts.shape)
        counts += random.poisson(TUNING.chance_events, counts.shape)
        seed = _of_many(excess(counts, usual))
        seed.unbounded, seed.unrelated = np.zeros(counts.shape[1], bool), True
        self.learn(seed)

    def limits(self) -> np.ndarray:
        """(m,) the most excess that its normal allows a lone reading, found by asking it."""
        self.normal.process(trial := _of_many(np.outer(_TRIED, np.ones(len(self.measures.all)))))
        is_out = trial.departure > 1
        return np.where(is_out.any(axis=0), _TRIED[is_out.argmax(axis=0)], np.inf)

    def judge(
        self, results: Results, readings: Readings, usual: np.ndarray, pasts: Container[str]
    ) -> np.ndarray:
        """Gives whether an alert is open at each reading. `pasts` are of the sources with one."""
        values = excess(readings.counts, usual)
        _as_values(stretch := Stretch(results.batch, readings.rows, values, 0, None, results.told))
        self.send(stretch, [self.normal])
        stretch.departure *= values > 0  # a smoothed one outlasts its cause
        self._to_own_units(stretch, readings.counts, usual)
        out = readings.take(stretch.departure.max(axis=1) > 1)

        def recount(row: int, blames: list[Blame], earlier: Account | None) -> Account:
            """Once the short window is calm, the latest events are not those to blame."""
            short = len(self.measures.all) // len(self.measures.windows)
            if earlier is not None and stretch.departure[row, :short].max() <= 1:
                return earlier
            examples = self._with_examples(results.batch, out.take(out.rows <= stretch.rows[row]))
            deeds = words.deeds(self.measures, stretch.actual[row], stretch.expected[row], blames)
            source = words.sender(results.batch, stretch.rows[row])
            account = words.account(source, self.measures, deeds, examples, source in pasts)
            return account if source == self.name else words.of_crowd(account)

        stretch.recount, stretch.told_of = recount, results.is_told_of[readings.rows]
        self.alerts.process(stretch)
        self._examples = self._with_examples(results.batch, out)
        return stretch.alerting

    def _to_own_units(self, stretch: Stretch, counts: np.ndarray, usual: np.ndarray) -> None:
        """An alert shows each count beside the usual one, which a person can check."""
        units, limit = self.measures.units, (stretch.expected + stretch.band).clip(0, 100)
        stretch.band = (usual + TUNING.small_count) * np.expm1(limit) * units
        stretch.spread = stretch.spread * TUNING.small_count * units
        stretch.actual, stretch.expected, stretch.figures = counts * units, usual * units, None

    def _with_examples(self, batch: Batch, out: Readings) -> list[words.Example]:
        latest = out.take(slice(-TUNING.candidates, None))
        new = [
            words.Example.of(self.measures, batch, row, added)
            for row, added in zip(latest.rows.tolist(), latest.added, strict=True)
        ]
        return [*self._examples, *new][-TUNING.candidates :]

    def to_state(self) -> Document:
        return super().to_state() | {"examples": msgspec.to_builtins(self._examples)}

    def restore(self, state: Document) -> None:
        super().restore(state)
        self._examples = msgspec.convert(state["examples"], list[words.Example])
