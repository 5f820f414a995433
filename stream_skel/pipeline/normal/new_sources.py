"""The room that a fleet's normal leaves for the level of a source that it has not seen."""

import numpy as np

from stream_skel.pipeline.settings import MIN_SEED

_AGREEMENT = 0.1
"""Sources agree on a sensor if their middles scatter by under this share of their range."""
_CONFIDENCE = 0.995
"""The one-sided chance that a healthy new source lies within the room left for its level."""


def room_for_level(sources: list[np.ndarray]) -> tuple[float, float] | None:
    """The lowest and highest value of a healthy new source's sensor; None if these all agree."""
    present = (values[~np.isnan(values)] for values in sources)
    halves = [np.array_split(values, 2) for values in present if len(values) >= MIN_SEED]
    if not halves:
        return -np.inf, np.inf
    ends = np.array([[np.quantile(half, (0.01, 0.99)) for half in pair] for pair in halves])
    middles, width = ends.mean(axis=2), float(np.median(ends[..., 1] - ends[..., 0]))
    if middles.std() <= _AGREEMENT * width:
        return None
    if len(halves) == 1 or middles.std(axis=1).mean() > 2 * _AGREEMENT * width:
        return -np.inf, np.inf  # it wanders, or counts up
    from scipy.special import stdtrit  # which would slow every command's start

    # The prediction interval for one more draw from the sources' levels.
    count, scatter = len(halves), middles.mean(axis=1).std(ddof=1)
    reach = width + stdtrit(count - 1, _CONFIDENCE) * scatter * np.sqrt(1 + 1 / count)
    return middles.mean() - reach, middles.mean() + reach
