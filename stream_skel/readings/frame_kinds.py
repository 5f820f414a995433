"""The columns of a pandas frame, a polars frame or their kin. An index means nothing."""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.readings import names
from stream_skel.readings.columns import NUMBER_TYPES, Cells, Column, as_list

_NUMERIC_KINDS = "fiub"
_SMALL_CELLS = 2500


class Frame:
    """The columns of any frame that narwhals knows, such as polars'."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.size = len(frame)
        self.columns = self._names(self._labels())
        self._place_of = {name: place for place, name in enumerate(self.columns)}

    @staticmethod
    def of(data: Any, numeric: Sequence[str] = ()) -> "Frame":
        """The quickest way to read a frame, of which the `numeric` columns are wanted."""
        pandas = sys.modules.get("pandas")
        if pandas is not None and isinstance(data, pandas.DataFrame):
            rows, columns = data.shape
            is_small = rows * columns <= _SMALL_CELLS and columns != len(numeric)
            return SmallPandasFrame(data) if is_small else PandasFrame(data)
        import narwhals

        try:
            return Frame(narwhals.from_native(data, eager_only=True))
        except TypeError:
            raise SkelError(
                f"The readings are a {type(data).__name__}, not a table with named columns. "
                "Give a pandas or polars frame, or a list of dicts."
            ) from None

    def _labels(self) -> list[Any]:
        return self._frame.columns

    @staticmethod
    def _names(labels: list[Any]) -> Sequence[str]:
        is_plain = set(map(type, labels)) == {str} and len({*labels, ""}) > len(labels)
        return labels if is_plain else names.unique(map(str, labels))

    def column(self, name: str) -> Column:
        series = self._frame[:, self._place_of[name]]
        is_float = series.dtype.is_float()
        return series.to_numpy().astype(np.float64) if is_float else series.to_list()

    def numbers(self, columns: list[str]) -> np.ndarray | None:
        """These columns as a new (n, d) array, if each has a numeric type."""
        part = self._frame[:, [self._place_of[name] for name in columns]]
        if not all(dtype.is_float() or dtype.is_integer() for dtype in part.schema.dtypes()):
            return None
        return np.array(part.to_numpy(), np.float64, order="C")

    def nested(self, name: str) -> Column | None:
        """A dotted name's values, from a column of objects."""
        outer = next((column for column in self.columns if name.startswith(f"{column}.")), None)
        if outer is None:
            return None
        return names.column([{outer: cell} for cell in as_list(self.column(outer))], name)

    def cells(self, numeric: Sequence[str], others: Sequence[str]) -> Cells:
        found = names.match({*numeric, *others}, self._place_of)
        cells = Cells(self.size, {})
        if numeric and all(name in found for name in numeric):
            cells.numbers = self.numbers([found[name] for name in numeric])
        for name in others if cells.numbers is not None else (*numeric, *others):
            column = self.column(found[name]) if name in found else self.nested(name)
            if column is not None:
                cells.columns[name] = column
        return cells


class PandasFrame(Frame):
    """Through narwhals, a small pandas frame would take several times as long."""

    def _labels(self) -> list[Any]:
        return self._frame.columns.tolist()

    def column(self, name: str) -> Column:
        series = self._frame.iloc[:, self._place_of[name]]
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fM":
            return series.to_numpy(np.float64 if series.dtype.kind == "f" else None)
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub":
            return series.tolist()
        cells = series.to_numpy(object, copy=True)
        cells[np.asarray(series.array.isna())] = None
        return cells.tolist()

    def numbers(self, columns: list[str]) -> np.ndarray | None:
        frame = self._frame
        if columns != self.columns:
            frame = frame.take([self._place_of[name] for name in columns], axis=1)
        values = frame.to_numpy()
        if values.dtype.kind not in _NUMERIC_KINDS:
            if not all(dtype.kind in _NUMERIC_KINDS for dtype in frame.dtypes):
                return None
            values = frame.to_numpy(np.float64, na_value=np.nan)
        return np.array(values, np.float64, order="C")


class SmallPandasFrame(PandasFrame):
    """One array of objects is quicker to make than a few columns of a small frame."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame)
        self._objects = frame.to_numpy(object)

    def column(self, name: str) -> Column:
        cells = self._objects[:, self._place_of[name]]
        return np.where(sys.modules["pandas"].isna(cells), np.array(None), cells).tolist()

    def numbers(self, columns: list[str]) -> np.ndarray | None:
        cells = self._objects.take([self._place_of[name] for name in columns], axis=1)
        if NUMBER_TYPES.issuperset(map(type, cells.ravel().tolist())):
            with contextlib.suppress(OverflowError):
                return cells.astype(np.float64, order="C")
        return None
