"""When each class was first and last seen, in event time."""

from typing import Any, Self

import msgspec
import numpy as np

from stream_skel.model import SkeletonClassifier
from stream_skel.model.inputs import plain
from stream_skel.model.records import Decisions, Label
from stream_skel.readings import NO_TIME


class ClassTimes:
    """Times are kept under the name that a reading was given, so a merge can be taken back."""

    def __init__(self) -> None:
        self._spans: dict[Label, tuple[int, int]] = {}

    def follow(self, model: SkeletonClassifier, decisions: Decisions, times: np.ndarray) -> None:
        """First and last are by arrival, so that one absurd time does not stay for ever."""
        codes, stamps = decisions.codes.tolist(), times.tolist()
        if NO_TIME in stamps:
            timed = times != NO_TIME
            codes, stamps = decisions.codes[timed].tolist(), times[timed].tolist()
        latest = dict(zip(codes, stamps, strict=True))
        for code in sorted(latest):  # a name may have several codes, of which later ones are higher
            if (name := decisions.labels[code]) is not None:
                first = self._spans[name][0] if name in self._spans else stamps[codes.index(code)]
                self._spans[name] = first, latest[code]
        if decisions.changes:
            self._spans = self._current(model)

    def _current(self, model: SkeletonClassifier) -> dict[Label, tuple[int, int]]:
        spans = self._spans.items()
        return {name: span for name, span in spans if model.class_name(name) is not None}

    def of(self, model: SkeletonClassifier, name: Label) -> tuple[int, int] | None:
        name_now = model.class_name(name)
        spans = [
            span for n, span in self._current(model).items() if model.class_name(n) == name_now
        ]
        return (min(span[0] for span in spans), max(span[1] for span in spans)) if spans else None

    def to_state(self, model: SkeletonClassifier) -> list[Any]:
        return sorted(([plain(n), *span] for n, span in self._current(model).items()), key=repr)

    @classmethod
    def from_state(cls, state: list[Any]) -> Self:
        times = cls()
        entries = msgspec.convert(state, list[tuple[Label, int, int]])
        times._spans = {name: (first, last) for name, first, last in entries}
        return times
