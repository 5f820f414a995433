"""Arrow's reader of separated text, which only files of some size need to import."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

from stream_skel.readings.columns import Coded, Column

_TEXT = pa.dictionary(pa.int32(), pa.string())


def read_separated(
    text: str,
    columns: list[str],
    separator: str,
    decimal: str,
    *,
    blanks: list[str],
    numeric: list[str],
    textual: list[str],
) -> dict[str, Column] | None:
    """The `numeric` and `textual` columns, or None if a row is ragged or a number is not plain.

    Arrow's own `to_numpy` is not used, because it imports pandas.
    """
    types = dict.fromkeys(numeric, pa.float64()) | dict.fromkeys(textual, _TEXT)
    data, pool = text.encode(), pa.system_memory_pool()  # Arrow's own pool keeps what it has freed
    try:
        [table] = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=columns, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=blanks,
                decimal_point=decimal,
            ),
            memory_pool=pool,
        ).to_batches()
    except (ValueError, KeyError):  # Arrow's errors are of these kinds
        return None
    found: dict[str, Column] = {
        name: Coded(np.from_dlpack(words.indices).astype(np.intp), words.dictionary.to_pylist())
        for name, words in zip(textual, table.select(textual).columns, strict=True)
    }
    if numeric:
        numbers = table.select(numeric).to_tensor(True, row_major=False, memory_pool=pool)
        found |= zip(numeric, numbers.to_numpy().T, strict=True)
    return found
