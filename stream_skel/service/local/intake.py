"""Runs an input on a thread of its own, so that what comes is kept whatever the loop does."""

import threading
from collections.abc import Callable
from typing import Protocol

from stream_skel.readings import Schema
from stream_skel.service.local.journal import Journal, Message

_BACKLOG = 50_000
"""How many messages a pipe is read ahead of the decisions. A stop must decide them all."""
_LOOK_SECONDS = 0.05


class Input(Protocol):
    connected: bool

    def run(self, intake: "Intake", schema: Callable[[], Schema]) -> None:
        """Give it messages until they end, or its `stop` is set. `schema` gives the model's."""


class Intake:
    def __init__(self, source: Input, journal: Journal, stop: threading.Event) -> None:
        self.source, self.journal, self.stop = source, journal, stop
        self.arrived, self.ended = threading.Event(), threading.Event()
        self.backlog = 0
        """The messages that wait to be decided."""
        self.error: Exception | None = None

    def start_for(self, schema: Callable[[], Schema]) -> None:
        threading.Thread(target=self._run, args=[schema], name="input", daemon=True).start()

    def _run(self, schema: Callable[[], Schema]) -> None:
        try:
            self.source.run(self, schema)
        except Exception as error:  # the loop raises it, once it has saved what came before
            self.error = error
        finally:
            self.ended.set()

    def add(self, messages: list[Message]) -> None:
        if messages:
            self.journal.add_messages(messages)
            self.backlog += len(messages)
            self.arrived.set()

    def wait_for_room(self) -> None:
        while self.backlog > _BACKLOG and not self.stop.wait(_LOOK_SECONDS):
            pass
