"""Readings as users give them, checked and turned into numbers."""

import math
import re
import reprlib
import struct
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_skel.errors import ReadingError, SkelError
from stream_skel.model.records import Feature
from stream_skel.model.text_columns import WIDTH, features_of
from stream_skel.skeleton.coordinates import MAX_VALUE

MAX_FEATURES = 4096
SCALAR_KINDS = "biufU"  # of the numpy scalars that may be labels
_SURROGATE = re.compile("[\ud800-\udfff]")


class NoFeatureError(ReadingError):
    """A reading with none of the model's features."""


def is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and value is pandas.NA)


def _out_of_range(feature: Feature, value: object) -> str:
    return (
        f"Feature {feature!r} is {reprlib.repr(value)}, which is no measurement: values must lie "
        f"within ±{MAX_VALUE:g}. Leave it out, or give None or NaN, to mark it missing."
    )


def listed(names: Sequence[Any], most: int = 30) -> str:
    return ", ".join(map(repr, names[:most])) + (", ..." if len(names) > most else "")


def none_present(columns: Sequence[Feature]) -> str:
    expected = listed(features_of(columns))
    return f"The reading has none of the model's features. Expected one or more of: {expected}."


def number(feature: Feature, value: Any) -> float:
    """One feature's value as a float, NaN if it is missing."""
    if is_missing(value):
        return math.nan
    try:
        (result,) = struct.unpack("d", struct.pack("d", value))
    except (struct.error, OverflowError):
        if isinstance(value, int):
            raise ReadingError(_out_of_range(feature, math.inf)) from None
        raise ReadingError(
            f"Feature {feature!r} is {reprlib.repr(value)}, which is not a number. "
            "Give a number, or None to mark it missing. A text feature has text in every reading."
        ) from None
    if abs(result) > MAX_VALUE:
        raise ReadingError(_out_of_range(feature, result))
    return float(result)


def as_dict(x: Any) -> dict[Any, Any]:
    """Any mapping as a plain dict, which is all that a kernel can read."""
    if type(x) is dict:  # the quickest calls test this themselves, to save this one
        return x
    if not hasattr(x, "keys"):
        raise ReadingError(
            f"A reading is a dict from feature names to values, and this is a {type(x).__name__}. "
            "For arrays and frames, use the `_many` methods."
        )
    return dict(x)


def values_of(x: dict[Any, Any], features: Sequence[Feature]) -> list[float]:
    """The features' values. An absent one is NaN, and a bad one is refused by name."""
    return [
        value
        if type(value := x.get(f)) is float and not abs(value) > MAX_VALUE
        else number(f, value)
        for f in features
    ]


def screen(rows: np.ndarray, features: Sequence[Feature], *, empty_ok: bool = False) -> None:
    """Raise for the first of (n, d) `rows` with a value out of range, or with no value at all."""
    if rows.size and rows.min() >= -MAX_VALUE and rows.max() <= MAX_VALUE:
        return
    wild = np.abs(rows) > MAX_VALUE
    for n in np.flatnonzero(wild.any(1) | (np.isnan(rows).all(1) & (not empty_ok))):
        for i in np.flatnonzero(wild[n]).tolist():
            raise ReadingError(f"Row {n}: {_out_of_range(features[i], float(rows[n, i]))}")
        raise ReadingError(f"Row {n}: {none_present(features)}")


def check_features(features: Sequence[Feature]) -> None:
    if len(features) > MAX_FEATURES:
        raise ReadingError(
            f"{len(features):,} features are over the limit of {MAX_FEATURES:,}. "
            f"Choose among them, or project them to fewer. A text feature counts as {WIDTH}."
        )
    if len(set(features)) < len(features):
        twice = next(f for f in features if features.count(f) > 1)
        raise SkelError(f"Two columns are named {twice!r}. Rename or drop one.")


def plain(value: Any) -> Any:
    """A numpy scalar as the Python value that it equals; anything else as it is."""
    return value.item() if isinstance(value, np.generic) else value


def is_storable(name: Any) -> bool:
    """Whether a model file can hold a label or a feature's name."""
    if isinstance(name, np.generic) and name.dtype.kind not in SCALAR_KINDS:
        return False
    name = plain(name)
    if isinstance(name, str):
        return not _SURROGATE.search(name)
    return isinstance(name, float) or (isinstance(name, int) and -(2**63) <= name < 2**64)


def check_names(features: Sequence[Feature]) -> None:
    """Refuse a feature that `save` could not keep, before anything is learnt of it."""
    for feature in features:
        if isinstance(feature, tuple):
            check_names(feature)
        elif not is_storable(feature) or feature != feature:
            raise ReadingError(
                f"{reprlib.repr(feature)}, a {type(feature).__name__}, cannot name a feature. "
                "Name it with valid text, a number or a tuple of those."
            )
