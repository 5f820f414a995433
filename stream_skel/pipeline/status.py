"""A read-only view of a pipeline, for metrics. Read it while holding `Pipeline.lock`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from stream_skel.model.records import Label

if TYPE_CHECKING:
    from stream_skel.model import SkeletonClassifier


@dataclass(frozen=True)
class SourceStatus:
    """One source, at one moment."""

    name: str | None
    """None where the model has no `by`."""
    model: "SkeletonClassifier | None"
    """None until a new source has warmed up."""
    warming: bool
    readings: int
    """Since the bootstrap. A source has gone silent when this stands still."""
    alert: str | None
    """The open alert's id."""
    alert_class: Label | None
    levels: dict[str, float]
    """Drift that time features keep from the model: each such column's signed move, in its seed's
    standard deviations. Those in `Settings.rates` wander by nature."""
    missing: tuple[str, ...]
    """Columns that have been absent for much longer than they ever were in the seed."""
    frozen: tuple[str, ...]
    """Columns that have repeated one value for much longer than they ever did in the seed."""
