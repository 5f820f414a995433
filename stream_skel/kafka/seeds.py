"""The model from which a service starts: `--model`, or the last one deployed."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping

from kafka import TopicPartition

from stream_skel.errors import SkelError
from stream_skel.kafka import commands
from stream_skel.kafka.reader import Reader
from stream_skel.kafka.snapshots import Origin
from stream_skel.kafka.topics import Topics
from stream_skel.pipeline import joining
from stream_skel.pipeline.commands import AddSensors
from stream_skel.pipeline.fleet import (
    LIBRARY_PART,
    SETTINGS_PART,
    is_source_part,
    part_key,
    source_of,
)
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.readings import Schema
from stream_skel.service.commands import Deploy
from stream_skel.service.deploying import digest_of

SEED_PART = "seed/"
"""Starts the names under which partition 0 saves the seed, so that `export` needs no file."""


def id_prefix(number: int, by: bool) -> str:
    """What starts a partition's ids. A lone model's first partition names things as `run` does."""
    return f"p{number}/" if by or number else ""


def proposal_prefix(number: int) -> str:
    """How a partition's proposals start their names, where the model has no `by`."""
    return f"new-p{number}-" if number else "new-"


class Seed:
    """Each partition starts with what belongs to no source, and takes a source when it meets it."""

    def __init__(self, parts: Mapping[str, bytes], digest: str) -> None:
        self.parts, self.digest = parts, digest
        self._common = {key: part for key, part in parts.items() if not is_source_part(key)}
        self.settings = Monitor(self._common).settings
        self.sources = {name for key in parts if is_source_part(key) and (name := source_of(key))}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Seed":
        return cls(Monitor.load(path).parts(), digest_of(path))

    @functools.cached_property
    def class_names(self) -> set[object]:
        """Without `by`, the names that every partition has from the start."""
        classes = Monitor(self.parts).models()[None].classes
        return {name for info in classes for name in (info.name, *info.aliases)}

    def start(self, number: int, lives_here: Callable[[str], bool]) -> Monitor:
        """A partition's first monitor. Under `by`, it has none of `sources` yet."""
        if self.settings.schema.by:

            def keep(name: str | None) -> bool:
                return number == 0 if name in (None, SHARED) else lives_here(str(name))

            return joining.share(Monitor(self._common), keep, id_prefix(number, True))
        monitor = Monitor(self.parts, id_prefix(number, False))
        source = monitor.fleet.changing(None)
        source.model.proposal_prefix = proposal_prefix(number)
        source.alerts.drop_open()  # or every partition would resolve the same alert
        return monitor

    def only(self, sources: Iterable[str], schema: Schema) -> Monitor:
        """Some of the sources, with any sensors that `schema` has gained since."""
        keys = [SETTINGS_PART, LIBRARY_PART, *map(part_key, sources)]
        monitor = Monitor({key: self.parts[key] for key in keys})
        monitor.apply(AddSensors(schema))
        return monitor


class Seeds:
    """A worker's seeds. Only the latest deployed one is kept in memory."""

    def __init__(self, given: Seed, topics: Topics) -> None:
        self.given = given
        self._place = TopicPartition(topics.commands, 0)
        self._deployed: dict[int, Seed] = {}

    def brought_by(self, command: Deploy, offset: int) -> Seed:
        if offset not in self._deployed:
            self._deployed = {offset: Seed(command.parts, command.digest)}
        return self._deployed[offset]

    def of(self, origin: Origin, reader: Reader) -> Seed:
        if not origin.deployed:
            return self.given
        offset = origin.since - 1
        if offset in self._deployed:
            return self._deployed[offset]
        if offset < reader.high_water(self._place):
            for received in commands.receive(reader, self._place, offset, origin.since):
                if received.envelope and isinstance(received.envelope.command, Deploy):
                    return self.brought_by(received.envelope.command, offset)
        if self.given.digest != origin.digest:
            raise SkelError(
                f"The deployed model is gone from {self._place.topic}, which must be kept for "
                "ever. Give the file that was deployed as --model."
            )
        return self.given
