"""Whether the state in Kafka grew from `--model`, and what to do or say where it did not."""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterator

from kafka import TopicPartition

from stream_skel.errors import ModelFileError, SkelError
from stream_skel.kafka import chunking
from stream_skel.kafka.client import Client
from stream_skel.kafka.locating import Locator
from stream_skel.kafka.options import Options
from stream_skel.kafka.seeds import Seed
from stream_skel.kafka.snapshots import Head, Origin
from stream_skel.service.commands import Deploy

log = logging.getLogger(__name__)

Refuse = Callable[[str, str], None]
"""Raises a refusal with a cause and a fact, unless that cause is overridden."""

_TO_USE_IT = "To use it, run `stream-skel deploy`."


class Origins:
    """The seed that each partition grew from, as one worker knows it for as long as it runs."""

    def __init__(self, given: Seed, options: Options) -> None:
        self._deployed: dict[int, Seed] = {}
        """Only the latest, by the offset of the command that brought it."""
        self._given, self._overriding = given, "other-model" in options.overrides
        self._commands = TopicPartition(options.topics.commands, 0)
        self._commands_at_start: int | None = None
        self._say_once = functools.cache(log.warning)

    def connected(self, client: Client) -> None:
        if self._commands_at_start is None:
            self._commands_at_start = client.end(self._commands)

    def deployed_by(self, command: Deploy, offset: int) -> Seed:
        if offset not in self._deployed:
            self._deployed = {offset: Seed(command.parts, command.digest)}
        return self._deployed[offset]

    def seed(self, origin: Origin, client: Client) -> Seed:
        if not origin.deployed:
            return self._given
        offset = origin.since - 1
        if offset in self._deployed:
            return self._deployed[offset]
        if offset < client.high_water(self._commands):
            for command in self._deploys(client, offset, origin.since):
                return self.deployed_by(command, offset)
        if self._given.digest != origin.digest:
            raise SkelError(
                f"The deployed model is gone from {self._commands.topic}, which must be kept for "
                "ever. Give the file that was deployed as --model."
            )
        return self._given

    def _deploys(self, client: Client, start: int, end: int) -> Iterator[Deploy]:
        for received in chunking.receive(client, self._commands, start, end):
            if received.envelope and isinstance(received.envelope.command, Deploy):
                yield received.envelope.command

    def kept(self, locator: Locator, head: Head, refuse: Refuse) -> Origin | None:
        """The origin of the state under `head`, or None if the state is to be discarded."""
        given, origin = self._given, head.origin
        if origin and origin.digest == given.digest:
            if self._overriding:
                self._say_once(
                    "--override other-model discards nothing: the state grew from --model. "
                    "To start again from it, run `stream-skel deploy`."
                )
            return origin
        known = (head.model, *(origin.replaced if origin else ()))
        # An override is for one start, so it does not undo what is deployed while the worker runs.
        deployed_since = (
            origin and origin.deployed and origin.since > (self._commands_at_start or 0)
        )
        if self._overriding and not deployed_since:
            refuse("other-model", f"{locator.title} grew from another file than --model.")
            return None
        if given.settings.fingerprint not in known and not deployed_since:
            waiting = self._deploys(
                locator.client, head.commands, locator.client.end(self._commands)
            )
            if not any(each.fingerprint == given.settings.fingerprint for each in waiting):
                refuse(
                    "other-model",
                    f"{locator.title} grew from another bootstrap than --model did. Check --model. "
                    "To change the model and keep the named faults, run `stream-skel deploy`.",
                )
        elif origin and origin.deployed:
            self._say_once(f"--model is not used: another model was deployed. {_TO_USE_IT}")
        else:
            self._say_once(
                "--model is used only for sources that have sent nothing: the state in Kafka "
                f"{'grew' if origin else 'may have grown'} from another file of the same "
                f"bootstrap, and it wins. {_TO_USE_IT}"
            )
        # Format 1 has no origin. Its partitions all began at the first command.
        return origin or Origin(given.digest, len(locator.client.places(locator.state.topic)))

    def new(self, locator: Locator, partitions: int) -> Origin:
        """The origin of a partition that starts from `--model`."""
        since = locator.checkpoint.commands if locator.checkpoint else 0
        return Origin(self._given.digest, partitions, since)

    def of_service(self, locator: Locator, partitions: int, refuse: Refuse) -> Origin:
        """The origin for a partition with no state: that of partition 0, if that has begun."""
        first = Locator(locator.client, 0)
        with contextlib.suppress(ModelFileError):  # which the first partition's owner reports
            if (found := first.head()) and (origin := self.kept(first, found.head, refuse)):
                return origin
        return self.new(locator, partitions)
