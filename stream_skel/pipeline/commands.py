"""What an operator can ask of a monitor, as messages."""

import contextlib
import getpass
import time
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from stream_skel.model.records import Label
from stream_skel.pipeline.alerts.records import Alert, Fault, newest_first
from stream_skel.pipeline.library.answers import Listed
from stream_skel.pipeline.portrait import Portrait
from stream_skel.pipeline.proposals import as_one
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.settings import Direction, Limits, Settings
from stream_skel.pipeline.settings import Silence as KeptSilence
from stream_skel.pipeline.status import SourceStatus
from stream_skel.pipeline.trends import Trend
from stream_skel.readings import Schema, times


class Command(msgspec.Struct, tag_field="command", tag=str.lower, kw_only=True, frozen=True):
    source: str | None = None
    """Under `by`, None means the one source that has the class, or for a query every source."""
    when: str | None = None
    """In ISO 8601. The sender looks at the clock, so that the monitor never does."""
    who: str | None = None
    seen: int | None = None
    """The `Result.seen` of the view on which an answer was made. It is refused if another answer
    has since changed the same alert or class."""


class Query(Command, frozen=True):
    """A command that changes nothing, so a copy of a service's state can answer it."""


class List(Query, frozen=True):
    """Every class, known or proposed."""


class Show(Query, frozen=True):
    """One class in full."""

    name: Label


class ListSources(Query, frozen=True):
    """Each source's state."""


class Portray(Query, frozen=True):
    """What a picture of `source`'s skeletons needs."""


class ShowTrends(Query, frozen=True):
    """Some of `source`'s sensors against their bands, over ever longer spans."""

    sensors: tuple[str, ...]


class Retire(Command, frozen=True):
    """Remove `source`. Its open alerts are resolved, and the faults named on it stay."""


class Accept(Command, frozen=True):
    name: Label
    new_name: Label | None = None


class Rename(Command, frozen=True):
    name: Label
    new_name: Label


class Merge(Command, frozen=True):
    name: Label
    into: Label


class Dismiss(Command, frozen=True):
    name: Label


class Forget(Command, frozen=True):
    name: Label


class Flag(Command, frozen=True):
    """Set whether a class's readings count towards an alert."""

    name: Label
    alert: bool


class Rebaseline(Command, frozen=True):
    """Relearn normal from `readings`, or else from the source's next readings."""

    readings: bytes | None = None
    """Made by `rebaselining.commands`. Under `by`, those for no source are the shared model's."""


class AddSensors(Command, frozen=True):
    """Every source takes on the sensors of `schema` that are new."""

    schema: Schema


class ShowSettings(Query, frozen=True):
    """The model's settings, with its schema."""


class Configure(Command, frozen=True):
    """Change what is known of the sensors that it names, on every source."""

    inputs: dict[str, bool] = {}
    direction: dict[str, Direction | None] = {}
    limits: dict[str, Limits] = {}


class Silence(Command, frozen=True):
    """From `start` to `stop` in the readings' time, `source` or else every source is not judged."""

    start: str
    stop: str
    why: str | None = None


class KeepSilence(Command, frozen=True):
    """A silence that one monitor has taken, for the others. Twice is as once."""

    silence: KeptSilence


class Unsilence(Command, frozen=True):
    """Cancel a silence. `ShowSettings` lists them."""

    id: str


class ListAlerts(Query, frozen=True):
    """The remembered alerts, newest first, without their traces."""

    label: Label | None = None
    open: bool = False
    """Only the open ones."""
    unanswered: bool = False
    limit: int | None = None
    """The most that one monitor gives."""
    incident: str | None = None


class ShowAlert(Query, frozen=True):
    """One alert in full."""

    id: str


class MarkNormal(Command, frozen=True):
    """A false page: resolve it, and do not page for the like again."""

    id: str
    alone: bool = False
    """Whether the other alerts of its incident are left out."""


class MarkFault(Command, frozen=True):
    """A real fault, which every source now knows by this name."""

    id: str
    name: Label
    alone: bool = False


class Close(Command, frozen=True):
    """The fault is over: the source's latest readings are normal too."""

    id: str
    alone: bool = False


class Undo(Command, frozen=True):
    """Take back the answer with this id, or the latest answer of the alert with this id."""

    id: str


class ListAnswers(Query, frozen=True):
    """All that was said and can still be taken back, oldest first."""


class LabelPeriod(Command, frozen=True):
    """A late label: `source` had the fault `name` from `start` to `stop`, both in ISO 8601."""

    name: Label
    start: str
    stop: str


class ListFaults(Query, frozen=True):
    """The library's named faults."""


class ExportFaults(Query, frozen=True):
    """The whole library, for `ImportFaults`."""


class ImportFaults(Command, frozen=True):
    library: bytes


class RenameFault(Command, frozen=True):
    """If the library has `new_name` already, the two become one."""

    name: Label
    new_name: Label


class ForgetFault(Command, frozen=True):
    name: Label


class Teach(Command, frozen=True):
    """An answer or a new trouble that one monitor has met, for the others. Twice is as once."""

    answer: bytes = b""
    skeletons: bytes = b""
    """Without `by`, the proposal that it makes known."""


AnyAnswer = (
    Accept
    | Rename
    | Merge
    | Dismiss
    | Forget
    | Flag
    | MarkNormal
    | MarkFault
    | Close
    | Undo
    | LabelPeriod
    | ImportFaults
    | RenameFault
    | ForgetFault
    | Teach
)


class Preview(Query, frozen=True):
    """What these answers would change. `preview` asks it of a whole service."""

    changes: tuple[AnyAnswer, ...]


class Effect(msgspec.Struct, frozen=True):
    """One thing that an answer would change."""

    source: str | None
    subject: Label
    """An alert's id, or a class's name."""
    text: str
    is_direct: bool = False
    """Whether the answer is given to this alert, or taken back from it."""


AnyCommand = (
    List
    | Show
    | ListSources
    | Portray
    | ShowTrends
    | Retire
    | AnyAnswer
    | Preview
    | ListAnswers
    | Rebaseline
    | AddSensors
    | ShowSettings
    | Configure
    | Silence
    | KeepSilence
    | Unsilence
    | ListAlerts
    | ShowAlert
    | ListFaults
    | ExportFaults
)
"""The type to decode a command as."""


class Result(msgspec.Struct, omit_defaults=True):
    """One monitor's answer to a command."""

    concerned: bool = True
    """False where the class, alert or source is not here; another monitor may have it."""
    error: str | None = None
    """Why nothing was done."""
    events: list[Event] = []
    classes: list[dict[str, Any]] = []
    sources: list[SourceStatus] = []
    portraits: list[Portrait] = []
    trends: list[Trend] = []
    settings: Settings | None = None
    alerts: list[Alert] = []
    faults: list[Fault] = []
    library: bytes | None = None
    answers: list[Listed] = []
    effects: list[Effect] = []
    seen: int | None = None
    """How far the list of answers had got."""
    forward: list[AnyCommand] = []
    """Commands that every other monitor of the service must get."""


def combine(results: list[Result]) -> Result:
    """The answer of a whole service, from its monitors' answers to one command."""
    concerned = [result for result in results if result.concerned] or results
    return Result(
        concerned=any(result.concerned for result in results),
        error=next((result.error for result in concerned if result.error), None),
        events=[event for result in results for event in result.events],
        classes=as_one([entry for result in concerned for entry in result.classes]),
        sources=[entry for result in concerned for entry in result.sources],
        portraits=[entry for result in concerned for entry in result.portraits],
        trends=next((result.trends for result in concerned if result.trends), []),
        settings=next((result.settings for result in concerned if result.settings), None),
        alerts=newest_first(alert for result in concerned for alert in result.alerts),
        faults=list(
            {fault.name: fault for result in concerned for fault in result.faults}.values()
        ),
        answers=max((result.answers for result in concerned), key=len, default=[]),
        effects=[effect for result in concerned for effect in result.effects],
        seen=min((result.seen for result in results if result.seen is not None), default=None),
        forward=next((result.forward for result in concerned if result.forward), []),
        library=next((result.library for result in concerned if result.library), None),
    )


def preview(ask: Callable[[Query], Result], answer: AnyAnswer) -> Result:
    """Its `effects` are all that an answer would change, on every monitor that `ask` reaches."""
    first = ask(Preview((answer,)))
    passed_on = [each for each in first.forward if isinstance(each, Teach)]
    return ask(Preview((answer, *passed_on))) if passed_on else first


C = TypeVar("C", bound=Command)


def signed(command: C) -> C:
    """The command, with the present time and this user's name where it has none."""
    who = command.who
    with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
        who = who or getpass.getuser()
    when = command.when or times.iso(int(time.time()) * times.SECOND)
    return msgspec.structs.replace(command, when=when, who=who)
