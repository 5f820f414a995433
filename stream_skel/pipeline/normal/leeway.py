"""Each skeleton's own limits, so that a rough way of running sets none for a steady one.

They are kept as shares of the sensor's limits, which are those of its roughest way.
"""

import numpy as np

from stream_skel.pipeline.normal import limits, statistics
from stream_skel.pipeline.normal.tuning import (
    CHANNELS,
    OF_JUMP,
    OF_LEVEL,
    OF_NOISE,
    OF_READING,
    OF_RELATION,
    OF_SPIKE,
    TUNING,
)
from stream_skel.pipeline.saved import Record

_OF_A_WANDERER = np.isin(range(len(CHANNELS)), [OF_JUMP, OF_READING, OF_RELATION, OF_NOISE])
"""The channels that a steady way of running can narrow, though the sensor wanders in others."""


def _reach(ends: np.ndarray, channels: np.ndarray, eagerness: float) -> np.ndarray:
    """(channels, 2) how far out the limits of a steady seed are, if its envelope's ends are."""
    resolution = channels["resolution"]
    return ends + limits.steady_room(ends.sum(1) + resolution, resolution, eagerness)[:, None]


def _is_steady(errors: np.ndarray, places: np.ndarray, seed_length: int) -> bool:
    """Whether a way of running recurs through the seed, and the sensor does not wander in it."""
    recurs = len(places) >= TUNING.own_readings and np.ptp(places) > seed_length / 2
    return bool(recurs and statistics.wander(errors) < TUNING.explains / 2)


def fit(
    leeway: np.ndarray,
    sensor: Record,
    channels: np.ndarray,
    traces: list[np.ndarray],
    ways: np.ndarray,
    eagerness: float,
) -> None:
    """Fill in one sensor's part (k, channels, 2) of `Bank.leeway`.

    `ways` has the skeleton that the other sensors chose at each reading of the traces in turn.
    """
    trace, middle, wanders = np.hstack(traces), channels["middle"], sensor["wanders"]
    envelope = np.transpose([middle - channels["low"], channels["high"] - middle])
    narrowed = np.isfinite(envelope).all(1) & (_OF_A_WANDERER if wanders else True)
    narrowed[OF_SPIKE] = False  # it marks a set share of all readings as strange
    narrowed[OF_LEVEL] &= np.isfinite(sensor["highest"])  # a burst may come in any way of running
    whole = _reach(envelope, channels, eagerness)
    if wanders:  # a steady way is spared the further margin for that
        whole = np.transpose([channels["below"], channels["above"]])
    for k in np.flatnonzero(np.bincount(ways)):
        own = trace.take(places := np.flatnonzero(ways == k), 1)
        if wanders and not _is_steady(own[OF_READING], places, len(ways)):
            continue
        ends = np.transpose([middle - own.min(1), own.max(1) - middle]).clip(0)
        weight = len(places) / (len(places) + TUNING.own_readings * len(traces))
        shares = weight * _reach(ends, channels, eagerness) / whole + 1 - weight
        leeway[k, narrowed] = np.minimum(TUNING.own_margin * shares[narrowed], 1)
