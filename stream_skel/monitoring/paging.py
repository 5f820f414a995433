"""How a page names an alert, so that the console can find it again."""

import math

from stream_skel.pipeline.alerts.records import Alert
from stream_skel.pipeline.status import ClassDrift

DRIFTED = 2.0
"""The standard deviations past which the rule StreamSkelClassDrifting warns."""


def has_drifted(drift: ClassDrift) -> bool:
    """The seasons are no reason for a warning, so beside a wander only the other sensors count."""
    sizes = map(abs, drift.features.values()) if drift.has_wander else (drift.shift, drift.spread)
    return max(sizes, default=0) > DRIFTED


def source_label(name: str | None, partition: int | None) -> str:
    """A source's name in the metrics. Where a model has no `by`, each partition is one source."""
    if name is not None:
        return name
    return "all" if partition is None else f"partition-{partition}"


def alert_number(alert: Alert) -> int:
    """The number that ends its id."""
    return int(alert.id.rpartition("-")[2])


def rounded(value: float, beside: float | None = None) -> float:
    """A value to four digits, or to as many more as tell it from the value `beside` it.

    A whole number keeps all its digits.
    """
    gap = math.inf if beside is None or beside == value else abs(value - beside)
    scale = min(abs(value) / 100, gap)
    return (
        round(value, max(1 - math.floor(math.log10(scale)), 0)) if 0 < scale < math.inf else value
    )
