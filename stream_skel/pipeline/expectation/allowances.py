"""What an operator has called normal, and the past spells of trouble that an answer may concern.

Sizes are kept by sensor name, as distances from each channel's middle in the sensor's own units,
so that they outlive a rebaseline.
"""

from collections.abc import Sequence

import msgspec
import numpy as np

from stream_skel.pipeline.expectation.normal import Normal
from stream_skel.pipeline.expectation.tuning import CHANNELS, JUMP, TUNING
from stream_skel.pipeline.stage import Answer, Stretch

Sizes = tuple[float, ...]
"""Each channel's furthest distance below its middle, and then each one's above."""
_SPELLS_A_SENSOR = 32


Band = tuple[float, float]
"""The least and the greatest of some absurd values, in the sensor's own units."""


class Spell(msgspec.Struct, array_like=True, gc=False):
    sensor: str
    start: int
    stop: int
    sizes: Sizes
    absurd: Band | None


class Allowance(msgspec.Struct, array_like=True):
    alert: str | None
    """None once it can no longer be taken back."""
    passing: bool
    """Whether what it allows had ended by itself. A lasting shift is void after a rebaseline."""
    sizes: dict[str, Sizes]
    ignored: list[tuple[str, Band]]
    """Absurd values and error codes, which count as absent."""


def _extremes(normal: Normal, j: int) -> np.ndarray:
    channels = normal.channels[j]
    return np.r_[-channels["least"], channels["most"]] * normal.sensors[j]["scale"]


def _latest(normal: Normal, j: int) -> np.ndarray:
    """Where the slow channels stand now, if they are outside their envelopes."""
    channels = normal.channels[j]
    is_outside = (channels["value"] < channels["low"]) | (channels["value"] > channels["high"])
    offsets = np.where(is_outside, channels["value"] - channels["middle"], 0)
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
        sensor, band = normal.sensors[j], None
        if not np.isnan(value := float(sensor["absurd_value"])):
            room = TUNING.room * abs(value - float(sensor["centre"]))
            band = value - room, value + room
        self.spells.append(Spell(name, int(sensor["since"]), stop, sizes, band))
        del self.spells[: -TUNING.spells - _SPELLS_A_SENSOR * len(normal.sensors)]

    def grant(self, answer: Answer, normal: Normal, names: Sequence[str]) -> None:
        """Allow all that a false page's sensors did, or where they stand when a fault is closed."""
        sizes, passing, ignored = {}, True, []
        for name in sorted(set(answer.sensors) & set(names)):
            j, seen = names.index(name), [np.zeros(2 * len(CHANNELS))]
            sensor = normal.sensors[j]
            if sensor["trouble"] and (answer.open or sensor["since"] < answer.stop):
                self.end_spell(normal, j, name, answer.stop)
                if self.spells[-1].absurd is None or abs(sensor["level_1"]) < TUNING.absurd:
                    seen.append(_latest(normal, j))
                    passing &= bool(sensor["calm"] > 0)
                elif answer.kind == "close":
                    ignored.append((name, self.spells[-1].absurd))
                sensor["trouble"] = sensor["evidence"] = sensor["held"] = 0
                sensor["overshoot"] = sensor["leeway"] = 0
                sensor["before_jump"] = sensor["baseline"]
                sensor["baseline"] = (sensor["residual_1"] + sensor["residual_2"]) / 2
            if answer.kind == "normal":
                for spell in self.spells:
                    if (
                        spell.sensor == name
                        and spell.start < answer.stop
                        and spell.stop > answer.start
                    ):
                        seen.append(np.array(spell.sizes))
                        ignored += [(name, spell.absurd)] if spell.absurd else []
            sizes[name] = tuple(np.max(seen, axis=0).tolist())
        self.granted.append(Allowance(answer.alert, passing, sizes, ignored))
        if len(self.granted) > TUNING.answers:
            self._fold_oldest()
        self.apply(normal, names, self.granted[-1:])

    def _fold_oldest(self) -> None:
        """Make the two oldest passing allowances one, or the two oldest lasting ones."""
        kind = sum(allowance.passing for allowance in self.granted[:3]) > 1
        first, second = [a for a in self.granted[:3] if a.passing == kind][:2]
        ignored = [*first.ignored, *second.ignored][-TUNING.answers :]
        rest = [a for a in self.granted if a is not first and a is not second]
        self.granted = [Allowance(None, kind, _joined([first, second]), ignored), *rest]

    def withhold(self, stretch: Stretch, names: Sequence[str]) -> None:
        """Make the absurd values that were called normal absent."""
        for name, (low, high) in (each for a in self.granted for each in a.ignored):
            if name in names:
                numbers = stretch.numbers[:, j := names.index(name)]
                rows = (low <= numbers) & (numbers <= high)
                stretch.values[rows, j], stretch.failing[rows, j] = np.nan, False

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
            # A slow channel that stands at a new level goes on varying as it did at the old.
            width[JUMP] *= share
            room = np.maximum(share * placed, width)
            below, above = np.where(placed > 0, placed + room, 0)
            channels["allowed_below"] = np.maximum(channels["allowed_below"], below)
            channels["allowed_above"] = np.maximum(channels["allowed_above"], above)
