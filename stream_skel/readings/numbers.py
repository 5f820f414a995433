"""What a sensor's cell means: a number as its column writes them, or a missing value."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from stream_skel.readings.spelling import BLANKS, TRUTHS
from stream_skel.readings.units import in_unit, split_unit

MAX_VALUE = 1e100
"""A larger number is garbled. The classifier has the same limit."""

_NO_NUMBER = {blank.lower() for blank in BLANKS} | {"none", "<na>", "-"}
_TYPOGRAPHY = str.maketrans("\u2212\uff0d\uff0e\u00a0\u202f\u2009\u2019'", "--.     ")
_ONE_DIGIT = str.maketrans("23456789", "11111111")
_NEGATIVE = re.compile(r"\((\d[\d., ]*)\)|(\d[\d., ]*)-")
_DECIMAL = re.compile(r"[+-]?\d*([.,]?)\d+(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ .,])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_CELLS = 20_000  # looked at for the decimal marks of a table
_FEWEST_ROWS = 50  # looked at however wide the table is


def is_blank(text: str) -> bool:
    """Whether this is one of the usual ways to write that a number is missing."""
    return text.strip().lower() in _NO_NUMBER


def _tidy(text: str) -> str:
    text = text.strip()
    if text.isascii() and "'" not in text and not text.endswith(("-", ")")):
        return text
    text = text.translate(_TYPOGRAPHY)
    negative = _NEGATIVE.fullmatch(text)
    return f"-{negative[1] or negative[2]}" if negative else text


def is_number(text: str) -> bool:
    """Whether `text` is a number under either decimal mark."""
    text = _tidy(text)
    return bool(_DECIMAL.fullmatch(text) or _GROUPED.fullmatch(text) or text.lower() in TRUTHS)


class DecimalMarks:
    """What some cells of a column show of its points and commas."""

    def __init__(self, cells: Iterable[object]) -> None:
        proven = Counter[str]()
        self.doubtful = Counter[str]()
        """The cells such as 1,234, by their mark, which may be decimal or may group thousands."""
        self.with_both = 0
        """The cells that have a point and a comma."""
        # Which digits a cell has does not matter, so a column has only a few patterns to look at.
        texts = "\n".join([cell for cell in cells if isinstance(cell, str)])
        for pattern, count in Counter(texts.translate(_ONE_DIGIT).split("\n")).items():
            text = _tidy((split_unit(pattern) or [pattern])[0])
            if grouped := _GROUPED.fullmatch(text):
                proven[grouped[2]] += count
                self.doubtful[grouped[1]] += count * is_ambiguous(text)
                self.with_both += count * ("." in text and "," in text)
            elif plain := _DECIMAL.fullmatch(text):
                proven[plain[1]] += count
        self.decimal = max(".,", key=proven.__getitem__) if proven["."] + proven[","] else None
        """The mark that most cells prove to be the decimal one, if any does."""

    def groups_thousands(self, decimal: str) -> bool:
        """Whether the mark that is not `decimal` groups thousands. One cell could be a slip."""
        return self.with_both > 1 or self.doubtful["," if decimal == "." else "."] > 1


def is_ambiguous(cell: object) -> bool:
    """Whether the one mark in `cell` might be decimal or might group thousands."""
    return isinstance(cell, str) and bool(_AMBIGUOUS.fullmatch(_tidy(cell)))


@dataclass(frozen=True)
class NumberFormat:
    """How one column writes numbers."""

    missing: frozenset[str | float] = frozenset()  # the user's markers, as text and as numbers
    decimal: str = "."
    grouped: bool = False  # whether the other mark is known to group thousands
    unit: str | None = None  # what may be written with the number

    def read(self, cell: object) -> float:
        """The number in `cell`: NaN if it is missing, and infinity if it is no number."""
        if isinstance(cell, str):
            value = math.nan if cell.strip() in self.missing else self._parse(cell)
        elif isinstance(cell, float | int | Decimal | np.floating | np.integer | np.bool_):
            value = float(str(cell) if type(cell) is int else cell)  # text overflows to infinity
        else:
            value = math.nan if cell is None else math.inf
        return math.nan if value in self.missing else value

    def _parse(self, text: str) -> float:
        if "_" not in text and (self.decimal == "." or "." not in text):
            try:
                return float(text)
            except ValueError:
                pass
        if is_blank(text):
            return math.nan
        text = _tidy(text)
        if text.lower() in TRUTHS:
            return float(TRUTHS[text.lower()])
        grouped = _GROUPED.fullmatch(text)
        if grouped and (grouped[2] or grouped[1] != self.decimal):
            if _AMBIGUOUS.fullmatch(text) and not self.grouped:
                return math.inf  # 1,234 where nothing shows which mark is the decimal one
            return float(text.replace(grouped[1], "").replace(",", "."))
        if _DECIMAL.fullmatch(text):
            return float(text.replace(",", "."))
        if self.unit and (parts := split_unit(text)) and (factor := in_unit(parts[1], self.unit)):
            return factor * self._parse(parts[0])
        return math.inf


def markers(missing: Iterable[str], decimal: str | None = None) -> frozenset[str | float]:
    """Each marker as text and as a number, so that -999 also means -999.0."""
    texts = [marker.strip() for marker in missing]
    numbers = map(NumberFormat(decimal=decimal or ".").read, filter(is_number, texts))
    return frozenset([*texts, *filter(math.isfinite, numbers)])


def number_formats(
    columns: dict[str, list[Any]],
    missing_values: tuple[str, ...] = (),
    decimal: str | None = None,
    separator: str | None = None,
    seen: Mapping[str, NumberFormat] = {},
) -> defaultdict[str, NumberFormat]:
    """A format for every name, known or not.

    A column that does not show its decimal mark keeps the format `seen` in the seed, if this file
    may be written as the seed was, and otherwise takes the file's mark. If no column shows one,
    commas between semicolons are decimal; elsewhere 1,234 stays ambiguous.
    """
    missing = markers(missing_values, decimal)
    if decimal:
        return defaultdict(lambda: NumberFormat(missing, decimal, grouped=True))
    rows = max(_FEWEST_ROWS, _CELLS // max(len(columns), 1))
    marks = {
        name: DecimalMarks(cells[:: 1 + len(cells) // rows]) for name, cells in columns.items()
    }
    shown = [found.decimal for found in marks.values() if found.decimal]
    if not shown and separator == ";" and any(found.doubtful[","] for found in marks.values()):
        shown = [","]
    usual = NumberFormat(missing, max(".,", key=shown.count))
    is_like_seed = not shown or usual.decimal in {form.decimal for form in seen.values()}
    formats = defaultdict(lambda: usual)
    for name, found in marks.items():
        before = seen.get(name) if is_like_seed else None
        if before is None or before.decimal == separator:
            before = usual
        mark = found.decimal or before.decimal
        was_grouped = before.grouped and before.decimal == mark
        grouped = was_grouped or (bool(shown) and found.groups_thousands(mark))
        formats[name] = NumberFormat(missing, mark, grouped)
    return formats
