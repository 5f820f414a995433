"""What an input's thread shares with the loop. What comes is kept whatever the loop does."""

import threading
from collections.abc import Callable
from typing import Protocol

from stream_skel.readings import Schema
from stream_skel.service import pace
from stream_skel.service.local.journal import Journal, Message

_BACKLOG = 2 * pace.MESSAGES_A_TURN
"""How many messages a pipe is read ahead of the decisions. A stop must decide them all."""


class Input(Protocol):
    """Where readings come from: a pipe or MQTT."""

    connected: bool

    def run(self, inbox: "Inbox", schema: Callable[[], Schema]) -> None:
        """Give it messages until they end, or its `stop` is set. `schema` gives the model's."""


class Inbox:
    """The messages that have come and are not yet decided. The journal holds them."""

    def __init__(self, source: Input, journal: Journal, stop: threading.Event) -> None:
        self.source, self.journal, self.stop = source, journal, stop
        self._arrived, self.has_ended = threading.Event(), False
        self.backlog = 0
        """The messages that wait to be decided."""

    def run(self, schema: Callable[[], Schema]) -> None:
        try:
            self.source.run(self, schema)
        finally:
            self.has_ended = True

    def add(self, messages: list[Message]) -> None:
        if messages:
            self.journal.add_messages(messages)
            self.backlog += len(messages)
            self._arrived.set()

    def wait_for_room(self) -> None:
        while self.backlog > _BACKLOG and not self.stop.wait(pace.LOOK_SECONDS):
            pass

    def take(self, offset: int) -> list[Message]:
        """Some of the messages from this offset on. If there were none, it waits a moment."""
        self._arrived.wait(0 if self.backlog or self.has_ended else pace.POLL_SECONDS)
        self._arrived.clear()
        taken = self.journal.messages(offset, pace.MESSAGES_A_TURN)
        self.backlog = self.journal.end - taken[0].offset if taken else 0
        return taken
