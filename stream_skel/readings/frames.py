"""Readings that are Python objects: a frame, a list of dicts, or one dict."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.readings import names
from stream_skel.readings.batch import Batch
from stream_skel.readings.columns import Cells, Column, as_list
from stream_skel.readings.converting import convert, long_rows, time_order
from stream_skel.readings.envelopes import open_envelope
from stream_skel.readings.gathering import as_readings
from stream_skel.readings.names import Row
from stream_skel.readings.objects import object_cells
from stream_skel.readings.schema import Schema

_NUMERIC_KINDS = "fiub"


class Frame:
    """The columns of any frame that narwhals knows, such as polars'."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.size = len(frame)
        self.columns = self._names(list(frame.columns))
        self._place_of = {name: place for place, name in enumerate(self.columns)}

    @staticmethod
    def of(data: Any) -> "Frame":
        pandas = sys.modules.get("pandas")
        if pandas is not None and isinstance(data, pandas.DataFrame):
            return PandasFrame(data)
        import narwhals

        try:
            return Frame(narwhals.from_native(data, eager_only=True))
        except TypeError:
            raise SkelError(
                f"The readings are a {type(data).__name__}, whose columns have no names. "
                "Give a pandas or polars frame, or a list of dicts."
            ) from None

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

    def column(self, name: str) -> Column:
        label = self._frame.columns[self._place_of[name]]
        series = self._frame[label] if label == name else self._frame.iloc[:, self._place_of[name]]
        if series.ndim > 1:  # the name is repeated
            series = series.iloc[:, 0]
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


def as_rows(data: Sequence[Any]) -> list[Row]:
    """A list of dicts, with pandas' ways to say "no value" as None."""
    pandas = sys.modules.get("pandas")
    blanks = (type(pandas.NA), type(pandas.NaT)) if pandas else ()
    rows = []
    for row in data:
        if not isinstance(row, Mapping) and not (pandas and isinstance(row, pandas.Series)):
            raise SkelError(
                f"A reading is a {type(row).__name__}, whose values have no names. Give a dict."
            )
        rows.append({str(k): None if type(v) in blanks else v for k, v in row.items()})
    return rows


def _opened(schema: Schema, rows: list[Row]) -> list[Row]:
    readings: list[Any] = []
    for row in rows:
        found = open_envelope(schema, row)
        readings += found if isinstance(found, list) else [found]
    return [reading if isinstance(reading, dict) else {} for reading in readings]


def _cells(schema: Schema, data: Any, carry: Sequence[str] = ()) -> Cells:
    fields = schema.numeric_fields, (*schema.other_fields, *carry)
    if isinstance(data, list | tuple):
        return object_cells(_opened(schema, as_rows(data)), *fields)
    return Frame.of(data).cells(*fields)


def read_frame(schema: Schema, data: Any, carry: Sequence[str] = ()) -> Batch:
    """A frame or a list of dicts. Long form comes back in time order; "row" says what was where."""
    cells = _cells(schema, data, carry)
    order = time_order(schema, cells)
    batch = convert(schema, cells if order is None else cells.take(order), carry)
    batch.position["row"] = np.arange(cells.size) if order is None else order
    return batch


def read_seed(schema: Schema, data: Any) -> Batch:
    """As `read_frame`, but long form is gathered into whole readings, a part at a time."""
    if schema.long_form is None:
        return read_frame(schema, data)
    cells = _cells(schema, data)
    order = time_order(schema, cells)
    rows = np.arange(cells.size) if order is None else order
    parts = np.array_split(rows, 1 + cells.size // long_rows(schema))
    batches = (replace(convert(schema, cells.take(p)), position={"row": p}) for p in parts)
    return as_readings(schema, batches)


def read_one(schema: Schema, reading: Any, carry: Sequence[str] = ()) -> Batch:
    return read_frame(schema, [reading], carry)
