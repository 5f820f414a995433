"""From the figures of any number of sources to a bounded set of series."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, TypeVar

from stream_skel.model.records import ClassInfo, Label
from stream_skel.monitoring import catalogue as m
from stream_skel.monitoring.paging import has_drifted
from stream_skel.monitoring.samples import Samples
from stream_skel.monitoring.survey import Source
from stream_skel.pipeline import proposals
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.pipeline.status import ClassDrift

T = TypeVar("T")
_FAULTS = {"frozen": "frozen", "silent": "missing", "garbled": "garbled"}
"""The label `fault` for each state of a sensor."""
_Drifted = tuple[str, Label, ClassDrift]


def _worst(items: Iterable[T], badness: Callable[[T], Any]) -> list[T]:
    return heapq.nlargest(m.MAX_WORST, items, badness)


def gauges(sources: list[Source]) -> Samples:
    """Everything that is read from the sources, but their alerts."""
    return {
        **_classes(sources),
        **_drift(sources),
        **_proposals(sources),
        **_sensors(sources),
        **_presence(sources),
    }


def _kind(info: ClassInfo) -> str:
    return "proposed" if info.status == "proposed" else "fault" if info.alert else "healthy"


def _classes(sources: list[Source]) -> Samples:
    sizes: Counter[tuple[Label, str]] = Counter()
    skeletons: Counter[tuple[Label, str]] = Counter()
    for source in sources:
        for info in source.classes:
            key = info.name, _kind(info)
            sizes[key] += info.size
            skeletons[key] += info.skeletons
    total, largest = max(sizes.total(), 1), sizes.most_common(m.MAX_CLASSES)
    return {
        "class_share_ratio": {key: size / total for key, size in largest},
        "class_skeletons": {key: skeletons[key] for key, _ in largest},
    }


def _drift(sources: list[Source]) -> Samples:
    drifts = [(s.name, drift.name, drift) for s in sources for drift in s.status.class_drift]

    def shown(badness: Callable[[_Drifted], float]) -> list[_Drifted]:
        """The worst of all and each class's own worst."""
        ranked = sorted(drifts, key=badness)
        by_class = {drifted[1]: drifted for drifted in ranked}
        return heapq.nlargest(m.MAX_CLASSES, by_class.values(), badness) + ranked[-m.MAX_WORST :]

    def stretch(drifted: _Drifted) -> float:
        return abs(math.log(drifted[2].spread or 1e-9))

    features = (
        ((source, name, feature), shift)
        for source, name, drift in drifts
        for feature, shift in drift.features.items()
    )
    levels = [((s.name, name), move) for s in sources for name, move in s.status.wander.items()]
    shifted, stretched = shown(lambda d: d[2].shift), shown(stretch)
    # A drift page names its class's furthest feature, however many others have moved further.
    furthest = [
        ((source, name, feature), shift)
        for source, name, drift in shifted + stretched
        if has_drifted(drift)
        for feature, shift in islice(drift.features.items(), 1)
    ]
    # The drift rule must know which of those sources have a sensor that wanders.
    drifted = {source for source, _, _ in shifted + stretched}
    one_each = {key[0]: (key, move) for key, move in levels if key[0] in drifted}.values()
    return {
        "wandering_level_shift": dict([*_worst(levels, lambda item: abs(item[1])), *one_each]),
        "class_drift_shift": {(s, name): d.shift for s, name, d in shifted},
        "class_drift_spread_ratio": {(s, name): d.spread for s, name, d in stretched},
        "class_drift_rotation_radians": {
            (s, name): d.rotation for s, name, d in shown(lambda d: d[2].rotation)
        },
        "feature_drift_shift": dict([*_worst(features, lambda item: abs(item[1])), *furthest]),
    }


def _proposals(sources: list[Source]) -> Samples:
    pending = [(s, info) for s in sources for info in s.classes if info.status == "proposed"]
    newest = _worst(pending, lambda pair: pair[1].first_seen - pair[0].counts.readings)
    fills = (((s.name,), s.counts.cr_size / s.counts.cr_capacity) for s in sources if s.classes)
    return {
        "pending_proposals": {(): len(proposals.pending(s.status for s in sources))},
        "proposal_readings": {
            (s.name, info.name, info.nearest, next(iter(info.apart), None)): info.size
            for s, info in newest
        },
        "cr_fill_ratio": dict(_worst(fills, lambda item: item[1])),
    }


def _sensors(sources: list[Source]) -> Samples:
    faulty: dict[str, list[tuple[str, str, str]]] = {fault: [] for fault in _FAULTS.values()}
    for source in sources:
        for sensor, state in source.status.sensors.items():
            faulty[_FAULTS[state]].append((source.name, sensor, _FAULTS[state]))
    # Alerting sources come first, and then each source's worst sensor before any second worst.
    values = (
        ((bool(s.status.alerts), -place), (s.name, sensor), pair)
        for s in sources
        for place, (sensor, pair) in enumerate(s.status.worst.items())
    )
    worst = _worst(values, lambda item: item[0])
    return {
        "faulty_features": {(fault,): len(sensors) for fault, sensors in faulty.items()},
        "feature_fault": {key: 1 for sensors in faulty.values() for key in sensors[: m.MAX_WORST]},
        "sensor_actual": {key: actual for _, key, (actual, _) in worst},
        "sensor_expected": {key: expected for _, key, (_, expected) in worst},
    }


def _presence(sources: list[Source]) -> Samples:
    senders = [s for s in sources if s.readings and s.status.name != SHARED]
    silent = [source for source in sources if source.status.silent]
    heard = [source for source in senders if not source.status.silent]
    warming = sum(source.status.warming for source in heard)
    states = {"ready": len(heard) - warming, "warming": warming, "silent": len(silent)}
    lasting = (source for source in senders if not source.status.light)  # the others come and go
    return {
        "sources": {(state,): count for state, count in states.items()},
        "source_silent": {(s.name,): 1 for s in _worst(silent, lambda s: -s.last_seen)},
        "source_last_seen_timestamp_seconds": {
            (s.name,): s.last_seen for s in _worst(lasting, lambda s: -s.last_seen)
        },
    }
