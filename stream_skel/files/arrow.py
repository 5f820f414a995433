"""The calls to Arrow, which only files of some size need to import."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

from stream_skel.readings import Coded

_TEXT = pa.dictionary(pa.int32(), pa.string())


def read_separated(
    data: bytes,
    columns: list[str],
    separator: str,
    decimal: str,
    *,
    blanks: list[str],
    numeric: list[str],
    textual: list[str],
) -> pa.Table | None:
    """The `numeric` and `textual` columns, or None if a row is ragged or a number is not plain."""
    types = dict.fromkeys(numeric, pa.float64()) | dict.fromkeys(textual, _TEXT)
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=columns, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                include_missing_columns=True,
                null_values=blanks,
                decimal_point=decimal,
            ),
            memory_pool=pa.system_memory_pool(),  # Arrow's own keeps what it has freed
        )
    except pa.ArrowInvalid:
        return None


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def texts(column: pa.ChunkedArray) -> Coded:
    """A textual column of `read_separated`."""
    array = _whole(column)
    if array.null_count:  # the file lacks the column
        return Coded.nothing(len(array))
    codes = np.frombuffer(array.indices.buffers()[1], np.int32, len(array), 4 * array.offset)
    return Coded(codes.astype(np.intp), array.dictionary.to_pylist())


def numbers(column: pa.ChunkedArray) -> np.ndarray:
    """A float64 column with NaN for null. Arrow's own `to_numpy` would import pandas."""
    array = _whole(column)
    validity, data = array.buffers()
    stop = array.offset + len(array)
    values = np.frombuffer(data, np.float64, stop)[array.offset :]
    if not array.null_count:
        return values
    present = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")
    return np.where(present[array.offset : stop], values, np.nan)
