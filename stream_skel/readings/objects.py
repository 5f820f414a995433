"""JSON objects and dicts, nested or flat, into cells."""

import functools
import itertools
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from stream_skel.readings import names
from stream_skel.readings.columns import Cells, plain_numbers
from stream_skel.readings.envelopes import WRAPPER_KEYS, flatten, listed, refusal_of

_NUMBER = float | bool | None
_SCALAR = str | int | float | bool | None
_NOT_A_PLAIN_KEY = re.compile(r'["\\\0-\x1f]')  # msgspec takes no key that needs escaping


def _outermost(name: str) -> str:
    return names.folded(name).partition(".")[0]


def object_cells(found: Sequence[Any], numeric: Sequence[str], others: Sequence[str]) -> Cells:
    """The fields `numeric` and `others` of each reading. What is no dict is refused."""
    refusals = {row: refusal_of(one) for row, one in enumerate(found) if type(one) is not dict}
    rows = [one if type(one) is dict else {} for one in found]
    wanted = (*numeric, *others)
    columns = {name: names.column(rows, name) for name in wanted}
    outermost = set(map(_outermost, wanted))
    if any(_outermost(key) in outermost for key in set().union(*rows).difference(wanted)):
        for row, values in enumerate(zip(*columns.values(), strict=True)):
            if None in values:  # this row may spell a name otherwise
                for name, value in zip(wanted, names.pick(rows[row], wanted), strict=True):
                    columns[name][row] = value
    cells = Cells(len(rows), dict(columns), refusals)
    table = plain_numbers([*itertools.chain.from_iterable(map(columns.__getitem__, numeric))])
    if numeric and table is not None:
        cells.numbers = np.ascontiguousarray(table.reshape(len(numeric), len(rows)).T)
    return cells


@functools.lru_cache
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
    """A short cut for flat objects that all have the same keys, at twice the speed of dicts.

    It gives the cells, and the arrays as `flatten` does; or None if `object_cells` might differ.
    """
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
