"""Readings that are Python objects: a frame, or a list of dicts."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from stream_skel.errors import SkelError
from stream_skel.readings.batch import Batch
from stream_skel.readings.columns import Cells
from stream_skel.readings.converting import convert
from stream_skel.readings.envelopes import unpack
from stream_skel.readings.frame_kinds import Frame, without_blanks
from stream_skel.readings.gathering import as_readings
from stream_skel.readings.names import Row
from stream_skel.readings.objects import object_cells
from stream_skel.readings.ordering import time_order
from stream_skel.readings.schema import Schema
from stream_skel.readings.single import read_single


def as_rows(data: Sequence[Any]) -> list[Row]:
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
    order = time_order(schema, cells)
    batch = convert(schema, cells.take(order) if schema.long_form else cells, carry)
    batch.position["row"] = order
    return batch


def read_seed(schema: Schema, data: Any) -> Batch:
    """As `read_frame`, but long form is gathered into whole readings, a part at a time."""
    if schema.long_form is None:
        return read_frame(schema, data)
    cells = _cells(schema, data)
    parts = cells.parts(time_order(schema, cells), schema.rows_a_batch)
    batches = (replace(convert(schema, part), position={"row": rows}) for part, rows in parts)
    return as_readings(schema, batches)
