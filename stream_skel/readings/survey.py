"""What a sample of one field holds: its numbers, its words and its unit."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stream_skel.readings import spelling
from stream_skel.readings.columns import NUMBER_TYPES, read_numbers
from stream_skel.readings.numbers import MAX_VALUE, AmbiguousNumber, NotANumber, NumberFormat
from stream_skel.readings.units import in_unit, split_unit

MOSTLY = 0.9


@dataclass(frozen=True)
class Survey:
    name: str
    cells: list[Any]
    form: NumberFormat
    numbers: np.ndarray
    """The usable ones, in order."""
    words: Counter[str]
    """The cells that are neither numbers nor missing."""
    ambiguous: list[str]
    """The cells such as 1,234, which are numbers once the decimal mark is known."""

    @property
    def whole(self) -> bool:
        return bool(np.all(self.numbers == np.round(self.numbers)))

    def mostly(self, test: Any) -> bool:
        """Whether most of the words pass `test`."""
        return (
            2 * sum(count for word, count in self.words.items() if test(word)) > self.words.total()
        )


def survey(name: str, cells: list[Any], form: NumberFormat) -> Survey:
    found = _count(name, cells, form)
    unit = _usual_unit(found.words) if found.words.total() > len(found.numbers) else None
    return found if unit is None else _count(name, cells, replace(form, unit=unit))


def _count(name: str, cells: list[Any], form: NumberFormat) -> Survey:
    words, ambiguous = Counter[str](), []
    if NUMBER_TYPES.issuperset(map(type, cells)) and not form.missing:
        values = read_numbers(cells, form)
    else:
        values = np.full(len(cells), math.nan)
        for place, cell in enumerate(cells):
            try:
                values[place] = form.read(cell)
            except AmbiguousNumber:
                ambiguous.append(cell)
            except NotANumber:
                if word := spelling.word(cell):
                    words[word] += 1
    return Survey(name, cells, form, values[np.abs(values) <= MAX_VALUE], words, ambiguous)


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
