"""The little that is kept of a source with no normal of its own, and which of them give way."""

from collections.abc import Collection, Container
from typing import Any

import msgspec
import numpy as np

from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.pipeline.warmup import Warmup
from stream_skel.readings import NO_TIME

_TEXT_BYTES = 64  # that a warm-up takes for one word of one reading, about


class Light(msgspec.Struct, array_like=True, gc=False):
    warmup: Warmup | None
    """None where every source stays on the shared model."""
    announced: bool = False
    """Whether an event has named it, so that one should say when it is gone."""
    readings: int = 0
    suspicion: float = 0.0
    """A fading count of its strange readings."""
    time: int = NO_TIME
    """That of its latest reading, as sent."""
    heard: int = NO_TIME
    """The same, as far as the fleet's clock believes it."""
    turn: int = 0
    """How many readings the shared model had judged when its latest came."""
    trusted: bool = False
    """Whether it was told to warm up again, so that only a named fault pages meanwhile."""

    @classmethod
    def from_state(cls, state: list[Any], settings: Settings) -> "Light":
        """It is saved as the struct that it is."""
        light = msgspec.convert([None, *state[1:]], cls)
        light.warmup = Warmup.from_state(state[0], len(settings.sensors), len(settings.categories))
        return light


def surplus(lights: dict[str, Light], kept: Container[str], settings: Settings) -> list[str]:
    """The sources that must give way for the others to fit their room. None is in `kept`."""
    row_bytes = 8 * (2 + len(settings.sensors)) + _TEXT_BYTES * len(settings.categories)
    most_rows, names = TUNING.warmup_bytes // row_bytes, list(lights)
    rows = np.array([light.warmup.size if light.warmup else 0 for light in lights.values()])
    if len(names) <= TUNING.most_light and rows.sum() <= most_rows:
        return []
    turns = np.array([light.turn for light in lights.values()])
    standing = np.array([light.readings + light.suspicion for light in lights.values()])
    priority = turns + np.minimum(standing, TUNING.seniority) * TUNING.most_light
    order = np.argsort(-priority, kind="stable")
    staying = min(TUNING.most_light, np.searchsorted(rows[order].cumsum(), most_rows, "right"))
    return [name for name in map(names.__getitem__, order[staying:].tolist()) if name not in kept]


def giving_way(chains: Collection[Chain], most: int) -> list[Chain]:
    """The quiet ones that are dropped when there is no room for another."""

    def worth(chain: Chain) -> tuple[bool, bool, bool, int]:
        """What an operator has taught goes last."""
        answered = [bool(entry.answers) for entry in chain.alerts.ledger.entries()]
        return any(answered), bool(chain.alerts.open_ids()), bool(answered), chain.last_time

    quiet = [chain for chain in chains if len(chains) >= most and not chain.alerts.is_active()]
    return sorted(quiet, key=worth)[: most // 2]
