"""One source's behaviour on its way through an ordinary normal, to ordinary alerts."""

import functools

import msgspec
import numpy as np

from stream_skel.pipeline.alerts.records import Account, Blame
from stream_skel.pipeline.alerts.stage import Alerts
from stream_skel.pipeline.behaviour import words
from stream_skel.pipeline.behaviour.measures import Measures
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.behaviour.windows import Readings
from stream_skel.pipeline.chain import Chain, as_seed
from stream_skel.pipeline.normal import limits
from stream_skel.pipeline.normal.stage import Normal
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.saved import fill
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.shared.pooling import evenly
from stream_skel.pipeline.stage import Answer, Context, Stretch
from stream_skel.readings import NO_TIME, Batch, Schema
from stream_skel.storage import Document


def settings_for(measures: Measures, fleet: Settings) -> Settings:
    """Each measure is a sensor, and only too much of it pages."""
    names = tuple(measure.name for measure in measures.all)
    return Settings(
        schema=Schema(sensors=names, time_format=fleet.schema.time_format),
        direction=dict.fromkeys(names, "up"),
        raw=True,  # so that a quiet night is not taken for a level that wanders
        eagerness=fleet.eagerness,
        holidays=fleet.holidays,
        seed=fleet.seed,
        fingerprint=fleet.fingerprint,
    )


def _scaled(counts: np.ndarray) -> np.ndarray:
    """Small counts are compared by their difference, and large ones by their ratio."""
    return np.log1p(counts / TUNING.small_count)


def _unscaled(values: np.ndarray) -> np.ndarray:
    return TUNING.small_count * np.expm1(values.clip(0, 100))


def _as_values(stretch: Stretch) -> None:
    """Write what the stages before a normal would: every value is sound, and has no class."""
    count, values = len(stretch), stretch.numbers
    stretch.values, stretch.failing = values, np.zeros(values.shape, bool)
    stretch.intervals, stretch.flagged = np.ones(count), np.zeros(count, bool)
    stretch.labels, stretch.status = np.full(count, None), np.zeros(count, np.int8)


class Conduct(Chain):
    """It borrows the shared classifier, which alerts ask for names."""

    def __init__(self, context: Context, measures: Measures) -> None:
        super().__init__(context, (Normal, Alerts))
        self.measures = measures
        self.usual = np.zeros(len(measures.all))
        """The median counts of the readings from which its normal was learnt."""
        self.has_past = False
        """Whether those were its own."""
        self.gathered: np.ndarray | None = None
        """(k, 1 + m) the times and counts of its ordinary readings, while it gathers a past."""
        self._examples: list[words.Example] = []

    def fit(self, counts: np.ndarray, times: np.ndarray, fleet: np.ndarray | None = None) -> None:
        """Learn from its own readings beside a few of the `fleet`'s, or else from many sources'."""
        self.usual, self.has_past, self.gathered = np.median(counts, 0), fleet is not None, None
        if fleet is not None:
            own = evenly(np.arange(len(counts)), TUNING.most_own_readings)
            counts = np.vstack([counts[own], fleet])
            times = np.append(times[own], np.full(len(fleet), NO_TIME))
        settings = self.context.settings
        random = np.random.default_rng(settings.seed)
        counts = counts * random.lognormal(0, TUNING.chance_share, counts.shape)
        counts += random.poisson(TUNING.chance_events, counts.shape)
        _as_values(seed := as_seed(Batch(_scaled(counts), times)))
        seed.unbounded, seed.mixed = np.zeros(counts.shape[1], bool), fleet is None
        self.learn(seed)
        self.alerts.ledger.usual[1] = counts.std(axis=0) * self.measures.units
        self.normal.pooled = True  # so that an intruder cannot teach it by degrees
        for block in self.normal.blocks:
            for sensor, channels in zip(block.sensors, block.channels, strict=True):
                limits.allow_any_length(sensor, channels, settings.eagerness)

    def start_as(self, fleet: "Conduct") -> None:
        self.normal.start_as(fleet.normal)
        self.usual, self.has_past, self.gathered = fleet.usual.copy(), False, None

    def finds_out(self, batch: Batch, readings: Readings) -> np.ndarray:
        """(k, m) where readings of any sources, each taken alone, are past this normal's limits."""
        stretch = Stretch(batch, readings.rows, _scaled(readings.counts), 0, None, [])
        _as_values(stretch)
        stretch.mixed = True
        self.normal.process(stretch)
        return (stretch.departure > 1) & (readings.counts > self.usual)

    def judge(self, results: Results, readings: Readings) -> np.ndarray:
        """Gives whether an alert is open at each of this source's readings."""
        batch, counts = results.batch, readings.counts
        stretch = Stretch(batch, readings.rows, _scaled(counts), 0, None, results.told)
        _as_values(stretch)
        self.send(stretch, [self.normal])
        # One measure can look high only because the others have fallen, and that is no trouble.
        stretch.trouble *= counts > self.usual
        is_out = stretch.departure.max(axis=1) > 1
        self._to_own_units(stretch, counts)
        out = readings.take(is_out)
        stretch.recount = functools.partial(self._account, stretch, out)
        self.alerts.process(stretch)
        self._examples = self._with_examples(batch, out)
        if self.gathered is not None:
            self._gather(np.column_stack([stretch.times, counts])[~(is_out | stretch.alerting)])
        return stretch.alerting

    def _to_own_units(self, stretch: Stretch, counts: np.ndarray) -> None:
        """An alert shows each count beside the usual one, which a person can check."""
        units = self.measures.units
        stretch.band = np.abs(_unscaled(stretch.expected + stretch.band) - self.usual) * units
        stretch.spread = stretch.spread * (TUNING.small_count + self.usual) * units
        stretch.actual, stretch.figures = counts * units, None
        stretch.expected = np.tile(self.usual * units, (len(counts), 1))

    def _with_examples(self, batch: Batch, out: Readings) -> list[words.Example]:
        latest = out.take(slice(-TUNING.candidates, None))
        new = [
            words.Example.of(self.measures, batch, row, added)
            for row, added in zip(latest.rows.tolist(), latest.added, strict=True)
        ]
        return [*self._examples, *new][-TUNING.candidates :]

    def _account(self, stretch: Stretch, out: Readings, row: int, blames: list[Blame]) -> Account:
        examples = self._with_examples(stretch.batch, out.take(out.rows <= stretch.rows[row]))
        return words.account(str(self.name), self.measures, blames, examples, self.has_past)

    def _gather(self, readings: np.ndarray) -> None:
        """Only one reading is kept of each step of the short window, so that its room is known."""
        assert self.gathered is not None
        both = np.vstack([self.gathered, readings])
        steps = both[:, 0] // (1e6 * TUNING.windows[0] / TUNING.steps)
        is_first = np.diff(steps, prepend=np.nan) != 0
        self.gathered = both[is_first][-TUNING.most_own_readings :]

    def answer(self, answer: Answer) -> None:
        self.normal.answer(answer)

    def take_back(self, answer: Answer) -> None:
        self.normal.take_back(answer)

    def to_state(self) -> Document:
        return super().to_state() | {
            "usual": self.usual,
            "has_past": self.has_past,
            "gathered": self.gathered,
            "examples": msgspec.to_builtins(self._examples),
        }

    def restore(self, state: Document) -> None:
        super().restore(state)
        fill(self.usual, state["usual"])
        self.has_past, self.gathered = bool(state["has_past"]), state["gathered"]
        if self.gathered is not None and self.gathered.shape[1:] != (1 + len(self.usual),):
            raise ValueError("a past of other measures")
        self._examples = msgspec.convert(state["examples"], list[words.Example])
