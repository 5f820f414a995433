"""A seed as `inference` looks at it, whatever carried it."""

import heapq
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from stream_skel.readings import envelopes, names
from stream_skel.readings.columns import Cells, as_list, take
from stream_skel.readings.frame_kinds import Frame
from stream_skel.readings.frames import as_rows
from stream_skel.readings.names import Row
from stream_skel.readings.objects import object_cells
from stream_skel.readings.schema import FileOptions

RUN = 25
"""Rows are sampled in runs, which keeps counters recognisable."""
_RUNS = 80
_FIRST_RUNS = 8

T = TypeVar("T")


@dataclass(frozen=True)
class Seed:
    name: str
    """What a message calls it."""
    sample: dict[str, list[Any]]
    """Each field's cells in some of the rows."""
    whole: Callable[[Sequence[str]], Cells]
    """Reads some fields in all the rows."""
    batch: str | None = None
    """The field in which a message holds an array of readings."""
    file: FileOptions = field(default_factory=FileOptions)
    separator: str | None = None
    units: dict[str, str] = field(default_factory=dict)
    """By field, from a file's row of units."""


def sample_runs(runs: Iterable[Callable[[], T]]) -> list[T]:
    """The first runs, and a fair sample of the rest, in order. Calling a run reads it."""
    chance = random.Random(0)
    kept: list[tuple[float, int, T]] = []
    for place, run in enumerate(runs):
        rank = 1.0 if place < _FIRST_RUNS else chance.random()
        if len(kept) < _RUNS or rank > kept[0][0]:
            (heapq.heappush if len(kept) < _RUNS else heapq.heapreplace)(kept, (rank, place, run()))
    return [run for _, _, run in sorted(kept, key=lambda entry: entry[1])]


def _sampled_rows(size: int) -> np.ndarray:
    starts = np.array(sample_runs(start.__int__ for start in range(0, size, RUN)), int)
    rows = (starts[:, None] + np.arange(RUN)).ravel()
    return rows[rows < size]


def leaf_columns(rows: list[Row]) -> dict[str, list[Any]]:
    """The cells under each dotted name. An object that is sometimes null is no field itself."""
    seen = dict.fromkeys(name for row in rows for name in names.leaves(row))
    columns = {name: names.column(rows, name) for name in seen}
    return {n: cells for n, cells in columns.items() if dict not in set(map(type, cells))}


def seed_of(data: Any) -> Seed:
    """A frame, a list of dicts, or anything with a `seed` of its own, such as an open file."""
    if isinstance(getattr(data, "seed", None), Seed):
        return data.seed
    if isinstance(data, list | tuple):
        rows, batch = envelopes.unpack_seed(as_rows(data))
        sample = leaf_columns([rows[row] for row in _sampled_rows(len(rows))])
        return Seed("The seed", sample, lambda fields: object_cells(rows, (), fields), batch)
    frame, sample = Frame.of(data), {}
    chosen = _sampled_rows(frame.size)
    for name in frame.columns:
        cells = as_list(take(frame.column(name), chosen))
        nested = dict in set(map(type, cells))
        sample |= leaf_columns([{name: cell} for cell in cells]) if nested else {name: cells}
    return Seed("The seed", sample, lambda fields: frame.cells((), fields))
