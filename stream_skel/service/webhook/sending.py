"""Follows the committed events on a thread of its own, so that no receiver holds up a reading."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import msgspec

from stream_skel.errors import SkelError
from stream_skel.service.webhook.incidents import Incidents, Page
from stream_skel.service.webhook.receiver import Receiver, UndeliveredError

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.25
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0
"""Seconds after a failure. Each further one doubles it."""
_REOPEN_SECONDS = 5
"""The pause after the events could not be read, as while Kafka is down."""
_LONGEST_ASKED_PAUSE = 600
"""A receiver's Retry-After is followed up to this."""
_RENEWAL_SECONDS = 3_600
"""The positions are saved so often even if nothing happens, since Kafka lets old ones expire."""
_LAST_SECONDS = 3
"""How long a stop waits for the last pages. The rest go after the next start."""


class Entry(NamedTuple):
    partition: int
    offset: int
    event: bytes


class Position(NamedTuple):
    """How far the webhook has come in one partition of the events."""

    needed: int
    """The offset from which the events tell what incidents are open."""
    sent: int
    """The pages of the events before this offset have been delivered."""


class EventLog(Protocol):
    """Its failures are SkelErrors, after which it is closed and opened again."""

    def open(self) -> dict[int, Position] | None:
        """None while it is another worker's turn to send."""

    def read(self, starts: dict[int, int]) -> list[Entry] | None:
        """Some events from these offsets on. None if it must be opened again."""

    def save(self, positions: dict[int, Position]) -> None: ...

    def close(self) -> None: ...


class _Sender(threading.Thread):
    def __init__(self, events: EventLog, receiver: Receiver) -> None:
        super().__init__(name="webhook", daemon=True)
        self._events, self._receiver = events, receiver
        self.finishing, self.abandoned = threading.Event(), threading.Event()

    def run(self) -> None:
        while True:
            last, pause = self.finishing.is_set(), _LOOK_SECONDS
            try:
                if positions := self._events.open():
                    self._follow(positions)
            except Exception as error:  # whatever it was, the next incident must still page
                pause = _REOPEN_SECONDS
                if not self.abandoned.is_set():
                    cause = error if isinstance(error, SkelError) else repr(error)
                    log.warning(f"The webhook cannot follow the events: {cause}")
            finally:
                self._events.close()
            if last or self.abandoned.is_set():
                return
            self.finishing.wait(pause)

    def _follow(self, positions: dict[int, Position]) -> None:
        incidents = Incidents()
        starts = {number: position.needed for number, position in positions.items()}
        renew_at = 0.0
        while True:
            last, entries = self.finishing.is_set(), self._events.read(starts)
            if entries is None or (last and not entries):
                return
            if time.monotonic() > renew_at:
                self._events.save(positions)
                renew_at = time.monotonic() + _RENEWAL_SECONDS
            for number, offset, event in entries:
                starts[number] = after = offset + 1
                page = None
                with contextlib.suppress(msgspec.DecodeError, KeyError):  # no worker wrote it
                    page = incidents.note(offset, msgspec.json.decode(event, type=dict), number)
                if offset < positions[number].sent:
                    continue
                if page and not self._deliver(page):
                    return
                positions[number] = Position(incidents.oldest(after, number), after)
                if page:
                    self._events.save(positions)
            if not entries:
                self.finishing.wait(_LOOK_SECONDS)

    def _deliver(self, page: Page) -> bool:
        """Post until the page is taken. False if the service stopped first."""
        pause = _FIRST_PAUSE
        while not self.abandoned.is_set():
            try:
                self._receiver.post(page)
                return True
            except UndeliveredError as error:
                wait = max(pause, min(error.seconds, _LONGEST_ASKED_PAUSE))
                log.warning(
                    f"The webhook did not take a page ({error}). It is kept, and tried again.",
                    extra={"incident": page.incident, "retry_seconds": wait},
                )
            self.abandoned.wait(wait)
            pause = min(2 * pause, _LONGEST_PAUSE)
        return False


@contextlib.contextmanager
def sending(events: EventLog, receiver: Receiver | None) -> Iterator[None]:
    """Send pages until the block ends, if there is a receiver."""
    if receiver is None:
        yield
        return
    sender = _Sender(events, receiver)
    sender.start()
    try:
        yield
    finally:
        sender.finishing.set()
        sender.join(_LAST_SECONDS)
        sender.abandoned.set()
