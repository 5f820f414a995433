"""Several partitions' pipelines as one, for a model file."""

from collections.abc import Sequence

from stream_skel.model import SkeletonClassifier
from stream_skel.pipeline.fleet import HEAD, Head, part_key
from stream_skel.pipeline.pipeline import Pipeline


def join(pipelines: Sequence[Pipeline]) -> Pipeline:
    """Each source comes from the partition that has had most of its readings.

    Without `by`, that model also learns the known classes that only other partitions have met. The
    other partitions' proposals are left behind.
    """
    settings = pipelines[0].settings
    fleets = [pipeline.fleet for pipeline in pipelines]
    parts = {HEAD: Head(settings).to_part()}
    for name in {name for fleet in fleets for name in fleet.names()}:
        busiest = max(
            (fleet for fleet in fleets if name in fleet),
            key=lambda fleet: fleet[name].readings if fleet.owns(name) else -1,
        )
        parts[part_key(name)] = busiest.part(part_key(name))
    joined = Pipeline(parts)
    for name in joined.fleet.names():
        joined.fleet.changing(name)  # which frees it from its partition
    if settings.by is None:
        model = joined.fleet[None].model
        assert model is not None
        for pipeline in pipelines:
            _learn_classes(model, pipeline.models()[None])
    return joined


def _learn_classes(model: SkeletonClassifier, other: SkeletonClassifier) -> None:
    names = {name for info in model.classes for name in (info.name, *info.aliases)}
    for info in other.classes:
        if info.status == "known" and info.name not in names:
            model.adopt_class(other.export_class(info.name), info.name)
            model.set_alert(info.name, info.alert)
