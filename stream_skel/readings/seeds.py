"""A seed as `inference` looks at it, whatever carried it, and what each of its fields holds."""

import functools
import heapq
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from stream_skel.readings import envelopes, names, spelling
from stream_skel.readings.columns import Cells, as_list, read_numbers, take
from stream_skel.readings.frames import Frame, as_rows
from stream_skel.readings.numbers import MAX_VALUE, NumberFormat, is_ambiguous
from stream_skel.readings.objects import object_cells
from stream_skel.readings.schema import FileOptions
from stream_skel.readings.times import iso_moments
from stream_skel.readings.units import in_unit, split_unit

RUN = 25
"""Rows are sampled in runs, which keeps counters recognisable."""
_RUNS = 80
_FIRST_RUNS = 8
_WORDS_TESTED = 200  # enough to see what most of a field's words are like
MOSTLY = 0.9
# Numbers that read as infinity, as words do.
_INFINITE = re.compile(r"[-+]?(inf(inity)?|\d+(\.\d*)?(e\+?\d+)?)", re.IGNORECASE)

T = TypeVar("T")
Sample = list[Any] | np.ndarray
"""A field's cells in some of the rows. Only floats come as an array."""


@dataclass(frozen=True)
class SampledSeed:
    """Some rows of a seed by field, and a way to read all its rows."""

    name: str
    """What a message calls it."""
    sample: Mapping[str, Sample]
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
    runs = (range(size)[start : start + RUN].__iter__ for start in range(0, size, RUN))
    return np.array([row for run in sample_runs(runs) for row in run], int)


def leaf_columns(rows: list[names.Row]) -> dict[str, list[Any]]:
    """The cells under each dotted name. An object that is sometimes null is no field itself."""
    seen = dict.fromkeys(name for row in rows for name in names.leaves(row))
    columns = {name: names.column(rows, name) for name in seen}
    return {n: cells for n, cells in columns.items() if dict not in set(map(type, cells))}


def seed_of(data: Any) -> SampledSeed:
    """A frame, a list of dicts, or anything with a `seed` of its own, such as an open file."""
    if isinstance(getattr(data, "seed", None), SampledSeed):
        return data.seed
    if isinstance(data, list | tuple):
        rows, batch = envelopes.unpack_seed(as_rows(data))
        sample = leaf_columns([rows[row] for row in _sampled_rows(len(rows))])
        return SampledSeed("The seed", sample, lambda fields: object_cells(rows, (), fields), batch)
    frame, sampled = Frame.of(data), dict[str, Sample]()
    chosen = _sampled_rows(frame.size)
    for name in frame.columns:
        column = take(frame.column(name), chosen)
        if isinstance(column, np.ndarray) and column.dtype.kind == "f":
            sampled[name] = column
        elif dict in set(map(type, cells := as_list(column))):
            sampled |= leaf_columns([{name: cell} for cell in cells])
        else:
            sampled[name] = cells
    return SampledSeed("The seed", sampled, lambda fields: frame.cells((), fields))


@dataclass(frozen=True)
class Profile:
    """What one field holds in the sampled rows: its numbers and its words."""

    name: str
    sample: Sample
    form: NumberFormat
    numbers: np.ndarray
    """The usable ones, in order."""
    words: Counter[str]
    """The cells that are neither numbers nor missing."""
    ambiguous: list[str]
    """The cells such as 1,234, which are numbers once the decimal mark is known."""

    @functools.cached_property
    def cells(self) -> list[Any]:
        return as_list(self.sample)

    @functools.cached_property
    def _some_words(self) -> list[str]:
        return list(self.words.elements())[:: 1 + self.words.total() // _WORDS_TESTED]

    @property
    def whole(self) -> bool:
        return bool(np.all(self.numbers == np.round(self.numbers)))

    def mostly(self, test: Any) -> bool:
        """Whether most of the words pass `test`."""
        return 2 * len(list(filter(test, self._some_words))) > len(self._some_words)


def profile(name: str, cells: Sample, form: NumberFormat) -> Profile:
    if isinstance(cells, list) and iso_moments(cells):  # a short cut, as times all differ
        return Profile(name, cells, form, np.empty(0), Counter(cells), [])
    values, words, ambiguous = read_numbers(cells, form), Counter[str](), []
    for marker in (m for m in form.missing if isinstance(m, float)):
        values = np.where(values == marker, np.nan, values)
    for cell in (cells[row] for row in np.flatnonzero(np.isinf(values))):
        if is_ambiguous(cell):
            ambiguous.append(cell)
        elif (word := spelling.word(cell)) and not _INFINITE.fullmatch(word):
            words[word] += 1
    numbers = values[np.abs(values) <= MAX_VALUE]
    if not form.unit and words.total() > len(numbers) and (unit := _usual_unit(words)):
        return profile(name, cells, replace(form, unit=unit))
    return Profile(name, cells, form, numbers, words, ambiguous)


def _usual_unit(words: Counter[str]) -> str | None:
    """The unit that nearly all the words with a number have, but for its prefix."""
    units = Counter[str]()
    for word, count in words.items():
        if parts := split_unit(word):
            units[parts[1]] += count
    if 2 * units.total() <= words.total():
        return None
    usual = units.most_common(1)[0][0]
    alike = sum(count for unit, count in units.items() if in_unit(unit, usual))
    return usual if alike >= MOSTLY * units.total() else None
