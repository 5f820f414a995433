"""Counts of readings, refusals and events, taken a batch at a time."""

from collections import Counter
from collections.abc import Iterable
from typing import get_args, get_type_hints

import numpy as np

from stream_skel.model.records import STATUSES, Label, Status
from stream_skel.monitoring import catalogue as m
from stream_skel.monitoring.samples import Histogram, Samples, no_samples
from stream_skel.pipeline.records import Event, EventKind, Outcome
from stream_skel.readings import Refusal

OTHER = "(other)"
"""Stands for every class past `MAX_CLASSES`."""


class Traffic:
    """What this process has answered."""

    def __init__(self) -> None:
        self.totals = no_samples()
        self.novelty = Histogram(m.NOVELTY)
        self._seen: dict[object, float] = {}
        # A series must be seen at zero, or increase() misses its first step.
        for metric, values in [
            (m.READINGS, (*STATUSES, "warming")),
            (m.LABELLED, ("right", "wrong")),
            (m.EVENTS, get_args(EventKind)),
            (m.REFUSED, get_args(get_type_hints(Refusal)["reason"])),
        ]:
            self.totals[metric].update({(value,): 0 for value in values})
        self.totals[m.PROPOSALS][()] = 0

    def count(self, outcome: Outcome, now: float) -> None:
        judged = outcome.decided & ~outcome.warming
        warming = np.count_nonzero(outcome.decided) - np.count_nonzero(judged)
        self.totals[m.READINGS]["warming",] += int(warming)
        self.novelty.observe(outcome.novelty[judged])
        by_class = self.totals[m.CLASS_READINGS]
        for code, status in enumerate(STATUSES):
            labels = outcome.labels[judged & (outcome.status == code)]
            self.totals[m.READINGS][status,] += len(labels)
            for name, readings in Counter(labels.tolist()).items():
                if name is not None:
                    self._seen[name] = now
                    has_room = (status, name) in by_class or len(by_class) < m.MAX_CLASSES
                    by_class[status, name if has_room else OTHER] += readings
        self.totals[m.LABELLED]["right",] += outcome.correct
        self.totals[m.LABELLED]["wrong",] += outcome.labelled - outcome.correct
        for refusal in outcome.refusals.values():
            self.totals[m.REFUSED][refusal.reason,] += 1
        if len(self._seen) > 50 * m.MAX_CLASSES:  # with no scrape, nothing else trims it
            self._seen = {name: seen for name, seen in self._seen.items() if seen == now}

    def count_events(self, events: Iterable[Event]) -> None:
        for event in events:
            self.totals[m.EVENTS][event.kind,] += 1
            self.totals[m.PROPOSALS][()] += event.kind == "proposed"

    def keep_only(self, classes: set[tuple[Status, Label]], as_of: float) -> None:
        """Drop the series of classes that were gone at `as_of`; `classes` are (status, name)."""
        by_class = self.totals[m.CLASS_READINGS]
        for key in by_class.keys() - classes:
            status, name = key
            accepted = status == "proposed" and ("known", name) in classes
            if name != OTHER and (accepted or self._seen.get(name, 0) <= as_of):
                del by_class[key]
        names = {name for _, name in classes}
        self._seen = {n: seen for n, seen in self._seen.items() if n in names or seen > as_of}

    def last_seen(self, classes: Iterable[tuple[object, ...]], now: float) -> Samples:
        """The times for (name, kind) pairs. A class's clock starts when it is first asked for."""
        return {m.CLASS_SEEN: {key: self._seen.setdefault(key[0], now) for key in classes}}
