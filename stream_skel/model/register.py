"""The names of a bank's classes, and every change of the class system."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream_skel.errors import ReadingError, SkelError
from stream_skel.model.inputs import label_of
from stream_skel.model.records import Change, Label
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.pricing import reprice
from stream_skel.skeleton.slots import drop

MAX_PASSING_ALIASES = 256


@dataclass
class Origin:
    """What `forget` needs in order to take back an accept or a merge."""

    family: int
    name: Label
    proposed: bool
    alert: bool
    size: int
    first_seen: int
    into: int = 0
    """The family that it was merged into, or 0 for an accept."""


@dataclass
class Register:
    bank: Bank
    max_classes: int
    names: list[Label | None] = field(default_factory=lambda: [None])
    """By class slot."""
    slots: dict[Label, int] = field(default_factory=dict)
    """The slot of each name and alias."""
    passing: list[Label] = field(default_factory=list)
    """Aliases that no operator made, oldest first; only these are ever dropped."""
    origins: list[Origin] = field(default_factory=list)
    examples: dict[int, np.ndarray] = field(default_factory=dict)
    """A few raw readings, by family."""
    changes: list[Change] = field(default_factory=list)
    """Those not yet reported."""
    serials: int = 0
    proposals_made: int = 0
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

    def find(self, name: Any) -> int:
        slot = self.slots.get(label_of(name))  # type: ignore[arg-type]
        if slot is None:
            listed = ", ".join(repr(self.names[slot]) for slot in self.taken()[:30]) or "none yet"
            raise SkelError(f"There is no class or proposal named {name!r}. There are: {listed}.")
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

    def room(self) -> int:
        """How many more known classes fit. Each needs a skeleton, and so does each merged one."""
        classes = self.bank.classes
        known = np.count_nonzero(classes["serial"]) - np.count_nonzero(classes["proposed"])
        merged = sum(origin.into > 0 for origin in self.origins)
        return int(self._most_classes() - known - merged)

    def _most_classes(self) -> int:
        return min(self.max_classes, int(self.bank.head["max_skeletons"]))

    def check_room(self, more: int) -> None:
        if more and more > self.room():
            raise ReadingError(
                f"That would make more than {self._most_classes()} known classes. If the labels "
                "really are classes and not ids or measurements, raise `max_classes` and "
                "`max_skeletons`."
            )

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
        class_["doubt"] = 1.0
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

    def propose(self) -> int:
        self.proposals_made += 1
        slot = self.add(self.next_name(), proposed=True)
        self.changes.append(Change(0, "proposed", self.name(slot)))
        return slot

    def expire(self) -> bool:
        """Drop the proposal that has gone longest unseen, if there is one."""
        proposals = [
            slot for slot in self.taken(proposed=True) if self.bank.classes[slot]["skeletons"]
        ]
        if proposals:
            slot = min(proposals, key=self.bank.classes["last_seen"].__getitem__)
            self.changes.append(Change(0, "expired", self.name(slot)))
            self.remove(slot)
        return bool(proposals)

    def make_way(self, more: int = 0) -> bool:
        """See that the newest class can have a skeleton, though a proposal must go for it."""
        families = np.count_nonzero(self.bank.classes["serial"]) + sum(
            o.into > 0 for o in self.origins
        )
        return families + more <= self.bank.head["max_skeletons"] or self.expire()

    def keep_examples(self, slot: int, rows: np.ndarray) -> None:
        self.examples[int(self.bank.classes[slot]["serial"])] = rows.copy()

    def take_label(self, slot: int) -> None:
        """Make an unnamed class the class that its readings' labels agree on."""
        gone, into = self.bank.classes[slot], int(self.bank.classes[slot]["vote"])
        heir = self.bank.classes[into]
        if gone["proposed"] and heir["first_seen"] > gone["first_seen"]:
            heir["alert"] = True  # a fault that labels have named is still a fault
        self.changes.append(
            Change(0, "labelled", self.name(slot), self.name(into), int(gone["size"]))
        )
        self.merge(slot, into, for_good=True)

    def settle_merges(self, slot: int) -> None:
        """Give up the means to take back merges into a class."""
        merged = self._families_under(int(self.bank.classes[slot]["serial"]))[1:]
        self.origins = [origin for origin in self.origins if origin.family not in merged]
        for family in merged:
            self.examples.pop(family, None)

    def _end_run(self) -> None:
        head = self.bank.head
        head["run_owner"] = head["run_claimant"] = NONE

    def rename(self, slot: int, name: Label) -> None:
        self.names[slot], self.slots[name] = name, slot
        self.bank.classes[slot]["unnamed"] = self.bank.classes[slot]["proposed"]
        self.passing = [alias for alias in self.passing if alias != name]

    def remember(self, slot: int, into: int = 0) -> None:
        class_ = self.bank.classes[slot]
        serial, proposed, alert, size, first = class_[
            ["serial", "proposed", "alert", "size", "first_seen"]
        ].item()
        self.origins.append(
            Origin(serial, self.name(slot), bool(proposed), bool(alert), size, first, into)
        )

    def accept(self, slot: int, name: Label) -> None:
        self.remember(slot)
        self._end_run()
        self.bank.classes[slot]["proposed"] = False
        self.rename(slot, name)
        reprice(self.bank)

    def merge(self, slot: int, into: int, *, for_good: bool = False) -> None:
        """Give a class's skeletons and names to another. Unless `for_good`, it can be undone."""
        bank, members = self.bank, self.bank.skeletons_of(slot)
        gone, heir = bank.classes[slot], bank.classes[into]
        if for_good:
            own = bank.skeletons["family"] == gone["serial"]
            bank.skeletons["family"][own] = heir["serial"]
            for origin in self.origins:
                origin.into = int(heir["serial"]) if origin.into == gone["serial"] else origin.into
            self.examples.pop(int(gone["serial"]), None)
            self.passing.append(self.name(slot))
            while len(self.passing) > MAX_PASSING_ALIASES:
                self.slots.pop(self.passing.pop(0), None)
        else:
            self.remember(slot, int(heir["serial"]))
        bank.skeletons["owner"][members] = into
        bank.first_labels[bank.first_labels == slot] = into
        for total in ("skeletons", "size", "core"):
            heir[total] += gone[total]
        heir["first_seen"] = min(heir["first_seen"], gone["first_seen"])
        heir["last_seen"] = max(heir["last_seen"], gone["last_seen"])
        self.slots = {name: into if at == slot else at for name, at in self.slots.items()}
        self._free(slot)
        reprice(bank)

    def remove(self, slot: int) -> None:
        """Drop a class with its skeletons, its names and the readings kept with it."""
        for k in self.bank.skeletons_of(slot):
            drop(self.bank, k, NONE)
        for family in self._families_under(int(self.bank.classes[slot]["serial"])):
            self.examples.pop(family, None)
            self.origins = [origin for origin in self.origins if origin.family != family]
        self.slots = {name: at for name, at in self.slots.items() if at != slot}
        self.passing = [name for name in self.passing if name in self.slots]
        self._free(slot)

    def forget(self, name: Any) -> None:
        slot = self.find(name)
        serial = self.bank.classes[slot]["serial"]
        if name != self.names[slot]:
            merged = [origin for origin in self.origins if origin.into and origin.name == name]
            if merged:
                return self._unmerge(merged[-1], slot)
        accepted = [o for o in self.origins if o.family == serial and not o.into]
        merges = [origin for origin in self.origins if origin.into == serial]
        if not accepted and not merges:
            raise SkelError(
                f"No accept or merge made {name!r}, so there is nothing to take back. "
                "A proposal is dropped with `dismiss`; a seed or labelled class stays."
            )
        for origin in merges:
            self._unmerge(origin, slot)
        for origin in accepted:
            self.origins.remove(origin)
            self.slots = {alias: at for alias, at in self.slots.items() if at != slot}
            self._restore(origin, slot)
        return None

    def _families_under(self, family: int) -> list[int]:
        merged = [origin.family for origin in self.origins if origin.into == family]
        return [family, *(under for child in merged for under in self._families_under(child))]

    def _unmerge(self, origin: Origin, holder: int) -> None:
        bank, families = self.bank, self._families_under(origin.family)
        self.origins.remove(origin)
        slot = self.add(origin.name)
        members = [
            k for k in self.bank.skeletons_of(holder) if bank.skeletons[k]["family"] in families
        ]
        bank.skeletons["owner"][members] = slot
        class_, former = bank.classes[slot], bank.classes[holder]
        class_["serial"], class_["first_seen"] = origin.family, origin.first_seen
        class_["skeletons"], class_["size"] = len(members), origin.size
        former["skeletons"] -= len(members)
        former["size"] -= origin.size
        self.slots |= {o.name: slot for o in self.origins if o.family in families}
        self._restore(origin, slot)

    def _restore(self, origin: Origin, slot: int) -> None:
        class_ = self.bank.classes[slot]
        class_["proposed"], class_["alert"], class_["lead"] = origin.proposed, origin.alert, 0
        self.rename(slot, origin.name)
        reprice(self.bank)

    def _free(self, slot: int) -> None:
        self.names[slot] = None
        self._end_run()
        self.bank.terms[..., slot] = self.bank.energies[..., slot] = 0.0
        self.bank.classes[slot] = 0
        self.bank.classes["lead"][self.bank.classes["vote"] == slot] = 0
