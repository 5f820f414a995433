"""How well readings were named and ranked when some of their classes were new to the model."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import roc_auc_score

Figures = dict[str, float | None]
"""Measures by name. One that has nothing to count is None."""


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def mean_figures(trials: Sequence[Figures]) -> Figures:
    """Each measure's mean over the trials that have it."""
    found = {name: [x for trial in trials if (x := trial[name]) is not None] for name in trials[0]}
    return {name: share(sum(values), len(values)) for name, values in found.items()}


class Naming(NamedTuple):
    """Counts of readings, except for `names` and `new_classes`."""

    readings: int
    matched: int
    unknown: int
    new: int
    caught: int
    false_alarms: int
    names: int
    new_classes: int

    @classmethod
    def total(cls, parts: Iterable["Naming"]) -> "Naming":
        return cls(*map(sum, zip(*parts, strict=True)))

    def figures(self) -> Figures:
        return {
            "readings": self.readings,
            "matched": share(self.matched, self.readings),
            "unknown": share(self.unknown, self.readings),
            "names": self.names,
            "new_classes": self.new_classes,
            "caught": share(self.caught, self.new),
            "false_alarms": share(self.false_alarms, self.readings - self.new),
        }


def naming(truth: Iterable[Any], answers: Iterable[Any], known: Collection[Any]) -> Naming:
    """Score one answer a reading: a class in `known`, a name that the model made up, or None.

    A made-up name is right for one new class at most, and a new class has one right name, so
    neither rejecting everything nor inventing many names scores well.

    >>> naming("aaxxx", ["a", None, "new-1", "new-1", "new-2"], known={"a"}).matched
    3
    """
    pairs = Counter(zip(truth, answers, strict=True))
    made_up = {answer for _, answer in pairs if answer is not None and answer not in known}
    new_classes = {label for label, _ in pairs if label not in known}
    overlap = np.array([[pairs[label, name] for name in made_up] for label in new_classes], ndmin=2)
    paired = int(overlap[linear_sum_assignment(overlap, maximize=True)].sum())
    alarms = [(label, n) for (label, answer), n in pairs.items() if answer not in known]
    return Naming(
        readings=pairs.total(),
        matched=paired + sum(pairs[label, label] for label in known),
        unknown=sum(n for (_, answer), n in pairs.items() if answer is None),
        new=sum(n for (label, _), n in pairs.items() if label in new_classes),
        caught=sum(n for label, n in alarms if label in new_classes),
        false_alarms=sum(n for label, n in alarms if label in known),
        names=len(made_up),
        new_classes=len(new_classes),
    )


def auroc(new: np.ndarray, novelty: Any) -> float | None:
    """The chance that a new reading outscores one of a known class; a tie counts as half."""
    if new.all() or not new.any():
        return None
    return float(roc_auc_score(new, np.nan_to_num(np.asarray(novelty, float))))
