"""A class's whole drift: what its skeletons followed, and what only its source's sensors show."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from stream_skel.model.records import ClassInfo, Drift, Label

if TYPE_CHECKING:
    from stream_skel.model import SkeletonClassifier


def class_drifts(
    model: "SkeletonClassifier", classes: Sequence[ClassInfo], of_source: Mapping[str, float]
) -> dict[Label, Drift]:
    """Each known class's drift. Where a sensor of the source has moved further than any healthy
    class followed, they all get the rest."""
    drifts = {info.name: model.drift(info.name) for info in classes if info.status == "known"}
    healthy = [info.name for info in classes if info.status == "known" and not info.alert]
    rest = {}
    for sensor, move in of_source.items():
        sign = math.copysign(1, move)
        followed = max([0, *(sign * drifts[name].features.get(sensor, 0) for name in healthy)])
        if abs(move) > followed:
            rest[sensor] = move - sign * followed
    return drifts | {name: _moved(drifts[name], rest) for name in healthy if rest}


def furthest_moves(model: "SkeletonClassifier", of_source: Mapping[str, float]) -> dict[str, float]:
    """Each feature's furthest move in any healthy class, largest first."""
    drifts = class_drifts(model, [info for info in model.classes if not info.alert], of_source)
    moves = [move for drift in drifts.values() for move in drift.features.items()]
    furthest: dict[str, float] = {}
    for feature, move in sorted(moves, key=lambda item: -abs(item[1])):
        furthest.setdefault(str(feature), move)
    return furthest


def _moved(drift: Drift, levels: Mapping[str, float]) -> Drift:
    moves = drift.features | {name: drift.features.get(name, 0) + by for name, by in levels.items()}
    features = dict(sorted(moves.items(), key=lambda item: -abs(item[1])))
    return replace(drift, shift=max(drift.shift, *map(abs, moves.values())), features=features)
