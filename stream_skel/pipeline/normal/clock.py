"""What is usual for a sensor at each hour of the week.

Weekdays share one day's profile, and weekends and holidays another. An hour also allows what its
neighbours do, so a shift that starts late, or a change of the clocks, is no departure.
"""

import functools

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.pipeline.normal.tuning import TUNING
from stream_skel.pipeline.saved import Record
from stream_skel.pipeline.settings import Settings
from stream_skel.readings import NO_TIME, times, zones

DAY, WEEK = 24, 168
_WORKING = 5 * DAY  # the hours of the week before Saturday
_EPOCH_HOUR = 3 * DAY  # 1970 began on a Thursday
_HOUR = 3600 * times.SECOND
_SLOT = np.arange(WEEK) % DAY + DAY * (np.arange(WEEK) >= _WORKING)
_SUNDAY = WEEK - DAY
_STEADIEST = 0.03  # of its standard deviation, that a sensor is taken to vary by at any hour


@lean
def _fill_hours(
    stamps: np.ndarray, local: np.ndarray, holidays: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(stamps)):
        hour = local[i] // _HOUR
        out[i] = (hour + _EPOCH_HOUR) % WEEK
        for day in holidays:
            if day == hour // DAY:
                out[i] = _SUNDAY + hour % DAY
        if stamps[i] == NO_TIME:
            out[i] = -1


@functools.lru_cache(maxsize=16)
def _days(dates: tuple[str, ...]) -> np.ndarray:
    return np.array(dates, "datetime64[D]").astype(np.int64)


def hours_of(stamps: np.ndarray, settings: Settings) -> np.ndarray:
    """Each time's hour of the week on the local clock, or -1. A holiday is a Sunday."""
    local, hours = stamps, np.empty(len(stamps), np.int64)
    if (zone := settings.schema.time_format.zone) is not None:
        local = zones.on_wall_clock(np.where(stamps == NO_TIME, 0, stamps), zone)
    _fill_hours(stamps, local, _days(settings.holidays), hours)
    return hours


def is_working_day(stamps: np.ndarray, settings: Settings) -> np.ndarray:
    return hours_of(stamps, settings) < _WORKING


def days_in(stamps: np.ndarray) -> float:
    known = stamps[stamps != NO_TIME]
    return float(np.ptp(known)) / _HOUR / DAY if len(known) else 0.0


def _profile(levels: np.ndarray, hours: np.ndarray) -> np.ndarray:
    """(WEEK, 4) the lowest, the highest and the mean usual level, and the deviation; or NaN."""
    levels, slots = levels[hours >= 0], _SLOT[hours[hours >= 0]]
    counts = np.bincount(slots, None, 2 * DAY)
    with np.errstate(all="ignore"):
        means = np.bincount(slots, levels, 2 * DAY) / counts
        squares = np.bincount(slots, (levels - means[slots]) ** 2, 2 * DAY)
        variances = np.where(counts > 1, squares / (counts - 1), np.nan) + _STEADIEST**2
    near = _SLOT[(np.arange(WEEK) + np.array([[-1], [0], [1]])) % WEEK]
    ends = means[near].min(0), means[near].max(0)
    return np.column_stack([*ends, means[_SLOT], np.sqrt(variances[near].max(0))])


def highest(levels: np.ndarray, hours: np.ndarray) -> np.ndarray:
    """(WEEK,) the highest usual level. An unseen hour is as on another day, or else as any."""
    high = _profile(levels, hours)[:, 1].reshape(-1, DAY)
    week = np.where(np.isnan(high), np.fmax.reduce(high), high).ravel()
    return np.nan_to_num(week, nan=np.fmax.reduce(week, initial=levels.mean()))


def fit(
    levels: np.ndarray, hours: np.ndarray, folds: list[slice]
) -> tuple[np.ndarray, np.ndarray] | None:
    """One sensor's profile and its held-out errors by the clock; None if the clock says little."""
    usual = np.empty((len(levels), 4))
    for fold in folds:
        others = hours.copy()
        others[fold] = -1
        usual[fold] = _profile(levels, others)[hours[fold]]
    low, high, mean, deviation = usual.T
    errors = np.where(hours >= 0, (levels - np.clip(levels, low, high)) / deviation, np.nan)
    known = ~np.isnan(errors)
    unexplained = (1 - TUNING.clock_explains) * levels.var()
    if known.mean() < 0.5 or np.mean((levels - mean)[known] ** 2) >= unexplained:
        return None
    return _profile(levels, hours), errors


@inner
def by_the_clock(sensor: Record, hour: int, profile: np.ndarray, j: int) -> tuple[float, float]:
    """Sensor j's error by the clock, and its deviation; NaN if there are none."""
    if hour < 0 or len(profile) == 0 or np.isnan(profile[hour, j, 3]):
        return np.nan, np.nan
    low, high, mean, deviation = profile[hour, j]
    level, sensor.usual = sensor.placed - sensor.season, mean + sensor.season
    return (level - min(max(level, low), high)) / deviation, deviation


@inner
def follow_season(sensor: Record) -> None:
    """The whole profile moves with the seasons. How far is for the level's limits to judge."""
    sensor.season += (sensor.placed - sensor.usual) * sensor.daily / TUNING.season_days
