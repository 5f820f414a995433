"""A class's whole drift: what its skeletons followed, and what was taken off before them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from stream_skel.model.records import ClassInfo, Drift, Label

if TYPE_CHECKING:
    from stream_skel.model import SkeletonClassifier


def class_drifts(
    model: "SkeletonClassifier", classes: Iterable[ClassInfo], taken_off: Mapping[str, float]
) -> dict[Label, Drift]:
    """Each known class's drift. A healthy one's includes `taken_off`, its source's own."""
    drifts = {}
    for info in classes:
        if info.status == "known":
            drift = model.drift(info.name)
            drifts[info.name] = _moved(drift, taken_off) if taken_off and not info.alert else drift
    return drifts


def furthest_moves(model: "SkeletonClassifier", taken_off: Mapping[str, float]) -> dict[str, float]:
    """Each feature's furthest move in any healthy class, largest first."""
    drifts = class_drifts(model, (info for info in model.classes if not info.alert), taken_off)
    moves = [move for drift in drifts.values() for move in drift.features.items()]
    furthest: dict[str, float] = {}
    for feature, move in sorted(moves, key=lambda item: -abs(item[1])):
        furthest.setdefault(str(feature), move)
    return furthest


def _moved(drift: Drift, levels: Mapping[str, float]) -> Drift:
    moves = drift.features | {name: drift.features.get(name, 0) + by for name, by in levels.items()}
    features = dict(sorted(moves.items(), key=lambda item: -abs(item[1])))
    return replace(drift, shift=max(drift.shift, *map(abs, moves.values())), features=features)
