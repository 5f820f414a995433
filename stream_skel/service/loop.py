"""One turn of the service's loop: apply the commands, decide the readings, commit."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from stream_skel.errors import SkelError
from stream_skel.pipeline.commands import Command, Query, Result
from stream_skel.pipeline.encoding import Choice
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Outcome
from stream_skel.readings import Decoded
from stream_skel.service import dead_letters
from stream_skel.service.commands import Received
from stream_skel.service.dead_letters import DeadLetter
from stream_skel.service.messages import Fields
from stream_skel.service.progress import Progress
from stream_skel.service.quarantine import Quarantine
from stream_skel.service.webhook.receiver import Receiver

_OTHER_MODEL = "The command was meant for a model that has been replaced. Look, and send it again."


@dataclass(frozen=True, kw_only=True)
class ServiceOptions:
    """How to serve, on any transport. `stream-skel serve --help` describes each option."""

    fields: Fields = field(default_factory=Fields)
    decisions: Choice = "all"
    explain: bool = False
    snapshot_seconds: float = 60.0
    receiver: Receiver | None = None
    """The webhook."""


class Shard(Protocol):
    """What holds one monitor: a Kafka partition, or a model file."""

    monitor: Monitor


S = TypeVar("S", bound=Shard)


class Transport(Protocol[S]):
    """Brings commands and readings to its shards, and makes what comes of them last."""

    progress: Progress
    quarantine: Quarantine

    @property
    def options(self) -> ServiceOptions: ...

    def commands(self) -> Iterator[tuple[S, Received]]: ...

    def apply(self, shard: S, command: Command) -> Result:
        """A SkelError refuses the command, and must leave the shard as it was."""

    def applied(self, shard: S, received: Received, result: Result) -> None:
        """Add a command's result to the next commit."""

    def readings(self) -> Iterator[tuple[S, Decoded]]: ...

    def decided(self, shard: S, group: Decoded, outcome: Outcome, dead: list[DeadLetter]) -> None:
        """Add the answers to some messages to the next commit."""

    def commit(self) -> None:
        """An event or a result is published only together with the state that it came from."""


def turn(transport: Transport[S]) -> None:
    """After a CrashError, the transport must return to its last commit."""
    for shard, received in transport.commands():
        result = _result(transport, shard, received)
        transport.applied(shard, received, result)
        transport.progress.applied(result.events)
    for shard, group in transport.readings():
        with transport.quarantine.watching_messages(group.messages):
            outcome = shard.monitor.process(group.batch, transport.options.explain)
        dead = dead_letters.of(group, outcome)
        transport.decided(shard, group, outcome, dead)
        transport.progress.decided(group, outcome, dead)
    transport.commit()
    transport.progress.summarise()


def _result(transport: Transport[S], shard: S, received: Received) -> Result:
    envelope = received.envelope
    if envelope is None:
        return Result(error=received.error)
    if envelope.model not in (None, shard.monitor.settings.fingerprint):
        return Result(error=_OTHER_MODEL)
    if isinstance(envelope.command, Query):
        return Result(error="A query changes nothing, and has no place among the commands.")
    if crash := transport.quarantine.crashes.get(received.id):
        return Result(error=crash)
    try:
        with transport.quarantine.watching([received.id]):
            return transport.apply(shard, envelope.command)
    except SkelError as error:
        return Result(error=str(error))
