"""Moving sources and what operators taught between monitors."""

from collections.abc import Callable, Sequence
from copy import deepcopy

from stream_skel.model import SkeletonClassifier
from stream_skel.pipeline import lifecycle
from stream_skel.pipeline.fleet import part_key
from stream_skel.pipeline.monitor import Monitor


def share(monitor: Monitor, keep: Callable[[str | None], bool], prefix: str = "") -> Monitor:
    """A copy with only the sources to keep, light ones too. All of its parts count as changed."""
    with monitor.lock:
        dropped = {part_key(name) for name in monitor.fleet.names() if not keep(name)}
        keys = [key for key in monitor.fleet.part_keys() if key not in dropped]
        copy = Monitor({key: part for key in keys if (part := monitor.fleet.part(key))}, prefix)
    if (shared := copy.fleet.shared) is not None:
        for name in [name for name in shared.lights if not keep(name)]:
            shared.remove(name)
        for chain in () if keep(shared.name) else shared.chains_of(shared.name):
            chain.alerts.drop_open()  # or every copy would resolve them
    copy.fleet.changed.update(keys)
    return copy


def join(monitors: Sequence[Monitor]) -> Monitor:
    """All their sources and faults. The shared model is the one that has judged most readings.

    A source that several of them hold comes from the one that has had most of its readings.
    """

    def judged(monitor: Monitor) -> int:
        return 0 if monitor.fleet.shared is None else monitor.fleet.shared.judged

    first, *others = sorted(monitors, key=judged, reverse=True)
    joined = Monitor(first.parts())
    fleet = joined.fleet
    for other in (monitor.fleet for monitor in others):
        fleet.library.add(deepcopy(list(other.library.answers)), list(other.library.unnamed))
        for name in other.names():
            if name not in fleet or other.status(name).readings > fleet.status(name).readings:
                fleet.put(name, other.part(part_key(name)))
        if fleet.shared is not None and other.shared is not None:
            fleet.shared.take_sources(other.shared)
    if fleet.shared is None:
        for monitor in monitors:
            _learn_known_classes(fleet.changing(None).model, monitor.fleet[None].model)
    else:
        for name in [name for name in fleet.shared.lights if name in fleet]:
            fleet.shared.remove(name)
        list(lifecycle.make_room(fleet))
    return joined


def _learn_known_classes(model: SkeletonClassifier, other: SkeletonClassifier) -> None:
    """Without `by`, labels may have taught each monitor other classes. Proposals stay behind."""
    for info in other.classes:
        if info.status == "known" and model.class_name(info.name) is None:
            model.adopt_class(other.export_class(info.name), info.name)
            model.set_alert(info.name, info.alert)
