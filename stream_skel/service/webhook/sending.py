"""Follows the committed events on a thread of its own, so that no receiver holds up a reading."""

import contextlib
import heapq
import logging
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import msgspec

from stream_skel.errors import SkelError
from stream_skel.service.pace import REFRESH_SECONDS, Every
from stream_skel.service.webhook.incidents import Incidents
from stream_skel.service.webhook.receiver import Receiver, UndeliveredError

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0
"""Seconds after a failure. Each further one doubles it."""
_LONGEST_ASKED_PAUSE = 600
"""A receiver's Retry-After is followed up to this."""
_RENEWAL_SECONDS = 3_600
"""The positions are saved so often even if nothing happens, since Kafka lets old ones expire."""
_LAST_SECONDS = 3
"""How long a stop waits for the last pages. The rest go after the next start."""

_Decoded = tuple[int, int, dict[str, Any]]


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
    """A transport's committed events. After a SkelError it is closed and opened again."""

    def open(self) -> dict[int, Position] | None:
        """The saved position in each partition, or None while another worker is the sender."""

    def read(self) -> list[Entry] | None:
        """The next events, from where they are `needed`. None if it must be opened again."""

    def save(self, positions: dict[int, Position]) -> None: ...

    def close(self) -> None: ...


def _in_order(entries: list[Entry], sent: dict[int, int]) -> Iterator[_Decoded]:
    """The partitions' events as one story: those already sent, and then the rest by their times.

    One partition after another, an incident that they share would open and end once in each.
    """
    partitions: dict[int, list[_Decoded]] = {number: [] for number in sent}
    for number, offset, text in entries:
        event = {}
        with contextlib.suppress(msgspec.DecodeError):
            event = msgspec.json.decode(text, type=dict)
        partitions[number].append((number, offset, event))

    def place(decoded: _Decoded) -> tuple[bool, str]:
        number, offset, event = decoded
        return offset >= sent[number], str(event.get("time", ""))

    return heapq.merge(*partitions.values(), key=place)


class _Sender(threading.Thread):
    def __init__(self, events: EventLog, receiver: Receiver) -> None:
        super().__init__(name="webhook", daemon=True)
        self._events, self._receiver = events, receiver
        self.finishing, self._pause = threading.Event(), _FIRST_PAUSE

    def run(self) -> None:
        """Send until told to finish. A failure starts again from the saved positions."""
        last = False
        while not last:
            last, wait = self.finishing.is_set(), REFRESH_SECONDS
            try:
                with contextlib.closing(self._events):
                    if positions := self._events.open():
                        self._follow(positions)
            except Exception as error:  # whatever it was, the next incident must still page
                asked = error.seconds if isinstance(error, UndeliveredError) else 0
                wait = max(self._pause, min(asked, _LONGEST_ASKED_PAUSE))
                self._pause = min(2 * self._pause, _LONGEST_PAUSE)
                cause = error if isinstance(error, SkelError) else repr(error)
                log.warning(
                    f"Pages are kept, and tried again. {cause}", extra={"retry_seconds": wait}
                )
            self.finishing.wait(wait)

    def _follow(self, positions: dict[int, Position]) -> None:
        incidents = Incidents()
        starts = {number: position.needed for number, position in positions.items()}
        sent = {number: position.sent for number, position in positions.items()}
        self._events.save(positions)
        renewal = Every(_RENEWAL_SECONDS)

        def save() -> None:
            # A long backlog is read in parts, and what is unread may tell of open incidents.
            needed = {n: incidents.oldest(n, min(at, starts[n])) for n, at in sent.items()}
            self._events.save({n: Position(needed[n], at) for n, at in sent.items()})

        while True:
            last, entries = self.finishing.is_set(), self._events.read()
            if entries is None or (last and not entries):
                return
            starts.update((entry.partition, entry.offset + 1) for entry in entries)
            for number, offset, event in _in_order(entries, dict(sent)):
                page = None
                with contextlib.suppress(KeyError):  # no worker wrote it
                    page = incidents.note(number, offset, event)
                if offset < sent[number]:
                    continue
                sent[number] = offset + 1
                if page:
                    self._receiver.post(page)
                    save()
                    self._pause = _FIRST_PAUSE
            if renewal.due():
                save()
            if not entries:
                self.finishing.wait(REFRESH_SECONDS)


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
