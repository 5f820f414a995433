"""The classifier's calls by which an operator changes its classes."""

import copy
import math
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model import (
    inputs,
    rebaselining,
    transfer,
    undoing,
)
from stream_skel.model.core import Core, locked
from stream_skel.model.frames import table_of
from stream_skel.model.records import Feature, Label


class OperatorCalls(Core):
    """A change either happens whole, or raises `SkelError` and leaves the model as it was."""

    @property
    @locked
    def follows_drift(self) -> bool:
        """Whether known classes move with unlabelled readings. Turn it off where drift has
        already been taken off the readings."""
        return not self._engine.bank.head["still_means"]

    @follows_drift.setter
    @locked
    def follows_drift(self, follows: bool) -> None:
        self._engine.bank.head["still_means"] = not follows

    @property
    @locked
    def proposal_prefix(self) -> str:
        """What a proposal's name starts with, before its number."""
        return self._engine.register.prefix

    @proposal_prefix.setter
    @locked
    def proposal_prefix(self, prefix: str) -> None:
        if not (isinstance(prefix, str) and inputs.is_storable(prefix)):
            raise SkelError(f"The prefix is {prefix!r}. Give text.")
        self._engine.register.prefix = str(prefix)

    @locked
    def number_on_from(self, earlier: "OperatorCalls") -> None:
        """Give no later proposal a name that one of another model has had."""
        register = self._engine.register
        register.last_number = max(register.last_number, earlier._engine.register.last_number)

    @locked
    def undo_drift(self, features: Sequence[Feature]) -> list[Label]:
        """Put the healthy classes back where they were first learnt, in these numeric features.

        Gives the proposals that then lie within them, which are dropped.
        """
        columns = self._engine.features
        for feature in set(features).difference(columns):
            raise SkelError(f"{feature!r} is no numeric feature. Choose among `numeric_features`.")
        return undoing.undo_drift(self._engine.register, list(map(columns.index, features)))

    @locked
    def accept(self, proposal: Label, name: Label | None = None) -> None:
        """Make a proposal a known class. Its alert flag stays on."""
        register = self._engine.register
        slot = register.find_proposal(proposal, "Use `rename` to change its name.")
        label = register.name(slot) if name is None else register.check_free(name, slot)
        register.check_room(1)
        register.accept(slot, label)

    @locked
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

    @locked
    def rename(self, name: Label, new_name: Label) -> None:
        """Rename a class or a proposal. The old name stays as an alias for late labels."""
        register = self._engine.register
        slot = register.find(name)
        register.rename(slot, register.check_free(new_name, slot))

    @locked
    def dismiss(self, proposal: Label) -> None:
        """Drop a proposal and its readings. If it goes on, it returns under a new name."""
        register = self._engine.register
        register.remove(register.find_proposal(proposal, "Use `forget` to take back an accept."))

    @locked
    def forget(self, name: Label) -> None:
        """Take back an accept or a merge: what was a proposal is that proposal again.

        Given a merged name, it takes back that merge. Given a class, it takes back every merge
        into it, and its accept.
        """
        undoing.forget(self._engine.register, name)

    @locked
    def take_back(self, name: Label) -> None:
        """Take back only the latest accept or merge of the class that then had this name."""
        undoing.take_back(self._engine.register, name)

    @locked
    def drop_aliases(self, aliases: Sequence[Label]) -> None:
        """Free these earlier names of classes."""
        register = self._engine.register
        for alias in aliases:
            if alias in register.slots and register.names[register.slots[alias]] != alias:
                del register.slots[alias]

    @locked
    def set_alert(self, name: Label, on: bool) -> None:
        """Set whether a known class's readings count toward an alert."""
        register = self._engine.register
        class_ = register.bank.classes[register.find(name)]
        if class_["proposed"] and not on:
            raise SkelError(
                f"{name!r} is a proposal, and those always alert. Accept or merge it first."
            )
        class_["alert"] = bool(on)

    @locked
    def rebaseline(self, X: Any) -> None:
        """Relearn the healthy classes and the threshold from recent readings. Faults stay."""
        engine, text = self._engine, copy.deepcopy(self._text)
        rows, words = text.rows(table_of(X, self.features), engine.features)
        inputs.screen(rows, engine.features, empty_ok=True)
        if text.features:
            text.take_as_seen(list(compress(words, ~self._of_named_faults(rows))))
            text.fill(rows, words)
        rebaselining.rebaseline(engine, rows[~np.isnan(rows).all(1)])
        self._text = text

    def _of_named_faults(self, rows: np.ndarray) -> np.ndarray:
        bank = self._engine.bank
        owners, novelty, _ = self._engine.predict(rows)
        return (bank.classes["alert"][owners] != 0) & (novelty <= 1)

    @locked
    def add_features(self, usual: Mapping[Feature, float]) -> None:
        """Take on numeric features, each with a usual value. A `rebaseline` must follow."""
        inputs.check_names(list(usual))
        inputs.check_features([*self._engine.features, *usual])
        inputs.check_features([*self.text_features, *usual])
        values = dict(zip(usual, inputs.values_of(dict(usual), list(usual)), strict=True))
        for feature, value in values.items():
            if math.isnan(value):
                raise SkelError(f"Feature {feature!r} has no usual value. Give a number.")
        self._engine.add_features(values)

    @locked
    def export_class(self, name: Label) -> dict[str, Any]:
        """A class's skeletons, for `adopt_class` on a model that grew from the same bootstrap."""
        register = self._engine.register
        return transfer.export_class(self._engine, register.find(name))

    @locked
    def adopt_class(self, exported: dict[str, Any], name: Label) -> None:
        """Learn exported skeletons as the known class `name`, with any twin proposal."""
        transfer.adopt_class(self._engine, exported, name)

    @locked
    def adopt_proposal(self, exported: dict[str, Any]) -> Label:
        """Learn exported skeletons as a proposal, and give its name: the exported one, if free."""
        return self._engine.register.name(transfer.adopt_proposal(self._engine, exported))
