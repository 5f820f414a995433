"""What a sample of one field holds: its numbers, its words and its unit."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stream_skel.readings import spelling
from stream_skel.readings.columns import read_numbers
from stream_skel.readings.numbers import MAX_VALUE, NumberFormat, is_ambiguous
from stream_skel.readings.units import in_unit, split_unit

MOSTLY = 0.9
# Numbers that read as infinity, as words do.
_INFINITE = re.compile(r"[-+]?(inf(inity)?|\d+(\.\d*)?(e\+?\d+)?)", re.IGNORECASE)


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
        return 2 * sum(n for word, n in self.words.items() if test(word)) > self.words.total()


def survey(name: str, cells: list[Any], form: NumberFormat) -> Survey:
    found = _count(name, cells, form)
    unit = _usual_unit(found.words) if found.words.total() > len(found.numbers) else None
    return found if unit is None else _count(name, cells, replace(form, unit=unit))


def _count(name: str, cells: list[Any], form: NumberFormat) -> Survey:
    values, words, ambiguous = read_numbers(cells, form), Counter[str](), []
    values[np.isin(values, [m for m in form.missing if isinstance(m, float)])] = np.nan
    for cell in (cells[row] for row in np.flatnonzero(np.isinf(values))):
        if is_ambiguous(cell):
            ambiguous.append(cell)
        elif (word := spelling.word(cell)) and not _INFINITE.fullmatch(word):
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
