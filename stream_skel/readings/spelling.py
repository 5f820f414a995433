"""One spelling for labels, sources and categories, whatever carried them."""

import functools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from stream_skel.errors import ReadingError

Label = str | int | float | bool
Speller = Callable[[Any], Any]

MAX_NAME = 200
BLANKS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "?"})
"""What files write for no value. A source may still be called "NA", and a class "None"."""
TRUTHS = {"true": True, "false": False}

_REMEMBERED = 1 << 13  # enough for a large fleet's names
_WHOLE = re.compile(r"(-?\d+)\.0+")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?[0-9]{1,15}\.[0-9]{1,17}")
_NOT_TEXT = re.compile("[\ud800-\udfff\ufffd]")  # what decoding leaves of stray bytes


def word(value: Any) -> str | None:
    """A single value as text, or None if it is missing.

    >>> [word(value) for value in (1, 1.0, " 1.0", "1.10", "007", True, "TRUE", "")]
    ['1', '1', '1', '1.10', '007', 'true', 'true', None]
    """
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    text = unicodedata.normalize("NFC", str(value).strip().strip("\0"))
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    return text.lower() if text.lower() in TRUTHS else text or None


def name(value: Any, role: str) -> str | None:
    """As `word`, for a value that must be fit to name a class or a source."""
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float | Decimal | UUID | None):
        raise ReadingError(f"The {role} is a {type(value).__name__}. Send text or a number.")
    text = word(value)
    if text and len(text) > MAX_NAME:
        raise ReadingError(
            f"The {role} has {len(text):,} characters, over the limit of {MAX_NAME}. Shorten it."
        )
    if text and _NOT_TEXT.search(text):
        raise ReadingError(
            f"The {role} {text!r} has bytes that are not text. "
            "Write it in UTF-8, or give the file's `encoding`."
        )
    return text


def label(value: Any) -> Label | None:
    """Text that spells a number or a truth value stands for it.

    >>> [label(value) for value in ("1", "1.0", 1.0, "0.5", "TRUE", "007", "", "NA")]
    [1, 1, 1, 0.5, True, '007', None, None]
    """
    text = name(value, "label")
    if text is None or text in BLANKS:
        return None
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text) and repr(float(text)) == text:
        return float(text)
    return TRUTHS.get(text, text)


def source_or_none(value: Any) -> str | None:
    return name(value, "source")


def source(value: Any) -> str:
    """A source's name is always text.

    >>> source(7), source(7.0), source("7"), source(True)
    ('7', '7', '7', 'true')
    """
    text = source_or_none(value)
    if text is None:
        raise ReadingError("The reading names no source.")
    return text


def category(value: Any) -> str | None:
    """A text feature's value. Any value will do, so it is cut short instead of being refused.

    >>> category(443.0), category("-"), category(["SYN", "ACK"])
    ('443', None, 'SYN,ACK')
    """
    text = word(",".join(map(str, value)) if isinstance(value, list) else value)
    if text is None or text in BLANKS or text in ("-", "(empty)"):  # Zeek's unset and empty
        return None
    return _NOT_TEXT.sub("?", text[:MAX_NAME])


@functools.cache
def _remembering(spell: Speller) -> Speller:
    return functools.lru_cache(maxsize=_REMEMBERED)(spell)


def speller(spell: Speller, cells: Sequence[Any]) -> Speller:
    """`spell`, with a memory if these cells are short text: live batches name the same sources."""
    is_short_text = {*map(type, cells)} == {str} and max(map(len, cells)) <= MAX_NAME
    return _remembering(spell) if is_short_text else spell


def compound(parts: Iterable[str]) -> str:
    r"""One name for the values of several fields. Different values never give the same name.

    >>> print(compound(["north", "pump-1"]), compound(["a/b", "c"]))
    north/pump-1 a\/b/c
    """
    return "/".join(part.replace("\\", "\\\\").replace("/", "\\/") for part in parts)
