"""The names and aliases of a bank's classes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model.inputs import listed
from stream_skel.model.labels import label_of
from stream_skel.model.records import Label
from stream_skel.skeleton.bank import NONE, Bank

MAX_ALIASES = 1024


@dataclass
class Names:
    bank: Bank
    names: list[Label | None] = field(default_factory=lambda: [None])
    """By class slot."""
    slots: dict[Label, int] = field(default_factory=dict)
    """The slot of each name and alias, oldest first."""
    serials: int = 0
    last_number: int = 0
    prefix: str = "new-"

    def taken(self, proposed: bool | None = None) -> list[int]:
        """The slots in use, oldest class first: all, or only proposed or only known ones."""
        classes = self.bank.classes
        wanted = classes["serial"] > 0
        if proposed is not None:
            wanted &= classes["proposed"] == proposed
        slots = np.flatnonzero(wanted)
        return list(slots[classes["serial"][slots].argsort()].tolist())

    def name(self, slot: int) -> Label:
        name = self.names[slot]
        assert name is not None
        return name

    def all_names(self, slot: int) -> list[Label]:
        """A class's name and its aliases, oldest first."""
        return [name for name, at in self.slots.items() if at == slot]

    def find(self, name: Any) -> int:
        slot = self.slots.get(label_of(name))  # type: ignore[arg-type]
        if slot is None:
            names = listed([self.names[slot] for slot in self.taken()]) or "none yet"
            raise SkelError(f"There is no class or proposal named {name!r}. There are: {names}.")
        return slot

    def find_proposal(self, name: Any, remedy: str) -> int:
        slot = self.find(name)
        if not self.bank.classes[slot]["proposed"]:
            raise SkelError(f"{self.names[slot]!r} is a known class, not a proposal. {remedy}")
        return slot

    def commonest(self) -> int:
        """The known class with the most readings, or NONE."""
        return max(
            self.taken(proposed=False), key=self.bank.classes["size"].__getitem__, default=NONE
        )

    def was_proposed(self, name: Label) -> bool:
        """Whether `name` is one of those that proposals have had so far."""
        if not (isinstance(name, str) and name.startswith(self.prefix)):
            return False
        digits = name[len(self.prefix) :]
        plain = digits.isascii() and digits.isdigit() and len(digits) < 20 and digits[0] != "0"
        return plain and int(digits) <= self.last_number

    def is_new(self, label: Label | None) -> bool:
        """Whether a label brings a class. The name of a proposal that is gone brings none."""
        return label is not None and label not in self.slots and not self.was_proposed(label)

    def check_free(self, name: Any, slot: int) -> Label:
        """`name` as a label, if class `slot` may take it."""
        label = label_of(name)
        if label is None or label == "":
            raise SkelError("A class cannot have an empty name.")
        if self.slots.get(label, slot) != slot:
            holder = self.names[self.slots[label]]
            raise SkelError(
                f"The name {name!r} is taken by class {holder!r}. "
                "Choose another, or use `merge` to join the two."
            )
        if label not in self.slots and self.was_proposed(label):
            raise SkelError(f"{name!r} was a proposal, and names are not reused. Choose another.")
        return label

    def add(self, name: Label, *, proposed: bool = False, unnamed: bool = False) -> int:
        """A new class, as yet with no skeleton."""
        if None not in self.names[1:]:
            self.names.append(None)
        slot = self.names.index(None, 1)
        if slot >= len(self.bank.classes):
            self.bank.resize(C=2 * slot)
        self.serials += 1
        self.bank.classes[slot] = 0
        class_, head = self.bank.classes[slot], self.bank.head
        class_["serial"], class_["threshold"] = self.serials, self.bank.classes[NONE]["threshold"]
        class_["proposed"] = class_["alert"] = proposed
        class_["unnamed"] = proposed or unnamed
        class_["first_seen"] = class_["last_seen"] = head["clock"]
        self.names[slot], self.slots[name] = name, slot
        return slot

    def unused(self, prefix: str, number: int) -> tuple[int, str]:
        """The first name from `number` on that no class has, and its number."""
        while f"{prefix}{number}" in self.slots:
            number += 1
        return number, f"{prefix}{number}"

    def next_name(self) -> str:
        self.last_number, name = self.unused(self.prefix, self.last_number + 1)
        return name

    def trim_aliases(self, spared: set[Label]) -> None:
        """Past the cap, drop the oldest aliases that are not `spared`, proposals' names first."""
        if len(self.slots) > MAX_ALIASES:
            aliases = [a for a, at in self.slots.items() if a != self.names[at] and a not in spared]
            aliases.sort(key=lambda alias: not self.was_proposed(alias))
            for alias in aliases[:-MAX_ALIASES]:
                del self.slots[alias]
