"""A source's whole drift: what its model followed, and what its time features kept from it."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from stream_skel.model.records import ClassInfo, Drift, Label
from stream_skel.pipeline.status import SourceStatus


def class_drifts(
    status: SourceStatus, classes: Iterable[ClassInfo], rates: Collection[str]
) -> dict[Label, Drift]:
    """Each known class's drift. A healthy one's includes the levels that do not wander."""
    assert status.model is not None
    levels = {name: move for name, move in status.levels.items() if name not in rates}
    drifts = {}
    for info in classes:
        if info.status == "known":
            drift = status.model.drift(info.name)
            drifts[info.name] = _moved(drift, levels) if levels and not info.alert else drift
    return drifts


def _moved(drift: Drift, levels: dict[str, float]) -> Drift:
    moves = drift.features | {name: drift.features.get(name, 0) + by for name, by in levels.items()}
    features = dict(sorted(moves.items(), key=lambda item: -abs(item[1])))
    return replace(drift, shift=max(drift.shift, *map(abs, moves.values())), features=features)


def wandering_levels(status: SourceStatus, rates: Collection[str]) -> dict[str, float]:
    """The moves of the columns that are judged by their rate of change, largest first."""
    moves = [(name, move) for name, move in status.levels.items() if name in rates]
    return dict(sorted(moves, key=lambda item: -abs(item[1])))
