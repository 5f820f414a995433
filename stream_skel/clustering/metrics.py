"""The `metrics` option: from the user's words to a period for each feature."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from stream_skel.clustering.space import ABSOLUTE, EQUAL
from stream_skel.errors import SkelError

Metric = str | tuple[str, float]
Metrics = Metric | Sequence[Metric] | Mapping[Any, Metric]
_NAMED = {"absolute": ABSOLUTE, "circular": 2 * np.pi, "equal": EQUAL}


def _is_circle(metric: Any) -> bool:
    match metric:
        case ("circular", Real() as period):
            return bool(0 < float(period) < np.inf)
    return False


def _period(metric: Any) -> float:
    if _is_circle(metric):
        return float(metric[1])
    if isinstance(metric, str) and metric in _NAMED:
        return _NAMED[metric]
    raise SkelError(
        f"{metric!r} is not a metric. Give 'absolute', 'equal', 'circular' for radians, or "
        "('circular', period) with a positive period such as 360."
    )


def periods_of(metrics: Any, names: Sequence[Any]) -> np.ndarray:
    """One metric for all the features, a list of one each, or a mapping by name or position."""
    if isinstance(metrics, Mapping):
        places = {name: i for i, name in enumerate(names)} | {i: i for i in range(len(names))}
        periods = np.full(len(names), ABSOLUTE)
        for name, metric in metrics.items():
            if name not in places:
                raise SkelError(
                    f"metrics names {name!r}, which is not a feature of X. Use a column's name or "
                    f"its position, from 0 to {len(names) - 1}."
                )
            periods[places[name]] = _period(metric)
        return periods
    if _is_circle(metrics) or not isinstance(metrics, list | tuple | np.ndarray):
        return np.full(len(names), _period(metrics))
    if len(metrics) != len(names):
        raise SkelError(
            f"metrics has {len(metrics)} entries, but X has {len(names)} features. Give one for "
            "each, or a dict of those that are not 'absolute'."
        )
    return np.array([_period(metric) for metric in metrics])
