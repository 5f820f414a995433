"""What an operator can ask of a pipeline, as messages."""

from typing import Any

import msgspec

from stream_skel.model.records import Label
from stream_skel.pipeline.records import Event


class _Command(msgspec.Struct, tag_field="command", tag=str.lower, kw_only=True, frozen=True):
    source: str | None = None
    """Under `by`, None means the one source that has the class, or for a query every source."""


class List(_Command, frozen=True):
    """Query: every class, known or proposed."""


class Show(_Command, frozen=True):
    """Query: one class in full."""

    name: Label


class Accept(_Command, frozen=True):
    name: Label
    new_name: Label | None = None


class Rename(_Command, frozen=True):
    name: Label
    new_name: Label


class Merge(_Command, frozen=True):
    name: Label
    into: Label


class Dismiss(_Command, frozen=True):
    name: Label


class Forget(_Command, frozen=True):
    name: Label


class Flag(_Command, frozen=True):
    """Set whether a class's readings count towards an alert."""

    name: Label
    alert: bool


class Rebaseline(_Command, frozen=True):
    """Relearn normal from `rows`, in the model's column order, or else from the next readings."""

    rows: list[list[float | None]] | None = None


class Adopt(_Command, frozen=True):
    """Learn the skeletons that partition `origin` accepted or merged as class `name`."""

    name: Label
    origin: int
    skeletons: bytes


Command = List | Show | Accept | Rename | Merge | Dismiss | Forget | Flag | Rebaseline | Adopt


class Result(msgspec.Struct, omit_defaults=True):
    """One pipeline's answer to a command."""

    concerned: bool = True
    """False where the class or source is not here; another partition may have it."""
    error: str | None = None
    """Why nothing was done."""
    events: list[Event] = []
    """Empty exactly when the state is unchanged."""
    classes: list[dict[str, Any]] = []
    """A query's answer."""
    forward: Adopt | None = None
    """A command that the other partitions must get."""


def combine(results: list[Result]) -> Result:
    """The answer of a whole service, from its partitions' answers to one command."""
    concerned = [result for result in results if result.concerned] or results
    return Result(
        concerned=any(result.concerned for result in results),
        error=next((result.error for result in concerned if result.error), None),
        events=[event for result in concerned for event in result.events],
        classes=[entry for result in concerned for entry in result.classes],
    )
