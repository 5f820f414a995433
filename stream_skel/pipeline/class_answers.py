"""What the answers that stand do to one classifier.

Each answer leaves requests here. When one is taken back, the model is wound back to before it, and
the later requests are carried out again. So it ends as if that answer had never been given.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, Literal, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.model import SkeletonClassifier
from stream_skel.model.inputs import plain
from stream_skel.model.records import ClassInfo, Label
from stream_skel.pipeline.library.answers import MAX_ANSWERS
from stream_skel.pipeline.library.faults import Library

_LATEST = 32  # how many of the latest readings `close` calls normal
_VERY_LATEST = 7  # so many readings show whether a fault has only just ended
_NUMBERED = re.compile(r"(new|class)-(p\d+-)?\d+")

Verb = Literal["name", "normal", "accept", "rename", "merge", "flag", "unflag", "dismiss"]
_FOUNDING = ("name", "accept")


def is_numbered(name: Label | None) -> bool:
    """Whether it is a name such as "new-3", which means something else on every source."""
    return _NUMBERED.fullmatch(str(name)) is not None


def first_name(model: SkeletonClassifier, name: Label) -> Label:
    """The name of the proposal that a class grew from, which outlasts every undo; or its own."""
    info = model.describe(name)
    return plain(
        info.name if is_numbered(info.name) else next(filter(is_numbered, info.aliases), info.name)
    )


class Request(msgspec.Struct, omit_defaults=True):
    """What one answer asks of one class."""

    answer: str
    verb: Verb
    """`name` makes a class with no name a part of a fault, and `normal` makes a proposal a part of
    a healthy class. A named class is never changed so: a false page must not hide a fault."""
    key: Label
    """The class, by the name that it had then."""
    name: Label | None = None
    alert: str = ""
    """The alert that was answered, if the answer was to one."""
    by_sensors: bool = False
    """Whether only sensors in trouble opened that alert."""
    stands: bool = True
    brought: bool = False
    """Whether the proposal came with the answer, from another monitor, and so goes with it."""
    dismissed: bytes = b""
    """The proposal, while it is dropped."""


class _Step(msgspec.Struct, array_like=True):
    """A request, with all the names that its fault has today."""

    verb: Verb
    keys: list[Label]
    """The names that the class may have, the present one last."""
    names: list[Label]
    """The names that it is to get, or those of the class that it is to join."""
    answer: str = ""
    """Empty for a step that no request asked for, and that follows from the library."""


class _Done(msgspec.Struct, array_like=True):
    """What a step did to the model, so that it can be wound back."""

    step: _Step
    how: Literal["nothing", "joined", "renamed", "flagged"] = "nothing"
    """An accept and a merge are both `joined`, which the model itself can take back."""
    was: Label = ""
    """The class's name before."""
    added: list[Label] = []
    """The names that a rename brought."""


class ClassAnswers:
    def __init__(self) -> None:
        self.requests: list[Request] = []
        self._done: list[_Done] = []
        self._latest: list[Label | None] = []
        """The classes of the latest readings."""
        self._by_sensors: list[Label] = []
        """Those of `known_by_sensors` whose requests are gone."""

    def follow(self, labels: np.ndarray) -> None:
        self._latest = (self._latest + labels[-_LATEST:].tolist())[-_LATEST:]

    def lingering(self, model: SkeletonClassifier) -> list[Label]:
        """The proposal that most of the latest readings are still of, if there is one."""
        names = [model.class_name(name, proposed=True) for name in self._latest]
        name = max(names, key=names.count, default=None)
        most = all(2 * part.count(name) > len(part) for part in (names, names[-_VERY_LATEST:]))
        return [name] if most and name is not None else []

    def settle(self, model: SkeletonClassifier, library: Library) -> None:
        """Bring the model into line with the list of answers."""
        for request in self.requests:
            if request.answer in library.answers:
                request.stands = library.answers.stands(request.answer, request.alert)
        asked = [each for each in self.requests if each.stands and each.verb != "dismiss"]
        steps, kept = [_step(request, library) for request in asked], 0
        while kept < min(len(steps), len(self._done)) and self._done[kept].step == steps[kept]:
            kept += 1
        for request in self.requests:
            if request.verb == "dismiss" and _settle_dismissal(model, request):
                kept = 0
        while len(self._done) > kept:
            _wind_back(model, self._done.pop())
        for request in self.requests:
            if request.brought:
                _settle_dismissal(model, request)
        self._done += [_try(model, step) for step in steps[kept:]]
        self._follow_faults(model, library)
        for request in self.requests[:-MAX_ANSWERS]:  # these become final
            self._by_sensors += self._founded_by_sensors([request])
            if request.stands and request.verb != "dismiss":
                del self._done[0]
        del self.requests[:-MAX_ANSWERS]
        self._by_sensors = [key for key in self._by_sensors if model.class_name(key) is not None]

    @contextlib.contextmanager
    def wound_back(self, model: SkeletonClassifier, library: Library) -> Iterator[list[Label]]:
        """For a look at the model as if nothing had been answered. Gives the classes that were."""
        answered = list(dict.fromkeys(done.was for done in self._done if done.how != "nothing"))
        while self._done:
            _wind_back(model, self._done.pop())
        try:
            yield answered
        finally:
            self.settle(model, library)

    def _follow_faults(self, model: SkeletonClassifier, library: Library) -> None:
        """A fault's class is renamed, merged or made healthy with it, whatever made that class."""
        for old, new in library.aliases.items():
            if model.class_name(old, proposed=False, alerting=True) == old:
                verb: Verb = "rename" if model.class_name(new) in (None, old) else "merge"
                self._done.append(_try(model, _Step(verb, [old], [new])))
        for name in sorted(library.healthy, key=str):
            if model.class_name(name, proposed=False, alerting=True) is not None:
                self._done.append(_try(model, _Step("unflag", [name], [])))

    def changed(self, model: SkeletonClassifier) -> list[Label]:
        """The classes that answers have changed. No other can lose a name."""
        names = dict.fromkeys(model.class_name(done.was) for done in self._done)
        return [name for name in names if name is not None]

    def that_joined(self, model: SkeletonClassifier, name: Label) -> list[str]:
        """The answers that merged away this very name, or else all that made its class."""
        now = model.class_name(name)
        own = [d for d in self._done if d.how != "nothing" and model.class_name(d.was) == now]
        founding = next((d for d in own if d.step.verb in _FOUNDING), None)
        merges = [d for d in own if d.how == "joined" and d is not founding]
        chosen = [d for d in merges if d.was == name] or (merges if founding is None else own)
        return [done.step.answer for done in chosen if done.step.answer]

    def was_merged_away(self, model: SkeletonClassifier, name: Label) -> bool:
        return model.class_name(name) != name and any(
            (done.how, done.was) == ("joined", name) and not done.added for done in self._done
        )

    def that_asked(self, model: SkeletonClassifier, verb: Verb, name: Label) -> list[str]:
        own = (done for done in self._done if done.step.verb == verb and done.how != "nothing")
        ids = [done.step.answer for done in own if model.class_name(done.was) == name]
        return list(filter(None, ids))

    def _founded_by_sensors(self, requests: list[Request]) -> list[Label]:
        founders = {done.was for done in self._done if done.how == "joined" and done.added}
        return [r.key for r in requests if r.stands and r.by_sensors and r.key in founders]

    def known_by_sensors(self, model: SkeletonClassifier) -> set[Label | None]:
        """The classes that answers founded from alerts which only sensors in trouble opened."""
        keys = [*self._by_sensors, *self._founded_by_sensors(self.requests)]
        return set(map(model.class_name, keys)) - {None}

    def adopt(
        self, model: SkeletonClassifier, other: SkeletonClassifier, name: Label, old: Self
    ) -> None:
        """Take on a fault of another model, so that the answers which made it can be undone."""
        exported = other.export_class(name)
        own = [r for r in old.requests if r.verb in _FOUNDING and other.class_name(r.key) == name]
        if any(request.stands and request.name is not None for request in own):
            key = model.adopt_proposal(exported | {"name": ""})
            self.requests += [replace(request, verb="name", key=key) for request in own]
        else:
            model.adopt_class(exported, name)
            self._by_sensors += [name] if name in old.known_by_sensors(other) else []

    def to_state(self) -> list[Any]:
        state = [self._done, list(map(plain, self._latest)), self._by_sensors, self.requests]
        return list(msgspec.to_builtins(state, builtin_types=[bytes], enc_hook=plain))

    @classmethod
    def from_state(cls, state: list[Any], model: SkeletonClassifier) -> Self:
        answers = cls()
        if len(state) == 3:
            state = _from_format_2(state, model)
        kind = tuple[list[_Done], list[Label | None], list[Label], list[Request]]
        answers._done, answers._latest, answers._by_sensors, answers.requests = msgspec.convert(
            state, kind
        )
        return answers


def _from_format_2(state: list[Any], model: SkeletonClassifier) -> list[Any]:
    """Format 2 kept the proposals that each alert's answer had merged or accepted."""
    done, requests = [], []
    for alert, merged, accepted in state[0]:
        for key in [accepted, *merged]:
            if (now := model.class_name(key, proposed=False)) is not None:
                fault = model.class_name(now, alerting=True)
                names = [] if fault is None else [fault]
                requests.append(Request("", "name" if names else "normal", key, fault, alert))
                step = _Step(requests[-1].verb, [key], names)
                done.append(_Done(step, "joined", key, names if key == accepted else []))
    by_sensors = [name for name in state[2] if name is not None]
    return list(msgspec.to_builtins([done, state[1], by_sensors, requests]))


def _step(request: Request, library: Library) -> _Step:
    names = [] if request.name is None else [request.name]
    if request.name is not None and request.verb != "rename":
        names = library.all_names(request.name)
    return _Step(request.verb, library.all_names(request.key), names, request.answer)


def check(model: SkeletonClassifier, request: Request, library: Library) -> None:
    """Raise if the model would refuse it now."""
    _wind_back(model, _carry_out(model, _step(request, library)))


def _try(model: SkeletonClassifier, step: _Step) -> _Done:
    """An answer stands even if its class is gone, or the model has no room for it."""
    try:
        return _carry_out(model, step)
    except SkelError:
        return _Done(step)


def _find(model: SkeletonClassifier, names: list[Label]) -> Label | None:
    found = (model.class_name(name) for name in reversed(names))
    return next((name for name in found if name is not None), None)


def _carry_out(model: SkeletonClassifier, step: _Step) -> _Done:
    key, into = _find(model, step.keys), _find(model, step.names)
    info = model.describe(step.keys[-1] if key is None else key)
    was, is_proposal, verb = plain(info.name), info.status == "proposed", step.verb
    if verb in ("flag", "unflag"):
        model.set_alert(was, verb == "flag")
        return _Done(step, "nothing" if info.alert == (verb == "flag") else "flagged", was)
    is_nameless = is_proposal or (verb == "name" and info.alert and is_numbered(was))
    if verb in ("name", "normal") and not is_nameless:
        return _Done(step)
    if verb == "normal":
        into = _healthy_class(model, info)
    elif verb == "name" and into not in (None, was):
        into = model.class_name(into, proposed=False, alerting=True)
    elif verb != "merge":
        return _give_names(model, step, was, accept=is_proposal and verb != "rename")
    if into is None:
        raise SkelError(
            f"There is no class for {was!r} to join. `stream-skel classes list` names them."
        )
    model.merge(was, into)
    return _Done(step, "joined", was)


def _give_names(model: SkeletonClassifier, step: _Step, was: Label, accept: bool) -> _Done:
    """The class gets its fault's earlier names too, for late labels."""
    *aliases, name = step.names or [was]
    added = [each for each in (*aliases, name) if model.class_name(each) is None]
    if accept or step.verb == "accept":
        model.accept(was, name)
    for each in [*(alias for alias in aliases if alias in added), name]:
        model.rename(was, each)
    return _Done(step, "joined", was, [name]) if accept else _Done(step, "renamed", was, added)


def _wind_back(model: SkeletonClassifier, done: _Done) -> None:
    with contextlib.suppress(SkelError):  # its class has gone since
        if done.how == "joined":
            model.take_back(done.was)
        elif done.how == "renamed":
            model.rename(done.was, done.was)
            model.drop_aliases(done.added)
        elif done.how == "flagged":
            model.set_alert(done.was, done.step.verb != "flag")


def _settle_dismissal(model: SkeletonClassifier, request: Request) -> bool:
    """Drop the proposal or bring it back, if need be. Gives whether that has happened."""
    is_unwanted = request.stands != request.brought
    if is_unwanted == bool(request.dismissed):
        return False
    try:
        if is_unwanted:
            exported = model.export_class(request.key) | {"name": str(request.key)}
            model.dismiss(request.key)
            request.dismissed = storage.encode(exported)
        else:
            packed, request.dismissed = request.dismissed, b""
            model.adopt_proposal(storage.decode(packed, "The proposal"))
    except SkelError:
        return False
    return True


def _healthy_class(model: SkeletonClassifier, proposal: ClassInfo) -> Label | None:
    """The nearest class if it is healthy, or else the largest healthy one."""
    healthy = [info for info in model.classes if not info.alert]
    best = max(healthy, key=lambda info: (info.name == proposal.nearest, info.size), default=None)
    return None if best is None else best.name
