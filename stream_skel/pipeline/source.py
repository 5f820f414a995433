"""One source: its time features, its model and its alerts."""

from collections.abc import Callable, Sequence

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model import SkeletonClassifier
from stream_skel.model.records import STATUSES, Decisions, Label
from stream_skel.pipeline import events, saved, wandering
from stream_skel.pipeline.alerts.stage import Alerts
from stream_skel.pipeline.health import Health
from stream_skel.pipeline.records import Event, Position, Refusal
from stream_skel.pipeline.settings import MIN_SEED, Settings
from stream_skel.pipeline.sheet import Sheet
from stream_skel.pipeline.status import SourceStatus
from stream_skel.pipeline.warmup import Warmup
from stream_skel.pipeline.window import Window
from stream_skel.storage import Document

_KNOWN = STATUSES.index("known")


def new_model(settings: Settings) -> SkeletonClassifier:
    return SkeletonClassifier(settings.false_alarm_rate, settings.disturbance, settings.seed)


class Source:
    """Readings are worked through in stretches, cut wherever the next step depends on the last.

    The cuts fall at the same readings however the stream is batched: at the end of a warm-up, and
    around a label that the model may not have met.
    """

    def __init__(self, name: str | None, settings: Settings, partition: int | None = None) -> None:
        self.name, self.settings = name, settings
        self.model: SkeletonClassifier | None = None
        self.warmup: Warmup | None = None
        self.window = Window(settings)
        self.health = Health(len(settings.columns), settings.warmup)
        self.alerts = Alerts(name, settings.columns, partition)
        self.readings = 0
        self.owner: int | None = None
        """The partition that gets its readings."""
        self.met_labels: set[Label | None] = {None}
        """Labels that need no check before the model gets them. Only a cache."""

    def bootstrap(
        self,
        rows: np.ndarray,
        labels: Sequence[Label | None] | None,
        progress: Callable[[float], None] | None = None,
    ) -> int:
        """Learn from a seed, and give the number of first readings left out as a transient.

        With one normal class, a reading with no label belongs to it.
        """
        settings = self.settings
        if len(settings.normal) == 1:
            labels = [settings.normal[0] if y is None else y for y in labels or [None] * len(rows)]
        if labels is not None and all(label is None for label in labels):
            labels = None
        model = new_model(settings)
        window, features = self._fit_window(rows, labels)
        skipped = len(rows) - len(features)
        labels = labels and labels[skipped:]
        model.bootstrap(features, labels, features=settings.features, progress=progress)
        if settings.normal:
            for label in dict.fromkeys(labels or ()):
                if label is not None and label not in settings.normal:
                    model.set_alert(label, True)
        self.model, self.window, self.warmup = model, window, None
        self._learn_health(rows)
        return skipped

    def rebaseline(self, rows: np.ndarray) -> None:
        """Take these readings as the new normal."""
        assert self.model is not None
        window, features = self._fit_window(rows, None)
        self.model.rebaseline(features)
        self.window, self.warmup, self.met_labels = window, None, {None}
        self._learn_health(rows)

    def _fit_window(
        self, rows: np.ndarray, labels: Sequence[Label | None] | None
    ) -> tuple[Window, np.ndarray]:
        """A fresh window, and the features of the rows after any start-up transient."""
        window = Window(self.settings)
        if not self.settings.timed:
            return window, rows
        usual = wandering.usual_rows(rows, labels, self.settings.normal)
        if len(usual) == len(rows) and len(rows) - (skip := wandering.start_up(rows)) >= MIN_SEED:
            rows = usual = rows[skip:]
        window.fit(usual)
        return window, window.transform(rows)

    def _learn_health(self, rows: np.ndarray) -> None:
        self.health = Health(rows.shape[1], len(rows))
        self.health.update(rows)

    def start_warmup(self, reason: str, at: Position | None) -> Event:
        count = self.settings.warmup
        self.warmup = Warmup(count)
        text = f"{reason}; warming up on the next {count:,} readings, which are taken as normal"
        return events.event("warming", self.name, None, text, at=at, readings=count)

    def ready(self, readings: int, at: Position | None) -> Event:
        text = f"learnt what is normal from {readings:,} readings"
        return events.event("ready", self.name, None, text, at=at, readings=readings)

    def process(self, sheet: Sheet, start: int, stop: int) -> None:
        """Answer the sheet's places from `start` to `stop`."""
        if self.model is None and self.warmup is None:
            sheet.tell(start, self.start_warmup("a new source", sheet.at(start)))
        while start < stop:
            end = stop if self.warmup is None else min(stop, start + self.warmup.remaining)
            if self.model is not None and sheet.given is not None:
                end = self._end_of_met_labels(sheet.given, start, end)
                if end == start:
                    self._meet_label(sheet, start, sheet.given[start])
                    start += 1
                    continue
            self._step(sheet, start, end)
            start = end

    def _end_of_met_labels(self, labels: list[Label | None], start: int, end: int) -> int:
        met = self.met_labels
        if met.issuperset(map(labels.__getitem__, range(start, end))):
            return end
        return next(place for place in range(start, end) if labels[place] not in met)

    def _meet_label(self, sheet: Sheet, place: int, label: Label) -> None:
        assert self.model is not None
        if message := self.model.label_refusal(label):
            sheet.refuse(place, Refusal("label", message))
            return
        if not str(label).startswith(self.model.proposal_prefix):  # a proposal may expire
            self.met_labels.add(label)
        self._step(sheet, place, place + 1)

    def _step(self, sheet: Sheet, start: int, end: int) -> None:
        rows = sheet.rows[start:end]
        labels = None if sheet.given is None else sheet.given[start:end]
        self.readings += end - start
        self.health.update(rows)
        normal = np.ones(end - start, bool) if self.warmup else None
        if self.model is not None:
            decisions = self.model.observe_rows(self.window.transform(rows), labels)
            if normal is not None:  # only a named fault is not taken as normal
                decisions.flagged[decisions.status != _KNOWN] = False
                normal = ~decisions.flagged
            self._answer(sheet, start, end, decisions)
        if normal is not None:
            self._warm(sheet, start, end, normal)

    def _answer(self, sheet: Sheet, start: int, end: int, decisions: Decisions) -> None:
        assert self.model is not None
        sheet.labels[start:end] = np.array(decisions.labels, object)[decisions.codes]
        sheet.status[start:end] = decisions.status
        sheet.novelty[start:end] = decisions.novelty
        healthy = self.settings.normal
        for change in decisions.changes:
            if change.kind == "added" and healthy and change.name not in healthy:
                self.model.set_alert(change.name, True)
            place = start + change.row
            sheet.tell(place, events.changed(self.name, change, sheet.at(place)))
        alerting = sheet.alerting[start:end]
        for row, event in self.alerts.update(decisions, alerting, lambda i: sheet.at(start + i)):
            sheet.tell(start + row, event)

    def _warm(self, sheet: Sheet, start: int, end: int, normal: np.ndarray) -> None:
        warmup, settings = self.warmup, self.settings
        assert warmup is not None
        places = start + np.flatnonzero(normal)
        given = sheet.given
        warmup.add(sheet.rows[places], None if given is None else [given[i] for i in places])
        sheet.warming[start:end] = True
        if len(settings.normal) == 1:
            sheet.labels[places], sheet.status[places] = settings.normal[0], _KNOWN
            sheet.novelty[places] = 0.0
        warmup.remaining -= end - start
        if warmup.remaining == 0:
            if len(warmup.labels) < max(MIN_SEED, settings.warmup // 2):  # named faults filled it
                warmup.remaining = settings.warmup // 2
            else:
                sheet.tell(end - 1, self._finish(warmup, sheet.at(end - 1)))

    def _finish(self, warmup: Warmup, at: Position) -> Event:
        rows = warmup.rows(len(self.settings.columns))
        try:
            if self.model is None:
                self.bootstrap(rows, warmup.labels)
            else:
                self.rebaseline(rows)
        except SkelError as error:
            return self.start_warmup(f"could not learn from its readings ({error})", at)
        return self.ready(len(rows), at)

    def status(self) -> SourceStatus:
        columns = self.settings.columns
        missing, frozen = self.health.faults()
        return SourceStatus(
            name=self.name,
            model=self.model,
            warming=self.warmup is not None,
            readings=self.readings,
            alert=self.alerts.id,
            alert_class=None if self.alerts.id is None else self.alerts.label,
            levels=self.window.levels(),
            missing=tuple(columns[j] for j in missing),
            frozen=tuple(columns[j] for j in frozen),
        )

    def to_state(self) -> Document:
        return {
            "owner": self.owner,
            "classifier": None if self.model is None else self.model.to_state(),
            "warmup": None if self.warmup is None else self.warmup.to_state(),
            "window": self.window.state,
            "health": self.health.state,
            "alerts": self.alerts.to_state(),
            "readings": self.readings,
        }

    def restore(self, state: Document) -> None:
        columns = len(self.settings.columns)
        if state["classifier"] is not None:
            self.model = SkeletonClassifier.from_state(state["classifier"])
            if len(self.model.features) != columns:
                raise ValueError("a classifier of other features")
            self.met_labels |= self.model.known_names
        if state["warmup"] is not None:
            self.warmup = Warmup.from_state(state["warmup"], columns)
        saved.fill(self.window.state, state["window"])
        saved.fill(self.health.state, state["health"])
        self.alerts.restore(state["alerts"])
        self.readings, self.owner = int(state["readings"]), state["owner"]
