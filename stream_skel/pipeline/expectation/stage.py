"""The expectation stage: what the rest of the pipeline calls."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from stream_skel.pipeline import saved
from stream_skel.pipeline.expectation import migration, seeding, wander
from stream_skel.pipeline.expectation.allowances import Allowances
from stream_skel.pipeline.expectation.fitting import fit_normal
from stream_skel.pipeline.expectation.judging import (
    NO_FLAGS,
    NO_NUMBERS,
    Readings,
    Verdicts,
    judge,
)
from stream_skel.pipeline.expectation.modes import Modes, without_modes
from stream_skel.pipeline.expectation.normal import Normal
from stream_skel.pipeline.expectation.tuning import RELATION
from stream_skel.pipeline.stage import Answer, Context, Seed, Stage, Stretch
from stream_skel.storage import Document

_WORST = 3  # sensors whose actual and expected values a status gives


class Expectation(Stage):
    """Judges each sensor against what the other sensors and its own past lead one to expect."""

    name = "expectation"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        count = len(context.settings.sensors)
        self.normal, self.allowances = Normal(count), Allowances()
        self.followers = np.zeros(count, wander.FOLLOWER)
        self.modes: list[Modes] = []
        self.timed = False
        self.migrated = False
        """Whether its classifier learnt the time features of format 1."""
        self.seeded = False
        """False for a classifier that was made elsewhere, which alone judges until a rebaseline."""
        self.first_values: dict[int, list[float]] = {j: [] for j in range(count)}
        """Of each sensor that has no normal yet, and learns one from them."""
        self.latest = np.full((2, count), np.nan)
        """The actual and expected values of the last reading."""

    def prepare(self, seed: Seed) -> None:
        self.timed |= seeding.choose_followers(seed, self.context.settings, self.followers)
        self.followers["level"] = np.nan
        seed.timed, seed.features = self.timed, self._features(seed, np.zeros(seed.values.shape))
        self.followers["level"] = np.nan  # time may pass before the first live reading

    def fit(self, seed: Seed) -> None:
        old, old_modes, names = self.normal, self.modes, self.context.settings.sensors
        self.normal, self.modes = seeding.learn_normal(seed, self.context.settings, self.followers)
        for j in np.flatnonzero(self.normal.sensors["scale"] == 0).tolist():
            self.normal.take(j, old, j)
            seeding.keep_shifts(seed, j, old_modes, self.modes)
        lacking = np.flatnonzero(self.normal.sensors["scale"] == 0).tolist()
        self.first_values = {j: [] for j in lacking}
        for j in lacking:
            seed.treatments[names[j]].append("too few values, so it learns from its first readings")
        self.seeded = True
        self.inherit(self)
        seed.spread = self.normal.sensors["spread"].copy()

    def inherit(self, old: "Expectation") -> None:
        """Keep allowing the passing departures that an operator called normal before this seed."""
        self.allowances = Allowances(granted=[a for a in old.allowances.granted if a.passing])
        self.allowances.apply(self.normal, self.context.settings.sensors, self.allowances.granted)

    def process(self, stretch: Stretch) -> None:
        self.allowances.withhold(stretch, self.context.settings.sensors)
        values = stretch.actual = stretch.values
        shifted, modes = without_modes(self.modes, stretch, values)
        if stretch.failing.any():
            stretch.actual = np.where(stretch.failing, stretch.numbers, values)
            shifted = np.where(stretch.failing, stretch.numbers, shifted)
        readings = self._readings(stretch, shifted, modes)
        verdicts = Verdicts.empty(*values.shape)
        start = 0
        while start < len(values):
            stop = self._next_to_learn(values, start) if self.first_values else len(values)
            self._judge(readings._replace(values=readings.values[:stop]), verdicts, start)
            if self.first_values:
                self._collect(values[start:stop])
            start = stop
        stretch.expected, stretch.band, stretch.departure, stretch.trouble = verdicts[:4]
        if self.modes:
            stretch.expected += np.nan_to_num(values - readings.values)
        stretch.excess, stretch.timed = verdicts.excess, self.timed
        stretch.spread = self.normal.sensors["spread"].copy()
        stretch.features = self._features(stretch, stretch.departure)
        self.latest[0], self.latest[1] = stretch.actual[-1], stretch.expected[-1]

    def _readings(self, stretch: Stretch, values: np.ndarray, modes: np.ndarray) -> Readings:
        settings, vouched = self.context.settings, NO_FLAGS
        if stretch.given is not None:
            healthy = set(filter(self._is_healthy, set(stretch.given) - {None}))
            vouched = np.fromiter(map(healthy.__contains__, stretch.given), bool, len(stretch))
        if stretch.seconds is None or settings.lasting_seconds is None:
            seconds, lasting = NO_NUMBERS, float(settings.lasting or 0)
        else:
            seconds, lasting = stretch.seconds, float(settings.lasting_seconds)
        return Readings(
            values,
            stretch.failing,
            stretch.intervals,
            modes if self.modes else NO_NUMBERS,
            vouched,
            seconds,
            lasting,
            stretch.first,
        )

    def _is_healthy(self, label: Any) -> bool:
        classifier, normal = self.context.stages["classifier"], self.context.settings.normal
        if classifier.model.class_name(label) is None:
            return not normal or label in normal
        return classifier.alerting_class(label) is None

    def _judge(self, readings: Readings, verdicts: Verdicts, start: int) -> None:
        normal, names = self.normal, self.context.settings.sensors
        while (row := judge(readings, normal, verdicts, start)) < len(readings.values):
            for j in np.flatnonzero(normal.sensors["ended"]).tolist():
                self.allowances.end_spell(normal, j, names[j], readings.first + row)
            normal.sensors["ended"], start = 0, row + 1

    def _features(self, stretch: Stretch, departure: np.ndarray) -> np.ndarray:
        if not (self.timed or self.migrated):
            return stretch.values
        features = np.empty_like(stretch.values)
        wander.follow(stretch.values, departure, self.followers, features)
        return features

    def _next_to_learn(self, values: np.ndarray, start: int) -> int:
        """The row after that at which a sensor with no normal has sent enough for one."""
        stop, needed = len(values), self.context.settings.warmup
        for j, collected in self.first_values.items():
            rows = np.flatnonzero(~np.isnan(values[start:stop, j]))[needed - len(collected) - 1 :]
            stop = start + int(rows[0]) + 1 if len(rows) else stop
        return stop

    def _collect(self, values: np.ndarray) -> None:
        settings = self.context.settings
        for j, collected in list(self.first_values.items()):
            collected += values[~np.isnan(values[:, j]), j].tolist()
            if len(collected) >= settings.warmup:
                column = np.array(self.first_values.pop(j))[:, None]
                self.normal.take(j, fit_normal(column, settings.eagerness), 0)
                if not self.seeded:  # nothing says that those readings were healthy, or all modes
                    self.normal.channels["above"][j] = self.normal.channels["below"][j] = np.inf

    def widen(self) -> None:
        old, count = len(self.followers), len(self.context.settings.sensors)
        self.normal = self.normal.widened(count)
        self.followers = np.concatenate([self.followers, np.zeros(count - old, wander.FOLLOWER)])
        self.latest = np.pad(self.latest, [(0, 0), (0, count - old)], constant_values=np.nan)
        self.first_values |= {j: [] for j in range(old, count)}
        for mode in self.modes:
            mode.widen(count)

    def answer(self, answer: Answer) -> None:
        if answer.kind != "fault":
            self.allowances.grant(answer, self.normal, self.context.settings.sensors)

    def take_back(self, answer: Answer) -> None:
        if answer.kind != "fault":
            self.allowances.withdraw(answer.alert, self.normal, self.context.settings.sensors)

    def describe(self) -> Iterator[tuple[str, Any]]:
        names, sensors = self.context.settings.sensors, self.normal.sensors
        drifts = (sensors["drift"] - self.normal.channels["middle"][:, RELATION]) * sensors["scale"]
        varied = np.flatnonzero(sensors["high"] > sensors["low"]).tolist()
        moves = {j: float(drifts[j] / sensors["spread"][j]) for j in varied}
        wanders = (self.followers["gain"] + sensors["wanders"]).tolist()
        yield "wander", {names[j]: move for j, move in moves.items() if wanders[j]}
        yield "drift", {names[j]: move for j, move in moves.items() if not wanders[j]}
        judged = np.flatnonzero(np.isfinite(self.latest).all(0))
        worst = judged[np.argsort(-np.abs(sensors["departure"][judged]), kind="stable")[:_WORST]]
        yield "worst", {names[j]: tuple(self.latest[:, j].tolist()) for j in worst.tolist()}

    def to_state(self) -> Document:
        return {
            "normal": self.normal.to_state(),
            "allowances": msgspec.msgpack.encode(self.allowances),
            "followers": saved.flat(self.followers),
            "modes": [mode.to_state() for mode in self.modes],
            "flags": [self.timed, self.migrated, self.seeded],
            "first_values": [[j, list(values)] for j, values in self.first_values.items()],
            "latest": self.latest.copy(),
        }

    def restore(self, state: Document, version: int) -> None:
        count, settings = len(self.followers), self.context.settings
        self.normal.restore(state["normal"])
        self.allowances = msgspec.msgpack.decode(state["allowances"], type=Allowances)
        saved.fill_records(self.followers, state["followers"])
        saved.fill(self.latest, state["latest"])
        self.modes = [Modes.from_state(m, count, len(settings.categories)) for m in state["modes"]]
        self.timed, self.migrated, self.seeded = map(bool, state["flags"])
        first_values = msgspec.convert(state["first_values"], list[tuple[int, list[float]]])
        if not all(0 <= j < count and len(values) < settings.warmup for j, values in first_values):
            raise ValueError("the first values of another sensor")
        self.first_values = dict(first_values)

    def migrate(self, source: Document, settings: Document) -> None:
        if source["classifier"] is not None:
            migration.take_over(self.normal, self.followers, source)
            self.migrated, self.first_values = bool(settings["rates"] or settings["smoothed"]), {}
