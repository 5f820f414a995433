"""What an operator's answer does to the proposals behind an alert, and how it is taken back."""

import contextlib
from typing import Any, Self

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model import SkeletonClassifier
from stream_skel.model.inputs import plain
from stream_skel.model.records import ClassInfo, Label
from stream_skel.pipeline.alerts.ledger import Ledger
from stream_skel.pipeline.stage import Answer

_LATEST = 32  # readings that `close` calls normal
_VERY_LATEST = 7  # of them, which show whether a fault has only just ended
_REMEMBERED = 128  # answers that can be taken back, as many as the model's merges


class _Done(msgspec.Struct, array_like=True):
    alert: str
    merged: list[Label]
    """The proposals that became parts of a class."""
    accepted: Label | None = None
    """The proposal that became the fault's class."""


class ClassAnswers:
    """A known class is never changed: a false page must not hide a named fault."""

    def __init__(self) -> None:
        self._done: list[_Done] = []
        self._latest: list[Label | None] = []
        self._by_sensors: list[Label | None] = []

    def follow(self, labels: np.ndarray) -> None:
        self._latest = (self._latest + labels[-_LATEST:].tolist())[-_LATEST:]

    def apply(self, model: SkeletonClassifier, answer: Answer, ledger: Ledger) -> None:
        """`ledger` has the alerts of the source that owns the model."""
        done = _Done(answer.alert, [])
        if answer.kind == "close":
            proposals = [p for p in self._lingering(model) if _is_its_own(p.name, answer, ledger)]
        else:
            proposals = _behind(model, answer)
        # The answer stands even if the model has no room for the class, or the name is not free.
        with contextlib.suppress(SkelError):
            for proposal in proposals:
                if answer.kind != "fault":
                    into = _healthy_class(model, proposal)
                elif model.class_name(answer.name, proposed=False) is None:
                    model.accept(proposal.name, answer.name)
                    done.accepted = plain(proposal.name)
                    kept = [name for name in self._by_sensors if model.class_name(name) is not None]
                    self._by_sensors = kept if answer.surges else [*kept, answer.name]
                    continue
                else:
                    into = model.class_name(answer.name, alerting=True)
                if into is not None:
                    model.merge(proposal.name, into)
                    done.merged.append(plain(proposal.name))
        if done.merged or done.accepted is not None:
            self._done = [*self._done, done][-_REMEMBERED:]

    def _lingering(self, model: SkeletonClassifier) -> list[ClassInfo]:
        """The proposal that most of the latest readings are still of, if there is one."""
        names = [model.class_name(name, proposed=True) for name in self._latest]
        name = max(names, key=names.count, default=None)
        most = all(2 * part.count(name) > len(part) for part in (names, names[-_VERY_LATEST:]))
        return [model.describe(name)] if most and name is not None else []

    def take_back(self, model: SkeletonClassifier, answer: Answer) -> None:
        done = next((done for done in reversed(self._done) if done.alert == answer.alert), None)
        if done is None:
            return
        self._done.remove(done)
        for name in reversed(done.merged):
            with contextlib.suppress(SkelError):  # it has been forgotten, or made final, since
                if model.class_name(name) != name:
                    model.forget(name)
        if done.accepted is not None:
            with contextlib.suppress(SkelError):
                self._unaccept(model, done.accepted)

    def _unaccept(self, model: SkeletonClassifier, accepted: Label) -> None:
        """Later answers that gave the same name keep it: the first of them founds the class."""
        name = model.class_name(accepted, proposed=False)
        if name is None:
            return
        later = [(d, n) for d in self._done for n in d.merged if model.class_name(n) == name]
        model.forget(name)
        for place, (done, proposal) in enumerate(later):
            if place:
                model.merge(proposal, name)
            else:
                model.accept(proposal, name)
                done.merged.remove(proposal)
                done.accepted = proposal

    def known_by_sensors(self, model: SkeletonClassifier) -> set[Label | None]:
        """The classes that answers founded from alerts which only sensors in trouble opened."""
        return set(map(model.class_name, self._by_sensors)) - {None}

    def inherit(self, old: "ClassAnswers") -> None:
        self._by_sensors = old._by_sensors.copy()

    def to_state(self) -> list[Any]:
        return [
            msgspec.to_builtins(self._done),
            list(map(plain, self._latest)),
            self._by_sensors.copy(),
        ]

    @classmethod
    def from_state(cls, state: list[Any]) -> Self:
        answers = cls()
        kind = tuple[list[_Done], list[Label | None], list[Label | None]]
        answers._done, answers._latest, answers._by_sensors = msgspec.convert(state, kind)
        return answers


def _is_its_own(proposal: Label, answer: Answer, ledger: Ledger) -> bool:
    """The latest readings may be another alert's fault, or on a shared model another source's."""
    if ledger.find(answer.alert) is None:
        return proposal in answer.classes
    others = [entry for entry in ledger.entries(resolved=False) if entry.id != answer.alert]
    return not any(proposal in ledger.classes(entry) for entry in others)


def _behind(model: SkeletonClassifier, answer: Answer) -> list[ClassInfo]:
    """The alert's commonest class if it is a proposal, and the proposals that began with it.

    An older proposal that had a few of its readings is another matter, and is left alone.
    """
    names = dict.fromkeys(model.class_name(name, proposed=True) for name in answer.classes)
    proposals = [model.describe(name) for name in names if name is not None]
    commonest = model.class_name(answer.classes[0]) if answer.classes else None
    return [p for p in proposals if p.name == commonest or p.first_seen >= answer.start - _LATEST]


def _healthy_class(model: SkeletonClassifier, proposal: ClassInfo) -> Label | None:
    """The nearest class if it is healthy, or else the largest healthy one."""
    healthy = [info for info in model.classes if not info.alert]
    best = max(healthy, key=lambda info: (info.name == proposal.nearest, info.size), default=None)
    return None if best is None else best.name
