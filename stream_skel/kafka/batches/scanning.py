"""Finds the records in a batch of Kafka's message format 2."""

import numpy as np

from stream_skel.jit.compiling import inner, lean

ABSENT = -1
"""The stop of a key or a value that is null."""


@inner
def _varint(data: np.ndarray, at: int) -> tuple[int, int]:
    """The zigzag-encoded number at `at`, and the place after it. Past the end it is 0."""
    number, shift = 0, 0
    while 0 <= at < len(data) and shift < 64:
        byte = int(np.int64(data[at]))
        number |= (byte & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if byte < 0x80:
            break
    return ((number >> 1) & 0x7FFF_FFFF_FFFF_FFFF) ^ -(number & 1), at


@inner
def _bytes_at(data: np.ndarray, at: int) -> tuple[int, int]:
    """The start and the stop of the key or the value whose size is at `at`."""
    size, start = _varint(data, at)
    return start, ABSENT if size < 0 else start + size


@lean
def _scan(data: np.ndarray, end: int, found: np.ndarray) -> None:
    for record in range(found.shape[1]):
        size, at = _varint(data, end)
        end = at + size
        timestamp, at = _varint(data, at + 1)  # past the attributes
        offset, at = _varint(data, at)
        key = _bytes_at(data, at)
        value = _bytes_at(data, max(key))
        headers = end - max(value) if _varint(data, max(value))[0] else 0
        for row, number in enumerate((timestamp, offset, *key, *value, headers, end)):
            found[row, record] = number


def scan(data: bytes, start: int, count: int) -> np.ndarray:
    """(8, count) for the records from the byte `start` on.

    The rows are the timestamp and the offset, less the batch's own; the key's start and stop; the
    value's start and stop; the size of any headers, which end the record; and the record's stop.
    """
    found = np.empty((8, count), np.int64)
    _scan(np.frombuffer(data, np.uint8), start, found)
    return found
