"""The library: named examples of faults, and the name that fits a new signature."""

from collections.abc import Sequence

import msgspec

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline.alerts.records import Fault
from stream_skel.pipeline.library.index import Index
from stream_skel.pipeline.library.lessons import Example, Lessons
from stream_skel.pipeline.library.signature import Signature, in_words
from stream_skel.pipeline.library.tuning import TUNING

_DESCRIBED = 3  # sensors in a fault's description


class Library:
    """It changes only by `learn` and `forget`, which only commands call."""

    def __init__(self) -> None:
        self._examples: dict[tuple[str, str], Example] = {}
        self._aliases: dict[Label, Label] = {}
        self._index: Index | None = None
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
        """The name that the examples nearest to an alert's signatures vote for, if it is near."""
        if not (self._examples and signatures):
            return None
        if self._index is None or self._index.sensors != sensors:
            self._index = Index(list(self._examples.values()), sensors)
        return self._index.name_for(signatures)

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
