"""A batch's decisions and events, gathered from the stretches into which it was cut."""

import functools
from collections.abc import Collection
from operator import itemgetter
from typing import Any

import numpy as np

from stream_skel.model.records import STATUSES, Label
from stream_skel.pipeline.records import Event, Outcome
from stream_skel.pipeline.stage import Stretch
from stream_skel.readings import Batch, Coded, Refusal, times

_UNKNOWN = np.array([STATUSES.index("unknown")], np.int8)
_GARBLED = Refusal(
    "value",
    "Every sensor in the reading sent text, infinity or an error code. Send numbers, or give the "
    "bootstrap the marker of a missing value.",
)


class Results:
    """Rows are always indexes into `batch`."""

    def __init__(self, batch: Batch, explain: bool = False) -> None:
        self.batch, size = batch, len(batch.times)
        self.explanation = np.full((3, *batch.numbers.shape), np.nan) if explain else None
        self._silenced: np.ndarray | None = None
        self._was_alerting: Collection[str | None] = ()
        self.told: list[tuple[int, Event]] = []
        self.warming = np.zeros(size, bool)
        self._refusals = dict(batch.refusals)
        self._alerted: list[np.ndarray] = []
        self.decided, self.alerting = np.zeros(size, bool), np.zeros(size, bool)
        self.labels, self.novelty = np.empty(size, object), np.zeros(size)
        self.status = _UNKNOWN.repeat(size)

    @functools.cached_property
    def is_told_of(self) -> np.ndarray:
        """Which of the light sources' readings are strange, and under an alert."""
        return np.zeros(len(self.decided), bool)

    def stretch(self, rows: np.ndarray, first: int, given: list[Label | None] | None) -> Stretch:
        """These rows, which rise, as a stretch that starts at a source's reading `first`."""
        numbers = self.batch.numbers
        if len(rows) < len(numbers):
            numbers = numbers.take(rows, axis=0)
        return Stretch(self.batch, rows, numbers, first, given, self.told)

    def given(self, rows: np.ndarray) -> list[Label | None] | None:
        return None if self.batch.labels is None else self.batch.labels.take(rows).tolist()

    def tell(self, row: int, event: Event) -> None:
        self.told.append((row, event))

    def refuse(self, row: int, refusal: Refusal) -> None:
        self._refusals[row] = refusal

    def add(self, done: Stretch) -> None:
        """Where a stretch has a row several times, the last decision stays."""
        self._write(done.rows, (done.labels, done.status, done.novelty, done.alerting))
        if self.explanation is not None:
            self.explanation[:, done.rows] = done.actual, done.expected, done.band

    def alert(self, rows: np.ndarray) -> None:
        """At these rows the source's behaviour has an open alert."""
        self._alerted.append(rows)

    def silence(self, silenced: np.ndarray, alerting: Collection[str | None]) -> None:
        """These readings are not judged. `alerting` has their sources with an alert open now."""
        self._silenced, self._was_alerting = silenced, alerting

    def _fill_silenced(self, silenced: np.ndarray, alerting: np.ndarray) -> None:
        """No alert opens or ends in a silence, so `alerting` is as at the last judged reading."""
        sources = self.batch.sources or Coded(np.zeros(len(self.batch), int), [None])
        is_judged = ~silenced
        is_judged[list(self._refusals)] = False
        for name, rows in sources.groups():
            judged, quiet = rows[is_judged[rows]], rows[silenced[rows]]
            known = np.append(name in self._was_alerting, alerting[judged])
            alerting[quiet] = known[judged.searchsorted(quiet)]

    def spread(
        self, inner: "Results", ends: np.ndarray, rows: np.ndarray, before: tuple[Any, ...]
    ) -> tuple[Any, ...]:
        """Give each of `rows` the decision on the latest of `inner`'s readings that had ended.

        `ends` has the row that ended each, and `before` is the decision until the first.
        Returns the last decision.
        """
        decided, columns = inner.decided, inner._columns()
        latest = ends[decided].searchsorted(rows, "right")
        columns = tuple(
            np.append(np.array([first], column.dtype), column[decided])[latest]
            for first, column in zip(before, columns, strict=True)
        )
        self._write(rows, columns)
        self.warming[rows] = np.append(False, inner.warming[decided])[latest]
        if self.explanation is not None and inner.explanation is not None:
            begun = latest > 0
            self.explanation[:, rows[begun]] = inner.explanation[:, decided][:, latest[begun] - 1]
        self.told += [(int(ends[reading]), event) for reading, event in inner.told]
        self._refusals |= {int(ends[reading]): why for reading, why in inner._refusals.items()}
        return tuple(column.item(-1) for column in columns)

    def _columns(self) -> tuple[np.ndarray, ...]:
        return self.labels, self.status, self.novelty, self.alerting

    def _write(self, rows: np.ndarray, decisions: tuple[np.ndarray, ...]) -> None:
        self.decided[rows] = True
        for column, values in zip(self._columns(), decisions, strict=True):
            column[rows] = values

    def _events(self) -> list[Event]:
        batch, told = self.batch, sorted(self.told, key=itemgetter(0))
        for row, event in told:
            event.at, event.time = batch.at(row), times.iso(int(batch.times[row]))
            event.carried = {name: values[row] for name, values in batch.carried.items()} or None
        return [event for _, event in told]

    def _refuse_garbled(self, decided: np.ndarray, garbled: np.ndarray) -> None:
        """A row with nothing but garbled values counts for its sensors' health, and is unjudged."""
        unusable = decided & garbled.any(axis=1) & np.isnan(self.batch.numbers).all(axis=1)
        for words in self.batch.categories.values():
            unusable &= words.codes < 0
        decided &= ~unusable
        self._refusals |= dict.fromkeys(np.flatnonzero(unusable).tolist(), _GARBLED)

    def outcome(self) -> Outcome:
        batch = self.batch
        decided, (labels, status, novelty, alerting) = self.decided, self._columns()
        if batch.garbled is not None and batch.slots is None:
            self._refuse_garbled(decided, batch.garbled)
        for rows in self._alerted:
            alerting[rows] = True
        judged = decided
        if self._silenced is not None:
            self._fill_silenced(self._silenced, alerting)
            decided = decided | self._silenced
        labelled = correct = 0
        if batch.labels is not None:
            judged = judged & ~self.warming & (batch.labels.codes >= 0)
            labelled = int(judged.sum())
            correct = int((judged & (batch.labels.objects() == labels)).sum())
        return Outcome(
            batch=batch,
            decided=decided,
            labels=labels,
            status=status,
            novelty=novelty,
            alerting=alerting,
            warming=self.warming,
            labelled=labelled,
            correct=correct,
            refusals=self._refusals and dict(sorted(self._refusals.items())),
            events=self._events() if self.told else [],
            silenced=self._silenced,
            explanation=self.explanation,
        )
