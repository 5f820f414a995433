"""The arrays that hold what is expected of a source's sensors, and what they have done lately.

A *placed* value is in its sensor's standard deviations from its centre. A *residual* is a placed
value less what the other sensors predict of it.
"""

import numpy as np

from stream_skel.pipeline import saved
from stream_skel.pipeline.expectation.tuning import CHANNELS, JUMP, LEVEL, RELATION, TUNING
from stream_skel.pipeline.stage import TROUBLES
from stream_skel.storage import Document

SENSOR = saved.record(
    # What the seed showed.
    centre="in its own units",
    scale="its standard deviation in its own units; 0 while it has no normal",
    spread="its usual noise in its own units",
    low="the knees, placed: past them a value counts logarithmically",
    high="",
    softness="the scale of that logarithm",
    step="a large step between two of its readings, placed",
    gap="the rows that may usually pass without it",
    stretch="the readings in one of the stretches into which its seed was cut",
    reach="how far its residual wandered between those",
    related="1 if the other sensors explain much of it",
    wanders="1 if its expected value follows its own past",
    # What it has done lately.
    readings="those behind its limits: the seed's, and all since",
    started="0 until its first value, which may come long after the seed",
    age="the rows since its latest value",
    placed="that value, softened",
    overdue="how far it may have moved since, if it should have come by now",
    doubt="how much of that the other sensors cannot tell",
    residual="its latest",
    error="that less the usual one",
    suspicion="the size of that error, in limits",
    residual_1="its last two residuals, levels and steps, for medians of three",
    residual_2="",
    level_1="",
    level_2="",
    step_1="",
    step_2="",
    baseline="the recent mean of its residual",
    averaged="the readings behind `baseline`",
    overshoot="how far past its limit the jump went when that began",
    leeway="how far the sensor may have wandered since",
    before_jump="the baseline before a jump that was put down to wander, or NaN",
    drift="the slow mean of its residual while all is well",
    held="the readings for which `baseline` has been held still",
    astray="its latest readings in a row with a slow channel outside its envelope",
    departure="its worst channel, signed, in limits",
    goes_on="1 if this very reading is out, and not only a smoothed channel",
    evidence="toward trouble",
    lasted="how long that evidence has been gathering, in readings or seconds",
    calm="its latest readings in a row inside every limit",
    mode="the source's mode when it was last out",
    last_mode="the mode of its latest reading, and its readings in that mode so far",
    stay="",
    trouble="an index into TROUBLES",
    since="the source's reading count when that evidence began",
    absurd_value="the furthest absurd value or error code since then, or NaN",
    ended="1 if its trouble ended at the row where the kernel stopped",
)
CHANNEL = saved.record(
    middle="its median in the seed",
    low="its envelope",
    high="",
    resolution="the least width that rounding gives it",
    margin="in widths past the envelope",
    widest="the width at which the envelope stops growing",
    above="the distances from `middle` to the limits that the envelope and the margin give",
    below="",
    allowed_above="the distances that answers or labels have allowed",
    allowed_below="",
    value="smoothed",
    departure="signed, in limits",
    least="its extremes since the evidence of trouble began",
    most="",
)


class Normal:
    """`weights` (d, block) are the rows of the healthy skeleton's precision, each divided by its
    diagonal: a row times the placed values of its block of sensors is that sensor's residual."""

    def __init__(self, count: int) -> None:
        self.sensors = np.zeros(count, SENSOR)
        self.channels = np.zeros((count, len(CHANNELS)), CHANNEL)
        self.sensors["before_jump"], self.sensors["stretch"] = np.nan, 1.0
        self.channels["above"] = self.channels["below"] = np.inf
        self.weights = np.zeros((count, min(count, TUNING.block)))
        self.weights[np.arange(count), np.arange(count) % TUNING.block] = 1.0

    def take(self, place: int, other: "Normal", other_place: int) -> None:
        """Give a sensor the normal that it has in `other`, less any relations that it has there."""
        self.sensors[place] = other.sensors[other_place]
        channels = self.channels[place]
        channels[:] = other.channels[other_place]
        if np.count_nonzero(other.weights[other_place]) > 1:
            channels["above"][[JUMP, RELATION]] = channels["below"][[JUMP, RELATION]] = np.inf

    def let_wander(self, j: int, down: float, up: float) -> None:
        """Let a sensor's level go at least so far, in its own units. Jumps and noise still page."""
        if scale := self.sensors[j]["scale"]:
            self.sensors[j]["wanders"], self.sensors[j]["averaged"] = 1, 0
            for channel in self.channels[j, RELATION : LEVEL + 1]:
                channel["below"] = max(channel["below"], down / scale)
                channel["above"] = max(channel["above"], up / scale)

    def widened(self, count: int) -> "Normal":
        wider, (old, block) = Normal(count), self.weights.shape
        wider.sensors[:old], wider.channels[:old] = self.sensors, self.channels
        wider.weights[:old, :block] = self.weights
        return wider

    def to_state(self) -> Document:
        return {
            "sensors": saved.flat(self.sensors),
            "channels": saved.flat(self.channels),
            "weights": self.weights.copy(),
        }

    def restore(self, state: Document) -> None:
        saved.fill_records(self.sensors, state["sensors"])
        saved.fill_records(self.channels, state["channels"])
        saved.fill(self.weights, state["weights"])
        if not np.isin(self.sensors["trouble"], range(len(TROUBLES))).all():
            raise ValueError("an unknown kind of trouble")
        scales, limits = self.sensors["scale"], [self.channels[side] for side in ("above", "below")]
        if not (
            (scales >= 0).all()
            and np.isfinite(self.weights).all()
            and np.min(limits, initial=1) > 0
        ):
            raise ValueError("a scale, a weight or a limit that is no number")
