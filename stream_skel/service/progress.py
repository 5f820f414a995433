"""What the service tells its metrics and its log, once the work is committed."""

import copy
import logging
import time
from collections import Counter
from operator import attrgetter

import numpy as np

from stream_skel.monitoring import Metrics
from stream_skel.pipeline.records import Event, Outcome
from stream_skel.readings import Decoded
from stream_skel.readings.messages import REASONS
from stream_skel.service.dead_letters import DeadLetter
from stream_skel.service.quarantine import FAILED

log = logging.getLogger(__name__)

_SUMMARY_SECONDS = 10
"""The least between two lines of the log about the same trouble."""
_QUOTED_CHARACTERS = 300


class Progress:
    """Holds back the counts of what is not committed. The log never has a line for each reading."""

    def __init__(self, metrics: Metrics, alert_level: int = logging.DEBUG) -> None:
        """Alerts can be many, so they have a level of the log of their own."""
        self.metrics, self._alert_level = metrics, alert_level
        self._refused: Counter[str] = Counter()
        self._last_error = ""
        self._warned: dict[str, float] = {}
        self.discard()
        metrics.add("commits_total", 0, "aborted")
        for reason in (*REASONS, FAILED):
            metrics.add("refused_total", 0, reason)

    def discard(self) -> None:
        self._outcomes: list[Outcome] = []
        self._events: list[Event] = []
        self._dead: list[DeadLetter] = []
        self._stamps: list[np.ndarray] = [np.empty(0)]

    def decided(self, group: Decoded, outcome: Outcome, dead: list[DeadLetter]) -> None:
        outcome = copy.copy(outcome)
        outcome.refusals = {}  # `dead` has them
        self._outcomes.append(outcome)
        self._dead += dead
        stamps = np.fromiter(map(attrgetter("timestamp"), group.messages), float)
        self._stamps.append(stamps[group.owners[np.diff(group.owners, prepend=-1) > 0]])

    def applied(self, events: list[Event]) -> None:
        self._events += events

    def committed(self) -> None:
        metrics = self.metrics
        stamps = np.concatenate(self._stamps)
        metrics.observe("decision_latency_seconds", time.time() - stamps[stamps >= 0] / 1000)
        metrics.add("commits_total", 1, "committed")
        metrics.events(self._events)
        for outcome in self._outcomes:
            metrics.count(outcome)
            self._events += outcome.events
        for event in self._events:
            level = logging.INFO if event.id is None else self._alert_level
            log.log(level, event.message, extra={"event": event.kind, "source": event.source})
        for reason, count in Counter(letter.reason for letter in self._dead).items():
            metrics.add("refused_total", count, reason)
            self._refused[reason] += count
            self._last_error = self._dead[-1].error
        self.discard()

    def warn(self, message: str, **facts: object) -> bool:
        """Log a lasting trouble, unless that was done just now. Gives whether it was logged."""
        now = time.monotonic()
        self._warned = {
            text: at for text, at in self._warned.items() if now - at < _SUMMARY_SECONDS
        }
        if message in self._warned:
            return False
        self._warned[message] = now
        log.warning(message, extra=facts)
        return True

    def summarise(self) -> None:
        """Now and then, log what has been refused."""
        latest = self._last_error[:_QUOTED_CHARACTERS]
        if self._refused and self.warn(
            "Sent dead letters", refused=dict(self._refused), latest=latest
        ):
            self._refused.clear()
