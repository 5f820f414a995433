"""The steps of the service's loop: carry out a command, decide readings, report a commit.

A transport brings the commands and readings, and makes what comes of them last. It publishes an
event or a result only together with the state that it came from, and after a CrashError it returns
to its last commit.
"""

import dataclasses
import logging
import time
from collections import Counter
from collections.abc import Callable
from operator import attrgetter

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.commands import Command, Query, Result
from stream_skel.pipeline.encoding import Choice
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Event, Outcome
from stream_skel.readings import Decoded
from stream_skel.service.commands import Received
from stream_skel.service.dead_letters import ERROR_CHARACTERS
from stream_skel.service.messages import Fields
from stream_skel.service.pace import SECOND_MS
from stream_skel.service.quarantine import Quarantine, place_of
from stream_skel.service.webhook.receiver import Receiver

log = logging.getLogger(__name__)

_REPEAT_SECONDS = 10
"""The least between two lines of the log about the same trouble."""
_OTHER_MODEL = "The command was meant for a model that has been replaced. Look, and send it again."


@dataclasses.dataclass(frozen=True, kw_only=True)
class ServiceOptions:
    """How to serve, on any transport. `stream-skel serve --help` describes each option."""

    fields: Fields = Fields()  # noqa: RUF009 (it is frozen)
    decisions: Choice = "all"
    explain: bool = False
    snapshot_seconds: float = 60.0
    receiver: Receiver | None = None
    """The webhook."""


class Loop:
    """The steps that every transport takes. Metrics and the log hear only of what is committed."""

    def __init__(self, metrics: Metrics, explain: bool, alert_level: int = logging.DEBUG) -> None:
        """Alerts can be many, so they have a level of the log of their own."""
        self.metrics, self._explain, self._alert_level = metrics, explain, alert_level
        self.quarantine = Quarantine()
        self._refused: Counter[str] = Counter()
        self._last_error = ""
        self._warned: dict[str, float] = {}
        self.discard()
        metrics.add("commits_total", 0, "aborted")

    def discard(self) -> None:
        self._outcomes: list[Outcome] = []
        self.events: list[Event] = []
        """Those that no reading brought about. A transport adds its own."""
        self._stamps: list[np.ndarray] = [np.empty(0)]

    def carry_out(
        self, received: Received, monitor: Monitor, apply: Callable[[Command], Result]
    ) -> Result:
        """A command's result. `apply` may refuse by a SkelError, and must then change nothing."""
        envelope = received.envelope
        if envelope is None:
            return Result(error=received.error)
        if envelope.model not in (None, monitor.settings.fingerprint):
            return Result(error=_OTHER_MODEL)
        if isinstance(envelope.command, Query):
            return Result(error="A query changes nothing, and has no place among the commands.")
        if crash := self.quarantine.crashes.get(received.id):
            return Result(error=crash)
        try:
            with self.quarantine.watching([received.id]):
                result = apply(envelope.command)
        except SkelError as error:
            return Result(error=str(error))
        self.events += result.events
        return result

    def decide(self, group: Decoded, monitor: Monitor) -> Outcome:
        with self.quarantine.watching(map(place_of, group.messages)):
            outcome = monitor.process(group.batch, self._explain)
        self._outcomes.append(outcome)
        stamps = np.fromiter(map(attrgetter("timestamp"), group.messages), float)
        self._stamps.append(stamps[group.owners[np.diff(group.owners, prepend=-1) > 0]])
        return outcome

    def committed(self) -> None:
        metrics, stamps = self.metrics, np.concatenate(self._stamps)
        metrics.observe("decision_latency_seconds", time.time() - stamps[stamps >= 0] / SECOND_MS)
        metrics.add("commits_total", 1, "committed")
        metrics.events(self.events)
        for outcome in self._outcomes:
            metrics.count(outcome)
            self.events += outcome.events
            for reason, self._last_error in outcome.refusals.values():
                self._refused[reason] += 1
        for event in self.events:
            level = logging.INFO if event.id is None else self._alert_level
            log.log(level, event.message, extra={"event": event.kind, "source": event.source})
        self.discard()

    def end_turn(self, ready: bool) -> None:
        """Tell that the loop turns and, now and then, what has been refused."""
        self.metrics.beat(ready)
        facts = {"refused": dict(self._refused), "latest": self._last_error[:ERROR_CHARACTERS]}
        if self._refused and self.warn("Sent dead letters", **facts):
            self._refused.clear()

    def warn(self, message: str, **facts: object) -> bool:
        """Log a lasting trouble, unless that was done just now. Gives whether it was logged."""
        now = time.monotonic()
        self._warned = {text: at for text, at in self._warned.items() if now - at < _REPEAT_SECONDS}
        if is_news := message not in self._warned:
            self._warned[message] = now
            log.warning(message, extra=facts)
        return is_news
