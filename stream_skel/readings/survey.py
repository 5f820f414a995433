"""What a sample of one field holds: its numbers, its words and its unit."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stream_skel.readings import spelling
from stream_skel.readings.columns import NUMBER_TYPES, coded, read_numbers
from stream_skel.readings.numbers import MAX_VALUE, AmbiguousNumber, NotANumber, NumberFormat
from stream_skel.readings.units import in_unit, split_unit

MOSTLY = 0.9
_ENOUGH = 100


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
        words = _some(self.words)
        return 2 * sum(count for word, count in words.items() if test(word)) > words.total()


def _some(words: Counter[str]) -> Counter[str]:
    """Enough of the words to judge them by."""
    return Counter(dict(itertools.islice(words.items(), 0, None, 1 + len(words) // _ENOUGH)))


def survey(name: str, cells: list[Any], form: NumberFormat) -> Survey:
    found = _count(name, cells, form)
    unit = _usual_unit(found.words) if found.words.total() > len(found.numbers) else None
    return found if unit is None else _count(name, cells, replace(form, unit=unit))


def _count(name: str, cells: list[Any], form: NumberFormat) -> Survey:
    words, ambiguous = Counter[str](), []
    if NUMBER_TYPES.issuperset(map(type, cells)):
        values = read_numbers(cells, form)
        values[np.isin(values, [m for m in form.missing if isinstance(m, float)])] = math.nan
    else:
        distinct = coded(cells)
        counts = np.bincount(distinct.codes + 1, minlength=len(distinct.values) + 1)[1:].tolist()
        numbers = [math.nan] * (len(counts) + 1)
        for code, cell in enumerate(distinct.values):
            if isinstance(cell, str) and ":" in cell and cell not in form.missing:  # as times have
                words[cell.strip()] += counts[code]
                continue
            try:
                numbers[code] = form.read(cell)
            except AmbiguousNumber:
                ambiguous += [cell] * counts[code]
            except NotANumber:
                if word := spelling.word(cell):
                    words[word] += counts[code]
        values = np.array(numbers)[distinct.codes]
    return Survey(name, cells, form, values[np.abs(values) <= MAX_VALUE], words, ambiguous)


def _usual_unit(words: Counter[str]) -> str | None:
    """The unit that nearly all the words with a number have, but for its prefix."""
    units = Counter[str]()
    words = _some(words)
    for word, count in words.items():
        if parts := split_unit(word):
            units[parts[1]] += count
    if 2 * units.total() <= words.total():
        return None
    usual = units.most_common(1)[0][0]
    alike = sum(count for unit, count in units.items() if in_unit(unit, usual))
    return usual if alike >= MOSTLY * units.total() else None
