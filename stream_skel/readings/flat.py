"""A short cut for the usual JSON: flat objects that all have the same keys.

msgspec then decodes straight into typed structs, at about twice the speed of dicts. It takes only
what the general reader would read in the same way, and leaves all else to that reader.
"""

import functools
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from stream_skel.readings import names
from stream_skel.readings.columns import Cells
from stream_skel.readings.envelopes import WRAPPER_KEYS

_NUMBER = float | bool | None
_SCALAR = str | int | float | bool | None
_NOT_A_PLAIN_KEY = re.compile(r'["\\\0-\x1f]')  # msgspec takes no key that needs escaping


class FlatDecoder:
    """`decode` gives a struct or a list of them, or raises ValueError or TypeError."""

    def __init__(self, keys: tuple[str, ...], numeric: Sequence[str], others: Sequence[str]):
        found = names.match({*numeric, *others}, keys)
        attribute = {key: f"field{place}" for place, key in enumerate(keys)}
        self._numeric, self._others = (
            {name: operator.attrgetter(attribute[found[name]]) for name in some if name in found}
            for some in (numeric, others)
        )
        self._places = [place for place, name in enumerate(numeric) if name in found]
        self._width = len(numeric)
        measured = {found[name] for name in self._numeric if name not in others}
        self.fits = len(measured) == len(self._numeric) > 0
        reading: Any = msgspec.defstruct(
            "Reading",
            [(attribute[key], _NUMBER if key in measured else _SCALAR, None) for key in keys],
            rename={name: key for key, name in attribute.items()},
            forbid_unknown_fields=True,
            gc=False,
        )
        self.decode: Callable[[Any], Any] = msgspec.json.Decoder(reading | list[reading]).decode

    def cells(self, readings: list[Any]) -> Cells:
        numbers = np.full((len(readings), self._width), np.nan)
        for place, get in zip(self._places, self._numeric.values(), strict=True):
            numbers[:, place] = np.fromiter(map(get, readings), np.float64, len(readings))
        columns: Any = {name: list(map(get, readings)) for name, get in self._others.items()}
        return Cells(len(readings), columns, numbers=numbers)


_cached = functools.lru_cache(maxsize=16)(FlatDecoder)


def flat_decoder(
    text: Any, numeric: tuple[str, ...], others: tuple[str, ...]
) -> FlatDecoder | None:
    """A decoder for JSON like `text`, with any of the wanted keys besides, if `text` is flat."""
    try:
        example = msgspec.json.decode(text)
    except (ValueError, TypeError, RecursionError):
        return None
    example = example[0] if isinstance(example, list) and example else example
    if not isinstance(example, dict) or not WRAPPER_KEYS.isdisjoint(example):
        return None
    wanted = dict.fromkeys((*numeric, *others))
    spelt = names.match(wanted, example)
    keys = tuple(sorted({*example, *(name for name in wanted if name not in spelt)}))
    if _NOT_A_PLAIN_KEY.search("".join(keys)) or len(set(map(names.folded, keys))) < len(keys):
        return None
    decoder = _cached(keys, numeric, others)
    return decoder if decoder.fits else None
