"""The pipeline that `run` and `serve` share."""

import os
import threading
from collections.abc import Mapping

from stream_skel.errors import ReadingError
from stream_skel.model import SkeletonClassifier
from stream_skel.pipeline import files, operating, spelling
from stream_skel.pipeline.commands import Command, Result
from stream_skel.pipeline.fleet import HEAD, Fleet, Head, part_key
from stream_skel.pipeline.records import Batch, Outcome, Refusal
from stream_skel.pipeline.sheet import Sheet
from stream_skel.pipeline.status import SourceStatus


class Pipeline:
    """Readings and commands in, decisions and events out.

    The state and every output depend only on the sequence of readings and commands: not on the
    clock, and not on how the readings are cut into batches.
    """

    def __init__(self, parts: Mapping[str, bytes]) -> None:
        self.fleet = Fleet(parts)
        self.settings = self.fleet.settings
        self.lock = threading.RLock()
        """Held while the state changes. Another thread holds it to read `status` and the models."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Pipeline":
        return cls(files.read(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        files.write(path, self.fleet)

    def parts(self) -> dict[str, bytes]:
        """The whole state: the settings, and one part for each source."""
        return {key: self.part(key) for key in self.fleet.part_keys()}

    def part(self, key: str) -> bytes:
        return self.fleet.part(key)

    def part_of(self, source: object) -> str:
        """The key of the part that a reading or an event of this source concerns."""
        try:
            return part_key(None if self.settings.by is None else spelling.source(source))
        except ReadingError:
            return part_key(None)

    def take_changed(self) -> set[str]:
        """The keys of the parts that have changed since the last call."""
        changed, self.fleet.changed = self.fleet.changed, set()
        return changed

    def fork(self, partition: int) -> "Pipeline":
        """A copy for one partition of a topic. All its parts count as changed."""
        classes = self.models()[None].classes if self.settings.by is None else []
        shared = tuple(str(name) for info in classes for name in (info.name, *info.aliases))
        parts = self.parts() | {HEAD: Head(self.settings, partition, shared).to_part()}
        fork = Pipeline(parts)
        fork.fleet.changed.update(parts)
        if self.settings.by is None:
            source = fork.fleet.changing(None)
            assert source.model is not None
            source.model.proposal_prefix = operating.partition_prefix(partition)
            source.alerts.clear()  # or every partition would resolve the same alert
        return fork

    def process(self, batch: Batch) -> Outcome:
        """Decide and learn. A reading that cannot be taken is refused, and changes nothing."""
        sheet = Sheet(batch, self.settings)
        with self.lock:
            self._answer(sheet)
        return sheet.outcome()

    def _answer(self, sheet: Sheet) -> None:
        for name, places in sheet.groups.items():
            if name in self.fleet or len(self.fleet) < self.settings.max_sources:
                self.fleet.changing(name).process(sheet, places.start, places.stop)
                continue
            message = (
                f"The source {name!r} is new, and the model already has its limit of "
                f"{self.settings.max_sources:,} sources. Check that {self.settings.by!r} names "
                "sources, or bootstrap with a higher --max-sources."
            )
            for place in range(places.start, places.stop):
                sheet.refuse(place, Refusal("source_limit", message))

    def apply(self, command: Command) -> Result:
        """Carry out an operator's command. One that fails changes nothing, and says why."""
        with self.lock:
            return operating.apply(self.fleet, command)

    def status(self) -> list[SourceStatus]:
        """Every source; on a partition, those whose readings it gets."""
        return [source.status() for source in self.fleet.owned()]

    def models(self) -> dict[str | None, SkeletonClassifier]:
        """The model of each source that has one."""
        return {s.name: s.model for s in self.fleet.owned() if s.model is not None}
