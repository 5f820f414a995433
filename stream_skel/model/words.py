"""The values of a text feature: which columns are text, and how a value is spelt."""

import hashlib
import math
import numbers
import re
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_skel.errors import ReadingError
from stream_skel.model.inputs import is_missing
from stream_skel.model.records import Feature

Word = str | None
"""None where the feature is missing."""
Words = tuple[Word, ...]
"""One reading's value of each text feature."""

_LONGEST = 200  # characters kept of a value; a digest stands for the rest
_CODE = re.compile(r"\s*([-+]?\d+|(?=.*\d)(0x)?[\da-f]+|[a-f]{1,2})\s*", re.IGNORECASE)
_NUMERAL = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")


def is_absent(value: Any) -> bool:
    return is_missing(value) or (isinstance(value, numbers.Real) and value != value)


def spell(feature: Feature, value: Any) -> Word:
    """A value as text of bounded length that a model file can hold. 443 and "443" are one word."""
    if type(value) is str and len(value) <= _LONGEST and value.isascii():
        return value
    if is_absent(value):
        return None
    if isinstance(value, str):
        encoded = str.encode(value, errors="backslashreplace")
        word = encoded.decode()
        if len(word) <= _LONGEST:
            return word
        ending = "…" + hashlib.blake2b(encoded, digest_size=8).hexdigest()
        return word[: _LONGEST - len(ending)] + ending
    if (
        isinstance(value, int | float | np.integer | np.floating)
        and -(2**64) < value < 2**64
        and value % 1 == 0
    ):
        return str(value if isinstance(value, bool) else math.floor(value))
    raise ReadingError(
        f"Feature {feature!r} is {reprlib.repr(value)}, but its values so far were text. "
        "Give text or a whole number, or None to mark it missing."
    )


def is_text(cells: Sequence[Any]) -> bool:
    """Whether a column is a text feature. One that is not is read as numbers, or refused.

    Numbers with a stray word are not text, even if a file reader has made strings of them all.
    Strings that are all whole numbers or hex, such as ports or flags, are.
    """
    present = [cell for cell in cells if not is_absent(cell)]
    if not present or not all(isinstance(cell, str) for cell in present):
        return False
    distinct = set(present)
    numerals = set(filter(_NUMERAL.fullmatch, distinct))
    mostly_numbers = 2 * sum(map(numerals.__contains__, present)) > len(present)
    return not mostly_numbers or all(map(_CODE.fullmatch, distinct))
