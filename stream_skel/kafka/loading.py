"""A snapshot as a partition, before any replay."""

from typing import NamedTuple

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.kafka.ledger import Ledger
from stream_skel.kafka.locating import Found, Locator
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.seeds import SEED_PART, Seed, id_prefix
from stream_skel.kafka.snapshots import Moves, Origin
from stream_skel.pipeline import saved
from stream_skel.pipeline.fleet import SETTINGS_PART, is_source_part, part_key, source_of
from stream_skel.pipeline.monitor import Monitor
from stream_skel.readings.registry import Registry


class Loaded(NamedTuple):
    partition: Partition
    """It stands where the replay must start."""
    moves: Moves
    through: dict[str, int]


def own_parts(where: Locator, found: Found, parts: dict[str, bytes]) -> dict[str, bytes]:
    """Those that make up the partition's monitor."""
    own = {name: data for name, data in parts.items() if data and not name.startswith(SEED_PART)}
    if found.head.origin is not None:
        return own

    # Format 1 kept the seed's sources among the others, and each knew which partition had met it.
    def is_met(name: str) -> bool:
        with saved.unpacking(f"its part {name!r}"):
            return bool(storage.decode(own[name], name).get("owner") == where.number)

    return {n: d for n, d in own.items() if not (is_source_part(n) and source_of(n)) or is_met(n)}


def load(
    where: Locator, found: Found, origin: Origin, seed: Seed | None, registry: Registry | None
) -> Loaded:
    """With no `seed`, the partition gets the one that its snapshot keeps, if it keeps one."""
    head, (moves, commands) = found.head, where.progress(found)
    if head.fields.registry and registry is None and moves.replay.turn < moves.now.turn:
        raise SkelError(
            f"{where.title} was followed by readings that need a schema registry. "
            "Give --schema-registry."
        )
    stored = where.parts(found)
    parts = {part.name: part.data for part, _ in stored}
    own = own_parts(where, found, parts)
    monitor = Monitor(own, id_prefix(where.number, by=part_key(None) not in own))
    if seed is None and head.origin is None and own != parts:
        seed = Seed(Monitor(parts).parts(), origin.digest)
    elif seed is None and SEED_PART + SETTINGS_PART in parts:
        kept = {n.removeprefix(SEED_PART): d for n, d in parts.items() if n.startswith(SEED_PART)}
        seed = Seed(kept, origin.digest)
    # What is migrated is all written anew, so that no snapshot mixes two formats.
    ledger = Ledger({part.name: copy for part, copy in stored} if head.origin else {})
    partition = Partition(
        where.topics, where.number, monitor, ledger, origin, seed, head.fields, registry,
        moves.replay, commands, found.offset, moves.noted, where.committed, found.saved_at,
    )  # fmt: skip
    return Loaded(partition, moves, {part.name: part.through for part, _ in stored})
