"""From a seed's healthy readings to a block: scales, skeletons, and each sensor's limits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_skel.pipeline.normal import clock, learning, leeway, limits, mixture, statistics, wander
from stream_skel.pipeline.normal.block import Block
from stream_skel.pipeline.normal.judging import (
    DEVIATION,
    EXPECTED,
    PLACED,
    WAY,
    expect_rows,
    trace_sensor,
)
from stream_skel.pipeline.normal.layout import HEAD, SENSOR, Work
from stream_skel.pipeline.normal.tuning import CHANNELS, OF_CLOCK, OF_STAY, RECENT, TUNING
from stream_skel.pipeline.saved import Record
from stream_skel.pipeline.settings import Settings

_TINIEST = 1e-150  # the scale of a sensor that was always zero: any other value is far from it
_FLOAT_ERROR = 1e-14  # relative; a constant that was computed may differ by as much
_QUARTILE = 0.25
_LEAST_SWING = 0.1  # in jitters; a sensor that seldom moves has no usual size of move


class Sample(NamedTuple):
    """n healthy readings of a source's sensors."""

    values: np.ndarray
    words: np.ndarray
    """As in `Readings`."""
    times: np.ndarray
    orders: Sequence[np.ndarray] = ()
    """Where the rows are in no time order, others in which live readings may come: class by class,
    and shuffled."""
    unrelated: bool = False
    """As in `Seed`."""
    is_guess: bool = False
    """Whether the clustering made those classes. A sensor's wild values then make no spell."""


def _fit_scale(sensor: Record, column: np.ndarray) -> None:
    places = np.flatnonzero(~np.isnan(column))
    column = column[places]
    ordered = np.sort(column)
    low, high = statistics.ends(ordered, TUNING.knee)
    centre, gaps = ordered[len(ordered) // 2], np.diff(ordered)
    least = max(_FLOAT_ERROR * abs(centre), _TINIEST)
    gaps = gaps[gaps > least]
    resolution = statistics.quantile(gaps, 0.5) if len(gaps) else least
    if high - low > least:  # values with a little jitter round coarse steps are as coarse as those
        inside = np.diff(np.clip(ordered, low, high))
        resolution = max(resolution, TUNING.coarse * inside @ (inside / (high - low)))
    else:
        low = high = centre
    room = high - low + resolution
    scale = (np.clip(column, low - room, high + room) - centre).std() if len(gaps) else least
    sensor["centre"], sensor["scale"], sensor["readings"] = centre, scale, len(column)
    sensor["low"], sensor["high"] = (low - centre) / scale, (high - centre) / scale
    with np.errstate(over="ignore"):
        sensor["lowest"], sensor["highest"] = (ordered[[0, -1]] - centre) / scale
    sensor["resolution"] = resolution / scale
    # One that mostly rests at a single value has no spread by which to tell a burst.
    sensor["pull"] = 2 * np.ptp(statistics.ends(ordered, _QUARTILE)) / scale or np.inf
    sensor["gap"] = statistics.quantile(np.diff(places), 1 - TUNING.knee) - 1


def floors_of(sensors: np.ndarray, lag: int, words: int) -> np.ndarray:
    """The least variance of each column."""
    floors = np.clip(sensors["resolution"] / 2, TUNING.floor, TUNING.coarse_floor) ** 2
    is_switch = sensors["high"] - sensors["low"] < 2 * sensors["resolution"]
    floors[is_switch & (sensors["is_input"] > 0)] = TUNING.floor**2  # as exact as a word
    floors[sensors["high"] == sensors["low"]] = 1
    return np.r_[floors, floors[:lag], np.full(words, TUNING.floor**2)]


def _lags_help(placed: np.ndarray, means: np.ndarray, sensors: np.ndarray) -> bool:
    n, d = placed.shape
    if not 2 <= d <= min(TUNING.most_extra, n / TUNING.rows_a_lag):
        return False
    covariance = np.cov(np.hstack([placed, means]).T) + np.diag(floors_of(sensors, d, 0))
    without = learning.variances_given_others(np.linalg.inv(covariance[:d, :d]), d, 0)
    lagged = learning.variances_given_others(np.linalg.inv(covariance), d, d)
    return bool(np.log(without / lagged).max() > TUNING.lag_gain)


def _within_reach(placed: np.ndarray, sensors: Record) -> np.ndarray:
    reach = TUNING.reach * (sensors["high"] - sensors["low"])
    return np.asarray(placed.clip(sensors["low"] - reach, sensors["high"] + reach))


def _columns(sample: Sample, values: np.ndarray, sensors: np.ndarray) -> tuple[np.ndarray, int]:
    """The rows as the skeletons learn them, and how many of their columns are recent means."""
    with np.errstate(over="ignore"):
        placed = (statistics.carried_forward(values) - sensors["centre"]) / sensors["scale"]
    placed = _within_reach(np.nan_to_num(placed), sensors)
    means = statistics.recent_means(placed, TUNING.lag)
    lag = len(sensors) * (not sample.orders and _lags_help(placed, means, sensors))
    words = np.nan_to_num(statistics.carried_forward(sample.words))
    return np.hstack([placed, means[:, :lag], words]), lag


def _fit_jumps(block: Block, j: int, rows: np.ndarray) -> None:
    """How far sensor j follows its expected value at once, and how large its other moves are."""
    sensor, jitters = block.sensors[j], block.bank.jitters
    own, others = (x[1:] - statistics.recent_means(x, RECENT)[:-1] for x in rows[: EXPECTED + 1])
    follows = np.clip(own @ others / (others @ others + 1e-12), 0, 1)
    if np.abs(own - follows * others).mean() < TUNING.cancels * np.abs(own).mean():
        sensor["follows"] = follows
    squares, ways = (own - sensor["follows"] * others) ** 2, rows[WAY, 1:].astype(int)
    sums = np.bincount(ways, squares, len(jitters)) + RECENT * squares.mean()
    variances = sums / (np.bincount(ways, None, len(jitters)) + RECENT)
    jitters[:, j] = np.sqrt(variances + (sensor["resolution"] / 4) ** 2)
    swings = np.sqrt(squares) / jitters[ways, j]
    sensor["usual_swing"] = sensor["swing"] = max(swings.mean(), _LEAST_SWING)
    sensor["spread"] = sensor["scale"] * max(np.sqrt(squares.mean()), sensor["resolution"] / 2)
    unexplained = np.abs(rows[PLACED] - rows[EXPECTED]).mean() ** 2
    sensor["related"] = unexplained < (1 - TUNING.related) * np.abs(rows[PLACED]).mean() ** 2


def _is_nearly_explained(rows: np.ndarray) -> bool:
    return bool((rows[PLACED] - rows[EXPECTED]).var() < TUNING.explains * rows[PLACED].var())


def _is_flag(sensor: Record) -> bool:
    """Whether its values are 0 and 1."""
    low, high, step = (sensor["scale"] * sensor[name] for name in ("low", "high", "resolution"))
    return bool(np.allclose([sensor["centre"] + low, sensor["centre"] + high, step], [0, 1, 1]))


def _fit_sensor(block: Block, j: int, held: np.ndarray, sample: Sample, settings: Settings) -> None:
    """From `held` (5, n), what the skeletons that had not seen each row expected of sensor j."""
    sensor, channels, present = block.sensors[j], block.channels[j], ~np.isnan(held[PLACED])
    orders = [np.flatnonzero(present), *(order[present[order]] for order in sample.orders)]
    if sample.is_guess:
        placed = held[PLACED, orders[1]]
        orders[1] = orders[1][placed == _within_reach(placed, sensor)]
    ordered, days = [held.take(order, 1) for order in orders], clock.days_in(sample.times)
    rows = ordered[0]
    _fit_jumps(block, j, ordered[-1])
    by_clock, clocked = np.full(len(present), np.nan), None
    if days >= TUNING.clock_days and sensor["high"] > sensor["low"]:
        hours = clock.hours_of(sample.times[present], settings)
        clocked = clock.fit(rows[PLACED], hours, mixture.folds_of(len(hours)))
    if clocked is not None:
        block.set_profile(j, clocked[0])
        by_clock[present], sensor["daily"] = clocked[1], days / rows.shape[1]
    tail = 1.0 if sample.orders else limits.long_tail(sensor, rows[PLACED])
    if tail > 1:  # its large values are no bursts, and the seed's largest is no bound
        sensor["pull"], sensor["lowest"], sensor["highest"] = tail * sensor["pull"], -np.inf, np.inf
    traces = [np.empty((len(CHANNELS), len(order)), np.float32) for order in orders]
    jitters = block.bank.jitters[:, j].copy()
    for order, own, trace in zip(orders, ordered, traces, strict=True):
        fresh = block.sensors[j : j + 1].copy()
        trace_sensor(own, jitters, by_clock[order], fresh, block.work.views, trace)
    step, in_jitters = sensor["resolution"], sensor["resolution"] / np.median(jitters)
    in_deviations = step / (deviation := statistics.quantile(rows[DEVIATION], 0.5))
    if _is_flag(sensor):  # its step is no rounding, so the wrong one of its values is out
        in_deviations /= 2
    between = 2 * in_jitters  # a jump lies between two values, and both are rounded
    by_view = in_jitters, between, in_deviations, step, in_jitters, in_deviations, 1, step**2
    gradual = wander.gradual_share(rows[PLACED])
    limits.fit(sensor, channels, traces, np.array(by_view), settings.eagerness, days, gradual)
    if sample.is_guess or not sample.orders:
        limits.allow_bursts(sensor, channels, rows[PLACED])
    if np.isfinite(sensor["highest"]) and not sample.orders and _is_nearly_explained(rows):
        limits.bound_relation(sensor, channels, deviation, settings.eagerness)
    if len(block.bank.skeletons) > 1:
        ways = np.concatenate([own[WAY] for own in ordered]).astype(int)
        leeway.fit(block.bank.leeway[:, j], sensor, channels, traces, ways, settings.eagerness)
    if tail > 1:
        limits.allow_long_tail(tail, channels, rows[PLACED], settings.eagerness)
    # A stay that the clock explains, such as a weekend, is as long as the clock makes it.
    limits.switch_off(channels, [OF_CLOCK if clocked is None else OF_STAY])


def fit_block(sample: Sample, places: np.ndarray, settings: Settings) -> Block:
    """Of the sensors at `places`, each of which has at least two values."""
    values, d = np.ascontiguousarray(sample.values[:, places]), len(places)
    sensors = np.zeros(d, SENSOR)
    for sensor, column in zip(sensors, np.ascontiguousarray(values.T), strict=True):
        _fit_scale(sensor, column)
    sensors["is_input"] = [settings.sensors[place] in settings.inputs for place in places]
    sensors["alone"] = sample.unrelated * (1 - sensors["is_input"])
    rows, lag = _columns(sample, values, sensors)
    floors = floors_of(sensors, lag, sample.words.shape[1])
    parts = mixture.moments_by_fold(rows, floors, d, settings.seed, is_single=sample.unrelated)
    whole = np.sum(parts, axis=0)
    work, held, strangeness = tuple(Work.empty(len(whole), len(floors))), [], np.empty(len(rows))
    state = work, sensors.copy(), rows[0].copy(), np.zeros(1, HEAD)
    for fold, part in zip(mixture.folds_of(len(rows)), parts, strict=True):
        held.append(np.empty((d, WAY + 1, fold.stop - fold.start)))
        others = tuple(mixture.bank_of(whole - part, floors, d, lag))
        expect_rows(values[fold], sample.words[fold], others, *state, held[-1], strangeness[fold])
    block = Block(places, sensors, mixture.bank_of(whole, floors, d, lag), floors, lag)
    reach = statistics.quantile(strangeness, 1 - settings.false_alarm_rate * TUNING.strange_share)
    block.head["reach"] = max(reach, 1.0)
    for j in range(d):
        _fit_sensor(block, j, np.hstack([part[j] for part in held]), sample, settings)
    return block
