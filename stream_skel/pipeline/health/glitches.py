"""The values in a seed that must set no limit: error codes, spikes, and an episode of trouble.

Each function takes one sensor's values that are present, in the order in which they came.
"""

import math

import numpy as np

from stream_skel.pipeline.health.tuning import TUNING


def _visits(far: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(far, prepend=False) & far))


def _is_scattered(far: np.ndarray) -> bool:
    return bool(far.sum() < 2 * _visits(far))


def _is_fine(ordered: np.ndarray) -> bool:
    """Whether sorted values are a measurement's, and not a count's or a state's."""
    return bool(np.count_nonzero(np.diff(ordered)) + 1 >= TUNING.fewest_values)


def error_codes(values: np.ndarray) -> list[float]:
    """The low and the high one, or NaN: one exact value, far from all the others."""
    codes, ordered = [math.nan, math.nan], np.sort(values)
    for end, code in enumerate(ordered[[0, -1]].tolist()):
        is_code = values == code
        others = ordered[ordered != code]
        if not (TUNING.code_run <= is_code.sum() <= TUNING.code_share * len(values)):
            continue
        if not _is_fine(others):
            continue
        trimmed = int(TUNING.outlier_share * len(others))  # a spike at the other end hides none
        low, high = (others[trimmed], others[-1]) if end else (others[0], others[-1 - trimmed])
        gap = max(low - code, code - high) / max(high - low, 1e-200)
        is_off = code == 0 and _visits(is_code) >= TUNING.regime_visits  # a machine that stops
        if gap > TUNING.code_gap and (
            _is_scattered(is_code) or (gap > TUNING.outlier_gap and not is_off)
        ):
            codes[end] = code
    return codes


def spikes(values: np.ndarray) -> np.ndarray:
    """Which values lie beyond a vast gap, unless they come so often as to be a habit."""
    wrong, ordered = np.zeros(len(values), bool), np.sort(values)
    most = math.ceil(TUNING.outlier_share * len(values))
    core = ordered[most : len(values) - most]
    if not len(core):
        return wrong
    for sign in (-1, 1):
        tail = sign * ordered[::sign][-most - 1 :]
        # A count or a state may leap by a step of its own, but not by thousands.
        least = 0.0 if _is_fine(core) else max(abs(core[0]), 1.0) * TUNING.outlier_gap
        ranges = np.maximum(tail[:-1] - sign * core[::sign][0], least)
        for place in np.flatnonzero(np.diff(tail) > TUNING.outlier_gap * ranges).tolist():
            far = sign * values > tail[place]
            is_rare = (_is_scattered(far) or far.mean() < TUNING.regime_share) and not least
            if _visits(far) < (TUNING.habit_visits if is_rare else TUNING.regime_visits):
                wrong |= far
                break
    return wrong


def episodes(values: np.ndarray) -> np.ndarray:
    """Which values belong to a single spell far outside what the rest of the seed shows.

    A long one is a way of running, unless it is the start-up. So is one that goes on to the end.
    """
    wrong, window = np.zeros(len(values), bool), np.ones(TUNING.episode_smoothing)
    size = len(values) // TUNING.blocks
    if size < len(window) or not _is_fine(np.sort(values)):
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
