"""From a seed's healthy readings to a normal: scales, relations and limits."""

from collections.abc import Iterator, Sequence

import numpy as np

from stream_skel.pipeline.expectation import statistics
from stream_skel.pipeline.expectation.judging import Readings, Verdicts, judge
from stream_skel.pipeline.expectation.normal import Normal
from stream_skel.pipeline.expectation.tuning import CHANNELS, JUMP, LEVEL, NOISE, RELATION, TUNING
from stream_skel.pipeline.saved import Record
from stream_skel.pipeline.settings import MIN_SEED

_TINIEST = 1e-150  # the scale of a sensor that was always zero: any other value is far from it
_FLOAT_ERROR = 1e-14  # relative; a constant that was computed may differ by as much
_UNFILTERED = 1.5  # white noise is this much larger than its median of three
_RARE_CHANCE = 3.0  # white noise shows this multiple of its usual wander in one seed of 250
_CHUNK_CELLS = 1 << 15
_MEMORIES, _MARGINS, _DISTRUSTS = np.array(CHANNELS).T


def fit_normal(values: np.ndarray, eagerness: float, orders: Sequence[np.ndarray] = ()) -> Normal:
    """A sensor with too few values gets no normal. Limits also cover the rows in other `orders`."""
    normal = Normal(values.shape[1])
    _fit_scales(normal, values)
    if not normal.sensors["scale"].any():
        return normal
    folds = np.array_split(np.arange(len(values)), TUNING.folds)
    moments = [_moments(normal, values[fold[0] : fold[-1] + 1]) for fold in folds if len(fold)]
    whole = sum(moments[1:], moments[0])
    normal.sensors["related"] = 1  # for the first weights, which tell whether it is
    normal.sensors["related"] = _explained(_weights(normal, whole)[0], whole) > TUNING.related
    held_out = (_weights(normal, whole - part) for part in moments)
    traces = [np.concatenate(list(_held_out_traces(normal, values, folds, held_out)), axis=2)]
    normal.weights, means = _weights(normal, whole)
    traces += [_trace(normal, values[order], normal.weights, means, 0) for order in orders]
    for j in np.flatnonzero(normal.sensors["scale"]).tolist():
        own = [trace[:, j][:, ~np.isnan(trace[0, j])] for trace in traces]
        if all(trace.size for trace in own):
            _fit_limits(normal.sensors[j], normal.channels[j], own, eagerness)
        else:
            normal.sensors[j]["scale"] = 0
    normal.channels[:, RELATION]["middle"] += means
    normal.channels[:, RELATION]["low"] += means
    normal.channels[:, RELATION]["high"] += means
    normal.channels["value"] = normal.channels["middle"]
    normal.sensors["drift"] = normal.sensors["baseline"] = normal.channels[:, RELATION]["middle"]
    normal.sensors["averaged"] = TUNING.baseline_memory * (1 - normal.sensors["wanders"])
    return normal


def _fit_scales(normal: Normal, values: np.ndarray) -> None:
    sensors, columns = normal.sensors, np.ascontiguousarray(values.T)
    for j, column in enumerate(columns):
        places = np.flatnonzero(~np.isnan(column))
        if len(places) < min(MIN_SEED, max(len(column), 2)):
            continue
        column, sensor = column[places], sensors[j]
        ordered = np.sort(column)
        low, high = statistics.ends(ordered, TUNING.knee)
        centre, gaps = ordered[len(ordered) // 2], np.diff(ordered)
        least = max(_FLOAT_ERROR * abs(centre), _TINIEST)
        gaps = gaps[gaps > least]
        resolution = statistics.quantile(gaps, 0.5) if len(gaps) else least
        # Values with a little jitter round coarse steps are as coarse as their wide gaps.
        gaps_inside = np.diff(np.clip(ordered, low, high))
        if high > low:
            resolution = max(resolution, TUNING.coarse * gaps_inside @ (gaps_inside / (high - low)))
        room = high - low + resolution
        scale = (np.clip(column, low - room, high + room) - centre).std() if len(gaps) else least
        sensor["centre"], sensor["scale"], sensor["readings"] = centre, scale, len(column)
        sensor["low"], sensor["high"] = (low - centre) / scale, (high - centre) / scale
        sensor["softness"] = TUNING.softness * room / scale
        sensor["step"] = statistics.quantile(np.abs(np.diff(column)), 1 - TUNING.tail) / scale
        sensor["gap"] = statistics.quantile(np.diff(places), 1 - TUNING.knee) - 1
        normal.channels[j]["resolution"] = resolution / scale


def _moments(normal: Normal, values: np.ndarray) -> np.ndarray:
    """(d, block + 2): each placed sensor's sums of products in its block, its sum and its count."""
    sensors = normal.sensors
    with np.errstate(all="ignore"):
        placed = (statistics.carried_forward(values) - sensors["centre"]) / sensors["scale"]
    room = sensors["softness"]
    placed = np.clip(np.nan_to_num(placed), sensors["low"] - room, sensors["high"] + room)
    moments = np.zeros((len(sensors), normal.weights.shape[1] + 2))
    for first in range(0, len(sensors), TUNING.block):
        block = placed[:, first : first + TUNING.block]
        moments[first : first + TUNING.block, : block.shape[1]] = block.T @ block
    moments[:, -2], moments[:, -1] = placed.sum(0), len(placed)
    return moments


def _weights(normal: Normal, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights of the skeleton with these moments, and the mean residuals that they give."""
    weights, means = np.zeros_like(normal.weights), np.zeros(len(moments))
    for first in range(0, len(moments), TUNING.block):
        rows = slice(first, first + TUNING.block)
        size, count = len(moments[rows]), max(moments[first, -1], 1.0)
        mean = moments[rows, -2] / count
        covariance = moments[rows, :size] / count - np.outer(mean, mean)
        # A sensor that hardly ever moved predicts nothing: a few rows would set its slopes.
        moves = (normal.sensors["high"] > normal.sensors["low"])[rows]
        covariance *= np.outer(moves, moves)
        variances = covariance.diagonal()
        # With few rows for so many sensors, the slopes would fit noise.
        ridge = TUNING.ridge + (size / count) ** 2
        precision = np.linalg.inv(
            covariance + np.diag(np.where(variances > 1e-9, ridge * variances, 1.0))
        )
        weights[rows, :size] = precision / precision.diagonal()[:, None]
        alone = normal.sensors["related"][rows] == 0
        weights[rows, :size][alone] = np.eye(size)[alone]
        means[rows] = weights[rows, :size] @ mean
    return weights, means


def _explained(weights: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Roughly, the share of each sensor's variance that the others explain."""
    places = np.arange(len(weights))
    squares = np.maximum(moments[places, places % TUNING.block], 1e-9)
    return np.where(squares > 1e-9, 1 - (weights * moments[:, :-2]).sum(1) / squares, 0)


def _held_out_traces(
    normal: Normal,
    values: np.ndarray,
    folds: list[np.ndarray],
    held_out: Iterator[tuple[np.ndarray, np.ndarray]],
) -> Iterator[np.ndarray]:
    for fold, (weights, means) in zip(folds, held_out, strict=False):
        start = max(int(fold[0]) - TUNING.run_up, 0)
        yield _trace(normal, values[start : fold[-1] + 1], weights, means, int(fold[0]) - start)


def _trace(
    normal: Normal, values: np.ndarray, weights: np.ndarray, means: np.ndarray, run_up: int
) -> np.ndarray:
    """(channels, d, rows): what the channels do under these weights, with no limits."""
    d = values.shape[1]
    trial = Normal(d)
    trial.sensors[:], trial.weights = normal.sensors, weights
    trial.sensors["readings"] = 0  # so that each channel starts as a plain mean
    stride = int(normal.sensors["readings"].max()) * d // TUNING.most_cells + 1
    size, parts = stride * max(_CHUNK_CELLS // d // stride, 1), []
    for first in range(0, len(values), size):
        rows = np.ascontiguousarray(values[first : first + size])
        trace = np.full((len(CHANNELS), d, len(rows)), np.nan, np.float32)
        judge(
            Readings(rows, np.zeros(rows.shape, bool)), trial, Verdicts.empty(*rows.shape), 0, trace
        )
        parts.append(trace[:, :, ::stride])
    skipped = max(run_up, min(TUNING.settling, len(values) // 2))
    trace = np.concatenate(parts, axis=2)[:, :, skipped // stride :]
    trace[RELATION] -= means[:, None]
    return trace


def _past_chance(wander: np.ndarray, readings: int, chances: float = 1.0) -> np.ndarray:
    """Each channel's wander, less so many times what smoothing alone would give white noise."""
    odds = chances * 2 * _MEMORIES * TUNING.stretches / readings
    chance = odds / (1 + odds)
    return np.maximum(wander - chance, 0) / (1 - chance)


def _fit_limits(
    sensor: Record, channels: np.ndarray, traces: list[np.ndarray], eagerness: float
) -> None:
    """From one sensor's (channels, n) traces, of which the first is in the seed's own order."""
    ordered = [np.sort(trace) for trace in traces]
    ends = np.array([statistics.ends(trace, TUNING.tail) for trace in ordered])
    middle, low, high = (
        ordered[0][:, ordered[0].shape[1] // 2],
        ends[:, 0].min(0),
        ends[:, 1].max(0),
    )
    # Standing still is no jump, even after a seed that only rose.
    low[JUMP], high[JUMP] = min(low[JUMP], 0.0), max(high[JUMP], 0.0)
    shares, count = [statistics.wander(trace) for trace in traces], traces[0].shape[1]
    wander, resolution = _past_chance(np.min(shares, axis=0), count), channels["resolution"]
    knees = sensor["high"] - sensor["low"]
    if sensor["readings"] < TUNING.fewest_readings and sensor["step"] > knees / 2:
        # So few values that leap about show no wander, and too little of a slow channel's range.
        wander[:], slow = 0, [RELATION, LEVEL]
        low[slow], high[slow] = middle[slow] - knees / 4, middle[slow] + knees / 4
    wander[NOISE] = max(wander[NOISE], wander[LEVEL])  # noise goes with the level
    distrust = np.minimum(_DISTRUSTS * wander / np.maximum(1 - wander, 1e-9), TUNING.widest_margin)
    margin, width = (_MARGINS + distrust) / eagerness, high - low + resolution
    room = resolution / 2 + margin * width
    channels["middle"], channels["low"], channels["high"] = middle, low, high
    channels["above"], channels["below"] = high - middle + room, middle - low + room
    channels["margin"], channels["widest"] = (
        margin,
        TUNING.most_growth * width + TUNING.coarse_growth * resolution,
    )

    sensor["stretch"] = sensor["readings"] / TUNING.stretches
    sensor["reach"] = width[RELATION] * np.sqrt(wander[RELATION])
    sensor["wanders"] = _past_chance(shares[0], count, _RARE_CHANCE)[RELATION] > TUNING.wanders
    noise = max(_UNFILTERED * traces[0][JUMP].std(), resolution[JUMP] / 2)
    sensor["spread"] = sensor["scale"] * noise
