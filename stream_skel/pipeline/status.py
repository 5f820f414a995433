"""A source at one moment, as plain data for `sources list`, the metrics and the console."""

from typing import Any

import msgspec

from stream_skel.model.records import Label
from stream_skel.pipeline.alerts.records import Moment


class ClassDrift(msgspec.Struct, frozen=True):
    """A known class's `Drift`, as `classes show` gives it."""

    name: Label
    alert: bool
    shift: float
    spread: float
    rotation: float
    features: dict[str, float]
    """The furthest of those that do not wander by nature."""
    last_time: str | None
    """That of the class's latest reading, as of which it holds."""
    has_wander: bool = False
    """Whether a sensor that wanders by nature has a part in its shift and spread."""


class SourceStatus(msgspec.Struct, frozen=True, kw_only=True):
    """The fields from `sensors` on come from the stages' `describe`."""

    name: str | None
    """None where the model has no `by`, and "*" for the fleet's shared model."""
    light: bool = False
    """Whether it has no normal of its own, and is judged by the fleet's."""
    warming: bool = False
    readings: int = 0
    """Since the bootstrap."""
    last_seen: str | None = None
    """The time of its latest reading, in ISO 8601."""
    silent: bool = False
    """Whether it has stopped sending: from its `silent` event until its next reading."""
    sensors: dict[str, str] = {}
    """The sensors that are "frozen", "silent" or "garbled"."""
    sensors_since: dict[str, Moment] = {}
    """About when each of them became so."""
    class_drift: list[ClassDrift] = []
    wander: dict[str, float] = {}
    """The move of each sensor that wanders by nature, in its seed's standard deviations."""
    worst: dict[str, tuple[float, float]] = {}
    """The latest actual and expected values of the few sensors furthest from what is expected."""
    proposals: list[dict[str, Any]] = []
    """Each proposal's `name`, `size`, `nearest` and `apart`."""
    recognised: dict[Label, Label] = {}
    """The proposals that are left out there, each with the named fault of which it is a part."""
    alerts: dict[str, Label | None] = {}
    """The open alerts' ids, and their classes."""

    @property
    def has_trouble(self) -> bool:
        """Whether it has an open alert or a proposal, which the library may name."""
        return bool(self.alerts or self.proposals or self.recognised)

    @property
    def drift(self) -> dict[str, float]:
        """Each feature's furthest signed move in any healthy class, largest first."""
        moves = [move for c in self.class_drift if not c.alert for move in c.features.items()]
        furthest = dict(sorted(moves, key=lambda item: abs(item[1])))
        return dict(sorted(furthest.items(), key=lambda item: -abs(item[1])))
