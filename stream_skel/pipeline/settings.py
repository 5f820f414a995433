"""What a bootstrap decides once, for every source."""

import math
from typing import Literal

import msgspec

from stream_skel.errors import SkelError
from stream_skel.readings.schema import Schema
from stream_skel.readings.spelling import Label

MIN_SEED = 30
"""The fewest readings from which a source learns what is normal."""
_MOST = 1_000_000

Direction = Literal["up", "down"]
Limits = tuple[float | None, float | None]
"""The lowest and the highest value that a sensor may have. None is no limit."""


class Silence(msgspec.Struct, frozen=True):
    """A period of the readings' time in which no alert opens, and nothing is learnt."""

    id: str
    start: int
    stop: int
    """In microseconds since 1970. Both ends are a part of it."""
    source: str | None = None
    """None for every source."""
    why: str | None = None
    who: str | None = None


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    schema: Schema
    normal: tuple[Label, ...] = ()
    """If any are given, every other class has its alert flag on."""
    eagerness: float = 1.0
    """Above 1, smaller departures page; below 1, only larger ones do."""
    lasting: int | None = None
    """The readings for which trouble must last before it pages. None leaves it to the evidence."""
    lasting_seconds: float | None = None
    """The same as a duration. At most one of the two is set."""
    page_on: tuple[Label, ...] = ()
    """Classes of which a lone reading pages."""
    raw: bool = False
    """Whether the seed's rows are in no order, so that nothing is a meter and nothing wanders."""
    holidays: tuple[str, ...] = ()
    """The dates, in ISO 8601, that count as Sundays."""
    inputs: tuple[str, ...] = ()
    """The sensors that explain others, and are never blamed."""
    direction: dict[str, Direction] = {}
    """For some sensors, the only way in which a departure pages."""
    limits: dict[str, Limits] = {}
    """Past these a sensor is critical, whatever was learnt or answered."""
    silences: tuple[Silence, ...] = ()
    warmup: int = 500
    """The readings from which a new or rebaselined source learns."""
    shared: bool = False
    """Whether every source stays on the fleet's shared model for good."""
    behaviour: bool | None = None
    """Whether readings are events, so that what each source does over time is judged too. None
    leaves that to the seed."""
    trust: tuple[str, ...] = ()
    """Sources of a seed of events that are learnt even if unlike the rest; "*" is all of them."""
    idle_seconds: float | None = None
    """Any source that is silent for so long expires. None is for light sources only."""
    max_sources: int = 2_000
    """The most sources with a normal of their own."""
    false_alarm_rate: float = 0.01
    disturbance: Literal["full", "rotation"] = "full"
    seed: int = 0
    wandering: dict[str, float] = {}
    """The sensors that wander in most sources' seeds, each with its range over all of those."""
    fingerprint: str = ""
    """The same for all state that grew from one bootstrap."""

    def __post_init__(self) -> None:
        for option, value, least, most in [
            ("warmup", self.warmup, MIN_SEED, _MOST),
            ("max_sources", self.max_sources, 1, _MOST),
            ("eagerness", self.eagerness, 0.1, 10),
            ("lasting", 1 if self.lasting is None else self.lasting, 1, _MOST),
        ]:
            if not least <= value <= most:
                raise SkelError(f"`{option}` is {value}. Give a number from {least} to {most:,}.")

    def check_sensors(self) -> None:
        """Refuse what is said of the sensors, if it makes no sense."""
        for option in ("inputs", "direction", "limits"):
            for name in getattr(self, option):
                if name not in self.sensors:
                    raise SkelError(f"{name!r} in `{option}` is no sensor. Give a numeric column.")
        if self.inputs and set(self.inputs) >= set(self.sensors):
            raise SkelError("Every sensor is in `inputs`, so none could page. Leave one out.")
        for name, (low, high) in self.limits.items():
            if not (-math.inf if low is None else low) < (math.inf if high is None else high):
                raise SkelError(
                    f"The limits of {name!r} are {low} and {high}. "
                    "Give the lower one first. Either may be absent."
                )

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.schema.sensors

    @property
    def categories(self) -> tuple[str, ...]:
        return self.schema.categories
