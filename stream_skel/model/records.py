"""What the classifier tells its callers."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

Label = str | int | float | bool
Feature = Hashable
Status = Literal["known", "proposed", "unknown"]
STATUSES: tuple[Status, ...] = ("known", "proposed", "unknown")


# Callers keep these by the million, and a named tuple would keep the garbage collector busy.
class Decision(msgspec.Struct, frozen=True, gc=False):
    """The answer for one reading. A novelty of 1.0 is the threshold. It reads like a tuple."""

    label: Label | None
    status: Status
    novelty: float

    _fields = ("label", "status", "novelty")  # by which pandas names a list's columns

    def __len__(self) -> int:
        return len(self._fields)

    def __getitem__(self, place: int | slice) -> Any:
        return msgspec.structs.astuple(self)[place]

    def __iter__(self) -> Iterator[Any]:
        return iter(self[:])


Sequence.register(Decision)


class Change(NamedTuple):
    """A change of the class system that readings or labels brought about.

    `proposed`: `name` is new. `labelled`: labels that agree made proposal `name` the class `into`.
    `expired`: proposal `name` gave way to another. `added`: a label brought the class `name`.
    """

    row: int
    kind: Literal["proposed", "labelled", "expired", "added"]
    name: Label
    into: Label | None = None
    size: int = 0
    nearest: Label | None = None
    apart: dict[Feature, float] | None = None
    examples: Sequence[dict[Feature, Any]] = ()


class Decisions(NamedTuple):
    """The answers for n rows of d features, as arrays.

    Row i has the label `labels[codes[i]]` (code 0 is None) and the status `STATUSES[status[i]]`.
    `flagged` is its class's alert flag, and true for an unknown reading. For a flagged row, `blame`
    (n, d) has each feature's share of its disturbance of the nearest healthy class: the numeric
    features first, and then the text features.
    """

    codes: np.ndarray
    labels: list[Label | None]
    status: np.ndarray
    novelty: np.ndarray
    flagged: np.ndarray
    blame: np.ndarray
    changes: list[Change]

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """What the learner's kernel fills in."""
        return self.codes, self.status, self.novelty, self.flagged, self.blame


@dataclass(frozen=True)
class Drift:
    """How far a class is from its anchor, the shape that it had when it was first learnt."""

    shift: float
    """The move of the mean, in the anchor's standard deviations along that move."""
    spread: float
    """The size now over the size then; 1.0 is unchanged."""
    rotation: float
    """How far the shape has turned or changed, apart from its size, in radians."""
    features: dict[Feature, float]
    """Each feature's signed move, in the anchor's standard deviations, largest first."""


@dataclass(frozen=True)
class ClassInfo:
    """A known or proposed class. Times count the model's readings since the bootstrap."""

    name: Label
    status: Status
    alert: bool
    size: int
    first_seen: int
    last_seen: int
    skeletons: int
    aliases: tuple[Label, ...]
    nearest: Label | None
    apart: dict[Feature, float]
    """What sets it apart: standard deviations from `nearest`, largest first. They are signed for
    a number; for a text feature, `examples` have the values."""
    examples: list[dict[Feature, Any]]


@dataclass(frozen=True)
class Counts:
    """Running totals of one model."""

    readings: int
    cr_size: int
    cr_capacity: int
    rounds: int
    round_seconds: float
    """Time spent in CR's rounds by this process; it is no part of the saved state."""
    proposals_made: int
    first_order_steps: int
    """Updates of a skeleton's axes by the perturbation."""
    exact_steps: int
    """Decompositions: of each skeleton when it first needs axes, and where a step fell short."""
    factorisations: int
    """Fits to a batch of rows: the bootstrap's, its folds', and those of CR's candidates."""


@dataclass(frozen=True)
class Geometry:
    """The k skeletons and CR's m readings, in the model's centred and scaled coordinates.

    Of a wide model it has only the d columns that best tell the skeletons apart.
    """

    labels: list[Label]
    weights: np.ndarray
    """(k,) readings behind each skeleton."""
    means: np.ndarray
    """(k, d)"""
    anchors: np.ndarray
    """(k, d) where each mean started."""
    covariances: np.ndarray
    """(k, d, d)"""
    cr: np.ndarray
    """(m, d)"""
    columns: np.ndarray
    """(d,) the place of each column among the model's, in rising order."""
