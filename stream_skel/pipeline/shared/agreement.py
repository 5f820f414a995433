"""What a fleet's sources have in common, and so what may be expected of a new one."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from stream_skel.pipeline.settings import MIN_SEED
from stream_skel.pipeline.shared.tuning import TUNING

_RANGE_IN_SD = 4.65  # from the 1% point of a Gaussian to its 99% point
_RESOLUTION = 1e-6  # of a value: what a trip through float32 may change


class Range(NamedTuple):
    """Where one sensor of a healthy source lies. NaN where the fleet gives no hint."""

    low: float = np.nan
    centre: float = np.nan
    high: float = np.nan
    spread: float = np.nan
    """The sensor's usual noise within one source."""
    agreed: bool = False
    """Whether all sources are alike in it."""


def _present(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def pooled_range(values: np.ndarray) -> Range:
    """For readings that are a fair sample of those to come."""
    if len(values := _present(values)) < MIN_SEED:
        return Range()
    low, lower, centre, upper, high = np.quantile(values, (0.001, 0.01, 0.5, 0.99, 0.999))
    least = max(_RESOLUTION * abs(centre), float(np.finfo(np.float32).tiny))
    # A glitch in the seed may be its 0.1% point, and must not widen the range without limit.
    reach = 2 * (upper - lower) or np.inf
    low, high = max(low, lower - reach), min(high, upper + reach)
    step = min(np.diff(np.unique(values.clip(low, high))), default=0.0)  # of a rounded sensor
    margin = max(TUNING.margin * (high - low) + step, least)
    spread = max((upper - lower) / _RANGE_IN_SD, least)
    return Range(low - margin, centre, high + margin, spread, agreed=True)


def compared_range(sources: list[np.ndarray]) -> Range:
    """For a few sources' readings, where a new source may have a level of its own."""
    sources = [values for values in map(_present, sources) if len(values) >= MIN_SEED]
    if not sources:
        return Range()
    halves = [np.array_split(values, 2) for values in sources]
    ends = np.array([[np.quantile(half, (0.01, 0.99)) for half in pair] for pair in halves])
    middles, width = ends.mean(axis=2), float(np.median(ends[..., 1] - ends[..., 0]))
    pooled = pooled_range(np.concatenate(sources))
    if middles.std() <= TUNING.agreement * width:
        return pooled
    if len(sources) == 1 or middles.std(axis=1).mean() > 2 * TUNING.agreement * width:
        return Range()  # it wanders, or counts up
    # The prediction interval for one more draw from the sources' levels.
    count, scatter = len(sources), middles.mean(axis=1).std(ddof=1)
    room = stdtrit(count - 1, TUNING.confidence) * scatter * np.sqrt(1 + 1 / count)
    centre, reach = float(middles.mean()), width + room
    low, high = min(pooled.low, centre - reach), max(pooled.high, centre + reach)
    return Range(low, centre, high, max(width / _RANGE_IN_SD, scatter))


def agree_on_words(sources: list[np.ndarray]) -> bool:
    """Whether few of each source's codes are its alone, as a location's would be."""
    if len(sources) == 1:
        return True
    codes, holders = np.unique(np.concatenate(list(map(np.unique, sources))), return_counts=True)
    own = codes[holders == 1]
    return bool(np.mean([np.isin(each, own).mean() for each in sources]) <= TUNING.strange_words)
