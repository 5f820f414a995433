"""A classifier's classes under the names that people have given them.

The model keeps the names that it gave its classes itself. All others are looked up here.
"""

import dataclasses
import re
from collections.abc import Container, Mapping
from typing import Literal, NamedTuple, Self

import msgspec
import numpy as np

from stream_skel.model import SkeletonClassifier
from stream_skel.model.frames import objects
from stream_skel.model.inputs import plain
from stream_skel.model.records import ClassInfo, Decisions, Drift, Label
from stream_skel.policy.deciding import KNOWN, PROPOSED

_NUMBERED = re.compile(r"(new|class)-(p\d+-)?\d+")

Standing = Literal["proposal", "fault", "healthy"]


def is_numbered(name: Label | None) -> bool:
    """Whether it is a name such as "new-3", which means something else on every source."""
    return _NUMBERED.fullmatch(str(name)) is not None


class Group(msgspec.Struct, array_like=True):
    """Some of the model's classes, which answers have made one class."""

    name: Label
    standing: Standing
    members: list[Label]
    """By the model's names. Some may have gone from it."""
    names: list[Label]
    """All that it goes by, oldest first."""


class ClassView(NamedTuple):
    """Its look-ups are those of `SkeletonClassifier`."""

    model: SkeletonClassifier
    groups: dict[Label | None, Group]
    """By each of their names."""
    ending: Container[Label | None] = ()
    """Proposals that are gone from the model, at a row that later stages have yet to reach."""

    def _own(self, name: Label | None) -> Label | None:
        return name if name in self.ending else self.model.class_name(name)

    def _find(self, name: Label | None) -> Group | None:
        """A class that no answer has touched is a group of one."""
        own = self._own(name)
        if (group := self.groups.get(name if own is None else own)) is None:
            if own is None:
                return None
            is_proposal = own in self.ending or self.model.class_name(own, proposed=True) == own
            group = Group(own, "proposal" if is_proposal else "fault", [own], [])
        if not (members := [each for each in group.members if self._own(each) == each]):
            return None
        # Labels may have taken its first member for another class, or found it to be a fault.
        name = group.name if self._own(group.name) in (None, *members) else members[0]
        is_healthy = self.model.class_name(members[0], alerting=False) == members[0]
        standing: Standing = "proposal" if group.standing == "proposal" else "fault"
        return Group(name, "healthy" if is_healthy else standing, members, group.names)

    def standing(self, name: Label | None) -> Standing | None:
        return None if (group := self._find(name)) is None else group.standing

    def members(self, name: Label | None) -> list[Label]:
        """The model's classes that make up a class."""
        return [] if (group := self._find(name)) is None else list(map(plain, group.members))

    def class_name(
        self, name: Label | None, *, proposed: bool | None = None, alerting: bool | None = None
    ) -> Label | None:
        if not (self.groups or self.ending):  # it is called for every stretch under an alert
            return self.model.class_name(name, proposed=proposed, alerting=alerting)
        if (group := self._find(name)) is None:
            return None
        fits = proposed in (None, group.standing == "proposal")
        return group.name if fits and alerting in (None, group.standing != "healthy") else None

    def first_name(self, name: Label) -> Label:
        """The name of the proposal that a class grew from, or else its own."""
        own, *others = self.members(name) or [name]
        aliases = () if is_numbered(own) else self.model.describe(own).aliases
        return plain(next(filter(is_numbered, [own, *aliases, *others]), own))

    def drift(self, name: Label) -> Drift:
        """That of the class which the others have joined."""
        return self.model.drift(self.members(name)[0])

    def with_names(self, names: Mapping[Label, Label]) -> Self:
        """As if these proposals had been given these faults' names."""
        view = self._replace(groups=dict(self.groups))
        for proposal, name in names.items():
            fault = view._find(name) if view.standing(name) == "fault" else None
            parts = list(filter(None, [fault, view._find(proposal)]))
            members = [member for part in parts for member in part.members]
            every = [*members, *(each for part in parts for each in part.names), name]
            view.groups.update(dict.fromkeys(every, Group(name, "fault", members, every)))
        return view

    @property
    def classes(self) -> list[ClassInfo]:
        return self._joined(self.model.classes)

    @property
    def proposals(self) -> list[ClassInfo]:
        return [info for info in self._joined(self.model.proposals) if info.status == "proposed"]

    def _joined(self, infos: list[ClassInfo]) -> list[ClassInfo]:
        parts: dict[Label | None, list[ClassInfo]] = {}
        for info in infos:
            parts.setdefault(self.class_name(info.name), []).append(info)
        return list(map(self._as_one, parts.values()))

    def _as_one(self, parts: list[ClassInfo]) -> ClassInfo:
        """Between two classes that were merged there may be nothing, so the larger one speaks."""
        group = self._find(parts[0].name)
        assert group is not None
        main = max(parts, key=lambda part: (part.nearest not in group.members, part.size))
        names = dict.fromkeys([*(alias for part in parts for alias in part.aliases), *group.names])
        return dataclasses.replace(
            main,
            name=group.name,
            status="proposed" if group.standing == "proposal" else "known",
            size=sum(part.size for part in parts),
            first_seen=min(part.first_seen for part in parts),
            last_seen=max(part.last_seen for part in parts),
            skeletons=sum(part.skeletons for part in parts),
            aliases=tuple(name for name in names if name != self.class_name(name) == group.name),
            nearest=self.class_name(main.nearest),
        )

    def decided(self, decisions: Decisions) -> tuple[np.ndarray, np.ndarray]:
        """The labels and statuses of the model's decisions."""
        groups = list(map(self.groups.get, decisions.labels))
        names, is_known = list(decisions.labels), np.zeros(len(groups), bool)
        for code, group in enumerate(groups):
            if group is not None:
                group = self._find(names[code]) or group
                names[code], is_known[code] = group.name, group.standing != "proposal"
        is_known = is_known[decisions.codes] & (decisions.status == PROPOSED)
        return objects(names)[decisions.codes], np.where(is_known, np.int8(KNOWN), decisions.status)
