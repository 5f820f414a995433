"""What an input's thread shares with the loop. What comes is kept whatever the loop does."""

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
        self.arrived = threading.Event()
        self.backlog = 0
        """The messages that wait to be decided."""

    def add(self, messages: list[Message]) -> None:
        if messages:
            self.journal.add_messages(messages)
            self.backlog += len(messages)
            self.arrived.set()

    def wait_for_room(self) -> None:
        while self.backlog > _BACKLOG and not self.stop.wait(_LOOK_SECONDS):
            pass
