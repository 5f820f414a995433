"""Whether the state in Kafka grew from `--model`, and what to do or say where it did not."""

import contextlib
import logging
from collections.abc import Callable

from kafka import TopicPartition

from stream_skel.errors import ModelFileError
from stream_skel.kafka import commands
from stream_skel.kafka.locating import Locator
from stream_skel.kafka.options import Options
from stream_skel.kafka.reader import Reader
from stream_skel.kafka.seeds import Seed, Seeds
from stream_skel.kafka.snapshots import Head, Origin
from stream_skel.service.commands import Deploy

log = logging.getLogger(__name__)

Refuse = Callable[[str, str], None]
"""Raises a refusal with a cause and a fact, unless that cause is overridden."""

_TO_USE_IT = "To use it, run `stream-skel deploy`."


class Origins:
    """One worker's view, for as long as it runs."""

    def __init__(self, given: Seed, options: Options) -> None:
        self.seeds = Seeds(given, options.topics)
        self._given, self._overriding = given, "other-model" in options.overrides
        self._commands = TopicPartition(options.topics.commands, 0)
        self._commands_at_start: int | None = None
        self._said: set[str] = set()

    def connected(self, reader: Reader) -> None:
        if self._commands_at_start is None:
            self._commands_at_start = reader.end(self._commands)

    def seed(self, origin: Origin, reader: Reader) -> Seed:
        return self.seeds.of(origin, reader)

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            log.warning(text)

    def _is_about_to_be_deployed(self, reader: Reader, head: Head) -> bool:
        waiting = commands.receive(
            reader, self._commands, head.commands, reader.end(self._commands)
        )
        return any(
            isinstance(command := each.envelope and each.envelope.command, Deploy)
            and command.fingerprint == self._given.settings.fingerprint
            for each in waiting
        )

    def kept(self, where: Locator, head: Head, refuse: Refuse) -> Origin | None:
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
            refuse("other-model", f"{where.title} grew from another file than --model.")
            return None
        if given.settings.fingerprint not in known and not deployed_since:
            if not self._is_about_to_be_deployed(where.reader, head):
                refuse(
                    "other-model",
                    f"{where.title} grew from another bootstrap than --model did. Check --model. "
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
        if origin is None:  # format 1, whose partitions all began at the first command
            partitions = len(
                where.reader.admin.describe_topics([where.state.topic])[0]["partitions"]
            )
            return Origin(given.digest, partitions)
        return origin

    def new(self, where: Locator, partitions: int) -> Origin:
        """For a partition that starts from `--model`."""
        since = where.checkpoint.commands if where.checkpoint else 0
        return Origin(self._given.digest, partitions, since)

    def of_service(self, where: Locator, partitions: int, refuse: Refuse) -> Origin:
        """For a partition with no state: what the first partition grew from, if it has begun."""
        first = Locator(where.reader, where.topics, 0)
        with contextlib.suppress(ModelFileError):  # which the first partition's owner reports
            if (found := first.head()) and (origin := self.kept(first, found.head, refuse)):
                return origin
        return self.new(where, partitions)
