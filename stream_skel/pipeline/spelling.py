"""One spelling for labels and sources, whether they come as a file's text or as JSON values."""

import contextlib
import itertools
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stream_skel.errors import ReadingError
from stream_skel.model.inputs import is_storable, plain
from stream_skel.model.records import Label

MAX_NAME = 200

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?")
_DECIMAL = re.compile(r"-?[0-9]{1,15}\.[0-9]{1,17}")
_TEXT = {str, type(None)}
_TRUTHS = {"true": True, "false": False}


def _scalar(value: Any, role: str) -> Label | None:
    """A plain value, or None for a missing one."""
    value = plain(value)
    if isinstance(value, str):
        if not is_storable(value):  # an argument's stray bytes
            raise ReadingError(f"The {role} {value[:MAX_NAME]!r} is not text. Write it in UTF-8.")
        value = unicodedata.normalize("NFC", value.strip())
    if value is None or value == "" or (isinstance(value, float) and math.isnan(value)):
        return None
    if not isinstance(value, str | int | float):
        raise ReadingError(f"The {role} is a {type(value).__name__}. Send text or a number.")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return int(value)
    if not isinstance(value, str) and not abs(value) < 1e18:
        value = str(value)
    if isinstance(value, str) and len(value) > MAX_NAME:
        raise ReadingError(
            f"The {role} has {len(value):,} characters, over the limit of {MAX_NAME}. Shorten it."
        )
    return value


def label(value: Any) -> Label | None:
    """Text that spells a number or a truth value stands for it.

    >>> [label(value) for value in ("1", "1.0", 1.0, "0.5", "TRUE", "007", "")]
    [1, 1, 1, 0.5, True, '007', None]
    """
    value = _scalar(value, "label")
    if not isinstance(value, str):
        return value
    if whole := _WHOLE.fullmatch(value):
        return int(whole[1])
    if _DECIMAL.fullmatch(value) and repr(float(value)) == value:
        return float(value)
    return _TRUTHS.get(value.lower(), value)


def source(value: Any) -> str:
    """A source's name is always text.

    >>> source(7), source(7.0), source("7"), source(True)
    ('7', '7', '7', 'true')
    """
    value = _scalar(value, "source")
    if value is None:
        raise ReadingError("The reading names no source.")
    return str(value).lower() if isinstance(value, bool) else str(value)


def factorise(values: Sequence[Any], spell: Callable[[Any], Any]) -> tuple[np.ndarray, list[Any]]:
    """Codes and a table, such that `table[codes[i]]` is `spell(values[i])` or its ReadingError."""

    def attempt(value: Any) -> Any:
        try:
            return spell(value)
        except ReadingError as error:
            return error

    code_of: dict[Any, int] = defaultdict(itertools.count().__next__)
    with contextlib.suppress(TypeError):  # a value that is a list
        codes = np.fromiter(map(code_of.__getitem__, values), np.intp, len(values))
        # A dict takes True for 1, so only text is sure to have been told apart.
        if set(map(type, code_of)) <= _TEXT or len(set(map(type, values)) - _TEXT) == 1:
            return codes, [attempt(value) for value in code_of]
    return np.arange(len(values)), [attempt(value) for value in values]
