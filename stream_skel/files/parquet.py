"""Parquet, a few pages at a time. The fields of a struct get dotted names."""

import contextlib
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from stream_skel.errors import SkelError
from stream_skel.files import arrow
from stream_skel.files.block import BLOCK_ROWS, Block
from stream_skel.files.table import Fields, Opening, Table
from stream_skel.readings import Schema
from stream_skel.readings.columns import Cells
from stream_skel.readings.names import match, unique

_BLOCK_CELLS = 1 << 21
_HEAD_ROWS = 200
_NUMERIC = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)


def _flat(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table.rename_columns(unique(tuple(table.column_names)))


class ParquetTable(Table):
    unit = "row"

    def __init__(self, file: BinaryIO, name: str, opening: Opening) -> None:
        super().__init__(name, opening)
        self._read = 0
        with self._explaining():
            self._file = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
            empty = _flat(pa.Table.from_batches([], self._file.schema_arrow))
            self._width = empty.num_columns
            first = next((block.items for block in self._blocks()), empty)
            self._learn(first[:_HEAD_ROWS].to_pydict())

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, OverflowError, UnicodeError) as error:
            cause = " ".join(str(error).split())
            raise SkelError(
                f"{self.name} is a cut or damaged Parquet file ({cause}). Fetch or make it again."
            ) from None

    @property
    def done(self) -> float:
        return self._read / max(self._file.metadata.num_rows, 1)

    def _blocks(self) -> Iterator[Block]:
        self._read = 0
        size = min(BLOCK_ROWS, 1 + _BLOCK_CELLS // max(self._width, 1))
        with self._explaining():
            for batch in self._file.iter_batches(size, use_threads=False):
                lines = np.arange(self._read + 1, self._read + len(batch) + 1)
                self._read += len(batch)
                yield Block(_flat(pa.Table.from_batches([batch])), lines)

    def _rows(self, block: Block) -> Block:
        with self._explaining():
            return Block(block.items.to_pylist(), block.lines)

    def _cells(self, block: Block, schema: Schema, numeric: Fields, others: Fields) -> Cells:
        cells = Cells(len(block), {}, lines=block.lines)
        with self._explaining():
            for name, column in match({*numeric, *others}, self.columns).items():
                values = block.items[column]
                if name not in others and any(test(values.type) for test in _NUMERIC):
                    cells.columns[name] = arrow.numbers(values.cast(pa.float64(), safe=False))
                else:
                    cells.columns[name] = values.to_pylist()
        return cells
