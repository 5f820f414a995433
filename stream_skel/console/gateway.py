"""Stands between the pages and a target that may be slow or out of reach, so that no page hangs."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

from msgspec.structs import replace

from stream_skel.console.targets import Target
from stream_skel.errors import SkelError
from stream_skel.pipeline.commands import Command, Query, Result, signed

PATIENCE_SECONDS = 3.0
"""How long a request waits for the target, before it says that it is still waiting."""
FRESH_SECONDS = 2.0
"""How long an answer serves every browser, so that more of them cost the target no more."""
NEWS_SECONDS = 120.0
"""How long every page tells the outcome of a command that was kept waiting."""
MOST_KEPT = 100
"""Of the answers to queries, and of the commands."""


class UnavailableError(Exception):
    """The target has not answered, now or before."""


class Call:
    """A call to the target, on a thread that does not keep the process from ending.

    Until it is answered, it holds what came of the `earlier` one.
    """

    answer: Result | None = None
    failure: str | None = None
    """Why the target is out of reach."""

    def __init__(self, call: Callable[[], Result], earlier: "Call | None" = None) -> None:
        self.answered: datetime = datetime.now(UTC)
        if earlier is not None:
            self.answer, self.answered, self.failure = (
                earlier.answer,
                earlier.answered,
                earlier.failure,
            )
        self.started = self.ended = time.monotonic()
        self.done = threading.Event()
        threading.Thread(target=self._run, args=(call,), daemon=True).start()

    def _run(self, call: Callable[[], Result]) -> None:
        try:
            self.answer, self.answered, self.failure = call(), datetime.now(UTC), None
        except (SkelError, OSError) as error:
            self.failure = str(error)
        except Exception:  # nobody else would hear of it, and the page would wait for ever
            logging.getLogger(__name__).exception("A call failed.")
            self.failure = "The console has a fault. Its log tells where."
        self.ended = time.monotonic()
        self.done.set()

    @property
    def waiting(self) -> bool:
        return not self.done.is_set()


class SentCommand(Call):
    """A command that was sent. Its id is random, since a tab may outlast a restart."""

    def __init__(self, target: Target, command: Command, words: str, who: str | None) -> None:
        self.id, self.command, self.words = secrets.token_urlsafe(), command, words
        super().__init__(lambda: target.change(signed(replace(command, who=who))))

    @property
    def error(self) -> str | None:
        return self.answer.error if self.answer else self.failure

    @property
    def news(self) -> bool:
        was_slow = self.ended - self.started > PATIENCE_SECONDS
        return self.waiting or (was_slow and time.monotonic() - self.ended < NEWS_SECONDS)


class Gateway:
    """Every browser's queries and commands to one target, with their latest results."""

    def __init__(self, target: Target) -> None:
        self.tickets: list[SentCommand] = []
        self._target = target
        self._calls: dict[Query, Call] = {}
        self._lock = threading.Lock()

    def ask(self, query: Query) -> Call:
        """A query, asked again unless its answer is fresh or on its way, with no change since."""
        with self._lock:
            call = self._calls.pop(query, None)
            if call is None or self._is_outdated(call):
                call = Call(lambda: self._target.ask(query), call)
            self._calls[query] = call
            if len(self._calls) > MOST_KEPT:
                del self._calls[next(iter(self._calls))]
            return call

    def _is_outdated(self, call: Call) -> bool:
        changed = any(not each.waiting and each.ended > call.started for each in self.tickets)
        return changed or (not call.waiting and time.monotonic() - call.ended > FRESH_SECONDS)

    def send(self, command: Command, words: str, who: str | None) -> SentCommand:
        """Send a command, unless it was just sent and waits, and give it a moment to finish."""
        with self._lock:
            waiting = [ticket for ticket in self.tickets if ticket.waiting]
            if waiting and waiting[-1].command == command:
                return waiting[-1]
            if len(waiting) >= MOST_KEPT:
                raise UnavailableError(f"{len(waiting)} commands are waiting. This was not sent.")
            ticket = SentCommand(self._target, command, words, who)
            older = [each for each in self.tickets[:-MOST_KEPT] if each.waiting]
            self.tickets = [*older, *self.tickets[-MOST_KEPT:], ticket]
        ticket.done.wait(PATIENCE_SECONDS)
        return ticket


class PageQueries:
    """The questions of one page. Where the target is late, its last answers stand in."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._deadline = time.monotonic() + PATIENCE_SECONDS
        self.as_of: datetime | None = None
        """The time of the oldest answer that stood in."""
        self.failure: str | None = None
        """Why the target is out of reach, where it is more than slow."""
        self.seen: int | None = None
        """How far the list of answers had got in the oldest of them."""

    def ask(self, query: Query) -> Result:
        call = self._gateway.ask(query)
        if (
            not call.done.wait(max(self._deadline - time.monotonic(), 0))
            or call.failure is not None
        ):
            self.failure = self.failure or call.failure
            self.as_of = min(self.as_of or call.answered, call.answered)
        if (answer := call.answer) is None:
            raise UnavailableError
        if answer.seen is not None:
            self.seen = answer.seen if self.seen is None else min(self.seen, answer.seen)
        return answer
