"""Commands on their way to a service, and those that only a service has."""

import uuid
from typing import NamedTuple, cast

import msgspec

from stream_skel.errors import SkelError
from stream_skel.pipeline import class_commands
from stream_skel.pipeline.commands import AddSensors, AnyCommand, Command, Rebaseline, signed

MAX_ID = 200


class Deploy(Command, frozen=True):
    """Put another model in the service's place."""

    parts: dict[str, bytes]
    digest: str
    fingerprint: str
    inherit: bool = False
    """Whether it takes on what the service has been taught by the time that it is applied."""


class Forwarded(Command, frozen=True):
    """All that one partition passes on to the others, as the result of one command."""

    commands: list[AnyCommand]


ServiceCommand = AnyCommand | Deploy | Forwarded
_FOR_ONE_MODEL = class_commands.Change | Rebaseline | AddSensors
"""These name a model's classes or sensors. An alert's id or a fault's name outlasts the model."""


class Envelope(msgspec.Struct, omit_defaults=True):
    """A command as it is sent."""

    id: str
    command: ServiceCommand
    model: str | None = None
    """The fingerprint of the only model that it is meant for."""

    @classmethod
    def of(cls, command: Command, model: str | None = None) -> "Envelope":
        """A signed command with a new id. `model` is the fingerprint that the sender sees."""
        meant_for = model if isinstance(command, _FOR_ONE_MODEL) else None
        return cls(uuid.uuid4().hex, cast(ServiceCommand, signed(command)), meant_for)

    def encode(self) -> bytes:
        try:
            return msgspec.json.encode(self)
        except UnicodeEncodeError as error:
            raise SkelError(f"{error.object!r} is not text. Write it in UTF-8.") from None


class Received(NamedTuple):
    """A message among the commands: a command, or why it is none."""

    offset: int
    id: str
    envelope: Envelope | None
    error: str | None = None

    @classmethod
    def decode(cls, offset: int, key: str, value: bytes) -> "Received":
        try:
            envelope = msgspec.json.decode(value, type=Envelope)
        except (ValueError, RecursionError) as error:
            return cls(offset, key[:MAX_ID], None, f"The message is not a command: {error}.")
        return cls(offset, envelope.id[:MAX_ID], envelope)
