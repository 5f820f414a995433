"""`Monitor`: the whole pipeline, from Python."""

import contextlib
import dataclasses
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.model import SkeletonClassifier
from stream_skel.model.records import Label
from stream_skel.pipeline import (
    applying,
    files,
    inheriting,
    migration,
    options,
    rebaselining,
    routing,
    seeding,
)
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.alerts import unlisted
from stream_skel.pipeline.alerts.records import Alert, Fault
from stream_skel.pipeline.fleet import Fleet
from stream_skel.pipeline.library.answers import Listed
from stream_skel.pipeline.locking import locked
from stream_skel.pipeline.observation import Observation, as_dicts
from stream_skel.pipeline.records import Event, Outcome
from stream_skel.pipeline.roll.calling import WallClock
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.status import SourceStatus
from stream_skel.pipeline.summary import Summary
from stream_skel.readings import (
    Batch,
    ReadingOptions,
    infer_schema,
    names,
    read_frame,
    read_seed,
    spelling,
    times,
    widen_schema,
)

Events = list[dict[str, Any]]
FilePath = str | os.PathLike[str]

_READING_OPTIONS = {field.name for field in dataclasses.fields(ReadingOptions)}
_written_here: dict[Path, bytes] = {}
"""The checksum of each model file as this process last wrote it."""


def _source(name: Any) -> str | None:
    if isinstance(name, tuple):  # the values of a compound key
        return spelling.compound(map(spelling.source, name))
    return None if name is None else spelling.source(name)


class Monitor:
    """Sources, time, text features, alerts and the operator's answers.

    `run` and `serve` are made of it, and share its files. Any thread may call it. A mistake raises
    `SkelError` and changes nothing, and each change gives the events that it brought about. The
    state and every output depend only on the sequence of readings and commands: not on how the
    readings are cut into batches, and, but for `call_roll`, not on the clock.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> def pump(n, pressure=4.0):
    ...     return pd.DataFrame({"flow": rng.normal(40, 1, n), "bar": rng.normal(pressure, 0.1, n)})
    >>> monitor = Monitor.bootstrap(pump(1000))
    >>> page = next(e for e in monitor.observe(pump(100, 3.0)).events if e["event"] == "opened")
    >>> list(page["features"])
    ['bar']
    >>> _ = monitor.mark_fault(page["id"], "leak")
    >>> monitor.alert(page["id"]).label
    'leak'
    """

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
        """Held by every method. Hold it to use `fleet`, or the classifiers that `models` gives."""
        self.summary: Summary | None = None
        """What the bootstrap made of its seed. A model file does not keep it."""
        self._seen: dict[Path, bytes] = {}
        """The checksum that each file had when this monitor last read or wrote it."""
        self._origin: Path | None = None
        self._wall_clock = WallClock()

    @property
    def settings(self) -> Settings:
        return self.fleet.settings

    @classmethod
    def bootstrap(
        cls,
        seed: Any,
        by: str | Sequence[str] | None = None,
        label: str | None = None,
        normal: Label | Sequence[Label] | None = None,
        *,
        leave_out: options.Periods = (),
        inherit: "Monitor | FilePath | None" = None,
        progress: Callable[[float], None] | None = None,
        **more: Any,
    ) -> Self:
        """Learn what is normal from a frame or a list of dicts, in time order if it has one.

        `more` are the command's other options, such as `eagerness`, `lasting`, `time` and
        `exclude`; its `--seed` is `random_seed` here. Print `summary` to see what was learnt.
        """
        reading = {name: more.pop(name) for name in _READING_OPTIONS & more.keys()}
        schema = infer_schema(seed, by=by, label=label, **reading)
        more["seed"] = more.pop("random_seed", 0)
        settings = options.settings_for(schema, normal, **more)
        return cls.from_batch(read_seed(schema, seed), settings, leave_out, inherit, progress)

    @classmethod
    def from_batch(
        cls,
        seed: Batch,
        settings: Settings,
        leave_out: options.Periods = (),
        inherit: "Monitor | FilePath | None" = None,
        progress: Callable[[float], None] | None = None,
    ) -> Self:
        """`bootstrap`, for readings that `settings.schema` has read."""
        old = inherit if isinstance(inherit, Monitor | None) else cls.load(inherit)
        if old is not None:  # which goes into the new fingerprint
            settings = replace(settings, fingerprint=old.settings.fingerprint)
        fleet, summary = seeding.grow(seed, settings, leave_out, progress or (lambda _: None))
        monitor = cls(fleet)
        monitor.summary = summary
        if old is not None:
            monitor.inherit(old)
        return monitor

    def observe(
        self,
        readings: Any,
        label: str | None = None,
        carry: str | Sequence[str] = (),
        explain: bool = False,
    ) -> Observation:
        """Decide on each row of a frame or list of dicts, in order, and learn from it.

        `label` names a column of labels to learn from, and `carry` fields to copy into events.
        With `explain`, the outcome also has each sensor's `expected`, `low` and `high` values.
        """
        fields = [carry] if isinstance(carry, str) else carry
        if hasattr(readings, "columns"):  # a dict may lack a field, but a frame's name is misspelt
            for name in filter(None, [label, *fields]):
                if "." not in name:  # which may reach into a column of objects
                    names.find(name, list(map(str, readings.columns)), "The frame")
        with self.lock:
            batch = read_frame(self.fleet.settings.schema.with_label(label), readings, fields)
            return Observation(routing.process(self.fleet, batch, explain), readings)

    def observe_one(
        self,
        reading: Any,
        label: str | None = None,
        carry: str | Sequence[str] = (),
        explain: bool = False,
    ) -> Observation:
        """`observe` for one dict. The outcome's `decision` is quicker to get than its frame."""
        return self.observe([reading], label, carry, explain)

    def process(self, batch: Batch, explain: bool = False) -> Outcome:
        """Decide and learn. A reading that cannot be taken is refused, and changes nothing."""
        with self.lock:
            return routing.process(self.fleet, batch, explain)

    def apply(self, command: c.Command) -> c.Result:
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

    def inherit(self, old: "Monitor", normal: bool = True) -> None:
        """Take on an earlier model's named faults, past alerts and, with `normal`, all answers."""
        copy = Fleet(old.parts())
        with self.lock:
            inheriting.inherit(self.fleet, copy, normal)

    def status(self, source: str | None = None) -> list[SourceStatus]:
        """Every source's state, or one's."""
        with self.lock:
            return self.fleet.statuses(source)

    def models(self) -> dict[str | None, SkeletonClassifier]:
        """The classifier of each source that has its own, and the shared one if it is in use."""
        with self.lock:
            return {chain.name: chain.model for chain in self.fleet.with_classifiers()}

    def parts(self) -> dict[str, bytes]:
        """The whole state: the settings, the library, the shared model, and each full source."""
        with self.lock:
            return self.fleet.parts()

    def _do(self, command: c.Command) -> c.Result:
        result = self.apply(command if isinstance(command, c.Query) else c.signed(command))
        if result.error is not None:
            raise SkelError(result.error)
        return result

    def do(self, command: c.Command) -> Events:
        """Carry out any change of `stream_skel.pipeline.commands`, such as `Accept`."""
        return as_dicts(self._do(command).events)

    @property
    def alerts(self) -> list[Alert]:
        """The open alerts and the remembered past ones, newest first."""
        return self._do(c.ListAlerts()).alerts

    def alert(self, id: str) -> Alert:
        """One alert in full, with its sensors' actual and expected values from before it opened."""
        return self._do(c.ShowAlert(str(id))).alerts[0]

    def mark_normal(self, id: str, who: str | None = None, alone: bool = False) -> Events:
        """A false page: resolve it, and do not page for the like again.

        Like the next two, it answers every alert of the same incident, unless it is given `alone`.
        """
        return self.do(c.MarkNormal(str(id), alone, who=who))

    def mark_fault(
        self, id: str, name: Label, who: str | None = None, alone: bool = False
    ) -> Events:
        """A real fault: every source now knows it by this name."""
        return self.do(c.MarkFault(str(id), name, alone, who=who))

    def close(self, id: str, who: str | None = None, alone: bool = False) -> Events:
        """The fault is over: the source's latest readings are normal too."""
        return self.do(c.Close(str(id), alone, who=who))

    def undo(self, id: str, who: str | None = None) -> Events:
        """Take back the answer with this id, or the latest answer of the alert with this id."""
        return self.do(c.Undo(str(id), who=who))

    @property
    def answers(self) -> list[Listed]:
        """All that was said and can still be taken back, oldest first."""
        return self._do(c.ListAnswers()).answers

    def preview(self, answer: c.AnyAnswer) -> list[str]:
        """All that an answer, such as `MarkNormal(id)`, would change. It changes nothing."""
        return [effect.text for effect in self._do(c.Preview((answer,))).effects]

    def label_period(
        self, name: Label, start: Any, stop: Any, source: Any = None, who: str | None = None
    ) -> Events:
        """A late label: the source had this fault between two times."""
        return self.do(c.LabelPeriod(name, str(start), str(stop), source=_source(source), who=who))

    def configure(
        self,
        inputs: Mapping[str, bool] | Sequence[str] = (),
        direction: Mapping[str, str | None] | None = None,
        limits: Mapping[str, Any] | None = None,
        who: str | None = None,
    ) -> Events:
        """Change what `bootstrap` was told of these sensors. Others stay as they are.

        `inputs={name: False}`, `direction={name: None}` and `limits={name: (None, None)}` take
        it back.
        """
        if not isinstance(inputs, Mapping):
            inputs = dict.fromkeys([inputs] if isinstance(inputs, str) else inputs, True)
        given = {"inputs": inputs, "direction": direction or {}, "limits": limits or {}}
        types = {field.name: field.type for field in msgspec.structs.fields(c.Configure)}
        fields = {name: options.checked(name, given[name], types[name]) for name in given}
        return self.do(c.Configure(**fields, who=who))

    def silence(
        self,
        start: Any,
        stop: Any,
        source: Any = None,
        why: str | None = None,
        who: str | None = None,
    ) -> Events:
        """Between two of the readings' times no alert opens, and nothing is learnt."""
        if self.settings.schema.time is None:
            raise SkelError("A silence needs the readings' times. Name their column with `time`.")
        return self.do(c.Silence(str(start), str(stop), why, source=_source(source), who=who))

    def unsilence(self, id: str, who: str | None = None) -> Events:
        """Cancel one of `settings.silences`."""
        return self.do(c.Unsilence(str(id), who=who))

    @property
    def faults(self) -> list[Fault]:
        """The fleet's named faults."""
        return self._do(c.ListFaults()).faults

    def classes(self, source: Any = None) -> list[dict[str, Any]]:
        """The known and proposed classes, as `classes list --json` gives them."""
        return self._do(c.List(source=_source(source))).classes

    @property
    def sources(self) -> list[SourceStatus]:
        return self.status()

    def retire(self, source: Any, who: str | None = None) -> Events:
        """Remove a source. Its open alerts are resolved, and the faults named on it stay."""
        return self.do(c.Retire(source=_source(source), who=who))

    def rebaseline(
        self, readings: Any = None, source: Any = None, leave_out: options.Periods = ()
    ) -> Events:
        """Relearn normal, from these readings or else from the source's next ones.

        A new sensor is taken on, an absent one keeps its normal, and named faults stay.
        """
        name = _source(source)
        if readings is None:
            return self.do(c.Rebaseline(source=name))
        with self.lock:
            schema = widen_schema(self.settings.schema, readings)
            batch = read_seed(schema, readings)
            if rebaselining.names_no_source(batch):
                if name is None:
                    raise SkelError(
                        f"These readings lack {' and '.join(map(repr, schema.by))}, which names "
                        "their source. Add it, or give `source`."
                    )
                batch = read_seed(replace(schema, by=()), readings)
            usable, _ = options.usable(batch, leave_out, schema)
            steps = rebaselining.commands(self.settings, schema, usable, name)
            before = self.parts()
            try:
                return [event for step in steps for event in self.do(step)]
            except BaseException:
                self.fleet = Fleet(before, self.fleet.prefix)
                self.fleet.changed.update(before)
                raise

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Open a model file of any release so far, or one from `SkeletonClassifier.save`."""
        checksum = storage.checksum_of(path)
        monitor = cls(files.read(path))
        monitor.fleet.take_changed()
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
            if monitor.fleet.take_changed() or output is not None:
                monitor.save(output or path)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.parts(), self.fleet.prefix)
