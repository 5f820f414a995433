"""Readings, frames and labels as users give them, checked and turned into numbers."""

import functools
import math
import reprlib
import struct
import sys
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from stream_skel.errors import ReadingError, SkelError
from stream_skel.model.records import Feature, Label
from stream_skel.skeleton.coordinates import MAX_VALUE

MAX_FEATURES = 512


class NoFeatureError(ReadingError):
    """A reading with none of the model's features."""


def _is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and value is pandas.NA)


def _out_of_range(feature: Feature, value: object) -> str:
    return (
        f"Feature {feature!r} is {reprlib.repr(value)}, which is no measurement: values must lie "
        f"within ±{MAX_VALUE:g}. Leave it out, or give None or NaN, to mark it missing."
    )


def none_present(features: Sequence[Feature]) -> str:
    listed = ", ".join(map(repr, features[:20])) + (", ..." if len(features) > 20 else "")
    return f"The reading has none of the model's features. Expected one or more of: {listed}."


def number(feature: Feature, value: Any) -> float:
    """One feature's value as a float, NaN if it is missing."""
    if _is_missing(value):
        return math.nan
    try:
        (result,) = struct.unpack("d", struct.pack("d", value))
    except (struct.error, OverflowError):
        if isinstance(value, int):
            raise ReadingError(_out_of_range(feature, math.inf)) from None
        raise ReadingError(
            f"Feature {feature!r} is {reprlib.repr(value)}, which is not a number. "
            "Encode it as one, or give None to mark it missing."
        ) from None
    if abs(result) > MAX_VALUE:
        raise ReadingError(_out_of_range(feature, result))
    return float(result)


def picker(features: Sequence[Feature]) -> Callable[[Any], tuple[Any, ...]]:
    """The quickest way from a complete reading to its values, in order."""
    return itemgetter(*features) if len(features) > 1 else lambda x: tuple(x[f] for f in features)


def values_of(x: Mapping[Any, Any], features: Sequence[Feature]) -> list[float]:
    """The careful way: absent features are NaN, and a bad one is refused by name."""
    if not hasattr(x, "get"):
        raise ReadingError(
            f"A reading is a dict from feature names to numbers, and this is a {type(x).__name__}. "
            "For arrays and frames, use the `_many` methods."
        )
    return [
        value
        if type(value := x.get(f)) is float and not abs(value) > MAX_VALUE
        else number(f, value)
        for f in features
    ]


def refusals(rows: np.ndarray, features: Sequence[Feature]) -> dict[int, str]:
    """Why each bad row of (n, d) `rows` is refused: a value out of range, or no value at all."""
    if rows.size and rows.min() >= -MAX_VALUE and rows.max() <= MAX_VALUE:
        return {}
    wild = np.abs(rows) > MAX_VALUE
    reasons = dict.fromkeys(np.flatnonzero(np.isnan(rows).all(1)).tolist(), none_present(features))
    for n in np.flatnonzero(wild.any(1)).tolist():
        i = wild[n].argmax()
        reasons[n] = _out_of_range(features[i], float(rows[n, i]))
    return dict(sorted(reasons.items()))


def screen(rows: np.ndarray, features: Sequence[Feature], *, empty_ok: bool = False) -> None:
    """Raise for the first row that `refusals` names."""
    for n, reason in refusals(rows, features).items():
        if not (empty_ok and np.isnan(rows[n]).all()):
            raise ReadingError(f"Row {n}: {reason}")


def check_features(features: Sequence[Feature]) -> None:
    if len(features) > MAX_FEATURES:
        raise ReadingError(
            f"{len(features):,} features are over the limit of {MAX_FEATURES}. "
            "Choose among them, or project them to fewer."
        )
    if len(set(features)) < len(features):
        twice = next(f for f in features if features.count(f) > 1)
        raise SkelError(f"Two columns are named {twice!r}. Rename or drop one.")


def plain(value: Any) -> Any:
    """A numpy scalar as the Python value that it equals; anything else as it is."""
    return value.item() if isinstance(value, np.generic) else value


@functools.lru_cache(maxsize=8, typed=True)
def _pandas_names(*names: Any) -> Any:
    import pandas

    return pandas.Index(objects(names), object)


class Table:
    """A frame of any library that narwhals knows, or a 2-D array with columns 0, 1, 2..."""

    def __init__(self, X: Any, array_names: Sequence[Feature] | None = None) -> None:
        self.native = X
        self.is_pandas = hasattr(X, "iloc") and X.ndim == 2
        if self.is_pandas:
            self.columns: list[Feature] = X.columns.tolist()
        elif hasattr(X, "columns"):
            import narwhals

            self.native = narwhals.from_native(X, eager_only=True)
            self.columns = self.native.columns
        else:
            self.native = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
            if self.native.ndim != 2:
                raise SkelError(
                    "Give a frame or a 2-D array with one reading a row; "
                    f"this has the shape {self.native.shape}."
                )
            width = self.native.shape[1]
            if array_names and len(array_names) != width:
                raise SkelError(f"The array has {width} columns for {len(array_names)} features.")
            self.columns = list(array_names or range(width))

    def _cells(self, places: list[int]) -> np.ndarray:
        part = self.native
        if len(places) < len(self.columns):
            part = part.iloc[:, places] if self.is_pandas else part[:, places]
        cells = part if isinstance(part, np.ndarray) else part.to_numpy()
        in_order = len(places) < len(self.columns) or places == sorted(places)
        return cells if in_order else cells.T[places].T

    def rows(self, features: Sequence[Feature]) -> np.ndarray:
        """float64 (n, d) in the order of `features`; a column that is absent is NaN."""
        wanted = set(features)
        check_features([name for name in self.columns if name in wanted])
        place = {name: i for i, name in enumerate(self.columns)}
        present = [f for f in features if f in place]
        cells = (
            self._cells([place[f] for f in present]) if present else np.empty((len(self.native), 0))
        )
        if cells.dtype.kind not in "fiub":
            try:
                cells = np.array([list(map(number, present, row)) for row in cells], np.float64)
            except ReadingError as error:
                raise ReadingError(f"In the frame: {error}") from None
        if len(present) == len(features):
            return np.require(cells.reshape(len(cells), len(present)), np.float64, ["C", "W"])
        rows = np.full((len(cells), len(features)), np.nan)
        rows[:, [f in place for f in features]] = cells.reshape(len(cells), len(present))
        return rows

    def frame(self, columns: dict[Any, Any]) -> Any:
        """A frame of the caller's library, with the caller's index; pandas for an array."""
        if self.is_pandas or isinstance(self.native, np.ndarray):
            import pandas
            from pandas.api.internals import create_dataframe_from_blocks

            # The plain constructor takes as long as observing 300 readings, and retypes labels.
            blocks = [(values[None], np.array([i])) for i, values in enumerate(columns.values())]
            index = (
                self.native.index.view() if self.is_pandas else pandas.RangeIndex(len(self.native))
            )
            return create_dataframe_from_blocks(blocks, index, _pandas_names(*columns).view())
        import narwhals

        lists = {str(name): _one_type(values) for name, values in columns.items()}
        return narwhals.from_dict(lists, backend=self.native.implementation).to_native()

    def series(self, name: str, values: np.ndarray) -> Any:
        column = self.frame({name: values})[name]
        return column.infer_objects() if hasattr(column, "iloc") and None not in values else column


def _one_type(values: np.ndarray) -> Any:
    """A column for a library with no mixed columns: numbers beside names become text."""
    if values.dtype != object:
        return values
    cells = values.tolist()
    if len({type(cell) for cell in cells if cell is not None}) > 1:
        return [None if cell is None else str(cell) for cell in cells]
    return cells


def label_of(y: Any) -> Label | None:
    """A label, or None for a missing one."""
    if _is_missing(y) or (isinstance(y, float | np.floating) and math.isnan(y)):
        return None
    if not isinstance(plain(y), str | int | float) or (
        isinstance(y, int) and not -(2**63) <= y < 2**64
    ):
        raise ReadingError(
            f"The label {reprlib.repr(y)} is a {type(y).__name__}. "
            "A label is text, a number of at most 64 bits or a bool."
        )
    return y


def objects(values: Sequence[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))


def factorise(y: Any, rows: int) -> tuple[np.ndarray, list[Label | None]]:
    """Each label's place among the distinct labels, and those in order of appearance."""
    labels: Any = y if hasattr(y, "__len__") else list(y)
    if isinstance(labels, str) or len(labels) != rows or getattr(labels, "ndim", 1) != 1:
        raise SkelError(
            f"Give the labels as a list or a series with one for each of {rows:,} rows."
        )
    try:
        if hasattr(labels, "factorize"):
            given, distinct = labels.array.factorize(use_na_sentinel=False)
            return given.astype(np.int64, copy=False), [
                label_of(plain(y)) for y in distinct.to_numpy()
            ]
        labels = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
        places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    except TypeError:
        list(map(label_of, labels))  # names the label that cannot be hashed
        raise
    return np.fromiter(map(places.__getitem__, labels), np.int64, rows), list(map(label_of, places))
