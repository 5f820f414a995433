"""What an operator can ask of a monitor, as messages."""

from typing import Any

import msgspec

from stream_skel.model.records import Label
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.status import SourceStatus


class Command(msgspec.Struct, tag_field="command", tag=str.lower, kw_only=True, frozen=True):
    source: str | None = None
    """Under `by`, None means the one source that has the class, or for a query every source."""
    when: str | None = None
    """In ISO 8601. The sender looks at the clock, so that the monitor never does."""
    who: str | None = None


class Query(Command, frozen=True):
    """A command that changes nothing, so a copy of a service's state can answer it."""


class List(Query, frozen=True):
    """Every class, known or proposed."""


class Show(Query, frozen=True):
    """One class in full."""

    name: Label


class ListSources(Query, frozen=True):
    """Each source's state."""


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
    """Made by `rebaselining.command`. They may be of several sources, and bring new sensors."""


class Adopt(Command, frozen=True):
    """Learn the skeletons that the monitor `origin` accepted or merged as class `name`."""

    name: Label
    origin: int
    skeletons: bytes


AnyCommand = (
    List
    | Show
    | ListSources
    | Retire
    | Accept
    | Rename
    | Merge
    | Dismiss
    | Forget
    | Flag
    | Rebaseline
    | Adopt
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
    forward: AnyCommand | None = None
    """A command that every other monitor of the service must get."""


def combine(results: list[Result]) -> Result:
    """The answer of a whole service, from its monitors' answers to one command."""
    concerned = [result for result in results if result.concerned] or results
    return Result(
        concerned=any(result.concerned for result in results),
        error=next((result.error for result in concerned if result.error), None),
        events=[event for result in concerned for event in result.events],
        classes=[entry for result in concerned for entry in result.classes],
        sources=[entry for result in concerned for entry in result.sources],
    )
