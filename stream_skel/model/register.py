"""Every change of the class system: classes come, join and go, within the caps."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream_skel.errors import ReadingError, SkelError
from stream_skel.model.names import Names
from stream_skel.model.records import Change, Label
from stream_skel.skeleton.bank import NONE
from stream_skel.skeleton.costs import renew_costs
from stream_skel.skeleton.slots import drop

MAX_OPEN_MERGES = 128  # those that `forget` can still take back


@dataclass
class Origin:
    """A class as it was before an accept or a merge, which `forget` restores."""

    family: int
    name: Label
    all_names: list[Label]
    proposed: bool
    alert: bool
    size: int
    first_seen: int
    into: int
    """The family that it was merged into, or 0 for an accept."""


@dataclass(kw_only=True)
class Register(Names):
    max_classes: int
    origins: list[Origin] = field(default_factory=list)
    examples: dict[int, np.ndarray] = field(default_factory=dict)
    """A few raw readings, by family."""
    changes: list[Change] = field(default_factory=list)
    """Those not yet reported."""
    proposals_made: int = 0

    def room(self) -> int:
        """How many more known classes fit. Each needs a skeleton."""
        classes = self.bank.classes
        known = np.count_nonzero(classes["serial"]) - np.count_nonzero(classes["proposed"])
        return int(self._most_classes() - known)

    def _most_classes(self) -> int:
        return min(self.max_classes, int(self.bank.head["max_skeletons"]))

    def check_room(self, more: int) -> None:
        if more > 0 and more > self.room():
            raise ReadingError(
                f"That would make more than {self._most_classes()} known classes. Check that the "
                "labels are classes and not ids or measurements. If they are, raise `max_classes` "
                "and `max_skeletons` in Python."
            )

    def check_free(self, name: Any, slot: int) -> Label:
        label = super().check_free(name, slot)
        if any(label in origin.all_names for origin in self.merges()) and label in self.slots:
            raise SkelError(
                f"{name!r} names a class that was merged into this one. Choose another name, "
                "or `forget` that merge and merge the other way."
            )
        return label

    def merges(self) -> list[Origin]:
        """The merges that can be taken back, oldest first."""
        return [origin for origin in self.origins if origin.into]

    def families_under(self, family: int) -> list[int]:
        """A family, and all that were merged into it."""
        families = [family]
        for parent in families:
            families += [origin.family for origin in self.origins if origin.into == parent]
        return families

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
        """See that the newest class can have a skeleton.

        Each family keeps one, so the oldest merge becomes final, or else a proposal goes.
        """
        merges = self.merges()
        families = np.count_nonzero(self.bank.classes["serial"]) + len(merges)
        if families + more <= self.bank.head["max_skeletons"]:
            return True
        if merges:
            self._settle(merges[0].family, merges[0].into)
        return bool(merges) or self.expire()

    def keep_examples(self, slot: int, rows: np.ndarray) -> None:
        self.examples[int(self.bank.classes[slot]["serial"])] = rows.copy()

    def take_label(self, slot: int) -> None:
        """Make an unnamed class the class that its readings' labels agree on."""
        gone, into = self.bank.classes[slot], int(self.bank.classes[slot]["vote"])
        heir = self.bank.classes[into]
        if gone["proposed"] and heir["serial"] > gone["serial"]:
            heir["alert"] = True  # a fault that labels have named is still a fault
        self.changes.append(
            Change(0, "labelled", self.name(slot), self.name(into), int(gone["size"]))
        )
        self.merge(slot, into, for_good=True)

    def _settle(self, family: int, into: int) -> None:
        """Make one family a part of another, for good."""
        families = self.bank.skeletons["family"]
        families[families == family] = into
        self.origins = [origin for origin in self.origins if origin.family != family]
        for origin in self.origins:
            origin.into = into if origin.into == family else origin.into
        self.examples.pop(family, None)

    def settle_merges(self, slot: int) -> None:
        """Give up the means to take back merges into a class."""
        own, *merged = self.families_under(int(self.bank.classes[slot]["serial"]))
        for family in merged:
            self._settle(family, own)

    def end_run(self) -> None:
        self.bank.head["run_owner"] = NONE

    def rename(self, slot: int, name: Label) -> None:
        self.names[slot], self.slots[name] = name, slot
        self.bank.classes[slot]["unnamed"] = self.bank.classes[slot]["proposed"]
        self._trim()

    def _trim(self) -> None:
        self.trim_aliases({origin.name for origin in self.origins})

    def _remember(self, slot: int, into: int = 0) -> None:
        fields = ["serial", "proposed", "alert", "size", "first_seen"]
        serial, proposed, alert, size, first = self.bank.classes[slot][fields].item()
        names = self.name(slot), self.all_names(slot)
        self.origins.append(Origin(serial, *names, bool(proposed), bool(alert), size, first, into))

    def accept(self, slot: int, name: Label) -> None:
        self._remember(slot)
        self.end_run()
        self.bank.classes[slot]["proposed"] = False
        self.rename(slot, name)
        renew_costs(self.bank)

    def merge(self, slot: int, into: int, *, for_good: bool = False) -> None:
        """Give a class's skeletons and names to another. Unless `for_good`, it can be undone."""
        bank, members = self.bank, self.bank.skeletons_of(slot)
        gone, heir = bank.classes[slot], bank.classes[into]
        if for_good:
            self._settle(int(gone["serial"]), int(heir["serial"]))
        else:
            self._remember(slot, int(heir["serial"]))
            for oldest in self.merges()[:-MAX_OPEN_MERGES]:
                self._settle(oldest.family, oldest.into)
        bank.skeletons["owner"][members] = into
        bank.first_labels[bank.first_labels == slot] = into
        for total in ("skeletons", "size", "core"):
            heir[total] += gone[total]
        heir["first_seen"] = min(heir["first_seen"], gone["first_seen"])
        heir["last_seen"] = max(heir["last_seen"], gone["last_seen"])
        self.slots |= dict.fromkeys(self.all_names(slot), into)
        self._free(slot)
        self._trim()
        renew_costs(bank)

    def remove(self, slot: int) -> None:
        """Drop a class with its skeletons, its names and the readings kept with it."""
        for k in self.bank.skeletons_of(slot):
            drop(self.bank, k, NONE)
        for family in self.families_under(int(self.bank.classes[slot]["serial"])):
            self.examples.pop(family, None)
            self.origins = [origin for origin in self.origins if origin.family != family]
        self.slots = {name: at for name, at in self.slots.items() if at != slot}
        self._free(slot)

    def withdraw_votes(self, slot: int) -> None:
        """Labels no longer speak for making any other class a part of this one."""
        self.bank.classes["lead"][self.bank.classes["vote"] == slot] = 0

    def _free(self, slot: int) -> None:
        self.names[slot] = None
        self.end_run()
        self.bank.terms[..., slot] = self.bank.energies[..., slot] = 0.0
        self.bank.classes[slot] = 0
        self.withdraw_votes(slot)
