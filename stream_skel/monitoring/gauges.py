"""From the figures of any number of sources to a bounded set of series."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, TypeVar

from stream_skel.model.records import ClassInfo, Drift, Label
from stream_skel.monitoring import catalogue as m
from stream_skel.monitoring.samples import Samples
from stream_skel.monitoring.survey import Source

T = TypeVar("T")
_FEATURES_A_CLASS = 5
_Drifted = tuple[str, Label, Drift]


def _worst(items: Iterable[T], badness: Callable[[T], Any]) -> list[T]:
    return heapq.nlargest(m.MAX_WORST, items, badness)


def gauges(sources: list[Source], alerted: dict[str, float]) -> Samples:
    """Everything that is read from the pipelines, as it stands."""
    return {
        **_alerts(sources, alerted),
        **_classes(sources),
        **_drift(sources),
        **_proposals(sources),
        **_sensors(sources),
    }


def _alerts(sources: list[Source], alerted: dict[str, float]) -> Samples:
    alerting = [s for s in sources if s.status.alert is not None]
    latest = _worst((s.name for s in sources if s.name in alerted), alerted.get)
    return {
        m.LAST_ALERT: {(name,): alerted[name] for name in latest},
        m.OPEN_ALERTS: {(): len(alerting)},
        m.ALERT_OPEN: {
            (s.name, "unknown" if s.status.alert_class is None else s.status.alert_class): 1
            for s in alerting[: m.MAX_WORST]
        },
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
        m.CLASS_SHARE: {key: size / total for key, size in largest},
        m.CLASS_SKELETONS: {key: skeletons[key] for key, _ in largest},
    }


def _drift(sources: list[Source]) -> Samples:
    drifts = [(s.name, name, drift) for s in sources for name, drift in s.drift.items()]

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
        for feature, shift in islice(drift.features.items(), _FEATURES_A_CLASS)
    )
    levels = (((s.name, name), move) for s in sources for name, move in s.wandering.items())
    return {
        m.WANDERING: dict(_worst(levels, lambda item: abs(item[1]))),
        m.SHIFT: {(s, name): d.shift for s, name, d in shown(lambda d: d[2].shift)},
        m.SPREAD: {(s, name): d.spread for s, name, d in shown(stretch)},
        m.ROTATION: {(s, name): d.rotation for s, name, d in shown(lambda d: d[2].rotation)},
        m.FEATURE_SHIFT: dict(_worst(features, lambda item: abs(item[1]))),
    }


def _proposals(sources: list[Source]) -> Samples:
    pending = [(s, info) for s in sources for info in s.classes if info.status == "proposed"]
    newest = _worst(pending, lambda pair: pair[1].first_seen - pair[0].counts.readings)
    fills = (((s.name,), s.counts.cr_size / s.counts.cr_capacity) for s in sources)
    return {
        m.PENDING: {(): len(pending)},
        m.PROPOSAL_READINGS: {
            (s.name, info.name, info.nearest, next(iter(info.apart), None)): info.size
            for s, info in newest
        },
        m.CR_FILL: dict(_worst(fills, lambda item: item[1])),
    }


def _sensors(sources: list[Source]) -> Samples:
    warming = sum(s.status.warming for s in sources)
    missing = [(s.name, column, "missing") for s in sources for column in s.status.missing]
    frozen = [(s.name, column, "frozen") for s in sources for column in s.status.frozen]
    return {
        m.SOURCES: {("ready",): len(sources) - warming, ("warming",): warming},
        m.SOURCE_SEEN: {(s.name,): s.last_seen for s in _worst(sources, lambda s: -s.last_seen)},
        m.FAULTY_FEATURES: {("missing",): len(missing), ("frozen",): len(frozen)},
        m.FEATURE_FAULT: dict.fromkeys(missing[: m.MAX_WORST] + frozen[: m.MAX_WORST], 1),
    }
