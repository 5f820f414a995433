"""A read-only view of a pipeline, for metrics. Read it while holding `Pipeline.lock`."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from stream_skel.model.records import Label, Status

if TYPE_CHECKING:
    from stream_skel.model import SkeletonClassifier

NOVELTY_BOUNDS = (0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 4.0, 10.0, 100.0)


@dataclass
class Tally:
    """A pipeline's totals in this process. They are no part of its state."""

    novelty: np.ndarray = field(default_factory=lambda: np.zeros(len(NOVELTY_BOUNDS) + 1, int))
    """Judged readings up to each of `NOVELTY_BOUNDS` and over the last; not cumulative."""
    novelty_sum: float = 0.0
    labelled: int = 0
    correct: int = 0
    """Labelled readings whose decision, made before the label was learnt, named that class."""
    refusals: Counter[str] = field(default_factory=Counter)
    events: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class SourceStatus:
    """One source that has had a reading in this pipeline."""

    name: str | None
    """None where the model has no `by`."""
    model: "SkeletonClassifier | None"
    """None until a new source has warmed up."""
    warming: bool
    readings: int
    """Since the bootstrap. A source has gone silent when this stands still."""
    decisions: Counter[tuple[Status, Label | None]]
    """In this process, under each class's name at the time."""
    alert: str | None
    """The open alert's id."""
    alert_class: Label | None
    missing: tuple[str, ...]
    """Columns that have been absent for much longer than they ever were in the seed."""
    frozen: tuple[str, ...]
    """Columns that have repeated one value for much longer than they ever did in the seed."""
