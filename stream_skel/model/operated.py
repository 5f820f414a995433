"""The classifier's calls for an operator: look at its classes, change them, save and load."""

import os
from typing import Any, Self

import numpy as np

from stream_skel import storage
from stream_skel.errors import ModelFileError, SkelError
from stream_skel.model import inputs, insight, state, transfer, undoing
from stream_skel.model.engine import Engine
from stream_skel.model.frames import Table
from stream_skel.model.records import ClassInfo, Counts, Drift, Feature, Geometry, Label


class Operated:
    """A change either happens whole, or raises `SkelError` and leaves the model as it was."""

    _engine: Engine

    @property
    def features(self) -> tuple[Feature, ...]:
        """The features' names, in the order of an array's columns."""
        return self._engine.features

    @property
    def readings(self) -> int:
        """Readings observed since the bootstrap."""
        return int(self._engine.bank.head["clock"])

    @property
    def expected_false_alarms(self) -> float:
        """The share of ordinary readings that the seed batch suggests will be unknown."""
        return self._engine.expected_false_alarms

    @property
    def proposal_prefix(self) -> str:
        """What a proposal's name starts with, before its number."""
        return self._engine.register.prefix

    @proposal_prefix.setter
    def proposal_prefix(self, prefix: str) -> None:
        if not (isinstance(prefix, str) and inputs.is_storable(prefix)):
            raise SkelError(f"The prefix is {prefix!r}. Give text.")
        self._engine.register.prefix = str(prefix)

    @property
    def classes(self) -> list[ClassInfo]:
        """Known and proposed classes, oldest first."""
        register = self._engine.register
        return [insight.describe(register, self.features, slot) for slot in register.taken()]

    @property
    def known_names(self) -> set[Label]:
        """The names and aliases of the known classes: the labels that would add no class."""
        register = self._engine.register
        proposed = register.bank.classes["proposed"].tolist()
        return {name for name, slot in register.slots.items() if not proposed[slot]}

    @property
    def proposals(self) -> list[ClassInfo]:
        """The proposed classes, oldest first."""
        register = self._engine.register
        return [insight.describe(register, self.features, slot) for slot in register.taken(True)]

    @property
    def counts(self) -> Counts:
        engine, head = self._engine, self._engine.bank.head
        return Counts(
            readings=self.readings,
            cr_size=len(insight.cr_places(engine.bank)),
            cr_capacity=engine.settings.cr_capacity,
            rounds=engine.rounds,
            round_seconds=engine.round_seconds,
            proposals_made=engine.register.proposals_made,
            first_order_steps=int(head["first_order_steps"]),
            exact_steps=int(head["exact_steps"]),
        )

    def describe(self, name: Label) -> ClassInfo:
        """One class, by its name or an alias."""
        register = self._engine.register
        return insight.describe(register, self.features, register.find(name))

    def drift(self, name: Label) -> Drift:
        """How far a class has moved, spread and turned since it was learnt."""
        register = self._engine.register
        return insight.drift(register, self.features, register.find(name))

    def geometry(self) -> Geometry:
        """The skeletons and CR as arrays, for drawing."""
        return insight.geometry(self._engine.register)

    def accept(self, proposal: Label, name: Label | None = None) -> None:
        """Make a proposal a known class. Its alert flag stays on."""
        register = self._engine.register
        slot = register.find_proposal(proposal, "Use `rename` to change its name.")
        label = register.name(slot) if name is None else register.check_free(name, slot)
        register.check_room(1)
        register.accept(slot, label)

    def merge(self, name: Label, into: Label) -> None:
        """Make a proposal or a class a part of another. Its name becomes an alias."""
        register = self._engine.register
        slot, heir = register.find(name), register.find(into)
        proposed = register.bank.classes["proposed"]
        if slot == heir:
            raise SkelError(f"{name!r} and {into!r} are one class already.")
        if proposed[heir] and not proposed[slot]:
            raise SkelError(
                f"{into!r} is only a proposal. Accept it first, or merge it into {name!r}."
            )
        # The end of a warm-up fits every skeleton anew, so a merge before it cannot be undone.
        register.merge(slot, heir, for_good=self._engine.warming)

    def rename(self, name: Label, new_name: Label) -> None:
        """Rename a class or a proposal. The old name stays as an alias for late labels."""
        register = self._engine.register
        slot = register.find(name)
        register.rename(slot, register.check_free(new_name, slot))

    def dismiss(self, proposal: Label) -> None:
        """Drop a proposal and its readings. If it goes on, it returns under a new name."""
        register = self._engine.register
        register.remove(register.find_proposal(proposal, "Use `forget` to take back an accept."))

    def forget(self, name: Label) -> None:
        """Take back an accept or a merge: what was a proposal is that proposal again.

        Given a merged name, it takes back that merge. Given a class, it takes back every merge
        into it, and its accept.
        """
        undoing.forget(self._engine.register, name)

    def set_alert(self, name: Label, on: bool) -> None:
        """Set whether a known class's readings count toward an alert."""
        register = self._engine.register
        class_ = register.bank.classes[register.find(name)]
        if class_["proposed"] and not on:
            raise SkelError(
                f"{name!r} is a proposal, and those always alert. Accept or merge it first."
            )
        class_["alert"] = bool(on)

    def rebaseline(self, X: Any) -> None:
        """Relearn the healthy classes and the threshold from recent readings. Faults stay."""
        rows = Table(X, self.features).rows(self.features)
        inputs.screen(rows, self.features, empty_ok=True)
        transfer.rebaseline(self._engine, rows[~np.isnan(rows).all(1)])

    def export_class(self, name: Label) -> dict[str, Any]:
        """A class's skeletons, for `adopt_class` on a model that grew from the same bootstrap."""
        register = self._engine.register
        return transfer.export_class(self._engine, register.find(name))

    def adopt_class(self, exported: dict[str, Any], name: Label) -> None:
        """Learn exported skeletons as the known class `name`, with any twin proposal."""
        transfer.adopt_class(self._engine, exported, name)

    def to_state(self) -> dict[str, Any]:
        """The whole model as plain values and arrays."""
        return state.to_state(self._engine)

    @classmethod
    def from_state(cls, stored: dict[str, Any]) -> Self:
        model = cls.__new__(cls)
        model._engine = state.from_state(stored)
        vars(model).update(vars(model._engine.settings))
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file in one step. A loaded model continues with identical decisions."""
        stored = self.to_state()
        state.from_state(stored)  # a file that would not open must not replace one that does
        storage.write(path, {"classifier": stored})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        document = storage.read(path)
        if "classifier" not in document:
            raise ModelFileError(
                f"{path} holds a model for each source, or features made from time. "
                "Open it with `stream_skel.pipeline.pipeline.Pipeline.load`."
            )
        return cls.from_state(document["classifier"])
