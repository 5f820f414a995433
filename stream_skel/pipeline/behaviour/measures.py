"""What is measured of a source in a window, and the names by which its normal knows that."""

import functools
from typing import NamedTuple

import msgspec
import numpy as np

from stream_skel.readings import Batch, Coded
from stream_skel.readings.times import HOUR, SECOND

EVENTS, RARE, REGULAR, FIRST_FIELD = range(4)
"""A window's columns: three counts, each field's distinct values, and then each sum."""


class Measure(NamedTuple):
    kind: str
    """events, rare, regular, distinct or sum."""
    field: str
    window: int
    """In seconds."""
    unit: float = 1.0
    """What one usual event adds to it."""

    @property
    def period(self) -> str:
        hours, minutes = self.window * SECOND / HOUR, self.window / 60
        return f"{hours:g} hours" if hours > 1 else f"{minutes:g} minutes"

    @property
    def name(self) -> str:
        return f"{_NAMES[self.kind].format(self.field)} in {self.period}"


_NAMES = {
    "events": "events",
    "rare": "events with rare values",
    "regular": "events on a beat",
    "distinct": "distinct {}",
    "sum": "sum of {}",
}


class Summed(msgspec.Struct, frozen=True):
    place: int
    """Among the sensors."""
    mean: float
    most: float
    """What one event counts for at most. A huge one is for the classifier to judge."""


class Measures(msgspec.Struct, frozen=True, dict=True):
    fields: tuple[str, ...]
    """The text fields whose values are counted."""
    sums: dict[str, Summed]
    windows: tuple[int, ...]
    few_sources: int
    """A value that fewer sources have used is rare."""

    @functools.cached_property
    def all(self) -> list[Measure]:
        """In the order of a reading's columns."""
        kinds = [("events", "", 1.0), ("rare", "", 1.0), ("regular", "", 1.0)]
        kinds += [("distinct", field, 1.0) for field in self.fields]
        kinds += [("sum", name, summed.mean) for name, summed in self.sums.items()]
        return [Measure(k, f, window, unit) for window in self.windows for k, f, unit in kinds]

    @property
    def kinds(self) -> int:
        """The measures of one window."""
        return len(self.all) // len(self.windows)

    @functools.cached_property
    def units(self) -> np.ndarray:
        return np.array([measure.unit for measure in self.all])


def text_fields(batch: Batch) -> dict[str, Coded]:
    return batch.subjects | batch.categories
