"""Relearning normal, from given readings or from the next ones, and taking on new sensors."""

import msgspec
import numpy as np

from stream_skel import storage
from stream_skel.errors import SkelError, some_of
from stream_skel.pipeline import events, lifecycle, saved, warmup
from stream_skel.pipeline.chain import as_seed
from stream_skel.pipeline.commands import AddSensors, Command, Rebaseline
from stream_skel.pipeline.fleet import SHARED_PART, Fleet
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.settings import MIN_SEED, Settings
from stream_skel.pipeline.shared import pooling
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.readings import Batch, Coded, Schema


def commands(
    settings: Settings, schema: Schema, usable: Batch, source: str | None
) -> list[Command]:
    """What makes these readings normal: each source's in them, or only those of `source`.

    They were read by `schema`, which is the settings' own or has further sensors.
    """
    old = usable.numbers[:, : len(settings.sensors)]
    if old.size and np.isnan(old).all() and schema.sensors != settings.sensors:
        raise SkelError(
            f"These readings have none of the model's sensors ({some_of(settings.sensors)}). "
            "Check that they are the right ones: a new sensor is taken on beside old ones."
        )
    made: list[Command] = [] if schema.sensors == settings.sensors else [AddSensors(schema)]
    if usable.sources is None or not len(usable):
        return [*made, _command(source, usable, schema)]
    if source is not None:
        return [*made, _command(source, usable.take(usable.sources.objects() == source), schema)]
    if settings.shared or pooling.is_population(pooling.source_sizes(usable)):
        groups = list(pooling.full_sources(usable, settings).values())
    else:
        groups = pooling.groups(usable.sources.codes)
    for rows in groups:
        name = usable.sources.values[usable.sources.codes[rows[0]]]
        made.append(_command(name, usable.take(rows), schema))
    return [*made, _command(None, pooling.pool(usable, settings), schema)]


def names_no_source(batch: Batch) -> bool:
    """Whether these readings lack the column of a model's sources."""
    return batch.sources is not None and not (batch.sources.codes >= 0).any()


def _command(source: str | None, batch: Batch, schema: Schema) -> Rebaseline:
    if len(batch) < MIN_SEED:
        place = "" if source is None else f" in source {source!r}"
        raise SkelError(
            f"There are {len(batch)} usable readings{place}, and a rebaseline needs {MIN_SEED}. "
            "Give more."
        )
    texts = batch.categories | batch.subjects
    document = {
        "sensors": schema.sensors,
        "numbers": batch.numbers,
        "times": batch.times,
        "categories": {name: words.tolist() for name, words in texts.items()},
        "sources": batch.sources.tolist() if batch.sources and source is None else None,
    }
    return Rebaseline(storage.encode(document), source=source)


def _batch(readings: bytes, settings: Settings) -> Batch:
    title = "The rebaseline's readings"
    with saved.unpacking(title):
        sent = storage.decode(readings, title)
        numbers = np.full((len(sent["times"]), len(settings.sensors)), np.nan)
        numbers[:, [settings.sensors.index(name) for name in sent["sensors"]]] = sent["numbers"]
        texts = {name: Coded.of(words) for name, words in sent["categories"].items()}
        batch = Batch(
            numbers,
            sent["times"].astype(np.int64),
            categories={name: texts[name] for name in settings.categories},
            subjects={name: texts[name] for name in settings.schema.subjects},
            sources=sent["sources"] and Coded.of(sent["sources"]),
        )
        columns = [*texts.values(), *filter(None, [batch.sources])]
        if len(batch) < MIN_SEED or any(len(column) != len(batch) for column in columns):
            raise ValueError("readings that do not add up")
        return batch


def add_sensors(fleet: Fleet, schema: Schema) -> list[Event]:
    old = fleet.settings.schema
    new = tuple(name for name in schema.sensors if name not in old.sensors)
    if not new:
        return []
    chains = [*map(fleet.changing_source, fleet.names()), *filter(None, [fleet.shared])]
    formats = ("error_codes", "units", "decimals")
    fields = {field: getattr(schema, field) | getattr(old, field) for field in formats}
    wider = msgspec.structs.replace(old, sensors=old.sensors + new, **fields)
    fleet.use(msgspec.structs.replace(fleet.settings, schema=wider))
    for chain in chains:
        chain.widen()
    fleet.changed |= set() if fleet.shared is None else {SHARED_PART}
    return [events.event("widened", None, None, f"sensors taken on: {', '.join(new)}")]


def rebaseline(fleet: Fleet, command: Rebaseline) -> list[Event]:
    name, shared = command.source, fleet.shared
    if command.readings is None:
        return _warm_again(fleet, name)
    batch = _batch(command.readings, fleet.settings)
    if shared is not None and name is None:
        return _relearn_shared(fleet, batch)
    if shared is not None and (fleet.settings.shared or name == SHARED):
        raise SkelError("The shared model learns from the readings of all sources. Drop `source`.")
    if name in fleet or name is None or shared is None:
        fleet.find(name)
        told = fleet[name].relearn(as_seed(batch))
    elif len(fleet) >= fleet.settings.max_sources:
        raise SkelError(
            f"{name!r} cannot have a normal of its own: `max_sources` sources have. Retire one."
        )
    else:
        told = lifecycle.give_own_normal(fleet, name, as_seed(batch))
    return [*fleet.changing(name).alerts.resolve_all("normal was relearnt"), told]


def _relearn_shared(fleet: Fleet, pool: Batch) -> list[Event]:
    """A few sources' readings say little about the fleet, and leave the shared model as it is."""
    shared = fleet.shared
    assert shared is not None
    if pool.sources is None:
        raise SkelError("This model has several sources. Say whose readings these are: `source`.")
    enough = pooling.is_population(sizes := pooling.source_sizes(pool)) or fleet.settings.shared
    if not enough and 2 * np.count_nonzero(sizes) <= shared.agreement.sources:
        return []
    ready = warmup.finished(SHARED, len(pool))
    if kept_out := shared.relearn(pool):
        ready.message += f"; kept out as unlike the rest: {some_of(kept_out)}"
    fleet.changed.add(SHARED_PART)
    chains = shared.chains()
    told = [event for chain in chains for event in chain.alerts.resolve_all("normal was relearnt")]
    return [*told, ready] if kept_out or fleet.shared_in_use() else told


def _warm_again(fleet: Fleet, name: str | None) -> list[Event]:
    shared = fleet.shared
    if shared is not None and name is None:
        names = [*fleet.names(), *shared.lights]
        if len(names) != 1 or fleet.prefix:
            raise SkelError(
                f"This model has {len(names)} sources ({some_of(names)}). Choose with `source`."
            )
        name = names[0]
    fleet.find(name)
    if name in fleet:
        told = fleet.changing_source(name).start_warmup("rebaseline")
    elif shared is None or name is None or name == SHARED or fleet.settings.shared:
        raise SkelError(
            "The shared model is relearnt only from readings that are given. Give some."
        )
    else:
        fleet.changing(name)
        told = shared.trust(name)
    return [*fleet.changing(name).alerts.resolve_all("normal is being relearnt"), told]
