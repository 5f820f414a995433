"""What a worker tells its metrics and its log, once the work is committed."""

import logging
import time
from collections import Counter

import numpy as np

from stream_skel.kafka.messages import REASONS, DeadLetter
from stream_skel.kafka.reader import Record
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.records import Event, Outcome

log = logging.getLogger(__name__)

_SUMMARY_SECONDS = 10


class Progress:
    """Holds back the counts of an open transaction. The log never has a line for each reading."""

    def __init__(self, monitor: Metrics) -> None:
        self._monitor = monitor
        self._refused: Counter[str] = Counter()
        self._last_error = ""
        self._next_summary = 0.0
        self.discard()
        for reason in REASONS:
            monitor.refused(reason, 0)

    def discard(self) -> None:
        self._outcomes: list[Outcome] = []
        self._events: list[Event] = []
        self._dead: list[DeadLetter] = []
        self._stamps: list[int] = []

    def decided(self, records: list[Record], outcome: Outcome, dead: list[DeadLetter]) -> None:
        self._outcomes.append(outcome)
        self._dead += dead
        self._stamps += [record.timestamp for record in records]

    def obeyed(self, events: list[Event]) -> None:
        self._events += events

    def committed(self) -> None:
        monitor = self._monitor
        stamps = np.array(self._stamps, float)
        monitor.committed(np.maximum(time.time() - stamps[stamps >= 0] / 1000, 0))
        monitor.events(self._events)
        for outcome in self._outcomes:
            monitor.count(outcome)
            self._events += outcome.events
        for event in self._events:
            level = logging.INFO if event.id is None else logging.DEBUG  # alerts can be many
            log.log(level, event.message, extra={"event": event.kind, "source": event.source})
        for reason, count in Counter(letter.reason for letter in self._dead).items():
            monitor.refused(reason, count)
            self._refused[reason] += count
            self._last_error = self._dead[-1].error
        self.discard()

    def summarise(self) -> None:
        """Now and then, log what has been refused."""
        if self._refused and time.monotonic() >= self._next_summary:
            facts = {"refused": dict(self._refused), "latest": self._last_error[:300]}
            log.warning("Sent dead letters", extra=facts)
            self._refused.clear()
            self._next_summary = time.monotonic() + _SUMMARY_SECONDS
