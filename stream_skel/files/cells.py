"""What one cell means: a number in any usual spelling, a missing value, or a name."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

BLANKS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "?"})
_NO_NUMBER = {blank.lower() for blank in BLANKS} | {"none", "<na>"}  # "None" can name a class
_TRUTHS = {"true": 1.0, "false": 0.0}

_TYPOGRAPHY = str.maketrans("\u2212\uff0d\uff0e\u00a0\u202f\u2009\u2019'", "--.     ")
_NEGATIVE = re.compile(r"\((\d[\d., ]*)\)|(\d[\d., ]*)-")
_DECIMAL = re.compile(r"[+-]?\d*([.,]?)\d+(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ .,])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_WHOLE = re.compile(r"(-?\d+)\.0+")
DATE_OR_TIME = re.compile(
    r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}(?![.\d])|\d\d?:\d\d\b|\d\d? \w{3,9} \d{4}"
)


class NotANumber(ValueError):
    """Its text ends a sentence that began with the column and the value."""


class AmbiguousNumber(NotANumber):
    """1,234 or 1.234 where the file does not show which mark is the decimal one."""


def spell(value: object) -> str | None:
    """The one spelling of a label or source, whatever format it came in.

    >>> [spell(value) for value in (1, 1.0, " 1.0", "1.10", "007", True, "TRUE", "")]
    ['1', '1', '1', '1.10', '007', 'true', 'true', None]
    """
    if value is None or value != value:
        return None
    text = unicodedata.normalize("NFC", str(value).strip().strip("\0"))
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    return text.lower() if text.lower() in _TRUTHS else text or None


def is_blank(cell: object) -> bool:
    """Whether `cell` is one of the usual ways to write that a number is missing."""
    return cell.strip().lower() in _NO_NUMBER if isinstance(cell, str) else spell(cell) is None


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
    return bool(_DECIMAL.fullmatch(text) or _GROUPED.fullmatch(text) or text.lower() in _TRUTHS)


def decimal_mark(cells: Iterable[object]) -> str | None:
    """The mark that most of `cells` prove to be the decimal one, if any does."""
    marks = []
    for text in (_tidy(cell) for cell in cells if isinstance(cell, str)):
        if grouped := _GROUPED.fullmatch(text):
            marks.append(grouped[2])
        elif plain := _DECIMAL.fullmatch(text):
            marks.append(plain[1])
    return max(".,", key=marks.count) if any(marks) else None


def ambiguous_marks(cells: Iterable[object]) -> list[str]:
    """The mark in each of `cells` that might be decimal or might group thousands."""
    matches = (_AMBIGUOUS.fullmatch(_tidy(cell)) for cell in cells if isinstance(cell, str))
    return [match[1] for match in matches if match]


@dataclass(frozen=True)
class NumberFormat:
    """How one column writes numbers."""

    missing: frozenset[str | float] = frozenset()  # the user's markers, as text and as numbers
    decimal: str = "."
    grouped: bool = False  # whether the other mark is known to group thousands

    def read(self, cell: object) -> float:
        """The number in `cell`, or NaN if it is missing. Raises NotANumber."""
        if isinstance(cell, str):
            value = math.nan if cell.strip() in self.missing else self._parse(cell)
        elif isinstance(cell, float | int | Decimal):
            value = float(str(cell) if type(cell) is int else cell)  # text overflows to infinity
        elif cell is None:
            value = math.nan
        else:
            raise NotANumber("which is not a number. A feature takes one number a row.")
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
        if text.lower() in _TRUTHS:
            return _TRUTHS[text.lower()]
        grouped = _GROUPED.fullmatch(text)
        if grouped and (grouped[2] or grouped[1] != self.decimal):
            if _AMBIGUOUS.fullmatch(text) and not self.grouped:
                raise AmbiguousNumber(
                    f"where {grouped[1]!r} may be the decimal mark or may group thousands. "
                    "Give the decimal mark with --decimal."
                )
            if grouped[2] or grouped[1] != "." or self.decimal == ",":
                return float(text.replace(grouped[1], "").replace(",", "."))
        if _DECIMAL.fullmatch(text):
            return float(text.replace(",", "."))
        if "\ufffd" in text:
            raise NotANumber("which has bytes that are not text. Give the file's --encoding.")
        raise NotANumber("which is not a number. Mend it, or name it with --missing.")
