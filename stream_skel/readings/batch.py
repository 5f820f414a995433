"""Consecutive readings as arrays: what every reader gives and the pipeline takes."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

Rows = slice | np.ndarray
"""A choice of rows: a slice, indexes or a mask."""
REASONS = (
    *("empty", "source", "label", "value"),
    *("tombstone", "not_json", "not_avro", "not_reading", "too_large", "failed"),
)
"""The reasons that a Refusal may have."""


class Refusal(NamedTuple):
    """Why a reading gets no decision. `reason` is fit for a metric's label."""

    reason: str
    message: str


@dataclass(slots=True)
class Coded:
    """A column with few distinct values: row i holds `values[codes[i]]`, or nothing for -1.

    The order of `values` depends on the batch, and some of them may be in no row.

    >>> Coded.of(["tcp", None, "udp", "tcp"]).tolist()
    ['tcp', None, 'udp', 'tcp']
    """

    codes: np.ndarray
    values: list[Any]

    @classmethod
    def of(cls, cells: Iterable[Any]) -> "Coded":
        """Equal cells share a code, as they share a key in a dict."""
        code_of: dict[Any, int] = defaultdict(itertools.count().__next__, {None: -1})
        codes = np.fromiter(map(code_of.__getitem__, cells), np.intp)
        return cls(codes, list(code_of)[1:])

    @classmethod
    def nothing(cls, size: int) -> "Coded":
        return cls(np.full(size, -1), [])

    @classmethod
    def concatenate(cls, parts: Sequence["Coded"]) -> "Coded":
        starts = itertools.accumulate((len(part.values) for part in parts), initial=0)
        codes = [
            np.where(p.codes < 0, -1, p.codes + n) for p, n in zip(parts, starts, strict=False)
        ]
        values = [value for part in parts for value in part.values]
        return cls(np.concatenate(codes), values).renamed(values)

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Rows) -> "Coded":
        return Coded(self.codes[rows], self.values)

    def renamed(self, names: list[Any]) -> "Coded":
        """With `names` in place of `values`. Equal names are merged, and None is nothing."""
        if None not in names and len(set(names)) == len(names):
            return Coded(self.codes, names)
        # A dict would take True for 1.
        typed = Coded.of(None if name is None else (type(name), name) for name in [*names, None])
        return Coded(typed.codes[self.codes], [name for _, name in typed.values])

    def groups(self) -> Iterator[tuple[Any, np.ndarray]]:
        """Each value that some row holds, None included, and those rows."""
        order = np.argsort(self.codes, kind="stable")
        starts = np.flatnonzero(np.diff(self.codes[order])) + 1
        for rows in np.split(order, starts) if len(order) else ():
            code = self.codes[rows[0]]
            yield None if code < 0 else self.values[code], rows

    def objects(self) -> np.ndarray:
        """(n,) each row's value, or None."""
        return np.fromiter([*self.values, None], object)[self.codes]

    def tolist(self) -> list[Any]:
        return self.objects().tolist()


@dataclass(slots=True)
class Batch:
    """n readings in the order of their stream. A refused one keeps its place, with no numbers."""

    numbers: np.ndarray
    """(n, d) float64 in the order of `Schema.sensors`; NaN where absent or garbled."""
    times: np.ndarray
    """(n,) int64 microseconds since 1970 in UTC, or `NO_TIME`."""
    garbled: np.ndarray | None = None
    """(n, d) true where a sensor sent text, an error code or a huge value. None if none did."""
    categories: dict[str, Coded] = field(default_factory=dict)
    """Each of `Schema.categories`, as words."""
    sources: Coded | None = None
    """None if the schema has no `by`."""
    labels: Coded | None = None
    position: dict[str, np.ndarray] = field(default_factory=dict)
    """(n,) integers by name, such as "row", or "partition" and "offset"."""
    carried: dict[str, list[Any]] = field(default_factory=dict)
    """Fields to copy into decisions and events."""
    refusals: dict[int, Refusal] = field(default_factory=dict)
    lines: np.ndarray | None = None
    """(n,) each reading's line, if it came from a file."""
    slots: np.ndarray | None = None
    """(n,) in long form, each row's one feature, as its place in `Schema.features`. Such rows are
    not yet whole readings: see `gathering`."""
    subjects: dict[str, Coded] = field(default_factory=dict)
    """Each of `Schema.subjects`, as words."""

    def __len__(self) -> int:
        return len(self.times)

    def at(self, row: int) -> dict[str, int]:
        """Where one reading stands in its stream."""
        return {name: int(values[row]) for name, values in self.position.items()}

    def take(self, rows: Rows) -> "Batch":
        """The chosen readings. A slice shares this batch's arrays."""
        places = np.arange(len(self))[rows].tolist() if self.carried or self.refusals else []
        return Batch(
            numbers=self.numbers[rows],
            times=self.times[rows],
            garbled=None if self.garbled is None else self.garbled[rows],
            categories={name: words.take(rows) for name, words in self.categories.items()},
            sources=None if self.sources is None else self.sources.take(rows),
            labels=None if self.labels is None else self.labels.take(rows),
            position={name: values[rows] for name, values in self.position.items()},
            carried={name: [cells[i] for i in places] for name, cells in self.carried.items()},
            refusals={
                row: self.refusals[old] for row, old in enumerate(places) if old in self.refusals
            },
            lines=None if self.lines is None else self.lines[rows],
            slots=None if self.slots is None else self.slots[rows],
            subjects={name: words.take(rows) for name, words in self.subjects.items()},
        )

    @staticmethod
    def concatenate(parts: Sequence["Batch"]) -> "Batch":
        """One or more batches that the same reader made with the same schema, end to end."""
        first = parts[0]
        if len(parts) == 1:
            return first

        def joined(name: str, join: Any = np.concatenate) -> Any:
            columns = [getattr(part, name) for part in parts]
            return None if columns[0] is None else join(columns)

        def each_joined(name: str, join: Any) -> dict[str, Any]:
            return {
                k: join([getattr(part, name)[k] for part in parts]) for k in getattr(first, name)
            }

        starts = itertools.accumulate(map(len, parts), initial=0)
        marks = [np.zeros(p.numbers.shape, bool) if p.garbled is None else p.garbled for p in parts]
        return Batch(
            numbers=joined("numbers"),
            times=joined("times"),
            garbled=np.concatenate(marks) if any(p.garbled is not None for p in parts) else None,
            categories=each_joined("categories", Coded.concatenate),
            sources=joined("sources", Coded.concatenate),
            labels=joined("labels", Coded.concatenate),
            position=each_joined("position", np.concatenate),
            carried=each_joined("carried", lambda lists: [*itertools.chain(*lists)]),
            refusals={
                start + row: refusal
                for part, start in zip(parts, starts, strict=False)
                for row, refusal in part.refusals.items()
            },
            lines=joined("lines"),
            slots=joined("slots"),
            subjects=each_joined("subjects", Coded.concatenate),
        )
