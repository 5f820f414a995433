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
from stream_skel.readings.envelopes import WRAPPER_KEYS, flatten, listed

_NUMBER = float | bool | None
_SCALAR = str | int | float | bool | None
_NOT_A_PLAIN_KEY = re.compile(r'["\\\0-\x1f]')  # msgspec takes no key that needs escaping


@functools.lru_cache(maxsize=16)
def _decoder(
    keys: tuple[str, ...], numeric: tuple[str, ...], others: tuple[str, ...]
) -> Callable[[Any], Any] | None:
    """Decodes objects with some of these keys or of the wanted ones, and arrays of such objects.

    The struct's field `field0` is the first of the wanted ones, and so on.
    """
    wanted = dict.fromkeys((*numeric, *others))
    spelt = names.match(wanted, keys)
    keys = tuple(dict.fromkeys([*(spelt.get(name, name) for name in wanted), *keys]))
    is_plain = WRAPPER_KEYS.isdisjoint(keys) and not _NOT_A_PLAIN_KEY.search("".join(keys))
    is_clear = len({*spelt.values()}) == len(spelt) and len({*map(names.folded, keys)}) == len(keys)
    if not (is_plain and is_clear and numeric and set(numeric).isdisjoint(others)):
        return None
    rename = {f"field{place}": key for place, key in enumerate(keys)}
    fields = [(f, _NUMBER if i < len(numeric) else _SCALAR, None) for i, f in enumerate(rename)]
    reading: Any = msgspec.defstruct(
        "Reading", fields, rename=rename, forbid_unknown_fields=True, gc=False
    )
    return msgspec.json.Decoder(reading | list[reading]).decode


def read_flat(
    texts: Sequence[Any], numeric: tuple[str, ...], others: tuple[str, ...]
) -> tuple[Cells, dict[int, int]] | None:
    """The cells, and the arrays as `flatten` gives them; None if any text is unusual."""
    try:
        first = listed(msgspec.json.decode(texts[0]))[0]
        if not (decode := _decoder(tuple(sorted(first.keys())), numeric, others)):
            return None
        readings, arrays = flatten(list(map(decode, texts)))
    except (ValueError, TypeError, AttributeError, IndexError, RecursionError):
        return None
    numbers, columns = np.empty((len(readings), len(numeric))), {}
    for place, name in enumerate(dict.fromkeys((*numeric, *others))):
        values = map(operator.attrgetter(f"field{place}"), readings)
        if place < len(numeric):
            numbers[:, place] = np.fromiter(values, np.float64, len(readings))
        else:
            columns[name] = list(values)
    return Cells(len(readings), dict(columns), numbers=numbers), arrays
