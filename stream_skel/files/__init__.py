"""Files as streams of batches: separated text, JSON Lines and Parquet, plain or gzipped."""

from stream_skel.files.opening import open_table
from stream_skel.files.table import Table
from stream_skel.readings.schema import FileOptions

__all__ = ["FileOptions", "Table", "open_table"]
