"""Parquet, a few pages at a time. The fields of a struct get dotted names."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa
import pyarrow.parquet

from stream_skel.errors import SkelError
from stream_skel.files.table import BLOCK_ROWS, Block, Fields, Table
from stream_skel.readings import Schema, names
from stream_skel.readings.columns import Cells
from stream_skel.readings.frames import Frame

_BLOCK_CELLS = 1 << 21


def _flat(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table.rename_columns(names.unique(tuple(table.column_names)))


class ParquetTable(Table):
    unit = "row"

    def __init__(self, file: BinaryIO, *common: Any) -> None:
        super().__init__(file, *common)
        with self._explaining():
            self._parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
            empty = _flat(pa.Table.from_batches([], self._parquet.schema_arrow))
            self._set_columns(tuple(empty.column_names))

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, OverflowError, UnicodeError) as error:
            cause = " ".join(str(error).split())
            raise SkelError(
                f"{self.name} is a cut or damaged Parquet file ({cause}). Fetch or make it again."
            ) from None

    def _blocks(self) -> Iterator[Block]:
        count, size = 0, min(BLOCK_ROWS, 1 + _BLOCK_CELLS // max(len(self.columns), 1))
        with self._explaining():
            for batch in self._parquet.iter_batches(size, use_threads=False):
                yield Block.numbered(_flat(pa.Table.from_batches([batch])), count)
                count += len(batch)

    def _plain(self, name: str, cell: Any) -> Any:
        # Times in nanoseconds come as pandas' own types, which msgspec leaves to the hook.
        cell = msgspec.to_builtins(cell, builtin_types=[Decimal], enc_hook=lambda t: t.isoformat())
        return super()._plain(name, float(cell) if isinstance(cell, Decimal) else cell)

    def _rows(self, block: Block) -> Block:
        with self._explaining():
            return Block(block.items.to_pylist(), block.lines)

    def _cells(self, block: Block, schema: Schema, numeric: Fields, others: Fields) -> Cells:
        with self._explaining():
            return replace(Frame.of(block.items).cells(numeric, others), lines=block.lines)
