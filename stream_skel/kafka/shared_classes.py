"""Without `by`, each partition has a model of its own. This gives them their classes in common."""

import re
from collections.abc import Iterable

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.seeds import proposal_prefix
from stream_skel.pipeline import events, saved
from stream_skel.pipeline.commands import Accept, Command, Merge, Result
from stream_skel.pipeline.monitor import Monitor
from stream_skel.service.commands import Adopt


def own_skeletons(partition: Partition, command: Command) -> bytes | None:
    """Those of a proposal that `command` is about to make known, if no other partition has it."""
    if partition.by or not isinstance(command, Accept | Merge) or partition.seed is None:
        return None
    model = partition.monitor.models()[None]
    try:
        info = model.describe(partition.monitor.fleet.spell(command.name))
    except SkelError:
        return None
    names = {info.name, *info.aliases} - partition.seed.class_names
    pattern = rf"{proposal_prefix(partition.number)}\d+"
    if info.status == "proposed" and any(re.fullmatch(pattern, str(name)) for name in names):
        return storage.encode(model.export_class(info.name))
    return None


def to_forward(partition: Partition, skeletons: bytes | None, result: Result) -> list[Adopt]:
    """What the other partitions must get, now that the command has given `result`."""
    into = result.events[0].into if skeletons and result.events else None
    if skeletons is None or into is None:
        return []
    info = partition.monitor.models()[None].describe(into)
    return [Adopt(info.name, partition.number, skeletons)] if info.status == "known" else []


def adopt(partition: Partition, command: Adopt) -> Result:
    if partition.by or command.origin == partition.number:
        return Result(concerned=False)
    monitor, title = partition.monitor, f"The class {command.name!r} of partition {command.origin}"
    try:
        with monitor.lock, saved.unpacking(title):
            source = monitor.fleet.changing(None)
            source.model.adopt_class(storage.decode(command.skeletons, title), command.name)
            source.forget_labels()
    except SkelError as error:
        return Result(error=str(error))
    text = f"class {command.name!r} learnt from partition {command.origin}"
    return Result(events=[events.event("adopted", None, command.name, text)])


def learn_known_classes(monitor: Monitor, others: Iterable[Monitor]) -> None:
    """For an export. The others' proposals are left behind."""
    model = monitor.fleet.changing(None).model
    for other in (each.models()[None] for each in others):
        names = {name for info in model.classes for name in (info.name, *info.aliases)}
        for info in other.classes:
            if info.status == "known" and info.name not in names:
                model.adopt_class(other.export_class(info.name), info.name)
                model.set_alert(info.name, info.alert)
