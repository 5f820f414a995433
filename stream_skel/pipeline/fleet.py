"""A monitor's state as named parts. A source is decoded when it is first needed."""

import contextlib
import unicodedata
import weakref
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline import saved
from stream_skel.pipeline.alerts.incidents import Incidents
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.library.faults import Library
from stream_skel.pipeline.live.backlog import Backlog
from stream_skel.pipeline.live.row import Row
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.shared.model import SHARED, SharedModel
from stream_skel.pipeline.source import Source
from stream_skel.pipeline.stage import Context
from stream_skel.pipeline.status import SourceStatus
from stream_skel.readings import spelling

SETTINGS_PART, LIBRARY_PART, SHARED_PART = "settings", "library", "shared"
INCIDENTS_PART = "incidents"
_SOURCE = "source:"


class ElsewhereError(SkelError):
    """The class, alert or source is not here, though another monitor of a service may have it."""


def part_key(name: str | None) -> str:
    return _SOURCE + (name or "")


def is_source_part(key: str) -> bool:
    return key.startswith(_SOURCE)


def source_of(key: str) -> str | None:
    return key.removeprefix(_SOURCE) or None


def settings_part(settings: Settings) -> bytes:
    return storage.encode({"settings": msgspec.to_builtins(settings)})


class Fleet:
    """`name in fleet` and `fleet[name]` concern the sources with a normal of their own.

    `find` and `changing` also reach the shared model, and through it the light sources.
    """

    def __init__(self, parts: Mapping[str, bytes], prefix: str = "") -> None:
        self.prefix, self.library, self.incidents = prefix, Library(), Incidents()
        self._parts: dict[str | None, bytes | None] = {
            source_of(key): part for key, part in parts.items() if is_source_part(key)
        }
        """None where the decoded source has moved on."""
        self._decoded: dict[str | None, Source] = {}
        self._statuses: dict[str | None, SourceStatus] = {}
        self.backlogs: dict[str | None, Backlog] = {}
        """Each is finished before its source is handed out."""
        self._row: Row | None = None
        self.changed: set[str] = set()
        """The keys of the parts that have changed or gone. One that is taken from here may not
        come back until its part has been fetched."""
        self.urgent: set[str] = set()
        """Those of them that a replay of the readings would not rebuild, unless saved together."""
        self.in_order = True
        """Whether its sources' readings come in one order, so that some tell the time for all."""
        with saved.unpacking("The model"):
            head = storage.decode(parts[SETTINGS_PART], "The model's settings part")
            self.settings = msgspec.convert(head["settings"], Settings)
            self.shared = SharedModel(self.context) if self.settings.schema.by else None
            for key, holder in self._common().items():
                if key in parts:
                    holder.restore(storage.decode(parts[key], f"The model's {key} part"))
            if self.shared is not None and SHARED_PART in parts and prefix:
                # Each monitor of a service proposes classes of its own.
                self.shared.model.proposal_prefix = f"new-{prefix.strip('/')}-"

    def _common(self) -> dict[str, Library | SharedModel | Incidents]:
        """What holds each part that is neither the settings nor a source."""
        shared = {} if self.shared is None else {SHARED_PART: self.shared}
        return {LIBRARY_PART: self.library, **shared, INCIDENTS_PART: self.incidents}

    def context(self, name: str | None) -> Context:
        parity = 1 if self.settings.behaviour else None
        return Context(name, self.settings, self.prefix, self.library, self.incidents, parity)

    def spell(self, name: Label | None) -> Label:
        """A name in a command. It stays as typed, unless it spells a label that is in use."""
        label, own = spelling.label(name), self.settings.schema.own_labels
        typed = unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else label
        if typed is None or typed == "":
            raise SkelError("A class's name cannot be empty. Give one.")
        label = next((each for each in own if spelling.label(each) == label), label)
        if label is None or (str(label) != str(typed) and not self._is_in_use(label)):
            return typed
        return typed if label != typed and self._is_in_use(typed) else label

    def _is_in_use(self, name: Label) -> bool:
        schema, models = self.settings.schema, (chain.model for chain in self.owned())
        is_named = name in (*schema.own_labels, *self.settings.normal) or self.library.has(name)
        return is_named or any(model.class_name(name) is not None for model in models)

    def __len__(self) -> int:
        return len(self._parts)

    def __contains__(self, name: str | None) -> bool:
        return name in self._parts

    def __getitem__(self, name: str | None) -> Source:
        if name in self.backlogs:
            self.backlogs.pop(name).finish()
        if name not in self._decoded:
            self._decoded[name] = self._decode(name)
        return self._decoded[name]

    def peek(self, name: str | None) -> Source:
        """A source to be read once. If it has to be decoded, it is not kept."""
        if name in self._decoded:
            return self[name]
        source = self._decode(name)
        # Its stages and their context refer to each other. Left to the collector, a thousand such
        # sources would double the memory.
        weakref.finalize(source, source.context.stages.clear)
        return source

    def _decode(self, name: str | None) -> Source:
        source, part = Source(self.context(name)), self._parts[name]
        assert part is not None
        title = "The model" if name is None else f"The model of source {name!r}"
        with saved.unpacking(title):
            source.restore(storage.decode(part, title))
        return source

    def backlog(self, name: str | None) -> Backlog | None:
        """That of a source that is about to get readings; None unless it is a calm, full one."""
        if name not in self.backlogs and name in self and self[name].is_calm():
            self._row = self._row or Row(len(self.settings.sensors))
            self.backlogs[name] = Backlog(self.changing_source(name), self._row, len(self))
        return self.backlogs.get(name)

    def readings(self, name: str | None) -> int:
        """Any listed source's count of them, with its backlog left as it is."""
        if name in self or self.shared is None:
            return (self.backlogs.get(name) or self[name]).readings
        return self.shared.judged if name == SHARED else self.shared.lights[str(name)].readings

    def take_decoded(self, old: "Fleet") -> None:
        """Take over the decoded sources that are the same here. `old` is then unfit for use."""
        if (old.settings, old.prefix) != (self.settings, self.prefix):
            return
        for name, source in old._decoded.items():
            if (part := old._parts[name]) is not None and part == self._parts.get(name):
                source.context.library, source.context.incidents = self.library, self.incidents
                self._decoded[name] = source
        kept = old._statuses_of_no_alert()
        self._statuses = {name: kept[name] for name in kept.keys() & self._decoded.keys()}

    def names(self) -> list[str | None]:
        return sorted(self._parts, key=str)

    def listed(self) -> list[str | None]:
        """The full sources, the shared model if it is in use, and the light sources."""
        lights = sorted(self.shared.lights.keys() - {SHARED}) if self.shared else []
        return [*self.names(), *(SHARED for _ in self.shared_in_use()), *lights]

    def shared_in_use(self) -> list[SharedModel]:
        """The shared model, unless it has never judged a reading and every source has its own."""
        shared = self.shared
        return [shared] if shared is not None and (shared.judged or shared.lights) else []

    def with_classifiers(self) -> list[Chain]:
        """The sources with a classifier of their own, and the shared model if it is in use."""
        return [*map(self.__getitem__, self.names()), *self.shared_in_use()]

    def owned(self, mentioning: str = "") -> Iterator[Chain]:
        """Every chain that may have alerts: the sources', the shared model's, the watched ones'.

        A source whose saved part lacks the text `mentioning` is left out, and so is not decoded.
        """
        for name in self.names():
            if (part := self._parts[name]) is None or mentioning.encode() in part:
                yield self[name]
        if self.shared is not None:
            yield from self.shared.chains()

    def find(self, name: str | None) -> Chain:
        """A source's chain. That of a light source with none of its own is the shared model."""
        if name in self:
            return self[name]
        if self.shared is None:
            raise SkelError("This model was bootstrapped without `by`. Leave out `source`.")
        if name != SHARED and name not in self.shared.lights:
            raise ElsewhereError(
                f"There is no source {name!r}: it has sent nothing, or it has expired. "
                "`stream-skel sources list` names them."
            )
        return self.shared.watched.get(name or SHARED, self.shared)

    def chains(self, name: str | None) -> list[Chain]:
        """All that may have a source's alerts: as `find`, and that of its behaviour."""
        found, shared = self.find(name), self.shared
        return [found] if shared is None or name is None else shared.chains_of(name) or [found]

    def is_alerting(self, name: str | None) -> bool:
        chains = (
            [self[name]] if name in self or self.shared is None else self.shared.chains_of(name)
        )
        return any(chain.alerts.open_ids() for chain in chains)

    def changing_chain(self, chain: Chain) -> Chain:
        """One that `owned` or `chains` gave, which is about to change."""
        if chain.name in self:
            return self.changing_source(chain.name)
        self.changed.add(SHARED_PART)
        return chain

    def resolve_all(self, name: str | None, why: str) -> list[Event]:
        """End a source's open alerts."""
        self.changing(name)
        return [event for chain in self.chains(name) for event in chain.alerts.resolve_all(why)]

    def changing(self, name: str | None) -> Chain:
        """A source that is about to change. A light one gets a chain of its own."""
        if name in self:
            return self.changing_source(name)
        self.find(name)
        assert self.shared is not None and name is not None
        self.changed.add(SHARED_PART)
        return self.shared if name == SHARED else self.shared.watch(name)

    def changing_source(self, name: str | None) -> Source:
        source, self._parts[name] = self[name], None
        self._statuses.pop(name, None)
        self.changed.add(part_key(name))
        return source

    def put(self, name: str | None, source: Source | bytes | None) -> None:
        """Add or replace a source, decoded or not. None removes it."""
        for table in (self._parts, self._decoded, self._statuses, self.backlogs):
            table.pop(name, None)
        if isinstance(source, Source):
            self._parts[name], self._decoded[name] = None, source
        elif source is not None:
            self._parts[name] = source
        self.save_at_once(part_key(name))
        if self.shared is not None:
            self.shared.timers.outdated = True
            self.save_at_once(SHARED_PART)

    def save_at_once(self, *keys: str) -> None:
        self.changed.update(keys)
        self.urgent.update(keys)

    def take_changed(self) -> set[str]:
        changed, self.changed = self.changed, set()
        return changed

    def take_urgent(self, events: Iterable[Event] = ()) -> set[str]:
        """With the parts that these events came from, so that no replay has to bring them about."""
        urgent, self.urgent = self.urgent, set()
        return urgent | {
            part_key(e.source) if e.source in self or self.shared is None else SHARED_PART
            for e in events
        }

    @contextlib.contextmanager
    def beyond_replay(self) -> Iterator[None]:
        """What the block changes must be saved at once, since no reading brings it about."""
        before = self.take_changed()
        try:
            yield
        finally:
            self.urgent |= self.changed
            self.changed |= before

    def library_changed(self, faults_too: bool = True) -> None:
        """A replay would know of this too early, so the sources that consult it are saved with it.

        Those have an alert or a warm-up. One that had either before was saved with its event.
        """
        awake = (self._decoded[name] for name in self._decoded.keys() - self.backlogs.keys())
        keys = [part_key(each.name) for each in awake if each.warmup or not each.alerts.is_calm()]
        self.save_at_once(LIBRARY_PART, *keys, *[SHARED_PART] * (self.shared is not None))
        if faults_too:
            self._statuses = self._statuses_of_no_alert()

    def _statuses_of_no_alert(self) -> dict[str | None, SourceStatus]:
        """Those that hold whatever the library says. It names alerts and proposals."""
        return {name: status for name, status in self._statuses.items() if not status.has_trouble}

    def use(self, settings: Settings) -> None:
        """Where the sensors change, the caller first decodes every source, and then widens it."""
        while self.backlogs:
            self.backlogs.popitem()[1].finish()
        self.settings, self._row = settings, None
        shared = [] if self.shared is None else [self.shared, *self.shared.watched.values()]
        for chain in [*self._decoded.values(), *shared]:
            chain.context.settings = self.settings
        self.changed.add(SETTINGS_PART)

    def status(self, name: str | None) -> SourceStatus:
        if name not in self:
            self.find(name)  # which says why, if there is no light one either
            assert self.shared is not None and name is not None
            return self.shared.status() if name == SHARED else self.shared.light_status(name)
        if name not in self._statuses:
            self._statuses[name] = self.peek(name).status()
        return self._statuses[name]

    def statuses(self, name: str | None = None) -> list[SourceStatus]:
        """One source's, or else all."""
        return list(map(self.status, self.listed() if name is None else [name]))

    def part(self, key: str) -> bytes | None:
        """None for a part that is gone."""
        if key == SETTINGS_PART:
            return settings_part(self.settings)
        if is_source_part(key) and (name := source_of(key)) in self:
            return self._parts[name] or storage.encode(self[name].to_state())
        holder = self._common().get(key)
        if holder is None or (key == INCIDENTS_PART and not self.incidents):
            return None
        return storage.encode(holder.to_state())

    def parts(self) -> dict[str, bytes]:
        return {key: part for key in self.part_keys() if (part := self.part(key))}

    def part_keys(self) -> list[str]:
        common = (key for key in self._common() if key != INCIDENTS_PART or self.incidents)
        return [SETTINGS_PART, *common, *map(part_key, self.names())]
