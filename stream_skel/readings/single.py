"""A short cut for one plain dict, for which the general reader's set-up is most of the cost.

It takes only what that reader would read in the same way, with nothing garbled or refused.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_skel.errors import ReadingError
from stream_skel.readings import spelling
from stream_skel.readings.batch import Batch, Coded
from stream_skel.readings.envelopes import WRAPPER_KEYS
from stream_skel.readings.numbers import MAX_VALUE
from stream_skel.readings.schema import Schema
from stream_skel.readings.times import NO_TIME

_FIRST_ROW = np.zeros(1, np.intp)
_PLAIN = (str, int, float, bool)


def _word(spell: Any, cell: Any) -> Coded:
    word = spelling.speller(spell, (cell,))(cell)
    if word is None or type(cell) not in _PLAIN:
        raise TypeError("The general reader knows what a missing word means.")
    return Coded(_FIRST_ROW.copy(), [word])


def read_single(schema: Schema, row: Any, carry: Sequence[str]) -> Batch | None:
    """None unless each field is there under its exact name, and each sensor holds a number."""
    if type(row) is not dict or not schema.is_plain or not WRAPPER_KEYS.isdisjoint(row):
        return None
    try:
        values = [row[name] for name in schema.sensors]
        if not math.hypot(*values) <= MAX_VALUE:  # also for NaN; text raises TypeError
            return None
        time = NO_TIME if schema.time is None else schema.time_format.read(row[schema.time])
        batch = Batch(np.array([values], np.float64), np.array([time], np.int64))
        batch.position["row"] = _FIRST_ROW.copy()
        for name in schema.categories:
            batch.categories[name] = _word(spelling.category, row[name])
        for name in schema.subjects:
            batch.subjects[name] = _word(spelling.category, row[name])
        if schema.by:
            batch.sources = _word(spelling.source_or_none, row[schema.by[0]])
        if schema.label is not None:
            batch.labels = _word(spelling.label, row[schema.label])
        for name in carry:
            if type(cell := row[name]) not in _PLAIN or cell != cell:  # NaN is carried as None
                return None
            batch.carried[name] = [cell]
    except (KeyError, TypeError, OverflowError, ReadingError):
        return None
    return batch
