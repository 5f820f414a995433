"""A model file and its journal as the service's transport."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, repeat
from operator import attrgetter
from pathlib import Path

from stream_skel.monitoring import Metrics
from stream_skel.pipeline.commands import Command, Result
from stream_skel.pipeline.encoding import decision_records, encode, encode_lines
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Event, Outcome
from stream_skel.readings import Decoded, Refusal
from stream_skel.readings.messages import readings_in
from stream_skel.service import dead_letters, deploying, loop, messages
from stream_skel.service.commands import Deploy, Received
from stream_skel.service.dead_letters import DeadLetter
from stream_skel.service.local import outputs
from stream_skel.service.local.checkpoints import Checkpoint, Checkpoints
from stream_skel.service.local.intake import Intake
from stream_skel.service.local.journal import Journal, Message
from stream_skel.service.progress import Progress
from stream_skel.service.quarantine import CrashError, Quarantine

_POLL_SECONDS = 0.1
"""An idle loop's wait for readings. They end it at once; a command has to outwait it."""
_MESSAGES_A_TURN = 20_000
"""The most that a turn decides: its fixed cost is then small, and no command waits long."""
_WORK_A_SAVE = 10
"""Saving a large model takes at most a tenth of the time, unless events or results wait for it."""


@dataclass(frozen=True)
class LocalOptions(loop.ServiceOptions):
    events: Path | None = None
    dead: Path | None = None


class Local:
    """A `loop.Transport`, and its own one shard. Its user holds the model file's lock.

    With no `intake` it applies the waiting commands, and leaves all else to the next service.
    """

    def __init__(
        self,
        path: Path,
        journal: Journal,
        options: LocalOptions,
        metrics: Metrics,
        intake: Intake | None = None,
    ) -> None:
        self.progress, self.quarantine = Progress(metrics, logging.INFO), Quarantine()
        self._name, self._journal, self.options = path.name, journal, options
        self._metrics, self._intake = metrics, intake
        self._checkpoints = Checkpoints(path.resolve(), journal)
        self._saved_at, self._save_seconds = time.monotonic(), 0.0
        self._roll_back()
        self._deliver()

    def _roll_back(self) -> None:
        self._use(self._checkpoints.load())
        self._unsaved, self._changed, self._urgent = Checkpoint(), False, False
        self._taken: list[Message] = []
        self.progress.discard()

    def _use(self, monitor: Monitor) -> None:
        self.monitor = monitor
        if self._intake is not None:
            self._metrics.watch(monitor, 0)

    def serve(self, has_ended: Callable[[], bool] = lambda: True) -> None:
        """Until the input has ended, and all that it gave is decided and saved."""
        while True:
            ended = has_ended()  # before the last look, so that no message follows it
            if self._intake is not None:
                self._poll(self._intake, wait=not (ended or self._taken))
            try:
                loop.turn(self)
            except CrashError:
                self._roll_back()
                continue
            if ended and not self._taken:
                return self._save()

    def _poll(self, intake: Intake, wait: bool) -> None:
        """Take some messages from the journal."""
        intake.arrived.wait(_POLL_SECONDS if wait else 0)
        intake.arrived.clear()
        self._taken = self._journal.messages(self._unsaved.offset, _MESSAGES_A_TURN)
        intake.backlog = self._journal.end - self._taken[0].offset if self._taken else 0
        self._metrics.set("consumer_lag_messages", intake.backlog, 0)
        self._metrics.beat(ready=intake.source.connected)

    def commands(self) -> Iterator[tuple["Local", Received]]:
        for received in self._journal.commands(max(self._unsaved.results, default=0)):
            yield self, received

    def apply(self, shard: "Local", command: Command) -> Result:
        if not isinstance(command, Deploy):
            return self.monitor.apply(command)
        new = Monitor(command.parts)
        result = deploying.hand_over(self.monitor, new, command, self._name)
        self._use(new)
        return result

    def applied(self, shard: "Local", received: Received, result: Result) -> None:
        self._unsaved.results[received.offset] = Result(error=result.error, events=result.events)
        self._changed = self._urgent = True
        self._keep(result.events)

    def _keep(self, events: list[Event]) -> None:
        for event in events:
            self._urgent = True
            may_page = event.id or event.incident
            for stream in (outputs.EVENTS, outputs.ALERTS) if may_page else (outputs.EVENTS,):
                self._unsaved.outputs.setdefault(stream, []).append(encode(event))

    def readings(self) -> Iterator[tuple["Local", Decoded]]:
        schema, fields = self.monitor.settings.schema, self.options.fields
        for refusal, run in groupby(self._taken, attrgetter("refusal")):
            if refusal:
                groups = (messages.refused(each, Refusal(*refusal), schema) for each in run)
                yield from zip(repeat(self), groups)
            else:
                unpacked = messages.unpack(list(run), schema, fields, None, self.quarantine)
                yield from zip(repeat(self), unpacked)

    def decided(
        self, shard: "Local", group: Decoded, outcome: Outcome, dead: list[DeadLetter]
    ) -> None:
        schema = self.monitor.settings.schema
        sys.stdout.buffer.write(encode_lines(decision_records(outcome, self.options.decisions)[1]))
        self._keep(outcome.events)
        if dead and self.options.dead:
            letters = dead_letters.as_json(dead, lambda message: readings_in(schema, message))
            self._unsaved.outputs.setdefault(outputs.DEAD, []).extend(letters)
        self._unsaved.offset, self._changed = group.last.offset + 1, True

    def commit(self) -> None:
        """Decisions go out at once. Events and results wait for the model file to be saved."""
        if self._taken:
            sys.stdout.buffer.flush()
        is_caught_up = self._intake is not None and len(self._taken) < _MESSAGES_A_TURN
        if is_caught_up and (told := self.monitor.call_roll()):
            self._changed = True
            self._keep(told)
            self.progress.applied(told)
        usual = max(self.options.snapshot_seconds, _WORK_A_SAVE * self._save_seconds)
        if time.monotonic() - self._saved_at >= (self._save_seconds if self._urgent else usual):
            self._save()
        if self._taken and not self._urgent:
            self.progress.committed()

    def _save(self) -> None:
        if not self._changed:
            return
        started = time.monotonic()
        self._checkpoints.save(self.monitor, self._unsaved)
        self._saved_at = time.monotonic()
        self._save_seconds = self._saved_at - started
        self._unsaved, self._changed, self._urgent = Checkpoint(self._unsaved.offset), False, False
        self._deliver()
        self.progress.committed()
        self._metrics.set("snapshot_timestamp_seconds", time.time(), 0)

    def _deliver(self) -> None:
        if self._intake is not None:
            outputs.append(self._journal, outputs.EVENTS, self.options.events)
            outputs.append(self._journal, outputs.DEAD, self.options.dead)
            if self.options.receiver is None:
                outputs.append(self._journal, outputs.ALERTS, None)
