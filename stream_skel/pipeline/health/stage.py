"""The health stage: what the rest of the pipeline calls."""

from collections.abc import Iterator
from dataclasses import astuple
from typing import Any

import msgspec
import numpy as np

from stream_skel.pipeline import events, saved
from stream_skel.pipeline.alerts.records import Moment
from stream_skel.pipeline.health import angles, checking
from stream_skel.pipeline.health.checking import CONDITIONS, SENSOR
from stream_skel.pipeline.health.clock import Clock
from stream_skel.pipeline.health.surveying import distrust, spikes_in, survey
from stream_skel.pipeline.health.tuning import TUNING
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.stage import Context, Seed, Stage, Stretch
from stream_skel.readings.times import NO_TIME, iso
from stream_skel.storage import Document

NOTHING_GARBLED = np.zeros((0, 0), bool)
_FIELDS_OF_VERSION_1 = 24
_SURVEYED = (
    *("low", "high", "low_code", "high_code", "turn", "heading", "revolves"),
    *("is_meter", "elapsed", "rows", "rate"),
)
"""The fields of a sensor that say how to read it, and where a meter stands."""


class Health(Stage):
    """Withholds the values of sensors that cannot be believed, and reports those sensors."""

    name = "health"
    version = 2

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.sensors = self._unseen(len(context.settings.sensors))
        self.clock = Clock()
        self._since: dict[str, tuple[int, int]] = {}
        """The reading and the time at which each sensor's present condition began."""
        self._unsurveyed: list[int] = []
        """The sensors that are kept from the classifier, since it would learn a meter's total."""

    def _unseen(self, count: int) -> np.ndarray:
        """Sensors that learn their usual runs from their first readings."""
        sensors = np.zeros(count, SENSOR)
        sensors["low"], sensors["high"] = -np.inf, np.inf
        sensors["low_code"] = sensors["high_code"] = sensors["last"] = np.nan
        sensors["is_learning"] = 1
        return sensors

    def prepare(self, seed: Seed) -> None:
        self.sensors = self._unseen(len(self.sensors))
        self.rebaseline(seed)

    def rebaseline(self, seed: Seed) -> None:
        self.clock.fit(seed.times)
        seen, sensors = self._survey(seed, self.clock.intervals(seed.times))
        seed.distrusted |= np.isnan(seed.values).all(1) & (not seed.batch.categories)
        sensors["is_learning"] = sensors["repeats"] = sensors["absence"] = sensors["condition"] = 0
        self.sensors[seen] = sensors[seen]

    def take_on(self, seed: Seed, counts: np.ndarray) -> None:
        """Survey the sensors of a seed that ends with the latest reading. They keep their runs.

        It may skip readings, so `counts` has the source's reading count at each of its rows.
        """
        by_clock = Clock(self.clock.usual).intervals(seed.times)
        by_count = np.diff(counts, prepend=counts[0] - 1)
        seen, sensors = self._survey(seed, np.where(by_clock == 1, by_count, by_clock))
        for field in _SURVEYED:
            self.sensors[field][seen] = sensors[field][seen]

    def _survey(self, seed: Seed, intervals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Write a seed's values. Gives the places of the sensors that it has, and all records."""
        sensors = self._unseen(len(self.sensors))
        numbers = survey(seed, self.context.settings, sensors, self.sensors)
        seed.values, failing, row = np.empty_like(numbers), np.empty(numbers.shape, bool), -1
        while row < len(seed):
            row = checking.check(
                numbers, NOTHING_GARBLED, intervals, sensors, row + 1, seed.values, failing
            )
        for j in np.flatnonzero(sensors["is_meter"]).tolist():
            column = seed.values[:, j]
            distrust(seed, self.context.settings.sensors[j], column, spikes_in(column))
        seed.features, seed.unbounded = seed.values, sensors["revolves"] > 0
        return np.flatnonzero(~np.isnan(seed.numbers).all(0)), sensors

    def wait_for(self, places: list[int], to_survey: bool) -> None:
        """These sensors are warming up, and only they may go on learning their usual runs."""
        learning = self.sensors["is_learning"]
        kept, self._unsurveyed = learning[places], places if to_survey else []
        learning[:], learning[places] = 0, kept

    def process(self, stretch: Stretch) -> None:
        numbers, garbled, sensors = stretch.numbers, stretch.batch.garbled, self.sensors
        garbled = NOTHING_GARBLED if garbled is None else garbled[stretch.rows]
        values = stretch.values = stretch.features = np.empty_like(numbers)
        failing = stretch.failing = np.empty(numbers.shape, bool)
        intervals = stretch.intervals = self.clock.intervals(stretch.times)
        row = -1
        while True:
            before = sensors["condition"].copy()
            row = checking.check(numbers, garbled, intervals, sensors, row + 1, values, failing)
            if row == len(numbers):
                break
            self._tell(stretch, row, before)
        if self._unsurveyed:
            stretch.features = values.copy()
            stretch.features[:, self._unsurveyed] = np.nan

    def is_calm(self) -> bool:
        return True

    def catch_up(self, stretch: Stretch, before: np.ndarray) -> None:
        """For readings that `check` has had, from the conditions `before`."""
        stretch.intervals = self.clock.intervals(stretch.times)
        self._tell(stretch, len(stretch) - 1, before)

    def _tell(self, stretch: Stretch, row: int, before: np.ndarray) -> None:
        for j in (self.sensors["condition"] != before).nonzero()[0].tolist():
            stretch.tell(row, self._event(j, bool(stretch.failing[row, j])))
            self._note_start(j, stretch.first + row, int(stretch.times[row]))

    def _note_start(self, j: int, reading: int, time: int) -> None:
        """A sensor is called frozen or silent only once it has been so for a while."""
        sensor = self.sensors[j]
        runs = {checking.FROZEN: sensor["repeats"], checking.SILENT: sensor["absence"]}
        ago = int(runs.get(sensor["condition"], 1)) - 1
        time -= 0 if time == NO_TIME else ago * self.clock.usual
        self._since[self.context.settings.sensors[j]] = max(reading - ago, 0), time

    def show(self, stretch: Stretch) -> None:
        """Once a stretch has been judged, put its values as an operator knows them."""
        angles.put_on_scale(stretch, self.sensors)

    def _event(self, j: int, is_code: bool) -> Event:
        sensor, name = self.sensors[j], self.context.settings.sensors[j]
        kind: Any = CONDITIONS[int(sensor["condition"])] or "recovered"
        sent = f"the error code {sensor['last']:g}" if is_code else "text, or no usable number"
        text = {
            "frozen": f"has frozen at {sensor['last']:g} for {sensor['repeats']:,.0f} readings",
            "silent": f"has been silent for {sensor['absence']:,.0f} readings",
            "garbled": f"sends {sent}",
            "recovered": "has recovered",
        }[kind]
        return events.event(kind, self.context.name, None, f"sensor {name} {text}", sensor=name)

    def error_codes(self) -> np.ndarray:
        """(2, d) each sensor's low and high one, or NaN."""
        return np.array([self.sensors["low_code"], self.sensors["high_code"]])

    def widen(self) -> None:
        more = len(self.context.settings.sensors) - len(self.sensors)
        self.sensors = np.concatenate([self.sensors, self._unseen(more)])

    @property
    def longest_gap(self) -> int:
        """The longest usual time between two readings, in microseconds; 0 if it is not known."""
        return max(self.clock.usual, self.clock.longest)

    def describe(self) -> Iterator[tuple[str, Any]]:
        conditions = map(int, self.sensors["condition"].tolist())
        named = zip(self.context.settings.sensors, conditions, strict=True)
        bad = {name: CONDITIONS[condition] for name, condition in named if condition}
        yield "sensors", bad
        since = {name: self._since[name] for name in bad if name in self._since}
        yield "sensors_since", {name: Moment(n, iso(time)) for name, (n, time) in since.items()}

    def to_state(self) -> Document:
        clock = list(astuple(self.clock))
        return {"sensors": saved.flat(self.sensors), "clock": clock, "since": dict(self._since)}

    def restore(self, state: Document, version: int) -> None:
        sensors = state["sensors"]
        if version == 1:  # its records ended before the last fields of a meter
            old = sensors.reshape(len(self.sensors), _FIELDS_OF_VERSION_1)
            sensors = np.pad(old, [(0, 0), (0, len(SENSOR.fields or ()) - old.shape[1])]).ravel()
        saved.fill_records(self.sensors, sensors)
        self.clock = Clock(*map(int, state["clock"]))
        self._since = msgspec.convert(state.get("since", {}), dict[str, tuple[int, int]])
        if not {*self.sensors["condition"].tolist()} <= {*range(len(CONDITIONS))}:
            raise ValueError("a sensor in an unknown condition")

    def take_over(self, source: Document) -> None:
        """Format 1 kept only the longest runs, and let a sensor rest if that was a long one."""
        sensors = self.sensors
        sensors["last"], sensors["repeats"], sensors["absence"] = source["health"][:3]
        repeats, absence, size, to_learn = source["health"][3:]
        sensors["seed_size"], sensors["is_learning"] = size - to_learn, to_learn > 0
        sensors["usual_repeats"] = sensors["longest_repeats"] = repeats
        sensors["usual_absence"] = sensors["longest_absence"] = absence
        sensors["moves"] = np.where(repeats >= TUNING.resting_share * size, 0, size - to_learn)
