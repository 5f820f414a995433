"""The little that is kept of a source with no normal of its own, and which of them give way."""

from collections.abc import Iterator

import msgspec

from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.pipeline.warmup import Warmup
from stream_skel.readings import NO_TIME

_TEXT_BYTES = 64  # that a warm-up takes for one word of one reading, about


class Light(msgspec.Struct, gc=False):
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

    @property
    def priority(self) -> float:
        standing = min(self.readings + self.suspicion, TUNING.seniority)
        return self.turn + standing * TUNING.most_light


def surplus(lights: dict[str, Light], kept: set[str], settings: Settings) -> Iterator[str]:
    """The sources that must give way for the others to fit their room. None is in `kept`."""
    row_bytes = 8 * (2 + len(settings.sensors)) + _TEXT_BYTES * len(settings.categories)
    rows = sum(light.warmup.size for light in lights.values() if light.warmup is not None)
    extra, extra_rows = len(lights) - TUNING.most_light, rows - TUNING.warmup_bytes // row_bytes
    if extra <= 0 and extra_rows <= 0:
        return
    for name, light in sorted(lights.items(), key=lambda item: item[1].priority):
        if extra <= 0 and extra_rows <= 0:
            return
        if name not in kept:
            extra -= 1
            extra_rows -= 0 if light.warmup is None else light.warmup.size
            yield name


def unwatched(lights: dict[str, Light], watched: dict[str, Chain]) -> list[str]:
    """The quiet sources that lose their chains when there is no room for another."""
    if len(watched) < TUNING.most_watched:
        return []
    quiet = [name for name, chain in watched.items() if not chain.alerts.open_ids()]
    return sorted(quiet, key=lambda name: lights[name].turn)[: TUNING.most_watched // 2]
