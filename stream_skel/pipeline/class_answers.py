"""What the answers that stand make of one classifier's classes.

Each answer leaves requests here, and the classes that users see are worked out from those that
stand. The model never hears of a name or a merge, and goes on learning as it would have. It is told
only which of its classes are healthy, and which proposals to drop.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, Literal, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.model import SkeletonClassifier
from stream_skel.model.inputs import plain
from stream_skel.model.records import Label
from stream_skel.pipeline.class_view import ClassView, Group, Standing, is_numbered
from stream_skel.pipeline.library.answers import MAX_ANSWERS
from stream_skel.pipeline.library.faults import Library

_LATEST = 32  # how many of the latest readings `close` calls normal
_VERY_LATEST = 7  # so many readings show whether a fault has only just ended
_MOST_EXCUSED = 128  # proposals that are held as healthy, each of which takes a known class's room

Verb = Literal["name", "normal", "accept", "rename", "merge", "flag", "unflag", "dismiss", "label"]
_FOUNDING = ("name", "accept")


class Request(msgspec.Struct, omit_defaults=True):
    """What one answer asks of one class."""

    answer: str
    verb: Verb
    """`name` makes a class with no name a part of a fault, and `normal` makes a proposal a part of
    a healthy class. A named class is never changed so: a false page must not hide a fault.
    `label` is no answer's: a label has brought the model a name that an answer had given."""
    key: Label
    """The class, by the model's name for it."""
    name: Label | None = None
    alert: str = ""
    """The alert that was answered, if the answer was to one."""
    stands: bool = True
    brought: bool = False
    """Whether the proposal came with the answer, from another monitor, and so goes with it."""
    dismissed: bytes = b""
    """The proposal, while it is dropped."""
    is_in_model: bool = False
    """Whether the model itself has carried it out, as in format 2."""
    did: Literal["", "accepted", "merged", "changed"] = ""
    was: Label = ""
    """With `did`, what it has done as things stand, and its class's name before that."""


class _Grouping:
    """One pass through the requests. One that no longer makes sense does nothing."""

    def __init__(self, answers: "ClassAnswers", model: SkeletonClassifier) -> None:
        self._model, self._learnt = model, answers.learnt
        self._to_come = {request.key for request in answers.requests if request.verb == "label"}
        self.groups: dict[Label | None, Group] = {}

    def find(self, name: Label) -> Group | None:
        own = name if name in self._learnt else plain(self._model.class_name(name))
        if name in self.groups or own is None or own in self._to_come:
            return self.groups.get(name)
        standing = self._learnt.get(own) or ClassView(self._model, {}).standing(own) or "proposal"
        self._learnt[own] = standing
        return self.groups.setdefault(own, Group(own, standing, [own], [own]))

    def take(self, request: Request, names: list[Label]) -> None:
        """`names` are those that the class is to get, or those of the class that it is to join."""
        verb, key = request.verb, request.key
        into = next(filter(None, map(self.find, reversed(names))), None)
        if verb == "label":
            self._to_come.discard(key)
            self.groups.pop(key, None)
        if (it := self.find(key)) is None:
            return
        was, is_proposal, is_free = it.name, it.standing == "proposal", into is None or into is it
        is_nameless = is_proposal or (it.standing == "fault" and is_numbered(was))
        is_granted = {
            "name": is_nameless and (is_free or _stands(into, "fault")),
            "accept": is_proposal and is_free,
            "rename": is_free and not (is_proposal and self._model.class_name(key) != key),
            "normal": is_proposal and _stands(into, "healthy"),
            "merge": not is_free and (is_proposal or not _stands(into, "proposal")),
            "label": not is_free,
            "flag": it.standing == "healthy",
            "unflag": it.standing == "fault",
        }
        if not is_granted[verb]:
            return
        request.was, request.did = (
            was,
            "accepted" if is_proposal and verb in _FOUNDING else "changed",
        )
        if into is not None and not is_free:
            into.members, into.names = into.members + it.members, into.names + it.names
            self.groups |= dict.fromkeys(it.names, into)
            request.did = "merged"
            return
        for name in names:  # its fault's earlier names too, for late labels
            it.name, self.groups[name] = name, it
            it.names.append(name)
        if verb != "rename":
            it.standing = "healthy" if verb == "unflag" else "fault"

    def follow_faults(self, library: Library) -> None:
        """A fault's class is renamed, merged or made healthy with it, whatever made that class."""
        for old, new in library.aliases.items():
            if (it := self.find(old)) is not None and (it.name, it.standing) == (old, "fault"):
                self.take(Request("", "rename", old), [new])
                self.take(Request("", "merge", old), [new])
        for name in sorted(library.healthy, key=str):
            self.take(Request("", "unflag", name), [])


def _stands(group: Group | None, standing: Standing) -> bool:
    return group is not None and group.standing == standing


class ClassAnswers:
    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.groups: dict[Label | None, Group] = {}
        self.learnt: dict[Label, Standing] = {}
        """What each member of a group would be with no answers."""
        self._turned: list[Label] = []
        """The members that the model holds as healthy or as faults only because of answers."""
        self.latest: list[Label | None] = []
        """The model's classes of the latest readings."""

    def follow(self, classes: np.ndarray) -> None:
        self.latest = (self.latest + classes[-_LATEST:].tolist())[-_LATEST:]

    def lingering(self, model: SkeletonClassifier) -> list[Label]:
        """The model's proposal that most of the latest readings are still of, if there is one."""
        names = [model.class_name(name, proposed=True) for name in self.latest]
        name = max(names, key=names.count, default=None)
        most = all(2 * part.count(name) > len(part) for part in (names, names[-_VERY_LATEST:]))
        return [name] if most and name is not None else []

    def settle(self, model: SkeletonClassifier, library: Library) -> None:
        """Bring the classes into line with the list of answers."""
        for request in self.requests:
            request.did = ""
            if request.answer in library.answers:
                request.stands = library.answers.stands(request.answer, request.alert)
        if any(request.is_in_model and not request.stands for request in self.requests):
            self._take_out_of_model(model)
        for name in self.learnt.keys() - self._turned:  # labels may have found it to be a fault
            if model.class_name(name) == name:
                self.learnt[name] = ClassView(model, {}).standing(name) or "proposal"
        for request in self.requests:
            if request.verb == "dismiss" or request.brought:
                self._settle_dismissal(model, request)
        grouping = _Grouping(self, model)
        for request in [each for each in self.requests if each.stands and each.verb != "dismiss"]:
            if request.verb == "normal" and request.name is None:
                request.name = self._healthy_class(model, request.key)
            names = [] if request.name is None else [request.name]
            if names and request.verb in (*_FOUNDING, "merge"):
                names = library.all_names(names[0])
            grouping.take(request, names)
        grouping.follow_faults(library)
        self.groups = grouping.groups
        self._tell_health(model)
        # The oldest are final, so only those that have done something are still needed.
        self.requests[:-MAX_ANSWERS] = [each for each in self.requests[:-MAX_ANSWERS] if each.did]

    def _healthy_class(self, model: SkeletonClassifier, proposal: Label) -> Label | None:
        """The nearest class if it is healthy, or else the largest healthy one."""
        infos = {info.name: info for info in model.classes}
        nearest = infos[proposal].nearest if proposal in infos else None
        healthy = [info for info in infos.values() if not info.alert]
        best = max(
            healthy,
            key=lambda info: (info.name not in self._turned, info.name == nearest, info.size),
            default=None,
        )
        return None if best is None else plain(best.name)

    def _tell_health(self, model: SkeletonClassifier) -> None:
        """A named fault stays a proposal, if it was one: it is only spared from expiring."""
        turned = []
        for name, learnt in self.learnt.items():
            is_healthy = self.groups[name].standing == "healthy" if name in self.groups else None
            if model.class_name(name) != name:
                continue
            if is_healthy not in (None, learnt == "healthy"):
                model.hold_as(name, proposed=False, alert=not is_healthy)
                turned.append(name)
            elif name in self._turned:
                model.hold_as(name, proposed=learnt == "proposal", alert=learnt != "healthy")
        self._turned = turned
        self._make_final(model, self._excused()[:-_MOST_EXCUSED])
        self.spare(model)

    def _named(self, model: SkeletonClassifier) -> list[Label]:
        """The model's proposals that are known faults."""
        faults = (name for name in self.learnt if _stands(self.groups.get(name), "fault"))
        return [name for name in faults if model.class_name(name, proposed=True) == name]

    def spare(self, model: SkeletonClassifier) -> None:
        model.spare(self._named(model))

    def _excused(self) -> list[Label]:
        return [name for name in self._turned if self.learnt[name] == "proposal"]

    def _make_final(self, model: SkeletonClassifier, excused: list[Label]) -> None:
        """Have the model merge these proposals into the healthy classes that they have joined."""
        for name in excused:
            with contextlib.suppress(SkelError):  # it is a healthy class of its own
                model.merge(name, self.groups[name].members[0])

    @contextlib.contextmanager
    def relearning(self, model: SkeletonClassifier) -> Iterator[None]:
        """For a rebaseline, which must not take a named fault's readings for normal."""
        self._make_final(model, self._excused())
        for name in (named := self._named(model)):
            model.hold_as(name, proposed=False, alert=True)
        try:
            yield
        finally:
            for name in named:
                model.hold_as(name, proposed=True, alert=True)

    def _settle_dismissal(self, model: SkeletonClassifier, request: Request) -> None:
        """Drop the proposal or bring it back, if need be."""
        key, is_unwanted = request.key, request.stands != request.brought
        if request.dismissed and not is_unwanted:
            packed, request.dismissed = request.dismissed, b""
            with contextlib.suppress(SkelError):
                model.adopt_proposal(storage.decode(packed, "The proposal"))
        elif is_unwanted and not request.dismissed and model.class_name(key) == key:
            request.dismissed = storage.encode(model.export_class(key))
            model.hold_as(key, proposed=True, alert=True)
            model.dismiss(key)

    def _take_out_of_model(self, model: SkeletonClassifier) -> None:
        for request in [each for each in reversed(self.requests) if each.is_in_model]:
            request.is_in_model = False
            with contextlib.suppress(SkelError):  # it has become final
                model.forget(request.key)

    def carried_out(self, model: SkeletonClassifier) -> SkeletonClassifier:
        """A copy of the model that has itself accepted, merged and renamed as the answers say."""
        copy, shown = SkeletonClassifier.from_state(model.to_state()), ClassView(model, self.groups)
        for info in [info for info in shown.classes if info.name in self.groups]:
            first, *others = shown.members(info.name)
            for name in {first, *others}.intersection(self._excused()):
                copy.hold_as(name, proposed=True, alert=True)
            with contextlib.suppress(SkelError):  # it has no room for another known class
                if info.status == "known" and copy.class_name(first, proposed=True) is not None:
                    copy.accept(first)
                for name in others:
                    copy.merge(name, first)
                copy.set_alert(first, info.alert)
            for name in (*info.aliases, info.name):
                with contextlib.suppress(SkelError):  # that of a proposal which has gone
                    copy.rename(first, name)
        return copy

    def _that_changed(self, name: Label) -> list[Request]:
        done = (request for request in self.requests if request.did and request.answer)
        return [request for request in done if self.groups[request.was] is self.groups.get(name)]

    def that_joined(self, name: Label) -> list[str]:
        """The answers that merged away this very name, or else all that made its class."""
        own = self._that_changed(name)
        founding = next((done for done in own if done.verb in _FOUNDING), None)
        merges = [done for done in own if done.did != "changed" and done is not founding]
        chosen = [done for done in merges if done.was == name]
        return [done.answer for done in chosen or (merges if founding is None else own)]

    def was_merged_away(self, name: Label) -> bool:
        is_merged = any((done.did, done.was) == ("merged", name) for done in self.requests)
        return is_merged and self.groups[name].name != name

    def that_asked(self, verb: Verb, name: Label) -> list[str]:
        return [done.answer for done in self._that_changed(name) if done.verb == verb]

    def adopt(self, model: SkeletonClassifier, other: ClassView, name: Label, old: Self) -> None:
        """Take on a fault of another model, so that the answers which made it can be undone."""
        own = [r for r in old.requests if r.verb in _FOUNDING and other.class_name(r.key) == name]
        for member in other.members(name):
            exported = other.model.export_class(member)
            if any(request.stands for request in own):
                key = model.adopt_proposal(exported | ({} if is_numbered(member) else {"name": ""}))
                self.requests += [replace(r, verb="name", key=key, is_in_model=False) for r in own]
            else:
                model.adopt_class(exported, name)

    def to_state(self) -> list[Any]:
        groups = [group for name, group in self.groups.items() if name == group.name]
        state = [groups, list(self.learnt.items()), self._turned, self.latest, self.requests]
        return list(msgspec.to_builtins(state, builtin_types=[bytes], enc_hook=plain))

    @classmethod
    def from_state(cls, state: list[Any], model: SkeletonClassifier) -> Self:
        answers = cls()
        if len(state) == 3:
            state = [[], [], [], state[1], _requests_of_format_2(state[0], model)]
        groups, learnt, answers._turned, answers.latest, answers.requests = msgspec.convert(
            state, _State
        )
        answers.groups = {name: group for group in groups for name in group.names}
        answers.learnt = dict(learnt)
        answers.spare(model)
        return answers


_State = tuple[
    list[Group],
    list[tuple[Label, Standing]],
    list[Label],
    list[Label | None],
    list[Request],
]


def _requests_of_format_2(answered: list[Any], model: SkeletonClassifier) -> list[Any]:
    """Format 2 kept the proposals that each alert's answer had merged or accepted."""
    requests = []
    for alert, merged, accepted in answered:
        for key in [accepted, *merged]:
            if (now := model.class_name(key, proposed=False)) is not None:
                fault = model.class_name(now, alerting=True)
                verb: Verb = "normal" if fault is None else "name"
                requests.append(Request("", verb, key, now, alert, is_in_model=True))
    return list(msgspec.to_builtins(requests))
