"""Readings that are Python objects: a frame, whose index means nothing, or a list of dicts."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.readings import names
from stream_skel.readings.batch import Batch
from stream_skel.readings.columns import Cells, Column, as_list, plain_numbers
from stream_skel.readings.converting import convert
from stream_skel.readings.envelopes import unpack
from stream_skel.readings.gathering import as_readings
from stream_skel.readings.objects import object_cells
from stream_skel.readings.ordering import by_time, time_order
from stream_skel.readings.schema import Schema
from stream_skel.readings.single import read_single

_NUMERIC_KINDS = "fiub"
_SMALL_CELLS = 600  # up to which `SmallPandasFrame` was the quicker
_FEW_COLUMNS = 8  # which pandas gives sooner one by one than as a frame


class Frame:
    """The columns of any frame that narwhals knows, such as polars'."""

    def __init__(self, frame: Any, labels: list[Any]) -> None:
        self._frame = frame
        self.size = len(frame)
        self.columns = names.unique(tuple(map(str, labels)))
        self._place_of = {name: place for place, name in enumerate(self.columns)}

    @staticmethod
    def of(data: Any) -> "Frame":
        pandas = sys.modules.get("pandas")
        if pandas is not None and isinstance(data, pandas.DataFrame):
            labels = data.columns.to_numpy(object).tolist()
            is_small = len(data) * len(labels) <= _SMALL_CELLS
            return (SmallPandasFrame if is_small else PandasFrame)(data, labels)
        import narwhals

        try:
            frame = narwhals.from_native(data, eager_only=True)
        except TypeError:
            raise SkelError(
                f"The readings are a {type(data).__name__}, not a table with named columns. "
                "Give a pandas or polars frame, or a list of dicts."
            ) from None
        return Frame(frame, frame.columns)

    def column(self, name: str) -> Column:
        series = self._frame[:, self._place_of[name]]
        is_float = series.dtype.is_float()
        return series.to_numpy().astype(np.float64) if is_float else series.to_list()

    def numbers(self, places: list[int]) -> np.ndarray | None:
        """These columns as a new (n, d) array, if each has a numeric type."""
        part = self._frame[:, places]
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
            cells.numbers = self.numbers([self._place_of[found[name]] for name in numeric])
        for name in others if cells.numbers is not None else (*numeric, *others):
            column = self.column(found[name]) if name in found else self.nested(name)
            if column is not None:
                cells.columns[name] = column
        return cells


class PandasFrame(Frame):
    """Through narwhals, a small pandas frame would take several times as long."""

    def __init__(self, frame: Any, labels: list[Any]) -> None:
        super().__init__(frame, labels)
        if self.columns != tuple(labels):
            self._frame = frame.set_axis(self.columns, axis=1)

    def column(self, name: str) -> Column:
        series = self._frame[name]
        kind = series.dtype.kind if isinstance(series.dtype, np.dtype) else "O"
        if kind in "fM":
            return series.values.astype(np.float64) if kind == "f" else series.values
        return (series if kind in "iub" else series.to_numpy(object, na_value=None)).tolist()

    def numbers(self, places: list[int]) -> np.ndarray | None:
        if len(places) <= _FEW_COLUMNS:
            columns = [self._frame[self.columns[place]].values for place in places]
            if all(type(c) is np.ndarray and c.dtype.kind in _NUMERIC_KINDS for c in columns):
                return np.array(columns, np.float64).T.copy()
        in_a_row = places == list(range(places[0], places[-1] + 1))  # a slice copies nothing
        frame = self._frame.iloc[:, slice(places[0], places[-1] + 1) if in_a_row else places]
        values = frame.to_numpy()
        if values.dtype.kind not in _NUMERIC_KINDS:
            if not all(dtype.kind in _NUMERIC_KINDS for dtype in frame.dtypes):
                return None
            values = frame.to_numpy(np.float64, na_value=np.nan)
        return np.array(values, np.float64, order="C")


class SmallPandasFrame(Frame):
    """One array of objects is quicker to get from pandas than a few columns of a small frame."""

    def __init__(self, frame: Any, labels: list[Any]) -> None:
        super().__init__(frame, labels)
        self._objects = frame.to_numpy(object)

    def column(self, name: str) -> Column:
        return without_blanks(self._objects[:, self._place_of[name]].tolist())

    def numbers(self, places: list[int]) -> np.ndarray | None:
        numbers = plain_numbers(self._objects.take(places, axis=1).ravel().tolist())
        return None if numbers is None else numbers.reshape(self.size, len(places))


def without_blanks(cells: Iterable[Any]) -> list[Any]:
    """The cells, with None for each of pandas' ways to say "no value"."""
    pandas = sys.modules.get("pandas")
    na, nat = (pandas.NA, pandas.NaT) if pandas else (None, None)
    return [
        None if cell is na or cell is nat or (type(cell) is float and cell != cell) else cell
        for cell in cells
    ]


def as_rows(data: Sequence[Any]) -> list[names.Row]:
    """A list of dicts, with pandas' ways to say "no value" as None."""
    pandas = sys.modules.get("pandas")
    rows = []
    for row in data:
        if not isinstance(row, Mapping) and not (pandas and isinstance(row, pandas.Series)):
            raise SkelError(
                f"A reading is a {type(row).__name__}, whose values have no names. Give a dict."
            )
        rows.append(
            dict(zip(map(str, row.keys()), without_blanks(v for _, v in row.items()), strict=True))
        )
    return rows


def _cells(schema: Schema, data: Any, carry: Sequence[str] = ()) -> Cells:
    fields = schema.numeric_fields, (*schema.other_fields, *carry)
    if isinstance(data, list | tuple):
        return object_cells(unpack(as_rows(data), schema.feature_fields, schema.batch), *fields)
    return Frame.of(data).cells(*fields)


def read_frame(schema: Schema, data: Any, carry: Sequence[str] = ()) -> Batch:
    """A frame or a list of dicts. Long form comes back in time order; "row" says what was where."""
    if type(data) is list and len(data) == 1 and (batch := read_single(schema, data[0], carry)):
        return batch
    cells = _cells(schema, data, carry)
    order = time_order(schema, cells) if schema.long_form else np.arange(cells.size)
    batch = convert(schema, cells.take(order) if schema.long_form else cells, carry)
    batch.position["row"] = order
    return batch


def read_seed(schema: Schema, data: Any) -> Batch:
    """As `read_frame`, but long form is gathered into whole readings, a part at a time."""
    if schema.long_form is None:
        return read_frame(schema, data)
    parts = by_time(schema, _cells(schema, data))
    batches = (replace(convert(schema, part), position={"row": rows}) for part, rows in parts)
    return as_readings(schema, batches)
