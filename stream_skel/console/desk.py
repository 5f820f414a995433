"""Stands between the pages and a target that may be slow or out of reach, so that no page hangs."""

import secrets
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from stream_skel.console.jobs import Job
from stream_skel.console.targets import Target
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


@dataclass
class Ticket:
    """A command that was sent."""

    id: str
    """Random, since a tab may still ask for a ticket from before a restart."""
    command: Command
    words: str
    job: Job

    @property
    def waiting(self) -> bool:
        return not self.job.done.is_set()

    @property
    def error(self) -> str | None:
        outcome = self.job.outcome()
        return outcome.error if isinstance(outcome, Result) else outcome

    @property
    def news(self) -> bool:
        was_slow = self.job.ended - self.job.started > PATIENCE_SECONDS
        return self.waiting or (was_slow and time.monotonic() - self.job.ended < NEWS_SECONDS)


class Question:
    """A query's latest asking, and what is known from the earlier ones."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.answer: Result | None = None
        self.answered = datetime.now(UTC)
        self.failure: str | None = None

    def keep(self, job: Job, seconds: float = 0.0) -> bool:
        """Wait for one asking, keep what came of it, and say whether it was answered."""
        outcome = job.outcome(seconds)
        if isinstance(outcome, Result):
            self.answer, self.failure = outcome, None
            self.answered = datetime.now(UTC) - timedelta(seconds=time.monotonic() - job.ended)
        elif outcome is not None:
            self.failure = outcome
        return isinstance(outcome, Result)


class Desk:
    """One console's line to its target."""

    def __init__(self, target: Target) -> None:
        self.tickets: list[Ticket] = []
        self._target = target
        self._questions: dict[Query, Question] = {}
        self._lock = threading.Lock()

    def question(self, query: Query) -> Question:
        """A query, asked again unless its answer is fresh or on its way, with no change since."""
        with self._lock:
            question = self._questions.pop(query, None)
            if question is None:
                question = Question(Job(lambda: self._target.ask(query)))
            elif self._is_outdated(question.job):
                earlier, question.job = question.job, Job(lambda: self._target.ask(query))
                question.keep(earlier)
            self._questions[query] = question
            if len(self._questions) > MOST_KEPT:
                del self._questions[next(iter(self._questions))]
            return question

    def _is_outdated(self, job: Job) -> bool:
        age = time.monotonic() - job.ended if job.done.is_set() else 0.0
        changed = any(not t.waiting and t.job.ended > job.started for t in self.tickets)
        return changed or age > FRESH_SECONDS

    def send(self, command: Command, words: str, who: str | None) -> Ticket:
        """Send a command, unless it was just sent and waits, and give it a moment to finish."""
        with self._lock:
            waiting = [ticket for ticket in self.tickets if ticket.waiting]
            if waiting and waiting[-1].command == command:
                return waiting[-1]
            if len(waiting) >= MOST_KEPT:
                raise UnavailableError(f"{len(waiting)} commands are waiting. This was not sent.")
            job = Job(lambda: self._target.change(signed(replace(command, who=who))))
            ticket = Ticket(secrets.token_urlsafe(), command, words, job)
            older = [each for each in self.tickets[:-MOST_KEPT] if each.waiting]
            self.tickets = [*older, *self.tickets[-MOST_KEPT:], ticket]
        job.outcome(PATIENCE_SECONDS)
        return ticket


class Visit:
    """The questions of one page. Where the target is late, its last answers stand in."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._deadline = time.monotonic() + PATIENCE_SECONDS
        self.as_of: datetime | None = None
        """The time of the oldest answer that stood in."""
        self.failure: str | None = None
        """Why the target is out of reach, where it is more than slow."""
        self.seen: int | None = None
        """How far the list of answers had got in the oldest of them."""

    def ask(self, query: Query) -> Result:
        question = self._desk.question(query)
        if not question.keep(question.job, max(self._deadline - time.monotonic(), 0)):
            self.failure = self.failure or question.failure
            self.as_of = min(self.as_of or question.answered, question.answered)
        if question.answer is None:
            raise UnavailableError
        if (seen := question.answer.seen) is not None:
            self.seen = seen if self.seen is None else min(self.seen, seen)
        return question.answer
