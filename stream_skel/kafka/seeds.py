"""The model from which a service starts: `--model`, or the last one deployed."""

import os
from collections.abc import Callable, Mapping

import lz4.frame

from stream_skel.pipeline import joining
from stream_skel.pipeline.commands import AddSensors
from stream_skel.pipeline.fleet import is_source_part, part_key, source_of
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.readings import Schema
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
    """A model file's parts, from which each partition takes a source when it first meets it."""

    def __init__(self, parts: Mapping[str, bytes], digest: str) -> None:
        self.digest, self.keys = digest, dict.fromkeys(parts)
        """The keys are in the order of a model file: what belongs to no source comes first."""
        self._packed = {key: lz4.frame.compress(part) for key, part in parts.items()}
        """A worker keeps them for as long as it runs, and seldom needs one twice."""
        self._common = {key: part for key, part in parts.items() if not is_source_part(key)}
        self.settings = Monitor(self._common).settings
        self.sources = sorted(filter(None, map(source_of, filter(is_source_part, parts))))
        self._last_only: tuple[object, Monitor] | None = None
        """Each query asks for the same sources, which are slow to decode."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Seed":
        return cls(Monitor.load(path).parts(), digest_of(path))

    def part(self, key: str) -> bytes | None:
        return lz4.frame.decompress(self._packed[key]) if key in self._packed else None

    def source(self, name: str, settings: Settings) -> bytes | None:
        """A source's part, with any sensors that `settings` have gained."""
        is_alike = settings.sensors == self.settings.sensors
        return (self if is_alike else self.only([name], settings.schema).fleet).part(part_key(name))

    def start(self, number: int, lives_here: Callable[[str], bool]) -> Monitor:
        """A partition's first monitor. Under `by`, it has none of `sources` yet."""
        if self.settings.schema.by:

            def keep(name: str | None) -> bool:
                return number == 0 if name in (None, SHARED) else lives_here(str(name))

            return joining.share(Monitor(self._common), keep, id_prefix(number, True))
        monitor = Monitor(self._common, id_prefix(number, False))
        monitor.fleet.put(None, self.part(part_key(None)))
        source = monitor.fleet.changing(None)
        source.model.proposal_prefix = proposal_prefix(number)
        source.alerts.drop_open()  # or every partition would resolve the same alert
        return monitor

    def only(self, sources: list[str], schema: Schema) -> Monitor:
        """A read-only monitor of these sources, with any sensors that `schema` has gained."""
        if self._last_only is None or self._last_only[0] != (sources, schema):
            monitor = joining.share(Monitor(self._common), lambda _: False)
            assert monitor.fleet.shared is not None
            monitor.fleet.shared.judged = 0  # so that only the partitions list a shared model
            for name in sources:
                monitor.fleet.put(name, self.part(part_key(name)))
            monitor.apply(AddSensors(schema))
            self._last_only = (sources, schema), monitor
        return self._last_only[1]
