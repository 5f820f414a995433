"""The search of the library's examples for those like an alert."""

from collections.abc import Sequence

import numpy as np

from stream_skel.model.records import Label
from stream_skel.pipeline.library.lessons import Example
from stream_skel.pipeline.library.signature import Signature, directions, nearness
from stream_skel.pipeline.library.tuning import TUNING


class Index:
    """Every example's signatures as directions over one model's sensors."""

    def __init__(self, examples: Sequence[Example], sensors: Sequence[str]) -> None:
        examples = [example for example in examples if example.signatures]
        self.sensors = sensors
        self._names = list(dict.fromkeys(example.name for example in examples))
        self._faults = np.array([self._names.index(example.name) for example in examples], int)
        self._starts = np.cumsum([0, *(len(example.signatures) for example in examples)])[:-1]
        self._directions = directions([each for e in examples for each in e.signatures], sensors)

    def name_for(self, signatures: Sequence[Signature]) -> Label | None:
        if not self._names:
            return None
        each = nearness(self._directions, directions(signatures, self.sensors)).max(1)
        near = np.maximum.reduceat(each, self._starts)
        fault = int(np.bincount(self._faults, np.exp((near - near.max()) / TUNING.vote)).argmax())
        return self._names[fault] if near[self._faults == fault].max() >= TUNING.alike else None
