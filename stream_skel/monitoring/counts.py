"""Counts of readings, refusals and events, taken a batch at a time."""

from collections import Counter
from typing import get_args

import numpy as np

from stream_skel.model.records import STATUSES, Label, Status
from stream_skel.monitoring import catalogue as m
from stream_skel.monitoring.samples import no_samples, observe
from stream_skel.pipeline.records import EventKind, Outcome
from stream_skel.readings.batch import REASONS

OTHER = "(other)"
"""Stands for every class past `MAX_CLASSES`."""
_STARTING_AT_ZERO = {
    "readings_total": (*STATUSES, "warming"),
    "labelled_readings_total": ("right", "wrong"),
    "events_total": get_args(EventKind),
    "refused_total": REASONS,
}
"""A series must be seen at zero, or increase() misses its first step."""


class Counts:
    """What this process has answered."""

    def __init__(self) -> None:
        self.totals = no_samples()
        self.seen: dict[object, float] = {}
        """When each class last had a reading."""
        for name, values in _STARTING_AT_ZERO.items():
            self.totals[name].update({(value,): 0 for value in values})
        for name in m.BUCKETS:
            observe(self.totals, name, np.empty(0))

    def count(self, outcome: Outcome, now: float) -> None:
        judged, by_class = outcome.decided & ~outcome.warming, self.totals["class_readings_total"]
        self.totals["readings_total"]["warming",] += int(np.sum(outcome.decided & outcome.warming))
        observe(self.totals, "novelty", outcome.novelty[judged])
        for code, status in enumerate(STATUSES):
            labels = outcome.labels[judged & (outcome.status == code)]
            self.totals["readings_total"][status,] += len(labels)
            for name, readings in Counter(labels.tolist()).items():
                if name is not None:
                    self.seen[name] = now
                    has_room = (status, name) in by_class or len(by_class) < m.MAX_CLASSES
                    by_class[status, name if has_room else OTHER] += readings
        self.totals["labelled_readings_total"]["right",] += outcome.correct
        self.totals["labelled_readings_total"]["wrong",] += outcome.labelled - outcome.correct
        for refusal in outcome.refusals.values():
            self.totals["refused_total"][refusal.reason,] += 1
        if len(self.seen) > m.MAX_WORST * m.MAX_CLASSES:  # with no scrape, nothing else trims it
            self.seen = {name: seen for name, seen in self.seen.items() if seen == now}

    def keep_only(self, classes: set[tuple[Status, Label]], as_of: float) -> None:
        """Drop the series of classes that were gone at `as_of`; `classes` are (status, name)."""
        by_class = self.totals["class_readings_total"]
        for status, name in by_class.keys() - classes:
            accepted = status == "proposed" and ("known", name) in classes
            if name != OTHER and (accepted or self.seen.get(name, 0) <= as_of):
                del by_class[status, name]
        names = {name for _, name in classes}
        self.seen = {n: seen for n, seen in self.seen.items() if n in names or seen > as_of}
