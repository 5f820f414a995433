"""The monitor as the service and the command line use it: batches, commands, parts and files."""

import contextlib
import os
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.model import SkeletonClassifier
from stream_skel.pipeline import applying, files, inheriting, migration, routing
from stream_skel.pipeline.alerts import unlisted
from stream_skel.pipeline.commands import Command, Result
from stream_skel.pipeline.fleet import Fleet, source_of
from stream_skel.pipeline.locking import locked
from stream_skel.pipeline.records import Event, Outcome
from stream_skel.pipeline.roll.calling import WallClock
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.status import SourceStatus
from stream_skel.pipeline.summary import Summary
from stream_skel.readings import Batch, times

FilePath = str | os.PathLike[str]

_written_here: dict[Path, bytes] = {}
"""The checksum of each model file as this process last wrote it."""


class MonitorCore:
    """The state and every output depend only on the sequence of readings and commands: not on how
    the readings are cut into batches, and, but for `call_roll`, not on the clock."""

    def __init__(self, parts: Mapping[str, bytes] | Fleet, prefix: str = "") -> None:
        """`prefix` starts every id that it makes, so that a service's monitors make none alike."""
        if isinstance(parts, Fleet):
            self.fleet = parts
        elif migration.is_format_1(parts):
            self.fleet = Fleet(migration.from_format_1(parts), prefix)
            self.fleet.save_at_once(*parts, *self.fleet.part_keys())
        else:
            self.fleet = Fleet(parts, prefix)
            if unlisted.is_due(parts):
                unlisted.list_answers(self.fleet)
        self.lock = threading.RLock()
        """Held by every method. Hold it to read the classifiers that `models` gives."""
        self.summary: Summary | None = None
        """What the bootstrap made of its seed. A model file does not keep it."""
        self._seen: dict[Path, bytes] = {}
        """The checksum that each file had when this monitor last read or wrote it."""
        self._origin: Path | None = None
        self._wall_clock = WallClock()

    @property
    def settings(self) -> Settings:
        return self.fleet.settings

    def process(self, batch: Batch, explain: bool = False) -> Outcome:
        """Decide and learn. A reading that cannot be taken is refused, and changes nothing."""
        with self.lock:
            return routing.process(self.fleet, batch, explain)

    def replay(self, batch: Batch, positions: np.ndarray, through: Mapping[str, int]) -> Outcome:
        """Catch up parts that were saved at different times: each learns from its position on."""

        def unlearnt(key: str, rows: np.ndarray) -> np.ndarray:
            return rows[positions[rows] >= through[key]] if key in through else rows[:0]

        with self.lock:
            return routing.process(self.fleet, batch, False, unlearnt)

    def apply(self, command: Command) -> Result:
        """Carry out an operator's command. One that fails changes nothing, and says why."""
        with self.lock:
            return applying.apply(self.fleet, command)

    def call_roll(self, now: float | None = None) -> list[Event]:
        """Find the silent sources by the wall's clock, which goes on when every source has stopped.

        A service calls this now and then, when no reading is waiting. `now` is as `time.time()`.
        """
        moment = round((time.time() if now is None else now) * times.SECOND)
        with self.lock:
            told = self._wall_clock.call(self.fleet, moment)
        applying.stamp(told, times.iso(moment - moment % times.SECOND), None)
        return told

    def inherit(self, old: "MonitorCore", normal: bool = True) -> None:
        """Take on an earlier model's named faults, past alerts and, with `normal`, all answers."""
        copy = Fleet(old.parts())
        with self.lock:
            inheriting.inherit(self.fleet, copy, normal)

    def resolve_all(self, when: str | None, why: str) -> list[Event]:
        """End every open alert, as before this monitor is replaced."""
        with self.lock:
            names = [status.name for status in self.status() if status.alerts]
            told = [e for name in names for e in self.fleet.resolve_all(name, why)]
        applying.stamp(told, when, None)
        return told

    def status(self, source: str | None = None) -> list[SourceStatus]:
        """Every source's state, or one's."""
        with self.lock:
            return self.fleet.statuses(source)

    def reading_counts(self) -> dict[str | None, int]:
        """Only the `readings` of every source's status, which is far quicker to get."""
        with self.lock:
            return {name: self.fleet.readings(name) for name in self.fleet.listed()}

    def models(self) -> dict[str | None, SkeletonClassifier]:
        """The classifier of each source that has its own, and the shared one if it is in use."""
        with self.lock:
            return {chain.name: chain.model for chain in self.fleet.with_classifiers()}

    def parts(self) -> dict[str, bytes]:
        """The whole state: the settings, the library, the shared model, and each full source."""
        with self.lock:
            return self.fleet.parts()

    def part_keys(self) -> list[str]:
        with self.lock:
            return self.fleet.part_keys()

    def part(self, key: str) -> bytes | None:
        """None for a part that is gone."""
        with self.lock:
            return self.fleet.part(key)

    def put_part(self, key: str, part: bytes | None) -> None:
        """Add or replace one full source's part, or with None drop it. No event tells of it."""
        with self.lock:
            self.fleet.put(source_of(key), part)

    def take_changed(self) -> set[str]:
        """The keys of the parts that have changed or gone. The caller must fetch each of them, or
        a further change may go untold."""
        with self.lock:
            changed, self.fleet.changed = self.fleet.changed, set()
        return changed

    def take_urgent(self, events: Iterable[Event] = ()) -> set[str]:
        """Those that `replay` would not rebuild, so that they must be saved at once, together.

        So are those that these events came from, which no replay then has to bring about again.
        """
        with self.lock:
            urgent, self.fleet.urgent = self.fleet.urgent, set()
            return urgent | {self.fleet.part_of(event.source) for event in events}

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Open a model file of any release so far, or one from `SkeletonClassifier.save`."""
        checksum = storage.checksum_of(path)
        monitor = cls(files.read(path))
        monitor.take_changed()
        monitor._origin = Path(path).resolve()
        monitor._seen[monitor._origin] = checksum
        return monitor

    def reload(self, path: FilePath) -> None:
        """Become what `load` would give. Sources that have not changed are not decoded again."""
        fresh = self.load(path)
        with self.lock:
            fresh.fleet.take_decoded(self.fleet)
            self.fleet, self._origin, self._seen = fresh.fleet, fresh._origin, fresh._seen

    def save(self, path: FilePath) -> None:
        """Write the model file in one step, unless that would undo another program's change."""
        target = Path(path).resolve()
        with self.lock, locked(path):
            if self._would_undo_a_change(target):
                raise SkelError(
                    f"{path} has changed since this monitor last read or wrote it, and saving "
                    "would undo that change. Save under another name, or load the file again."
                )
            files.write(path, self.fleet)
            self._seen[target] = _written_here[target] = storage.checksum_of(target)

    def _would_undo_a_change(self, target: Path) -> bool:
        """A program may save several monitors over one name, if they did not come from there."""
        if target not in self._seen or not target.is_file():
            return False
        checksum = storage.checksum_of(target)
        if checksum == self._seen[target]:
            return False
        if target != self._origin and checksum == _written_here.get(target):
            return False
        return files.read(target) != self.parts()

    @classmethod
    @contextlib.contextmanager
    def editing(cls, path: FilePath, output: FilePath | None = None) -> Iterator[Self]:
        """A file's monitor, saved at the end if it has changed. Nobody else can save meanwhile."""
        with locked(output or path):
            monitor = cls.load(path)
            yield monitor
            if monitor.take_changed() or output is not None:
                monitor.save(output or path)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.parts(), self.fleet.prefix)
