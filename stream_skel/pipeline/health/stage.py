"""The health stage: what the rest of the pipeline calls."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stream_skel.pipeline import events, saved
from stream_skel.pipeline.health import checking, habits
from stream_skel.pipeline.health.checking import CONDITIONS, SENSOR
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.stage import Context, Seed, Stage, Stretch
from stream_skel.storage import Document

_NOTHING_GARBLED = np.zeros((0, 0), bool)
_LISTED = 8  # distrusted rows that the summary names for one sensor

# The rows of format 1's array of runs.
_FORMAT_1 = (
    *("last", "repeats", "absence", "longest_repeat", "longest_absence"),
    *("seed_size", "to_learn"),
)


class Health(Stage):
    """Withholds the values of sensors that cannot be believed, and reports those sensors."""

    name = "health"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.sensors = self._unseen(len(context.settings.sensors))

    def _unseen(self, count: int) -> np.ndarray:
        """Sensors that learn their usual runs from their first readings."""
        sensors = np.zeros(count, SENSOR)
        sensors["low"], sensors["high"] = -np.inf, np.inf
        sensors["low_code"] = sensors["high_code"] = sensors["last"] = np.nan
        sensors["seed_size"] = sensors["to_learn"] = self.context.settings.warmup
        return sensors

    def prepare(self, seed: Seed) -> None:
        self.sensors = self._unseen(len(self.sensors))
        self.rebaseline(seed)

    def rebaseline(self, seed: Seed) -> None:
        numbers = seed.numbers.copy()
        seen = np.flatnonzero(~np.isnan(numbers).all(0))
        sensors = self._unseen(len(self.sensors))
        sensors["seed_size"] = sensors["to_learn"] = len(seed)
        for j in seen.tolist():
            self._survey(seed, j, numbers[:, j], sensors[j])
        seed.values, failing = np.empty_like(numbers), np.empty(numbers.shape, bool)
        row = -1
        while row < len(seed):
            row = checking.check(numbers, _NOTHING_GARBLED, sensors, row + 1, seed.values, failing)
        for j in np.flatnonzero(sensors["is_meter"]).tolist():
            self._distrust_far_values(seed, j, seed.values[:, j])
        seed.distrusted |= np.isnan(seed.values).all(1) & (not seed.batch.categories)
        sensors["to_learn"] = sensors["repeats"] = sensors["absence"] = sensors["condition"] = 0
        self.sensors[seen] = sensors[seen]

    def _survey(self, seed: Seed, j: int, column: np.ndarray, sensor: saved.Record) -> None:
        """Learn a sensor's habits, and take its glitches out of `column`."""
        settings, values = self.context.settings, column[~np.isnan(column)]
        name = settings.sensors[j]
        if not settings.raw and habits.is_meter(values):
            sensor["is_meter"] = 1
            seed.treatments[name].append("a meter, judged by its increments")
        elif turn := habits.full_turn(name, values):
            sensor["turn"], sensor["heading"] = turn, habits.heading(values, turn)
            seed.treatments[name].append(f"an angle, of which a full turn is {turn:.3g}")
        else:
            codes = self._distrust_far_values(seed, j, column)
            sensor["low_code"], sensor["high_code"] = codes
            sensor["low"], sensor["high"] = np.nanmin(column), np.nanmax(column)
            seed.treatments[name] += [f"{c:g} is an error code" for c in codes if not np.isnan(c)]

    def _distrust_far_values(self, seed: Seed, j: int, column: np.ndarray) -> list[float]:
        """Make them NaN, and give the error codes. A class that is far as a whole is believed."""
        present = np.flatnonzero(~np.isnan(column))
        wrong, codes = habits.far_values(column[present])
        rows = present[wrong].tolist()
        if rows and seed.given is not None:
            labels = [seed.given[row] for row in rows]
            rare = {y for y in set(labels) if 2 * labels.count(y) > seed.given.count(y)}
            rows = [row for row, label in zip(rows, labels, strict=True) if label not in rare]
        if not rows:
            return [np.nan, np.nan]
        column[rows] = np.nan
        places = [str(seed.at(row).get("row", row)) for row in rows[:_LISTED]]
        more = f" and {len(rows) - _LISTED:,} more" if len(rows) > _LISTED else ""
        name, plural = self.context.settings.sensors[j], "s" * (len(rows) > 1)
        where = f"row{plural} {', '.join(places)}{more}"
        seed.notes.append(("Distrusted", f"{name} in {where}: far from all its other values"))
        return codes

    def process(self, stretch: Stretch) -> None:
        numbers, garbled, sensors = stretch.numbers, stretch.garbled, self.sensors
        garbled = _NOTHING_GARBLED if garbled is None else garbled
        values = stretch.values = np.empty_like(numbers)
        failing = stretch.failing = np.empty(numbers.shape, bool)
        row = -1
        while True:
            before = sensors["condition"].copy()
            row = checking.check(numbers, garbled, sensors, row + 1, values, failing)
            if row == len(numbers):
                return
            for j in np.flatnonzero(sensors["condition"] != before).tolist():
                stretch.tell(row, self._event(j, bool(failing[row, j])))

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

    def widen(self) -> None:
        more = len(self.context.settings.sensors) - len(self.sensors)
        self.sensors = np.concatenate([self.sensors, self._unseen(more)])

    def describe(self) -> Iterator[tuple[str, Any]]:
        conditions = map(int, self.sensors["condition"].tolist())
        named = zip(self.context.settings.sensors, conditions, strict=True)
        yield "sensors", {name: CONDITIONS[condition] for name, condition in named if condition}

    def to_state(self) -> Document:
        return {"sensors": saved.flat(self.sensors)}

    def restore(self, state: Document, version: int) -> None:
        saved.fill_records(self.sensors, state["sensors"])
        if not np.isin(self.sensors["condition"], range(len(CONDITIONS))).all():
            raise ValueError("a sensor in an unknown condition")

    def migrate(self, source: Document, settings: Document) -> None:
        for field, row in zip(_FORMAT_1, source["health"], strict=True):
            self.sensors[field] = row
