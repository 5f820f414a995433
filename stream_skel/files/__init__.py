"""Files as streams of batches: separated text, JSON Lines and Parquet, plain or gzipped."""

from stream_skel.files.cells import spell
from stream_skel.files.choice import Choice, choose_features
from stream_skel.files.opening import open_table
from stream_skel.files.records import Batch, FileOptions, Records
from stream_skel.files.table import Table

__all__ = [
    "Batch",
    "Choice",
    "FileOptions",
    "Records",
    "Table",
    "choose_features",
    "open_table",
    "spell",
]
