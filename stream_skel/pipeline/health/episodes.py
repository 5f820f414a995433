"""A single spell of a seed that must set no limit, such as a fault or a start-up.

It may creep in and out, and so leave no gap by which `policy.glitches` would find it.
"""

import numpy as np

from stream_skel.pipeline.health.habits import is_fine
from stream_skel.pipeline.health.tuning import TUNING


def in_episode(values: np.ndarray) -> np.ndarray:
    """Which of a sensor's values, in their order, make one spell far outside all the rest.

    A long one is a way of running, unless it is the start-up. So is one that goes on to the end.
    """
    wrong, window = np.zeros(len(values), bool), np.ones(TUNING.episode_smoothing)
    size = len(values) // TUNING.blocks
    if size < len(window) or not is_fine(values):
        return wrong
    means = np.convolve(values - values[len(values) // 2], window, "same") / len(window)
    blocks = means[: size * TUNING.blocks].reshape(TUNING.blocks, size)
    low = np.sort(blocks.min(1))[TUNING.episode_blocks]
    high = np.sort(blocks.max(1))[-1 - TUNING.episode_blocks]
    for past in (low - means, means - high):
        is_far = past > TUNING.episode_gap * (high - low)
        spells = np.cumsum(past <= 0)  # the same for all of an unbroken spell outside the range
        far_spells, lengths = np.unique(spells[is_far], return_counts=True)
        if high > low and len(far_spells) == 1 and far_spells[0] < spells[-1]:
            spell = np.isin(spells, far_spells[lengths > len(window)]) & (past > 0)
            wrong |= spell & (spell[0] or spell.sum() <= size)
    return wrong
