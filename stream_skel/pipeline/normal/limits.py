"""A sensor's limits, from what its channels did in the held-out parts of its seed."""

from statistics import NormalDist

import numpy as np

from stream_skel.pipeline.normal import statistics
from stream_skel.pipeline.normal.channels import VIEW
from stream_skel.pipeline.normal.tuning import (
    CHANNELS,
    JUMP,
    LEVEL,
    OF_JUMP,
    OF_LEVEL,
    OF_NOISE,
    OF_READING,
    OF_RELATION,
    OF_SLOW_LEVEL,
    OF_SLOW_RELATION,
    OF_SPIKE,
    OF_STAY,
    OF_UNREST,
    RELATION,
    STAY,
    TUNING,
)
from stream_skel.pipeline.saved import Record

_, _MEMORIES, _MARGINS, _DISTRUSTS, _SCATTERS = np.array(CHANNELS).T
_SLOW = slice(OF_SLOW_RELATION, None)
_SIZES = [OF_NOISE, OF_UNREST]
_RARE_CHANCE = 3.0  # white noise shows this multiple of its usual wander in one seed of 250
_TAIL_SHARES = 0.25, 0.1, TUNING.knee
_TAIL_DEVIATIONS = -np.array([NormalDist().inv_cdf(share) for share in _TAIL_SHARES])
_OF_COUNTS = 0.75  # the margin past their envelope, as a share of it, since their tails are long
_SHORTEST_STAY = 5  # readings; a sensor that is only noisy makes shorter ones


def switch_off(channels: np.ndarray, which: np.ndarray | list[int] | slice) -> None:
    """Give these of a sensor's channels no limits."""
    channels["above"][which] = channels["below"][which] = channels["high"][which] = np.inf
    channels["low"][which] = -np.inf


def _settled(trace: np.ndarray) -> np.ndarray:
    """Without the first readings, in which the channels are means of too few."""
    trace = trace[:, min(int(_MEMORIES[OF_LEVEL]), trace.shape[1] // 2) :].copy()
    half = int(_MEMORIES[OF_SLOW_LEVEL]) // 2
    if trace.shape[1] > 2 * half:
        trace[_SLOW, :half] = trace[_SLOW, half : 2 * half]
    return trace


def _past_chance(wander: np.ndarray, readings: int, chances: float = 1.0) -> np.ndarray:
    """Each channel's wander, less so many times what smoothing alone would give white noise."""
    odds = chances * 2 * _MEMORIES * TUNING.stretches / readings
    chance = odds / (1 + odds)
    return np.maximum(wander - chance, 0) / (1 - chance)


def _distrust(shares: np.ndarray, readings: int) -> np.ndarray:
    wander = _past_chance(shares, readings)
    # Noise goes with the level, and a slow channel has too few turns to show its own wander.
    for channel, other in [
        *((channel, OF_LEVEL) for channel in (*_SIZES, OF_SLOW_LEVEL)),
        (OF_SLOW_RELATION, OF_RELATION),
    ]:
        wander[channel] = max(wander[channel], wander[other])
    odds = wander / np.maximum(1 - wander, 1e-9)
    return np.minimum(_DISTRUSTS * odds, TUNING.most_distrust)


def _scatter(trace: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(2, channels) how far the envelope lies past a typical stretch's extremes."""
    count = min(TUNING.stretches, trace.shape[1])
    stretches = trace[:, : trace.shape[1] // count * count].reshape(len(trace), count, -1)
    lowest, highest = np.sort([stretches.min(2), stretches.max(2)])[..., count // 2]
    return np.maximum([lowest - low, high - highest], 0)


def _longest_stay(signed: np.ndarray) -> float:
    """Of the positive stays of a sensor that keeps a rhythm; or else infinity.

    Chance decides where a smooth peak is cut, so a stay counts with the shorter of its neighbours.
    """
    stays, padded = signed[signed > 0], np.pad(signed.clip(0), 1)
    with_neighbour = (padded[1:-1] + np.minimum(padded[:-2], padded[2:]))[signed > 0]
    longest = stays.max(initial=0)
    alike = stays[stays * TUNING.alike_stays >= longest]
    is_regular = len(alike) >= TUNING.regular_stays and longest >= _SHORTEST_STAY
    is_regular &= alike.sum() >= TUNING.stays_share * stays.sum()
    return with_neighbour.max() if is_regular else np.inf


def _fit_stays(channel: Record, stays: np.ndarray, eagerness: float) -> None:
    ended = stays[:-1][np.abs(stays[1:]) <= np.abs(stays[:-1])]
    longest = np.array([_longest_stay(-ended), _longest_stay(ended)])
    channel["middle"] = channel["widest"] = 0
    channel["low"], channel["high"] = longest * (-1, 1)
    channel["below"], channel["above"] = longest * (1 + _MARGINS[OF_STAY] / eagerness)


def steady_room(width: np.ndarray, resolution: np.ndarray, eagerness: float) -> np.ndarray:
    """(channels,) how far past envelopes of this width the limits lie, if a seed is steady."""
    return np.asarray(resolution / 2 + _MARGINS / eagerness * width)


def fit(
    sensor: Record,
    channels: np.ndarray,
    traces: list[np.ndarray],
    resolutions: np.ndarray,
    eagerness: float,
    days: float,
    gradual: float,
) -> None:
    """From one sensor's (channels, n) traces. The first is in the seed's own order, and any others
    are in orders that live readings may have. `resolutions` has that of each view, and
    `gradual` is the share of the level's variance that is no switch between ways of running."""
    settled = list(map(_settled, traces))
    ordered, count = list(map(np.sort, settled)), settled[0].shape[1]
    ends = np.array([statistics.ends(trace, TUNING.tail) for trace in ordered], float)
    low, high = ends[:, 0].min(0), ends[:, 1].max(0)
    middle = np.where(VIEW <= JUMP, 0.0, ordered[0][:, count // 2])
    low, high = np.minimum(low, middle), np.maximum(high, middle)  # standing still is no jump
    high[OF_SPIKE] = max(high[OF_SPIKE], -low[OF_SPIKE])  # a coarse sensor may have shown one side
    low[OF_SPIKE] = -high[OF_SPIKE]
    shares = np.min([statistics.wander(trace) for trace in settled], axis=0)
    if count < TUNING.fewest_readings and settled[0][OF_JUMP].std() > settled[0][OF_LEVEL].std():
        # So few values that leap about show no wander, and too little of a smoothed range.
        shares[:] = 0
        for channel, reach in [
            (OF_RELATION, 1.0),
            (OF_LEVEL, (sensor["high"] - sensor["low"]) / 4),
        ]:
            low[channel], high[channel] = middle[channel] - reach, middle[channel] + reach
    shares[[OF_LEVEL, OF_SLOW_LEVEL]] *= gradual
    sensor["wanders"] = _past_chance(shares, count, _RARE_CHANCE)[OF_RELATION] > TUNING.explains
    distrust = _distrust(shares, count) * (days < TUNING.whole_year)
    resolution = resolutions[VIEW]
    width = high - low + resolution
    further = distrust * width + _SCATTERS * _scatter(settled[0], low, high)
    room = steady_room(width, resolution, eagerness) + further / eagerness
    channels["below"], channels["above"] = room + np.array([middle - low, high - middle])
    channels["middle"], channels["low"], channels["high"] = middle, low, high
    channels["resolution"] = resolution
    channels["widest"] = TUNING.most_growth * width + TUNING.coarse_growth * resolution
    channels["below"][_SIZES] = np.inf
    if count < TUNING.memories_in_seed * _MEMORIES[OF_SLOW_LEVEL]:
        switch_off(channels, _SLOW)
    _fit_stays(channels[OF_STAY], traces[0][OF_STAY], eagerness)
    channels["value"] = channels["middle"]


def long_tail(sensor: Record, levels: np.ndarray) -> float:
    """How many times further the upper tail goes than the lower one; 1 unless it is long.

    It must lengthen as a lognormal's does, unlike that of a machine that is often off.
    """
    ordered = np.sort(levels)
    low, high = np.transpose([statistics.ends(ordered, share) for share in _TAIL_SHARES])
    centre, least = ordered[len(ordered) // 2], sensor["resolution"] / 2
    skews = np.log(np.maximum(high - centre, least) / (centre - low + least)) / _TAIL_DEVIATIONS
    factor = min(np.exp(skews.min() * _TAIL_DEVIATIONS[-1]), TUNING.longest_tail)
    return float(factor) if skews.max() < 2 * skews.min() else 1.0


def allow_long_tail(
    factor: float, channels: np.ndarray, levels: np.ndarray, eagerness: float
) -> None:
    """Sizes and counts vary in proportion, so a long upper tail goes on far past a seed's."""
    factors = np.where(VIEW == STAY, 1, factor)
    # Separate events have spells of large sizes. In a sensor, a level that lasts is a fault.
    are_separate = np.diff(levels).var() > levels.var()  # neighbours correlate by under a half
    factors[OF_SLOW_LEVEL] = np.sqrt(factor) if are_separate else 1
    channels["above"] *= 1 + (factors - 1) / eagerness


def bound_relation(
    sensor: Record, channels: np.ndarray, deviation: float, eagerness: float
) -> None:
    """Of a sensor that the others nearly explain. What wanders in it is the small rest, which is
    no excuse for a departure of much of its whole range."""
    channel, most = channels[OF_RELATION], TUNING.wander_room * (sensor["high"] - sensor["low"])
    margin = TUNING.least_wander_margin * (channel["high"] - channel["low"] + channel["resolution"])
    for side, end in (("below", "low"), ("above", "high")):
        least = abs(channel[end] - channel["middle"]) + margin / eagerness
        channel[side] = min(channel[side], max(least, most / deviation / eagerness))


def allow_bursts(sensor: Record, channels: np.ndarray, levels: np.ndarray) -> None:
    """A few short bursts show a rare way of running, and not how long it may last.

    So their level is allowed for some hundreds of readings: the slow level keeps its limit, and
    is slow to get there.
    """
    width, slow = sensor["high"] - sensor["low"], channels[OF_SLOW_LEVEL]
    before, after = levels[:-2], levels[2:]  # the level's view is a median of three
    levels = levels[1:-1].clip(np.minimum(before, after), np.maximum(before, after))
    for side, sign, end in (("below", -1, sensor["low"]), ("above", 1, sensor["high"])):
        held = (sign * levels).max(initial=0)
        if held > sign * end + width and slow[side] < np.inf:
            reach = held - sign * slow["middle"]
            channels[side][OF_LEVEL] = max(channels[side][OF_LEVEL], reach / TUNING.burst)
            sensor["pull"] = min(sensor["pull"], slow[side] / TUNING.burst_memories)
            sensor["lowest"], sensor["highest"] = -np.inf, np.inf


def keep_to_readings(sensors: np.ndarray, channels: np.ndarray, eagerness: float) -> None:
    """Sums over windows are smooth already, so only each one's distance from expected is judged."""
    reading, sensors["wanders"] = channels[:, OF_READING].copy(), 0
    reading["above"] = np.maximum(reading["high"], 1) * (1 + _OF_COUNTS / eagerness)
    reading["low"] = -np.inf  # a quiet source is learnt, however quiet
    switch_off(channels, slice(None))
    channels[:, OF_READING] = reading


def allow_any_length(sensor: Record, channels: np.ndarray, eagerness: float) -> None:
    """Rows of many sources show where a reading may be, and not how long one source stays there."""
    width = sensor["high"] - sensor["low"]
    room = sensor["resolution"] + _MARGINS[OF_LEVEL] / eagerness * width
    for side, sign, end in (("below", -1, sensor["low"]), ("above", 1, sensor["high"])):
        reach = TUNING.strangers * channels[side][OF_READING]
        furthest = sign * channels["middle"][OF_READING] + reach
        ends = np.select([VIEW == LEVEL, VIEW == RELATION], [sign * end + room, furthest], -np.inf)
        channels[side] = np.maximum(channels[side], ends - sign * channels["middle"])
    switch_off(channels, [OF_STAY])
