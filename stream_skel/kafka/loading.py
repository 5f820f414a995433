"""A snapshot as a partition, brought up to its committed offset."""

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.kafka.locating import Found, Locator
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.replaying import Replay
from stream_skel.kafka.seeds import SEED_PART, Seed, id_prefix
from stream_skel.kafka.snapshots import Origin
from stream_skel.kafka.unsaved import Unsaved
from stream_skel.pipeline.fleet import SETTINGS_PART, is_source_part, part_key
from stream_skel.pipeline.monitor import Monitor
from stream_skel.readings.registry import Registry

UNKNOWN_ORIGIN = Origin("", 0)
"""For a partition that is only looked at."""


def _unmet_in_format_1(parts: dict[str, bytes], number: int) -> list[str]:
    """Format 1 kept the seed's sources among the others. Each knew which partition had met it."""
    named = [key for key in parts if is_source_part(key) and key != part_key(None)]
    return [key for key in named if storage.decode(parts[key], key).get("owner") != number]


def _take_as_saved(monitor: Monitor) -> None:
    monitor.take_changed()
    monitor.take_urgent()


def load(
    where: Locator,
    found: Found,
    registry: Registry | None,
    origin: Origin = UNKNOWN_ORIGIN,
    seed: Seed | None = None,
) -> Partition:
    """With no `seed`, the partition gets the one that its snapshot keeps, if it keeps one."""
    head, (moves, commands) = found.head, where.progress(found)
    if head.fields.registry and registry is None and moves.replay.turn < moves.now.turn:
        raise SkelError(
            f"{where.title} was followed by readings that need a schema registry. "
            "Give --schema-registry."
        )
    stored, format_1 = where.parts(found), head.origin is None
    parts = {part.name: part.data for part, _ in stored if part.data}
    own = {name: data for name, data in parts.items() if not name.startswith(SEED_PART)}
    monitor = Monitor(own, id_prefix(where.number, by=part_key(None) not in own))
    kept = {n.removeprefix(SEED_PART): data for n, data in parts.items() if n not in own}
    unmet = _unmet_in_format_1(own, where.number) if format_1 else []
    if unmet:
        kept = monitor.parts()
    if seed is None and SETTINGS_PART in kept:
        seed = Seed(kept, origin.digest)
    # What is migrated is all written anew, so that no snapshot mixes two formats.
    unsaved = Unsaved({} if format_1 else {part.name: copy for part, copy in stored})
    partition = Partition(
        where.topics, where.number, monitor, unsaved, origin, seed, head.fields, registry,
        moves.replay, commands, found.offset, moves.noted, where.committed, found.saved_at,
    )  # fmt: skip
    _take_as_saved(monitor)
    Replay(where, partition, moves, {part.name: part.through for part, _ in stored}).run()
    for key in unmet:
        if key in kept and monitor.part(key) == kept[key]:  # the replay has not met it either
            monitor.put_part(key, None)
    _take_as_saved(monitor)
    return partition
