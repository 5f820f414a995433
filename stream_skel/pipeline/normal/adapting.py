"""From a copy of a fleet's normal of counts to one source's own, which goes on learning.

A day of one source shows too little of the night, and of how far a count may stray. So the fleet's
skeleton is brought to the source's size, and counts as some readings from which it learns on.
"""

import copy

import numpy as np

from stream_skel.pipeline.normal import learning, limits
from stream_skel.pipeline.normal.block import Block
from stream_skel.pipeline.normal.stage import Normal
from stream_skel.pipeline.normal.tuning import TUNING
from stream_skel.pipeline.stage import Stretch

_FLEET_WEIGHT = 100.0  # readings
_NEXT_TO_NOTHING = 0.1  # a level that is usually lower gives no measure of a source's size


def _resize(block: Block, actual: np.ndarray, expected: np.ndarray) -> None:
    """Make it expect the source's mean levels, and follow the inputs in proportion to them."""
    bank, sensors = copy.deepcopy(block.bank), block.sensors
    inputs, covariance = sensors["is_input"] > 0, bank.covariances[0]
    ratios = (actual + _NEXT_TO_NOTHING) / (expected.clip(0) + _NEXT_TO_NOTHING)
    ratios[inputs], expected[inputs] = 1, actual[inputs]
    means = sensors["centre"] + sensors["scale"] * bank.means[0]
    bank.means[0] += (actual + ratios * (means - expected) - means) / sensors["scale"]
    slopes = covariance[:, inputs] @ np.linalg.pinv(covariance[inputs][:, inputs], hermitian=True)
    shear = np.eye(len(sensors))
    shear[:, inputs] += (ratios[:, None] - 1) * slopes
    bank.covariances[0], bank.skeletons["count"] = shear @ covariance @ shear.T, _FLEET_WEIGHT
    learning.decompose(bank, block.floors)
    block.set_bank(bank)


def adapt(normal: Normal, past: Stretch) -> None:
    """Learn all of these mixed readings, however strange, and let the limits take them in."""
    lessons, normal.lessons = normal.lessons, []
    normal.reconsider()
    normal.process(past)
    [block] = normal.blocks
    _resize(block, past.actual.mean(axis=0), past.expected.mean(axis=0))
    channels = block.channels.copy()
    limits.switch_off(block.channels, slice(None))
    normal.pooled = past.mixed = False
    normal.process(past)
    block.channels[:], past.mixed = channels, True
    normal.process(past)
    block.channels["above"] *= (past.departure.max(axis=0) * (1 + TUNING.room)).clip(1)[:, None]
    normal.lessons = lessons
    normal.reconsider()
