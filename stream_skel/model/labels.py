"""Labels as users give them, checked, one by one or as a column."""

import math
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import count
from typing import Any

import numpy as np

from stream_skel.errors import ReadingError, SkelError
from stream_skel.model.inputs import is_missing, is_storable, plain
from stream_skel.model.records import Label

UNLABELLED: tuple[np.ndarray, list[Label | None]] = (np.empty(0, np.int64), [])
"""What stands for `factorise` where no labels are given."""


def label_of(y: Any) -> Label | None:
    """A label, or None for a missing one."""
    if is_missing(y) or (isinstance(y, float | np.floating) and math.isnan(y)):
        return None
    if not is_storable(y):
        raise ReadingError(
            f"The label {reprlib.repr(y)}, a {type(y).__name__}, cannot name a class. "
            "Give valid text, a number of at most 64 bits or a bool."
        )
    return y


def factorise(y: Any, rows: int) -> tuple[np.ndarray, list[Label | None]]:
    """Each label's place among the distinct labels, and those in order of appearance."""
    column = isinstance(y, Iterable) and not isinstance(y, str | bytes | Mapping | Set)
    labels: Any = y if hasattr(y, "__len__") or not column else list(y)
    if not column or len(getattr(labels, "shape", [0])) != 1 or len(labels) != rows:
        raise SkelError(
            f"Give the labels as a list or a series with one for each of {rows:,} rows."
        )
    if hasattr(labels, "factorize") and labels.dtype != object:  # pandas, of one type
        given, distinct = _codes_of_array(getattr(labels, "array", labels))
        return given.astype(np.int64, copy=False), [label_of(plain(y)) for y in distinct]
    labels = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    try:
        given, distinct = codes_of(labels)
    except TypeError:
        list(map(label_of, labels))  # names the label that cannot be hashed
        raise
    return given, list(map(label_of, distinct))


def _codes_of_array(array: Any) -> tuple[np.ndarray, list[Any]]:
    """`codes_of` a pandas array. Its text is usually Arrow's, which is twice as quick if asked."""
    if array.dtype.type is str and getattr(array.dtype, "storage", None) == "pyarrow":
        coded = array.__arrow_array__().combine_chunks().dictionary_encode("encode")
        return coded.indices.to_numpy(), coded.dictionary.to_pylist()
    given, distinct = array.factorize(use_na_sentinel=False)
    return given, distinct.tolist()


def codes_of(values: Sequence[Any]) -> tuple[np.ndarray, list[Any]]:
    """Each value's place among the distinct values, and those in order of appearance."""
    places: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(places.__getitem__, values), np.int64, len(values)), list(places)
