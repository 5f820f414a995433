"""The fleet's faults. Their names follow from the list of answers, and are never stored."""

import zlib
from collections.abc import Container, Sequence

import msgspec

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline.alerts.records import Fault
from stream_skel.pipeline.library.answers import Answers, Origin, Said, answer_id, fault_id
from stream_skel.pipeline.library.index import Candidates, Index
from stream_skel.pipeline.library.lessons import Example, Lessons
from stream_skel.pipeline.library.signature import Signature, in_words
from stream_skel.pipeline.library.tuning import TUNING
from stream_skel.pipeline.library.unnamed import NewProposal, Sighting, Unnamed, first_free

_DESCRIBED = 3  # sensors in a fault's description


class Library:
    """Readings add faults with no name. Only the list of answers says what a fault is called."""

    def __init__(self) -> None:
        self.answers = Answers()
        self.seeded: list[Example] = []
        """Of the faults that the seed's labels taught."""
        self.label_counts: dict[Label | None, int] = {}
        """How many readings have come with each label that may be a fault's."""
        self.unnamed = Unnamed()
        self.waiting: dict[tuple[str | None, Label | None], NewProposal] = {}
        """By source and name, the proposals that the present batch has made."""
        self._namings: dict[str, list[Said]] = {}
        """By its id, the answers that have named a fault with no name."""
        self._ids: dict[str, str] = {}
        """By the answer that first named it, the id of each fault that was a proposal."""
        self.aliases: dict[Label, Label] = {}
        """Each fault's earlier names, with its present one."""
        self._founders: dict[Label, Said] = {}
        """By a fault's present name, the answer that first named it."""
        self._first_names: dict[Label, Label] = {}
        self._examples: dict[tuple[str, str], Example] = {}
        self.healthy: set[Label] = set()
        """The faults that are treated as healthy."""
        self._teachers: dict[tuple[str, str], Said] = {}
        """The answer that gave each example."""
        self.answered: dict[Label, bool] = {}
        """The faults that have examples from an operator, and whether those can rule an alert out.
        The examples of formats 1 and 2 were taken in other ways, and say too little for that."""
        self._index: Index | None = None
        self.version = self._checksum()
        """It changes with the faults, so that an alert is named anew then. Loading keeps it."""

    @property
    def can_name(self) -> bool:
        """Whether any alert or proposal could take a name from it."""
        return bool(self._examples or self._founders)

    def name_given(self, origin: Origin) -> Label | None:
        """The name that a proposal's fault has been given since, on whichever source."""
        namings = self._namings.get(self.unnamed.id_of(origin), ())
        names = (self.current(said.name) for said in namings if said.number > origin.answers)
        return next((name for name in names if name not in self.healthy), None)

    def name_like(self, origin: Origin, sensors: Sequence[str]) -> Label | None:
        """The name of the fault that a proposal was like when it was made."""
        if (first := self.unnamed.first_sighting(origin)) is None:
            return None
        index, key = self._index_over(sensors), first.key
        if key not in index.sightings:
            index.sightings[key] = index.search([first.signature]).sure
        return index.sightings[key]

    def unnamed_id(self, origin: Origin) -> str:
        """A named fault keeps its id, so a later trouble that is not taken for it has another."""
        return first_free(self.unnamed.id_of(origin), set(self._ids.values()), "named")

    def add(self, entries: Sequence[Said], sightings: Sequence[Sighting] = ()) -> list[Said]:
        """Gives the answers that are new, taken back or brought back."""
        if sightings:
            self.unnamed.add(sightings)
        changed = self.answers.add(entries)
        self.answers.trim(needed=self._derive())
        if (version := self._checksum()) != self.version:
            self._index, self.version = None, version
        return changed

    def _checksum(self) -> int:
        names = self.names(), sorted(self.healthy, key=str), self.aliases, self.answered
        ids = self._ids, self.unnamed.moved
        namings = {fault: [said.id for said in saids] for fault, saids in self._namings.items()}
        return zlib.crc32(msgspec.msgpack.encode([names, ids, namings, *self._examples.values()]))

    def _derive(self) -> set[str]:
        """Go through the answers that stand, and give the ids of those that the faults rest on.

        An answer that no longer makes sense does nothing.
        """
        self.aliases, self._founders, self._first_names = {}, {}, {}
        self._examples = {(example.model, example.alert): example for example in self.seeded}
        self._teachers, self.healthy, self._namings, self._ids = {}, set(), {}, {}
        excused, needed = set[str](), set[str]()
        for said in self.answers.standing():
            if said.aliases or said.into is not None or said.kind == "healthy":
                needed.add(said.id)
            for name in said.labelled:
                self._found(name, said)
            for name, new_name in said.aliases:
                self._rename(name, new_name)
            if said.into is not None:
                self._rename_if_fit(said, self.current(said.name), said.into)
            elif said.kind == "healthy":
                excused.update(said.alerts)
                self.healthy |= {self.current(said.name)} - {None}
            elif said.kind in ("fault", "import", "label"):
                self._teach(said)
        counts: dict[Label, int] = {}
        for key, example in reversed(list(self._examples.items())):
            name = self.current(example.name)
            counts[name] = counts.get(name, 0) + 1
            if counts[name] > TUNING.examples or example.alert in excused or name in self.healthy:
                del self._examples[key]
            else:
                self._examples[key] = msgspec.structs.replace(example, name=name)
        teachers = {key: self._teachers[key] for key in self._examples if key in self._teachers}
        by_operators = ((key, said) for key, said in teachers.items() if said.kind != "label")
        self.answered = {
            self._examples[key].name: said.number > 0 and not self._examples[key].is_rough
            for key, said in by_operators
        }
        resting_on = {said.id for said in (*teachers.values(), *self._founders.values())}
        return needed | resting_on | self._ids.keys()

    def _found(self, name: Label, said: Said) -> None:
        self._founders.setdefault(self.current(name), said)

    def _teach(self, said: Said) -> None:
        live = {alert for alert in said.alerts if self.answers.stands(said.id, alert)}
        if said.name is not None and (live or said.about or not said.alerts):
            if said.proposal is not None and self.name_given(said.proposal) is None:
                self._namings.setdefault(self.unnamed.id_of(said.proposal), []).append(said)
                if not self.has(said.name):
                    self._ids[said.id] = self.unnamed_id(said.proposal)
            self._found(said.name, said)
            if said.kind != "label":  # an operator's word stands against labels
                self.healthy.discard(self.current(said.name))
        for example in said.examples:
            is_foreign = not (said.about or example.alert in said.alerts)
            if is_foreign or self.answers.stands(said.id, example.alert):
                self._found(example.name, said)
                self._examples.pop(key := (example.model, example.alert), None)
                self._examples[key], self._teachers[key] = example, said

    def _rename_if_fit(self, said: Said, name: Label, into: Label) -> None:
        """A rename never becomes a merge, nor a merge a rename."""
        is_another = self.has(into) and self.current(into) != name
        if self.has(name) and is_another == (said.kind == "merge"):
            self._rename(name, self.current(into) if is_another else into)

    def _rename(self, name: Label, new_name: Label) -> None:
        aliases = {old: new_name if new == name else new for old, new in self.aliases.items()}
        self.aliases = aliases | {name: new_name}
        self.aliases.pop(new_name, None)
        if new_name not in self._founders:
            self._first_names[new_name] = self._first_names.pop(name, name)
        if name in self._founders:
            self._founders.setdefault(new_name, self._founders.pop(name))
        self.healthy = {new_name if each == name else each for each in self.healthy}

    def has(self, name: Label | None) -> bool:
        return self.current(name) in self._founders

    def by_labels(self, name: Label) -> list[Said]:
        """The answers that stand in which live labels taught this fault."""
        labels = (said for said in self.answers.standing() if said.kind == "label")
        return [said for said in labels if self.current(said.name) == self.current(name)]

    def names(self) -> list[Label]:
        """All but those that are treated as healthy."""
        return [name for name in self._founders if name not in self.healthy]

    def current(self, name: Label | None) -> Label:
        """What a name has been renamed to, or else itself."""
        return self.aliases.get(name, name)  # type: ignore[arg-type, return-value]

    def all_names(self, name: Label) -> list[Label]:
        """A fault's earlier names, and then its present one."""
        now = self.current(name)
        return [*(old for old, new in self.aliases.items() if new == now), now]

    def id_of(self, name: Label) -> str:
        """That of the proposal which it was, or else one that is made from its first name."""
        founder = self._founders.get(now := self.current(name))
        return (founder and self._ids.get(founder.id)) or fault_id(self._first_names.get(now, now))

    def taught_by(self, model: str, alert: str) -> Label | None:
        """The fault of which an alert is an example."""
        return self._examples[model, alert].name if (model, alert) in self._examples else None

    def search(self, signatures: Sequence[Signature], sensors: Sequence[str]) -> Candidates:
        return self._index_over(sensors).search(signatures)

    def _index_over(self, sensors: Sequence[str]) -> Index:
        if self._index is None or self._index.sensors != sensors:
            self._index = Index(list(self._examples.values()), sensors)
        return self._index

    def inherit(self, old: "Library", healthy: Container[Label]) -> None:
        """Take on all of an earlier model's faults. The new seed's examples of a name prevail."""
        known = {example.name for example in self.seeded}
        self.seeded += [e for e in old.seeded if e.name not in known and e.name not in healthy]
        self.add(list(old.answers), list(old.unnamed))

    def check_room(self, names: Sequence[Label | None]) -> None:
        count = len({*self.names(), *map(self.current, names)})
        if count > TUNING.faults:
            raise SkelError(
                f"The library would have {count} faults, over its limit of {TUNING.faults}. "
                "Drop some with `stream-skel alerts library forget`."
            )

    def lessons(self) -> Lessons:
        """What another model needs to know the same faults."""
        return Lessons(renamed=list(self.aliases.items()), examples=list(self._examples.values()))

    def learn(self, lessons: Lessons) -> None:
        """Take on the faults of an earlier format, each example as an answer of its own."""
        entries = [
            Said(answer_id(e.model, e.alert), "fault", f"{e.alert} named {e.name!r}", examples=[e])
            for e in lessons.examples
        ]
        for old, new in lessons.renamed:
            text = f"fault {old!r} renamed to {new!r}"
            entries.append(
                Said(answer_id(old, new), "import", text, name=new, aliases=[(old, new)])
            )
        self.add(entries)

    def describe(self, name: Label) -> Fault:
        examples = [example for example in self._examples.values() if example.name == name]
        latest = next((e.signatures[-1] for e in reversed(examples) if e.signatures), {})
        return Fault(
            name,
            aliases=self.all_names(name)[:-1],
            examples=[example.alert for example in examples],
            sensors={sensor: in_words(latest[sensor]) for sensor in list(latest)[:_DESCRIBED]},
            id=self.id_of(name),
        )

    def to_state(self) -> storage.Document:
        state = {
            "answers": list(self.answers),
            "seeded": self.seeded,
            "unnamed": list(self.unnamed),
            "labels": list(self.label_counts.items()),
        }
        return dict(msgspec.to_builtins(state))

    def restore(self, state: storage.Document) -> None:
        if "answers" in state:
            self.seeded = msgspec.convert(state["seeded"], list[Example])
            self.label_counts = dict(msgspec.convert(state["labels"], list[tuple[Label, int]]))
            sightings = msgspec.convert(state["unnamed"], list[Sighting])
            self.add(msgspec.convert(state["answers"], list[Said]), sightings)
        else:
            self.learn(msgspec.convert(state, Lessons))
