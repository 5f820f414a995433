"""The pace of a service on any transport. None of it changes what is decided, only when."""

import time

SECOND_MS = 1_000
"""Kafka, and each message's timestamp, count in milliseconds."""
POLL_SECONDS = 0.1
"""The wait of an idle loop or input. Readings end it at once; a command or a stop outwaits it."""
LOOK_SECONDS = 0.05
"""Between the looks of a program that waits for another."""
REFRESH_SECONDS = 0.25
"""Between looks for what is new in a topic: quick to a person, and cheap."""
MESSAGES_A_TURN = 16_000
"""The most that are handled at once: a commit's fixed cost is then small, and none waits long."""
OUTAGE_SECONDS = 5
"""The longest wait for a server before it is tried anew. A stop may have to wait as long."""


class Every:
    """A timer that is due every `seconds`, the first time that long after it was made."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._last = seconds, time.monotonic()
        self.due_now = False
        """Set it to make the timer due now."""

    def due(self) -> bool:
        """Whether it is due. If so, it starts again."""
        if due := self.due_now or time.monotonic() - self._last >= self._seconds:
            self._last, self.due_now = time.monotonic(), False
        return due
