"""Frames, arrays and lists as rows of numbers, and answers as the caller's kind of frame."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stream_skel.errors import ReadingError, SkelError
from stream_skel.model.inputs import check_features, number
from stream_skel.model.records import Feature
from stream_skel.model.words import Word, Words, spell


def objects(values: Sequence[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))


@functools.lru_cache(maxsize=8, typed=True)
def _pandas_names(*names: Any) -> Any:
    import pandas

    return pandas.Index(objects(names), object)


def _array(X: Any) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray):  # a masked cell is missing
        return np.where(X.mask, np.nan, np.asarray(X))
    return np.asarray(X) if isinstance(X, np.ndarray) else np.array(X, dtype=object)


class Table:
    """A frame that narwhals knows, a list of readings, or a 2-D array with columns 0, 1, 2...

    `text` has further columns, for a caller that keeps its numbers in an array.
    """

    def __init__(
        self,
        X: Any,
        array_names: Sequence[Feature] | None = None,
        text: Mapping[Any, Sequence[Word]] | None = None,
    ) -> None:
        self.native, self.text = X, text or {}
        self.is_pandas = hasattr(X, "iloc") and X.ndim == 2
        if self.is_pandas:
            self.columns: list[Feature] = X.columns.to_numpy(object).tolist()
        elif hasattr(X, "columns"):
            import narwhals

            self.native = narwhals.from_native(X, eager_only=True)
            self.columns = self.native.columns
        elif isinstance(X, list | tuple) and all(isinstance(x, Mapping) for x in X):
            self.columns = list(dict.fromkeys(key for x in X for key in x))
            cells = objects([x.get(key) for x in X for key in self.columns])
            self.native = cells.reshape(len(X), len(self.columns))
        else:
            self.native = _array(X)
            if self.native.ndim != 2:
                raise SkelError(
                    "Give a frame or a 2-D array with one reading a row; "
                    f"this has the shape {self.native.shape}."
                )
            width = self.native.shape[1]
            if array_names and len(array_names) != width:
                raise SkelError(f"The array has {width} columns for {len(array_names)} features.")
            self.columns = list(array_names or range(width))

    def __len__(self) -> int:
        return len(self.native)

    def column(self, name: Feature) -> Sequence[Any]:
        """One column's cells as Python values; None throughout if it is absent."""
        if name in self.text:
            return self.text[name]
        if name not in self.columns:
            return [None] * len(self)
        place = self.columns.index(name)
        cells = self.native.iloc[:, place] if self.is_pandas else self.native[:, place]
        return list(cells.tolist() if isinstance(cells, np.ndarray) else cells.to_list())

    def may_be_text(self) -> list[Feature]:
        """The columns whose type is not a numeric one."""
        if self.is_pandas:
            numeric = [dtype.kind in "fiub" for dtype in self.native.dtypes]
        elif isinstance(self.native, np.ndarray):
            numeric = [self.native.dtype.kind in "fiub"] * len(self.columns)
        else:
            numeric = [dtype.is_numeric() for dtype in self.native.schema.values()]
        return [name for name, skip in zip(self.columns, numeric, strict=True) if not skip]

    def words(self, features: Sequence[Feature]) -> list[Words]:
        """Each reading's values of these text features; nothing if there is no such feature."""
        check_features([name for name in self.columns if name in features])
        return list(zip(*(_words(name, self.column(name)) for name in features), strict=True))

    def readings(self) -> list[dict[Feature, Any]]:
        check_features(self.columns)
        rows = zip(*map(self.column, self.columns), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]

    def _cells(self, places: list[int]) -> np.ndarray:
        part = self.native
        if len(places) < len(self.columns):
            part = part.iloc[:, places] if self.is_pandas else part[:, places]
        cells = part if isinstance(part, np.ndarray) else self._unwrap(part)
        in_order = len(places) < len(self.columns) or places == sorted(places)
        return cells if in_order else cells.T[places].T

    def _unwrap(self, frame: Any) -> np.ndarray:
        if self.is_pandas:
            cells = frame.to_numpy()
            if cells.dtype.kind not in "fiub":
                numeric = all(dtype.kind in "fiub" for dtype in frame.dtypes)  # but nullable
                return (
                    frame.to_numpy(float, na_value=np.nan)
                    if numeric
                    else frame.astype(object).to_numpy()
                )
            return cells
        if all(dtype.is_integer() or dtype.is_float() for dtype in frame.schema.values()):
            return frame.to_numpy()
        # `to_numpy` would turn a date into a number, or a number beside text into text.
        return objects([cell for row in frame.rows() for cell in row]).reshape(frame.shape)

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
            cells = _numbers(cells, present)
        if len(present) == len(features):
            return np.require(cells.reshape(len(cells), len(present)), np.float64, ["C", "W"])
        rows = np.full((len(cells), len(features)), np.nan)
        rows[:, [f in place for f in features]] = cells.reshape(len(cells), len(present))
        return rows

    def frame(self, columns: dict[Any, Any]) -> Any:
        return frame_like(self.native, columns)

    def series(self, name: str, values: np.ndarray) -> Any:
        column = self.frame({name: values})[name]
        return column.infer_objects() if hasattr(column, "iloc") and None not in values else column


def frame_like(given: Any, columns: dict[Any, Any]) -> Any:
    """A frame of the same library as `given`, with its index; pandas for an array or a list."""
    is_pandas = hasattr(given, "iloc")
    if is_pandas or not hasattr(given, "columns"):
        import pandas

        size = len(next(iter(columns.values()))) if columns else len(given)
        index = given.index.view() if is_pandas else pandas.RangeIndex(size)
        names = _pandas_names(*columns).view()
        if pandas.__version__.startswith("2."):
            typed = (pandas.Series(values, dtype=values.dtype) for values in columns.values())
            frame = pandas.DataFrame(dict(enumerate(typed)), pandas.RangeIndex(size))
            frame.index, frame.columns = index, names
            return frame
        from pandas.api.internals import create_dataframe_from_blocks

        # The plain constructor takes as long as observing 300 readings, and retypes labels.
        blocks = [(values[None], np.array([i])) for i, values in enumerate(columns.values())]
        return create_dataframe_from_blocks(blocks, index, names)
    import narwhals

    lists = {str(name): _one_type(values) for name, values in columns.items()}
    backend = narwhals.from_native(given, eager_only=True).implementation
    return narwhals.from_dict(lists, backend=backend).to_native()


def table_of(X: Any, array_names: Sequence[Feature] | None) -> Table:
    return X if isinstance(X, Table) else Table(X, array_names)


def _numbers(cells: np.ndarray, features: Sequence[Feature]) -> np.ndarray:
    rows = np.empty(cells.shape)
    for n, row in enumerate(cells):
        try:
            rows[n] = list(map(number, features, row))
        except ReadingError as error:
            raise ReadingError(f"Row {n}: {error}") from None
    return rows


def _words(feature: Feature, cells: Sequence[Any]) -> list[Word]:
    words: list[Word] = []
    try:
        words.extend(spell(feature, cell) for cell in cells)
    except ReadingError as error:
        raise ReadingError(f"Row {len(words)}: {error}") from None
    return words


def _one_type(values: np.ndarray) -> Any:
    """A column for a library with no mixed columns: numbers beside names become text."""
    if values.dtype != object:
        return values
    cells = values.tolist()
    if len({type(cell) for cell in cells if cell is not None}) > 1:
        return [None if cell is None else str(cell) for cell in cells]
    return cells
