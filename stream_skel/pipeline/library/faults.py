"""The library: named examples of faults, and the name that fits a new signature."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from stream_skel import storage
from stream_skel.errors import ModelFileError, SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline.alerts.records import Fault
from stream_skel.pipeline.library.signature import Signature, directions, in_words
from stream_skel.pipeline.library.tuning import TUNING

_DESCRIBED = 3  # sensors in a fault's description


class Example(msgspec.Struct, frozen=True):
    """One named alert."""

    model: str
    """The fingerprint of the bootstrap, since another model's alerts have the same ids."""
    alert: str
    name: Label
    signatures: list[Signature]
    """At several ages of the alert, because a fault looks different as it develops."""


class Lessons(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A change of a library, in the order of these fields. A whole library is one too."""

    dropped: list[tuple[str, str]] = []
    """The `model` and `alert` of examples whose answer was taken back."""
    renamed: list[tuple[Label, Label]] = []
    examples: list[Example] = []

    def to_bytes(self) -> bytes:
        return storage.encode({"faults": self})

    def write(self, path: Path) -> None:
        storage.write(path, {"faults": self})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Lessons":
        return cls._from_document(storage.decode(data, "The library"), "What was sent")

    @classmethod
    def read(cls, path: Path) -> "Lessons":
        return cls._from_document(storage.read(path), str(path))

    @classmethod
    def _from_document(cls, document: storage.Document, title: str) -> "Lessons":
        try:
            return msgspec.convert(document.get("faults"), cls)
        except msgspec.ValidationError:
            raise ModelFileError(
                f"{title} is not a library of faults. "
                "Give a file written by `stream-skel alerts library export`."
            ) from None


class Library:
    """It changes only by `learn` and `forget`, which only commands call."""

    def __init__(self) -> None:
        self._examples: dict[tuple[str, str], Example] = {}
        self._aliases: dict[Label, Label] = {}
        self._index: tuple[Sequence[str], list[Label], np.ndarray] | None = None
        """A cache: some sensors, and every signature's name and direction over them."""
        self.changes = 0
        """Counts up, so that a source can tell when to look its open alerts up again."""

    def __bool__(self) -> bool:
        return bool(self._examples)

    def names(self) -> list[Label]:
        return list(dict.fromkeys(example.name for example in self._examples.values()))

    def knows(self, model: str, alert: str) -> bool:
        """Whether an alert is one of the examples."""
        return (model, alert) in self._examples

    def examples_of(self, name: Label) -> list[Example]:
        """Oldest first."""
        return [example for example in self._examples.values() if example.name == name]

    def current(self, name: Label) -> Label:
        """What a name has been renamed to, or else itself."""
        return self._aliases.get(name, name)

    def recognise(self, signatures: Sequence[Signature], sensors: Sequence[str]) -> Label | None:
        """The name of the example nearest to any of an alert's signatures, if it is near enough."""
        if not (self._examples and signatures):
            return None
        if self._index is None or self._index[0] != sensors:
            named = [(e.name, each) for e in self._examples.values() for each in e.signatures]
            vectors = directions([each for _, each in named], sensors)
            self._index = sensors, [name for name, _ in named], vectors
        _, names, vectors = self._index
        cosines = (vectors @ directions(signatures, sensors).T).max(1)
        return names[cosines.argmax()] if names and cosines.max() >= TUNING.alike else None

    def check_room(self, names: Sequence[Label]) -> None:
        count = len({*self.names(), *map(self.current, names)})
        if count > TUNING.faults:
            raise SkelError(
                f"The library would have {count} faults, over its limit of {TUNING.faults}. "
                "Drop some with `stream-skel alerts library forget`."
            )

    def learn(self, lessons: Lessons) -> None:
        for key in lessons.dropped:
            self._examples.pop(key, None)
        for name, new_name in lessons.renamed:
            self._rename(name, new_name)
        for example in lessons.examples:
            name = self.current(example.name)
            renamed = msgspec.structs.replace(example, name=name)
            self._examples[example.model, example.alert] = renamed
            for old in self.examples_of(name)[: -TUNING.examples]:
                del self._examples[old.model, old.alert]
        self._index, self.changes = None, self.changes + 1

    def _rename(self, name: Label, new_name: Label) -> None:
        aliases = {old: new_name if new == name else new for old, new in self._aliases.items()}
        self._aliases = aliases | {name: new_name}
        self._aliases.pop(new_name, None)
        for key, example in self._examples.items():
            if example.name == name:
                self._examples[key] = msgspec.structs.replace(example, name=new_name)

    def forget(self, name: Label) -> None:
        self._examples = {key: e for key, e in self._examples.items() if e.name != name}
        self._aliases = {old: new for old, new in self._aliases.items() if new != name}
        self._index, self.changes = None, self.changes + 1

    def lessons(self) -> Lessons:
        """All that another library must learn to know what this one knows."""
        return Lessons(renamed=list(self._aliases.items()), examples=list(self._examples.values()))

    def faults(self) -> list[Fault]:
        return [self._describe(name) for name in self.names()]

    def _describe(self, name: Label) -> Fault:
        examples = self.examples_of(name)
        latest = next((e.signatures[-1] for e in reversed(examples) if e.signatures), {})
        return Fault(
            name,
            aliases=[old for old, new in self._aliases.items() if new == name],
            examples=[example.alert for example in examples],
            sensors={sensor: in_words(latest[sensor]) for sensor in list(latest)[:_DESCRIBED]},
        )

    def to_state(self) -> storage.Document:
        return dict(msgspec.to_builtins(self.lessons()))

    def restore(self, state: storage.Document) -> None:
        self.learn(msgspec.convert(state, Lessons))
