"""The classifier's calls that tell of its classes, and change nothing."""

import dataclasses

import numpy as np

from stream_skel.model import (
    insight,
    text_columns,
)
from stream_skel.model.core import Core, locked
from stream_skel.model.records import ClassInfo, Counts, Drift, Feature, Geometry, Label


class InspectionCalls(Core):
    @property
    @locked
    def readings(self) -> int:
        """Readings observed since the bootstrap."""
        return int(self._engine.bank.head["clock"])

    @property
    @locked
    def expected_false_alarms(self) -> float:
        """The share of ordinary readings that the seed batch suggests will be unknown."""
        return self._engine.expected_false_alarms

    @property
    @locked
    def held_out_novelty(self) -> np.ndarray:
        """Of each row of the last seed, by skeletons fitted without it. It is not saved."""
        return self._engine.held_out

    @property
    @locked
    def classes(self) -> list[ClassInfo]:
        """Known and proposed classes, oldest first."""
        return list(map(self._describe, self._engine.register.taken()))

    @property
    @locked
    def known_names(self) -> set[Label]:
        """The names and aliases of the known classes: the labels that would add no class."""
        register = self._engine.register
        proposed = register.bank.classes["proposed"].tolist()
        return {name for name, slot in register.slots.items() if not proposed[slot]}

    @property
    @locked
    def proposals(self) -> list[ClassInfo]:
        """The proposed classes, oldest first."""
        return list(map(self._describe, self._engine.register.taken(proposed=True)))

    @property
    @locked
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
            factorisations=int(head["factorisations"]),
        )

    @locked
    def class_name(
        self, name: Label | None, *, proposed: bool | None = None, alerting: bool | None = None
    ) -> Label | None:
        """Today's name of the class that has a name or alias; None if there is none.

        Given `proposed` or `alerting`, it is also None unless the class is so, or is not so.
        """
        register = self._engine.register
        slot = register.slots.get(name)  # type: ignore[arg-type]
        if slot is None:
            return None
        class_ = register.bank.classes[slot]
        if proposed is not None and proposed != bool(class_["proposed"]):
            return None
        return register.names[slot] if alerting in (None, bool(class_["alert"])) else None

    @locked
    def may_become_fault(self, label: Label | None) -> bool:
        """Whether a label that is new or healthy may turn out to name an older proposal."""
        register = self._engine.register
        classes, slot = register.bank.classes, register.slots.get(label)  # type: ignore[arg-type]
        if slot is None:
            return bool(classes["proposed"].any())
        older = classes["serial"] < classes[slot]["serial"]
        return not classes[slot]["alert"] and bool(classes["proposed"][older].any())

    @locked
    def describe(self, name: Label) -> ClassInfo:
        """One class, by its name or an alias."""
        return self._describe(self._engine.register.find(name))

    def _describe(self, slot: int) -> ClassInfo:
        engine = self._engine
        return self._text.described(insight.describe(engine.register, engine.features, slot))

    @locked
    def departure(self, name: Label) -> dict[Feature, float]:
        """A class's signed standard deviations from the nearest healthy one, largest first."""
        register = self._engine.register
        return insight.contrast(register, self._engine.features, register.find(name), True)[1]

    @locked
    def drift(self, name: Label) -> Drift:
        """How far a class has moved, spread and turned since it was learnt."""
        register = self._engine.register
        drift = insight.drift(register, self._engine.features, register.find(name))
        return dataclasses.replace(drift, features=text_columns.moves_by_feature(drift.features))

    @locked
    def geometry(self) -> Geometry:
        """The skeletons and CR as arrays, for drawing. `column_features` names their columns."""
        return insight.geometry(self._engine.register)

    @property
    @locked
    def column_features(self) -> tuple[Feature, ...]:
        """The feature behind each column of the skeletons. A text feature has several."""
        return tuple(map(text_columns.feature_of, self._engine.features))
