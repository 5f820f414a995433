"""Records by key, in an array that kernels can change."""

from itertools import filterfalse

import lz4.frame
import numpy as np

from stream_skel.storage import Document


class Table:
    """Each record starts as zeros. Slots follow the order in which keys first came."""

    def __init__(self, record: np.dtype) -> None:
        self._slots: dict[int, int] = {}
        self._room = np.zeros(0, record)

    @property
    def records(self) -> np.ndarray:
        return self._room[: len(self._slots)]

    def slots(self, keys: np.ndarray) -> np.ndarray:
        """Where each key's record is. A new key gets one."""
        known, wanted = self._slots, keys.ravel().tolist()
        for key in filterfalse(known.__contains__, wanted):
            known[key] = len(known)
        if len(known) > len(self._room):
            more = np.zeros(len(known) * 5 // 4 - len(self._room), self._room.dtype)
            self._room = np.concatenate([self._room, more])
        return np.fromiter(map(known.__getitem__, wanted), np.intp).reshape(keys.shape)

    def has(self, keys: np.ndarray) -> np.ndarray:
        return np.isin(keys, self._keys())

    def _keys(self) -> np.ndarray:
        return np.fromiter(self._slots, np.uint64, len(self._slots))

    def _number(self, keys: np.ndarray) -> None:
        self._slots.clear()
        self._slots.update(zip(keys.tolist(), range(len(keys)), strict=True))

    def trim(self, most: int, worth: np.ndarray) -> np.ndarray:
        """If there are over `most`, take out the least worthy, and leave a quarter of the room."""
        records = self.records
        if len(records) <= most:
            return records[:0]
        kept = worth > np.quantile(worth, 1 - 0.75 * most / len(worth), method="lower")
        gone = records[~kept]
        self._number(self._keys()[kept])
        # In place, since a flood would otherwise have the room made anew again and again.
        records[: len(self._slots)], records[len(self._slots) :] = records[kept], 0
        return gone

    def to_state(self) -> Document:
        """Most of its numbers are zero."""
        records = lz4.frame.compress(self.records.tobytes())
        return {"keys": self._keys().view(np.int64), "records": records}

    def restore(self, state: Document) -> None:
        records = np.frombuffer(lz4.frame.decompress(state["records"]), self._room.dtype)
        self._number(state["keys"].view(np.uint64))
        self._room = records.copy()
        if len(self._slots) != len(records):
            raise ValueError("keys and records that do not pair off")
