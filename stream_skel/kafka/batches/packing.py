"""Writes the records of a batch of Kafka's message format 2."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.kafka.batches.scanning import ABSENT

_OVERHEAD = 32  # bytes; no record has more besides its key and its value


@inner
def _put_varint(number: int, out: np.ndarray, at: int) -> int:
    """Write a number in zigzag encoding, and give the place after it."""
    rest = (number << 1) ^ (number >> 63)
    while rest > 0x7F:
        out[at] = rest & 0x7F | 0x80
        at, rest = at + 1, rest >> 7
    out[at] = rest
    return at + 1


@lean
def _pack(
    data: np.ndarray, sizes: np.ndarray, delay: int, offset: int, out: np.ndarray
) -> tuple[int, int]:
    at = read = 0
    for record in range(len(sizes)):
        key, value = sizes[record]
        length = max(key, 0) + max(value, 0)
        if at + length + _OVERHEAD > len(out):
            return record, at
        for number in (0, delay, offset + record, key, value, 0):  # written only to be measured
            length += _put_varint(number, out, at) - at
        at = _put_varint(length, out, at)
        for number in (0, delay, offset + record):  # the first is its attributes
            at = _put_varint(number, out, at)
        for size in (key, value):
            at = _put_varint(size, out, at)
            for place in range(size):
                out[at + place] = data[read + place]
            at, read = at + max(size, 0), read + max(size, 0)
        at = _put_varint(0, out, at)  # no headers
    return len(sizes), at


class Records:
    """Messages, each a key, a value and headers, to be packed a batch at a time."""

    def __init__(self, messages: Sequence[Any]) -> None:
        fields = [field for message in messages for field in message[:2]]
        sizes = np.array([ABSENT if field is None else len(field) for field in fields], np.int64)
        self._data = np.frombuffer(b"".join(filter(None, fields)), np.uint8)
        self._sizes, self._starts = sizes.reshape(-1, 2), np.append(0, sizes.clip(0).cumsum())[::2]
        self._stops = np.array([*(i for i, m in enumerate(messages) if m[2]), len(messages) - 1])

    def pack(self, start: int, delay: int, offset: int, room: int) -> tuple[int, memoryview]:
        """How many records from `start` on fit in `room` bytes, and their bytes.

        It stops before one with headers, and before the last. `delay` and `offset` are the first
        one's timestamp and offset, less the batch's own.
        """
        stop = self._stops[self._stops.searchsorted(start)]
        data, out = self._data[self._starts[start] :], np.empty(room, np.uint8)
        count, size = _pack(data, self._sizes[start:stop], delay, offset, out)
        return count, out[:size].data
