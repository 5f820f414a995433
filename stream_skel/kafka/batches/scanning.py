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


@lean
def _scan(data: np.ndarray, end: int, found: np.ndarray) -> None:
    for record in range(found.shape[1]):
        size, at = _varint(data, end)
        end = at + size
        found[0, record], at = _varint(data, at + 1)  # past the attributes
        found[1, record], at = _varint(data, at)
        for row in (2, 4):
            size, at = _varint(data, at)
            found[row, record], found[row + 1, record] = at, ABSENT if size < 0 else at + size
            at += max(size, 0)
        count, _ = _varint(data, at)
        found[6, record] = end - at if count else 0
        found[7, record] = end


def scan(data: bytes, start: int, count: int) -> np.ndarray:
    """(8, count) for the records from the byte `start` on.

    The rows are the timestamp and the offset, less the batch's own; the key's start and stop; the
    value's start and stop; the size of any headers, which end the record; and the record's stop.
    """
    found = np.empty((8, count), np.int64)
    _scan(np.frombuffer(data, np.uint8), start, found)
    return found
