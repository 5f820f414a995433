"""A batch's valid readings, sorted by source, with room for their answers."""

from typing import Any

import numpy as np

from stream_skel.errors import ReadingError
from stream_skel.model import refusals
from stream_skel.model.records import STATUSES, Label
from stream_skel.pipeline import spelling
from stream_skel.pipeline.records import Batch, Event, Outcome, Position, Refusal
from stream_skel.pipeline.settings import Settings


def spell_label(value: Any, settings: Settings) -> Label | None:
    """A label as this model's classes spell it."""
    label = spelling.label(value)
    return next((own for own in settings.own_labels if spelling.label(own) == label), label)


class Sheet:
    """Each source works on one slice, `groups[name]`, of these arrays."""

    def __init__(self, batch: Batch, settings: Settings) -> None:
        self._batch = batch
        self._refusals: dict[int, Refusal] = {}
        self._events: list[tuple[int, Event]] = []
        self._valid = np.ones(len(batch.rows), bool)
        rows = np.require(batch.rows, np.float64, ["C", "W"])
        for row, message in refusals(rows, settings.columns).items():
            self._refuse(row, Refusal("empty" if np.isnan(rows[row]).all() else "value", message))
        given = self._read_labels(settings)
        self._sources: np.ndarray | None = None
        self.groups: dict[str | None, slice] = {}
        """In the order of each source's first valid reading."""
        self.order = self._group(settings)
        """The batch's index of each place."""
        size = len(self.order)
        self._in_place = size == len(rows) and len(self.groups) == 1
        self.rows = rows if self._in_place else rows.take(self.order, axis=0)
        self._given = None if given is None else given[self.order]
        self.given = None if self._given is None else self._given.tolist()
        self.labels = np.empty(size, object)
        self.status = np.full(size, STATUSES.index("unknown"), np.int8)
        self.novelty = np.zeros(size)
        self.alerting = np.zeros(size, bool)
        self.warming = np.zeros(size, bool)

    def _refuse(self, row: int, refusal: Refusal) -> None:
        self._valid[row] = False
        self._refusals.setdefault(row, refusal)

    def _screen(self, codes: np.ndarray, table: list[Any], reason: Any, remedy: str) -> np.ndarray:
        """The table's values by row; a row whose value is an error is refused."""
        bad = np.array([isinstance(value, ReadingError) for value in table], bool)
        for row in np.flatnonzero(bad[codes]).tolist():
            self._refuse(row, Refusal(reason, f"{table[codes[row]]}{remedy}"))
        return np.where(bad, np.array(None), np.array(table, object))[codes]

    def _read_labels(self, settings: Settings) -> np.ndarray | None:
        if self._batch.labels is None:
            return None
        codes, table = spelling.factorise(self._batch.labels, lambda v: spell_label(v, settings))
        return self._screen(codes, table, "label", "")

    def _group(self, settings: Settings) -> np.ndarray:
        if settings.by is None:
            order = np.flatnonzero(self._valid)
            if len(order):
                self.groups[None] = slice(0, len(order))
            return order
        values = self._batch.sources
        values = [None] * len(self._valid) if values is None else values
        codes, table = spelling.factorise(values, spelling.source)
        remedy = f" This model takes each reading's source from {settings.by!r}."
        self._sources = self._screen(codes, table, "source", remedy)
        number_of = {name: number for number, name in enumerate(dict.fromkeys(table))}
        narrow = np.min_scalar_type(len(number_of))  # numpy sorts 16 bits and fewer by radix
        valid = np.flatnonzero(self._valid)
        numbers = np.array([number_of[name] for name in table], narrow)[codes[valid]]
        order = valid[np.argsort(numbers, kind="stable")]
        sizes = np.bincount(numbers)
        sizes = sizes[sizes > 0]
        starts = np.cumsum(sizes) - sizes
        firsts = order[starts].tolist()
        for first, start, size in sorted(zip(firsts, starts.tolist(), sizes.tolist(), strict=True)):
            self.groups[self._sources[first]] = slice(start, start + size)
        return order

    def at(self, place: int) -> Position:
        return self._batch.at(self.order[place])

    def tell(self, place: int, event: Event) -> None:
        self._events.append((int(self.order[place]), event))

    def refuse(self, place: int, refusal: Refusal) -> None:
        self._refuse(int(self.order[place]), refusal)

    def _unsorted(self, values: np.ndarray) -> np.ndarray:
        if self._in_place:
            return values
        whole = np.zeros(len(self._valid), values.dtype)
        whole[self.order] = values
        return whole

    def outcome(self) -> Outcome:
        """The answers, in the batch's order."""
        labelled = correct = 0
        if self._given is not None:
            judged = self._valid[self.order] & ~self.warming & (self._given != np.array(None))
            labelled = int(judged.sum())
            correct = int((judged & (self._given == self.labels)).sum())
        return Outcome(
            batch=self._batch,
            decided=self._valid,
            labels=self._unsorted(self.labels),
            status=self._unsorted(self.status),
            novelty=self._unsorted(self.novelty),
            alerting=self._unsorted(self.alerting),
            warming=self._unsorted(self.warming),
            sources=self._sources,
            labelled=labelled,
            correct=correct,
            refusals=dict(sorted(self._refusals.items())),
            events=[event for _, event in sorted(self._events, key=lambda pair: pair[0])],
        )
