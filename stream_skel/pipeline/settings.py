"""What a bootstrap decides once, for every source."""

from typing import Literal

import msgspec

from stream_skel.errors import SkelError

Label = str | int | float | bool  # as in `model`, whose import would slow `bootstrap --help`

MIN_SEED = 30
"""The fewest readings from which a source learns what is normal."""
_MOST = 1_000_000


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    columns: tuple[str, ...]
    by: str | None = None
    """The field that names a reading's source."""
    normal: tuple[Label, ...] = ()
    """If any are given, every other class has its alert flag on."""
    rates: tuple[str, ...] = ()
    """Columns that wander, and are judged by their rate of change."""
    level_limit: float = 10.0
    """How far a wandering level may go, in ranges of its source's seed."""
    fleet_ranges: tuple[float, ...] = ()
    """For each of `rates`, its range over all sources' seeds: a level may always go that far."""
    smoothed: tuple[str, ...] = ()
    smooth_all: bool = False
    """Whether they are smoothed also in a source where they are not white noise."""
    span: int = 10
    """The readings over which `smoothed` columns are averaged."""
    followed: tuple[str, ...] = ()
    """Steady columns, whose slow drift is taken off."""
    warmup: int = 500
    max_sources: int = 2_000
    false_alarm_rate: float = 0.01
    disturbance: Literal["full", "rotation"] = "full"
    seed: int = 0
    missing: tuple[str, ...] = ()
    """What the seed's file wrote for a missing value."""
    own_labels: tuple[Label, ...] = ()
    """Classes that Python named otherwise than `spelling.label` would, such as the text "1"."""
    fingerprint: str = ""
    """The same for all state that grew from one bootstrap."""

    def __post_init__(self) -> None:
        for option, value, least in [
            ("--warmup", self.warmup, MIN_SEED),
            ("--span", self.span, 2),
            ("--level-limit", self.level_limit, 0.1),
            ("--max-sources", self.max_sources, 1),
        ]:
            if not least <= value <= _MOST:
                raise SkelError(f"{option} is {value}. Give a number from {least} to {_MOST:,}.")

    @property
    def features(self) -> list[str]:
        """The model's name for each column."""
        return [f"{name} (rate)" if name in self.rates else name for name in self.columns]

    @property
    def timed(self) -> bool:
        """Whether the models see other values than the readings hold."""
        return bool(self.rates or self.smoothed)
