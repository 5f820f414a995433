"""Columns of cells into a batch: numbers for the features, one spelling for the names."""

import contextlib
import math
import reprlib
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from stream_skel.files.cells import BLANKS, NotANumber, NumberFormat, spell
from stream_skel.files.records import Batch, Cells, FileOptions

_NUMBER_TYPES = {float, int, bool, type(None)}
_LABELS_COMPARED = 1000
_NAMES_KEPT = 10_000


class _Table(Protocol):
    options: FileOptions
    formats: dict[str, NumberFormat]

    def note(self, assumption: str) -> None: ...
    def where(self, line: int) -> str: ...
    def plain(self, name: str, cell: object) -> Any: ...


class Converter:
    """Makes the batches of one pass over a table. All names are the file's own spellings."""

    def __init__(
        self,
        table: _Table,
        features: list[str],
        label: str | None,
        source: str | None,
        carry: dict[str, str],
    ) -> None:
        self._table, self._features = table, features
        self._label, self._source, self._carry = label, source, carry
        self.others = list(dict.fromkeys(filter(None, [label, source, *carry.values()])))
        self._labels: set[str] = set()
        self._first_like: dict[str, str] = {}
        self._tidy: dict[tuple[str, bool], set[str | None]] = {}
        """The cells met so far that are their own spelling, for the labels and the sources."""

    def batch(self, parts: Iterable[Cells]) -> Batch | None:
        """One batch of consecutive parts, or None if they hold no row."""
        values, lines, refusals, count = [], [], {}, 0
        labels, sources = [], []
        carried: dict[str, list[Any]] = {name: [] for name in self._carry}
        for part in parts:
            columns = zip(self._features, part.features, strict=True)
            values.append(np.array([self._numbers(part, *column) for column in columns]).T)
            others = dict(zip(self.others, part.others, strict=True))
            if self._label:
                labels += self._names(part, self._label, others[self._label], BLANKS)
            if self._source:
                sources += self._names(part, self._source, others[self._source], ())
            for name, column in self._carry.items():
                carried[name] += [self._table.plain(column, cell) for cell in others[column]]
            refusals.update({count + i: part.refusals[i] for i in sorted(part.refusals)})
            lines.append(part.lines)
            count += len(part.lines)
        if not count:
            return None
        rows = np.concatenate(values, out=np.empty((count, len(self._features))))
        rows[list(refusals)] = np.nan
        self._point_out_twins(labels)
        return Batch(
            rows,
            np.concatenate(lines),
            labels if self._label else None,
            sources if self._source else None,
            carried,
            refusals,
        )

    def _refuse(self, part: Cells, index: int, name: str, cell: object, reason: object) -> None:
        fact = f"{self._table.where(part.lines[index])}: column {name!r} holds {reprlib.repr(cell)}"
        part.refusals.setdefault(index, f"{fact}, {reason}")

    def _numbers(self, part: Cells, name: str, cells: list[Any] | np.ndarray) -> np.ndarray:
        form = self._table.formats[name]
        if isinstance(cells, np.ndarray) or _NUMBER_TYPES.issuperset(map(type, cells)):
            try:
                numbers = np.asarray(cells, np.float64)
            except OverflowError:
                pass
            else:
                markers = [marker for marker in form.missing if isinstance(marker, float)]
                return np.where(np.isin(numbers, markers), np.nan, numbers) if markers else numbers
        values = []
        for index, cell in enumerate(cells):
            try:
                values.append(form.read(cell))
            except NotANumber as reason:
                values.append(math.nan)
                self._refuse(part, index, name, cell, reason)
        return np.array(values, np.float64)

    def _names(
        self, part: Cells, name: str, cells: list[Any], blanks: Collection[str]
    ) -> list[str | None]:
        tidy = self._tidy.setdefault((name, bool(blanks)), set())
        with contextlib.suppress(TypeError):  # a cell that is a list
            if tidy.issuperset(cells):
                return cells
        # Each distinct cell is spelled once, but a set takes True for 1 and cannot hold a list.
        if set(map(type, cells)) - {type(None)} not in ({str}, {int}, {float}, set()):
            for index, cell in enumerate(cells):
                if isinstance(cell, dict | list):
                    self._refuse(part, index, name, cell, "which is not a name. Give one value.")
            cells = [None if isinstance(cell, dict | list) else spell(cell) for cell in cells]
        options = self._table.options
        missing = {*blanks, *map(spell, options.missing)}
        spelling = {cell: None if (s := spell(cell)) in missing else s for cell in set(cells)}
        if damaged := {cell for cell, text in spelling.items() if text and "\ufffd" in text}:
            reason = f"which is not {options.encoding} text. Give the file's --encoding."
            for index, cell in enumerate(cells):
                if cell in damaged:
                    self._refuse(part, index, name, cell, reason)
        if len(tidy) < _NAMES_KEPT:
            tidy.update({cell for cell, text in spelling.items() if cell == text} - damaged)
        return list(map(spelling.__getitem__, cells))

    def _point_out_twins(self, labels: Sequence[str | None]) -> None:
        """'Idle' beside 'idle' is probably a slip, but 'A' beside 'a' may be meant."""
        for label in filter(None, dict.fromkeys(labels)):
            if label not in self._labels and len(self._labels) < _LABELS_COMPARED:
                self._labels.add(label)
                likeness = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
                if (twin := self._first_like.setdefault(likeness, label)) != label:
                    self._table.note(
                        f"has the labels {twin!r} and {label!r}, which are taken as two classes; "
                        "spell them alike if they are one"
                    )
