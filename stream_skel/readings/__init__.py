"""The schema, the batch and the rules for a value, whatever carried the reading."""

from stream_skel.readings.batch import Batch, Coded, Refusal
from stream_skel.readings.frames import read_frame, read_seed
from stream_skel.readings.inference import infer_schema, widen_schema
from stream_skel.readings.messages import Decoded, documents_of, read_messages
from stream_skel.readings.options import ReadingOptions
from stream_skel.readings.schema import Schema
from stream_skel.readings.times import NO_TIME

__all__ = [
    "NO_TIME",
    "Batch",
    "Coded",
    "Decoded",
    "ReadingOptions",
    "Refusal",
    "Schema",
    "documents_of",
    "infer_schema",
    "read_frame",
    "read_messages",
    "read_seed",
    "widen_schema",
]
