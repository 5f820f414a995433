"""What an operator has called normal, and the past spells of trouble that an answer may concern.

Sizes are kept by sensor name, as distances from each channel's middle in the sensor's own units,
so that they outlive a rebaseline.
"""

from collections.abc import Sequence

import msgspec
import numpy as np

from stream_skel.pipeline.expectation.normal import Normal
from stream_skel.pipeline.expectation.tuning import CHANNELS, JUMP, TUNING
from stream_skel.pipeline.stage import Answer

Sizes = tuple[float, ...]
"""Each channel's furthest distance below its middle, and then each one's above."""
_SPELLS_A_SENSOR = 32


class Spell(msgspec.Struct, array_like=True, gc=False):
    sensor: str
    start: int
    stop: int
    sizes: Sizes


class Allowance(msgspec.Struct, array_like=True):
    alert: str | None
    """None once it can no longer be taken back."""
    passing: bool
    """Whether what it allows had ended by itself. A lasting shift is void after a rebaseline."""
    sizes: dict[str, Sizes]


def _extremes(normal: Normal, j: int) -> np.ndarray:
    channels = normal.channels[j]
    return np.r_[-channels["least"], channels["most"]] * normal.sensors[j]["scale"]


def _latest(normal: Normal, j: int) -> np.ndarray:
    """Where the slow channels stand now, if they are out."""
    channels = normal.channels[j]
    offsets = np.where(np.abs(channels["departure"]) > 1, channels["value"] - channels["middle"], 0)
    offsets[JUMP] = 0
    return np.maximum(np.r_[-offsets, offsets], 0) * normal.sensors[j]["scale"]


def _joined(allowances: Sequence[Allowance]) -> dict[str, Sizes]:
    joined: dict[str, Sizes] = {}
    for allowance in allowances:
        for name, sizes in allowance.sizes.items():
            joined[name] = tuple(map(max, joined.get(name, sizes), sizes))
    return joined


class Allowances(msgspec.Struct):
    spells: list[Spell] = []
    granted: list[Allowance] = []

    def end_spell(self, normal: Normal, j: int, name: str, stop: int) -> None:
        sizes = tuple(_extremes(normal, j).tolist())
        self.spells.append(Spell(name, int(normal.sensors[j]["since"]), stop, sizes))
        del self.spells[: -TUNING.spells - _SPELLS_A_SENSOR * len(normal.sensors)]

    def grant(self, answer: Answer, normal: Normal, names: Sequence[str]) -> None:
        """Allow all that a false page's sensors did, or where they stand when a fault is closed."""
        sizes, passing = {}, True
        for name in set(answer.sensors) & set(names):
            j, seen = names.index(name), [np.zeros(2 * len(CHANNELS))]
            sensor = normal.sensors[j]
            if sensor["trouble"] and (answer.open or sensor["since"] < answer.stop):
                seen.append(_latest(normal, j))
                passing &= not seen[-1].any()
                self.end_spell(normal, j, name, answer.stop)
                sensor["trouble"] = sensor["evidence"] = sensor["held"] = 0
                sensor["leap"] = sensor["leeway"] = 0
                sensor["home"] = sensor["baseline"]
                sensor["baseline"] += normal.channels[j, JUMP]["value"]
            if answer.kind == "normal":
                seen += [
                    np.array(spell.sizes)
                    for spell in self.spells
                    if spell.sensor == name
                    and spell.start < answer.stop
                    and spell.stop > answer.start
                ]
            sizes[name] = tuple(np.max(seen, axis=0).tolist())
        self.granted.append(Allowance(answer.alert, passing, dict(sorted(sizes.items()))))
        if len(self.granted) > TUNING.answers:
            self.granted[:2] = [Allowance(None, False, _joined(self.granted[:2]))]
        self.apply(normal, names, self.granted[-1:])

    def withdraw(self, alert: str, normal: Normal, names: Sequence[str]) -> None:
        """Take back an alert's latest answer. What labels allowed its sensors goes with it."""
        for place in reversed(range(len(self.granted))):
            if self.granted[place].alert == alert:
                for name in set(self.granted.pop(place).sizes) & set(names):
                    channels = normal.channels[names.index(name)]
                    channels["allowed_below"] = channels["allowed_above"] = 0
                self.apply(normal, names, self.granted)
                return

    def apply(self, normal: Normal, names: Sequence[str], allowances: Sequence[Allowance]) -> None:
        """Widen the limits to these sizes, and a little more: the like is never quite the same."""
        for name, sizes in _joined(allowances).items():
            if name not in names or not (scale := normal.sensors[names.index(name)]["scale"]):
                continue
            channels = normal.channels[names.index(name)]
            placed = np.reshape(sizes, (2, len(CHANNELS))) / scale
            width = channels["high"] - channels["low"] + channels["resolution"]
            wanders = normal.sensors[names.index(name)]["wanders"]
            if wanders:  # what wanders one way will wander back
                placed[:, JUMP] = placed[:, JUMP].max()
            share = TUNING.wandering_room if wanders else TUNING.room
            room = share * np.maximum(placed, width)
            below, above = np.where(placed > 0, placed + room, 0)
            channels["allowed_below"] = np.maximum(channels["allowed_below"], below)
            channels["allowed_above"] = np.maximum(channels["allowed_above"], above)
