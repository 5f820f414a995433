"""A pipeline's sources, each decoded when it is first needed and encoded when it has changed."""

from collections.abc import Iterator, Mapping

import msgspec

from stream_skel import storage
from stream_skel.pipeline import saved
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.source import Source

HEAD = "settings"
_SOURCE = "source:"


class Head(msgspec.Struct):
    """The part of the state that belongs to no source."""

    settings: Settings
    partition: int | None = None
    shared: tuple[str, ...] = ()
    """The names that every partition has from the seed, where the model has no `by`."""

    def to_part(self) -> bytes:
        return storage.encode(msgspec.to_builtins(self))


def part_key(name: str | None) -> str:
    return _SOURCE + (name or "")


def _name(key: str) -> str | None:
    return key.removeprefix(_SOURCE) or None


def _title(name: str | None) -> str:
    return "The model" if name is None else f"The model of source {name!r}"


class Fleet:
    def __init__(self, parts: Mapping[str, bytes]) -> None:
        with saved.unpacking("The model"):
            self._head = parts[HEAD]
            head = msgspec.convert(storage.decode(self._head, "The model's settings part"), Head)
        self.settings, self.partition, self.shared = head.settings, head.partition, head.shared
        self._parts: dict[str | None, bytes | None] = {
            _name(key): part for key, part in parts.items() if key != HEAD
        }
        """None where the decoded source has moved on."""
        self._decoded: dict[str | None, Source] = {}
        self._owned: dict[str | None, bool] = {}
        self.changed: set[str] = set()
        """The keys of the parts that have changed."""

    def __len__(self) -> int:
        return len(self._parts)

    def __contains__(self, name: str | None) -> bool:
        return name in self._parts

    def __getitem__(self, name: str | None) -> Source:
        if name not in self._decoded:
            self._decoded[name] = self.peek(name)
        return self._decoded[name]

    def peek(self, name: str | None) -> Source:
        """A source to be read once. If it has to be decoded, it is not kept."""
        if name in self._decoded:
            return self._decoded[name]
        source = Source(name, self.settings, self.partition)
        if (part := self._parts.get(name)) is not None:
            with saved.unpacking(_title(name)):
                source.restore(storage.decode(part, _title(name)))
        return source

    def owns(self, name: str | None) -> bool:
        """Every partition holds the seed's sources, but owns only those whose readings it gets."""
        part = self._parts.get(name)
        if part is None or self.partition is None:
            return name in self._parts
        if name not in self._owned:
            self._owned[name] = storage.decode(part, _title(name)).get("owner") == self.partition
        return self._owned[name]

    def names(self) -> list[str | None]:
        return sorted(self._parts, key=str)

    def owned(self) -> Iterator[Source]:
        return (self[name] for name in self.names() if self.owns(name))

    def changing(self, name: str | None) -> Source:
        """A source that is about to change; it is made if it is new."""
        source = self[name]
        source.owner, self._parts[name] = self.partition, None
        self.changed.add(part_key(name))
        return source

    def part(self, key: str) -> bytes:
        if key == HEAD:
            return self._head
        return self._parts[_name(key)] or storage.encode(self[_name(key)].to_state())

    def part_keys(self) -> list[str]:
        return [HEAD, *map(part_key, self.names())]
