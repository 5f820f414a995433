"""What people have said, as one list for the whole fleet. An undo is one more entry.

The monitors of a service send each other their entries. Each sorts them in the same way, so all
arrive at the same list in whatever order the entries come.
"""

import hashlib
import re
from collections.abc import Container, Iterator, Sequence
from typing import Literal

import msgspec

from stream_skel.model.records import Label
from stream_skel.pipeline.library.lessons import Example

Kind = Literal[
    "normal", "fault", "close", "healthy", "class", "rename", "merge", "import", "label", "undo"
]
"""The first three answer alerts. `healthy` says that a class and its alerts are no fault, and
`class` is any other change of one source's classes. `rename` and `merge` are of faults. `label` is
what the labels of one monitor's readings have taught of one fault."""
VERDICTS = ("normal", "fault")
"""Of these, an alert's latest replaces the others."""
MAX_ANSWERS = 2_000
"""So many can be taken back, besides the labels'.
Of older ones, only those that the faults rest on are kept."""


class Origin(msgspec.Struct, frozen=True):
    """What a proposal was found to be when it was made."""

    fault: str
    """The id that it had then. `Unnamed.id_of` gives the present one."""
    answers: int = 0
    """How far the list of answers had got. Only a later answer can have been about it."""
    by: str = ""
    """The prefix of the monitor that gave that id."""


class Said(msgspec.Struct, omit_defaults=True, tag=True):
    """One answer."""

    id: str
    kind: Kind
    text: str
    """What was said, in words."""
    number: int = 0
    """Its place in the list: after every answer that its monitor knew of. It is at most 0 for an
    answer from a file of format 1 or 2, which had no list."""
    when: str | None = None
    who: str | None = None
    name: Label | None = None
    """The fault that it concerns."""
    into: Label | None = None
    proposal: Origin | None = None
    """That of the class to which it gives `name`. If no earlier answer has named that, this one
    names its fault, on every source."""
    alerts: dict[str, str | None] = {}
    """The alerts that it answers on this monitor, each with its source."""
    incident: str | None = None
    sources: list[str | None] = []
    """Those whose classes it changes."""
    about: list[str] = []
    """The classes that it concerns, by which a view from before it is known to be out of date."""
    labelled: list[Label] = []
    """Those of `name` and `into` that labels taught, and that are faults whatever else stands."""
    examples: list[Example] = []
    aliases: list[tuple[Label, Label]] = []
    undoes: list[str] = []

    def with_examples(self, others: list[Example]) -> list[Example]:
        """Its own and these. Of one alert, the example that has seen more of it prevails."""
        by_age = sorted((*others, *self.examples), key=lambda each: len(each.signatures))
        return [example for _, example in sorted({each.alert: each for each in by_age}.items())]


class Listed(msgspec.Struct, frozen=True):
    """An answer, as users see it."""

    id: str
    text: str
    when: str | None
    who: str | None
    undone_by: str | None
    """The id of the answer that took it back."""


def _digest(content: tuple[object, ...]) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:10]


def fault_id(*origin: object) -> str:
    return f"fault-{_digest(origin)}"


def is_fault_id(name: Label) -> bool:
    return re.fullmatch("fault-[0-9a-f]{10}", str(name)) is not None


def answer_id(*content: object) -> str:
    return f"answer-{_digest(content)}"


class Answers:
    def __init__(self) -> None:
        self._entries: dict[str, Said] = {}
        self.undone: dict[str, Said] = {}
        """For each answer that is taken back, the undo that did so."""
        self._verdicts: dict[str, str] = {}
        self._undos: dict[str, list[Said]] = {}

    def __iter__(self) -> Iterator[Said]:
        """Oldest first."""
        return iter(self._entries.values())

    def __contains__(self, id: str) -> bool:
        return id in self._entries

    def __getitem__(self, id: str) -> Said:
        return self._entries[id]

    @property
    def latest(self) -> int:
        return max(0, next((said.number for said in reversed(self._entries.values())), 0))

    def place(self, id: str) -> tuple[int, str]:
        """What the answers are sorted by. Those from before the list keep their order."""
        number = self[id].number if id in self else 0
        return number, id if number > 0 else ""

    def place_in_alert(self, id: str) -> tuple[int, str]:
        """The same among one alert's answers, where all from before the list count as first."""
        return max(self.place(id), (0, ""))

    def undos(self, id: str) -> list[Said]:
        """Those that took an answer back, and those that took them back."""
        return [each for undo in self._undos.get(id, ()) for each in (undo, *self.undos(undo.id))]

    def listed(self) -> list[Listed]:
        undone = {id: undo.id for id, undo in self.undone.items()}
        return [Listed(s.id, s.text, s.when, s.who, undone.get(s.id)) for s in self]

    def standing(self) -> list[Said]:
        return [said for said in self if said.id not in self.undone]

    def stands(self, id: str, alert: str = "") -> bool:
        """Whether an answer is not taken back, nor replaced for this alert."""
        is_replaced = self[id].kind in (*VERDICTS, "label") and self._verdicts.get(alert, id) != id
        return not (id in self.undone or is_replaced)

    def add(self, entries: Sequence[Said]) -> list[Said]:
        """Gives the new entries, and the others that they take back or bring back."""
        new, was_undone = [said for said in entries if said.id not in self], self.undone
        for said in entries:
            known = self._entries.setdefault(said.id, said)
            known.number = max(known.number, said.number)
            known.alerts = said.alerts | known.alerts
            known.sources = list(dict.fromkeys([*known.sources, *said.sources]))
            known.undoes = list(dict.fromkeys([*known.undoes, *said.undoes]))
            if known.examples != said.examples:  # from another monitor, or from later labels
                known.examples = known.with_examples(said.examples)
        in_order = sorted(self, key=lambda said: self.place(said.id))
        self._entries, self.undone = {said.id: said for said in in_order}, {}
        self._undos = {}
        for said in reversed(in_order):
            for id in said.undoes:
                self._undos.setdefault(id, []).append(said)
            if said.id not in self.undone:
                self.undone |= dict.fromkeys(said.undoes, said)
        self._verdicts, incidents = {}, dict[str, set[str]]()
        for said in (said for said in self.standing() if said.kind in VERDICTS):
            # An answer to an incident also replaces the earlier one for other monitors' alerts.
            alerts = incidents.setdefault(said.incident or said.id, set())
            alerts.update(said.alerts)
            self._verdicts |= dict.fromkeys(alerts, said.id)
        turned = was_undone.keys() ^ self.undone.keys()
        return [*new, *(said for said in self if said.id in turned)]

    def trim(self, needed: Container[str]) -> None:
        """Make the oldest answers final. An undo goes only after what it takes back."""
        entries = list(self)
        by_people = [place for place, said in enumerate(entries) if said.kind != "label"]
        for said in entries[: max(by_people[:-MAX_ANSWERS], default=-1) + 1]:
            if said.id not in needed and not any(id in self for id in said.undoes):
                del self._entries[said.id]
