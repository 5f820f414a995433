"""A model file and its journal as the service's transport."""

import contextlib
import logging
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from stream_skel import storage
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.commands import Command, Result
from stream_skel.pipeline.encoding import decision_records, encode, encode_lines
from stream_skel.pipeline.locking import locked
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Event
from stream_skel.readings import Decoded, Refusal
from stream_skel.service import dead_letters, deploying, messages, pace
from stream_skel.service.commands import Deploy
from stream_skel.service.local import outputs
from stream_skel.service.local.checkpoints import Checkpoint, Checkpoints
from stream_skel.service.local.inbox import Inbox, Input
from stream_skel.service.local.journal import Journal, Message
from stream_skel.service.loop import Loop, ServiceOptions
from stream_skel.service.quarantine import CrashError
from stream_skel.service.webhook.sending import sending

log = logging.getLogger(__name__)

_WORK_A_SAVE = 10
"""Saving a large model takes at most a tenth of the time, unless events or results wait for it."""


@dataclass(frozen=True)
class LocalOptions(ServiceOptions):
    events: Path | None = None
    dead: Path | None = None


class Local:
    """The service's loop on one model file. Hold the file's lock while using it."""

    def __init__(self, path: Path, journal: Journal, options: LocalOptions, loop: Loop) -> None:
        self._name, self._journal, self._options, self._loop = path.name, journal, options, loop
        self._checkpoints = Checkpoints(path.resolve(), journal)
        self._saved_at, self._save_seconds = time.monotonic(), 0.0
        self.monitor, self._unsaved = self._checkpoints.load(), Checkpoint()
        self._saved_offset = 0

    def _apply(self, command: Command) -> Result:
        if not isinstance(command, Deploy):
            return self.monitor.apply(command)
        new = Monitor(command.parts)
        result = deploying.hand_over(self.monitor, new, command, self._name)
        self.monitor = new
        return result

    def _keep(self, events: list[Event]) -> None:
        for event in events:
            may_page = event.id or event.incident
            for stream in (outputs.EVENTS, outputs.ALERTS) if may_page else (outputs.EVENTS,):
                self._unsaved.outputs.setdefault(stream, []).append(encode(event))

    def _groups(self, taken: list[Message]) -> Iterator[Decoded]:
        schema, fields = self.monitor.settings.schema, self._options.fields
        for refusal, run in groupby(taken, attrgetter("refusal")):
            if refusal:
                yield from (messages.refused(each, Refusal(*refusal), schema) for each in run)
            else:
                yield from messages.unpack(list(run), schema, fields, None, self._loop.quarantine)

    def turn(self, taken: list[Message]) -> bool:
        """Apply the waiting commands, and decide these messages. False if a crash undid it."""
        unsaved, options = self._unsaved, self._options
        try:
            for received in self._journal.commands(max(unsaved.results, default=0)):
                result = self._loop.carry_out(received, self.monitor, self._apply)
                unsaved.results[received.offset] = Result(error=result.error, events=result.events)
                self._keep(result.events)
            for group in self._groups(taken):
                outcome = self._loop.decide(group, self.monitor)
                sys.stdout.buffer.write(
                    encode_lines(decision_records(outcome, options.decisions)[1])
                )
                self._keep(outcome.events)
                if outcome.refusals and options.dead:
                    dead = dead_letters.of(group, outcome, self.monitor.settings.schema)
                    unsaved.outputs.setdefault(outputs.DEAD, []).extend(text for _, text in dead)
                unsaved.offset = group.messages[-1].offset + 1
        except CrashError:
            self.monitor, self._unsaved = self._checkpoints.load(), Checkpoint(self._saved_offset)
            self._loop.discard()
            return False
        return True

    def save(self) -> None:
        if self._unsaved != Checkpoint(self._saved_offset):
            started = time.monotonic()
            self._checkpoints.save(self.monitor, self._unsaved)
            self._saved_at, self._saved_offset = time.monotonic(), self._unsaved.offset
            self._save_seconds = self._saved_at - started
            self._unsaved = Checkpoint(self._saved_offset)
            self._loop.metrics.set("snapshot_timestamp_seconds", time.time(), 0)

    def _deliver(self) -> None:
        outputs.append(self._journal, outputs.EVENTS, self._options.events)
        outputs.append(self._journal, outputs.DEAD, self._options.dead)
        if self._options.receiver is None:
            outputs.append(self._journal, outputs.ALERTS, None)

    def _commit(self, decided: int, last: bool) -> None:
        """Decisions go out at once. Events and results wait for the model file to be saved."""
        sys.stdout.buffer.flush()
        if decided < pace.MESSAGES_A_TURN:  # so no reading is waiting
            self._keep(told := self.monitor.call_roll())
            self._loop.events += told
        urgent = bool(self._unsaved.results) or outputs.EVENTS in self._unsaved.outputs
        usual = max(self._options.snapshot_seconds, _WORK_A_SAVE * self._save_seconds)
        if due := last or time.monotonic() - self._saved_at >= (
            self._save_seconds if urgent else usual
        ):
            self.save()
            self._deliver()
        if due if urgent else decided:
            self._loop.committed()

    def serve(self, inbox: Inbox) -> None:
        """Take turns until the input has ended, and all that it gave is decided and saved."""
        metrics, last = self._loop.metrics, False
        self._deliver()
        while not last:
            metrics.watch(self.monitor, 0)
            has_ended = inbox.has_ended  # before the last look, so that no message follows it
            taken = inbox.take(self._unsaved.offset)
            metrics.set("consumer_lag_messages", inbox.backlog, 0)
            if self.turn(taken):
                self._commit(len(taken), last := has_ended and not taken)
            self._loop.end_turn(ready=inbox.source.connected)


def serve(
    path: Path, source: Input, options: LocalOptions, metrics: Metrics, stop: threading.Event
) -> None:
    """Until the input ends or `stop` is set, and all that has come is decided and saved."""
    storage.check(path)  # before a journal is put beside it
    with locked(path), contextlib.closing(Journal(path)) as journal, ThreadPoolExecutor(1) as pool:
        inbox = Inbox(source, journal, stop)
        transport = Local(path, journal, options, Loop(metrics, options.explain, logging.INFO))
        log.info("Serving", extra={"model": str(path)})
        reading = pool.submit(inbox.run, lambda: transport.monitor.settings.schema)
        try:
            with sending(outputs.JournalEvents(journal), options.receiver):
                transport.serve(inbox)
        finally:
            metrics.beat(ready=False)
            stop.set()
    reading.result()  # the input's error, now that what came before it is saved
    log.info("Stopped")
