"""From a seed to a fleet."""

import hashlib
from collections.abc import Callable

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_skel.errors import SkelError, some_of
from stream_skel.pipeline import options, warmup
from stream_skel.pipeline.behaviour import seeding as behaviour
from stream_skel.pipeline.chain import as_seed
from stream_skel.pipeline.fleet import SETTINGS_PART, Fleet, settings_part
from stream_skel.pipeline.library import taught
from stream_skel.pipeline.normal.wander import wandering_in_most
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.shared import light, pooling
from stream_skel.pipeline.shared.model import SHARED, SharedModel
from stream_skel.pipeline.source import Source
from stream_skel.pipeline.summary import Summary
from stream_skel.readings import Batch
from stream_skel.readings.gathering import as_readings

Progress = Callable[[float], None]

_FEWEST_READINGS = 10  # seeds of two to five took much of a healthy stream for a fault


def new_fleet(settings: Settings) -> Fleet:
    return Fleet({SETTINGS_PART: settings_part(settings)})


def fingerprint(settings: Settings, *contents: bytes) -> str:
    digest = hashlib.sha256(msgspec.msgpack.encode(settings))
    for content in contents:
        digest.update(content)
    return digest.hexdigest()[:16]


def _final(settings: Settings, seed: Batch) -> Settings:
    """Live readings have no label unless the caller names its field."""
    schema = settings.schema
    if schema.label is not None:
        schema = replace(schema, label=None, left_out=schema.left_out | {schema.label: "the label"})
    columns = filter(None, [seed.sources, seed.labels, *seed.categories.values()])
    words = msgspec.msgpack.encode([column.tolist() for column in columns])
    settings = replace(settings, schema=schema)
    return replace(settings, fingerprint=fingerprint(settings, seed.numbers.tobytes(), words))


def _with_behaviour(settings: Settings, seed: Batch) -> Settings:
    """Decide whether readings are events. A field that will not be counted is not read again."""
    is_of_events = settings.behaviour
    if is_of_events is None:
        is_of_events = behaviour.is_of_events(seed, settings)
    counted = behaviour.counted_fields(seed) if is_of_events else ()
    seed.subjects = {name: words for name, words in seed.subjects.items() if name in counted}
    schema = replace(settings.schema, subjects=tuple(seed.subjects))
    return replace(
        settings, schema=schema, behaviour=is_of_events, shared=settings.shared or is_of_events
    )


def grow(
    batch: Batch, settings: Settings, leave_out: options.Periods, progress: Progress
) -> tuple[Fleet, Summary]:
    """Learn from the readings that are neither refused nor in a period of `leave_out`."""
    batch = as_readings(settings.schema, [batch])
    seed, left_out = options.usable(batch, leave_out, settings.schema)
    _check(seed, settings, batch)
    may_be_of_events = settings.behaviour is None and behaviour.may_be_of_events(seed, settings)
    settings = _with_behaviour(settings, seed)
    summary = Summary(settings, len(seed), len(batch.refusals), left_out)
    summary.may_be_of_events = may_be_of_events
    groups: dict[str | None, np.ndarray | None] = {None: None}
    if settings.schema.by:
        groups = {**pooling.full_sources(seed, settings)}  # type: ignore[dict-item]
        groups.pop(SHARED, None)
        seeds = (seed.numbers[rows] for rows in groups.values())
        settings = replace(settings, wandering=wandering_in_most(seeds, settings))
    fleet = new_fleet(_final(settings, seed))
    if fleet.shared is not None:
        seed, summary.kept_out, summary.habits = fleet.shared.learn_behaviour(seed)
        summary.readings, summary.behaviour = len(seed), fleet.shared.behaviour
        summary.has_working_day = not behaviour.is_weekend(seed.times, settings)
    pool = None if fleet.shared is None else pooling.pool(seed, settings)
    total = sum(len(seed if rows is None else rows) for rows in groups.values()) + len(pool or ())
    done = 0

    def learn(chain: Source | SharedModel, rows: Batch) -> None:
        nonlocal done
        own = as_seed(rows, lambda share: progress((done + share * len(rows)) / total))
        try:
            chain.learn(own)
        except SkelError as error:
            place = f"Source {chain.name!r}: " if isinstance(chain, Source) and chain.name else ""
            raise SkelError(f"{place}{error}") from None
        done += len(rows)
        summary.add(chain, own)

    for name, rows in groups.items():
        learn(source := Source(fleet.context(name)), seed if rows is None else seed.take(rows))
        fleet.put(name, source)
        fleet.library.seeded += taught.examples(source.model, source.context)
    fleet.library.add([])
    if fleet.shared is not None and pool is not None:
        learn(fleet.shared, pool)
        summary.light = _start_light_sources(fleet, fleet.shared, seed)
    return fleet, summary


def _start_light_sources(fleet: Fleet, shared: SharedModel, seed: Batch) -> list[str]:
    """A source with too few rows goes on warming up live. Gives the names of all such."""
    assert seed.sources is not None
    is_light = np.array([name not in fleet for name in seed.sources.values])
    rows = np.flatnonzero(is_light[seed.sources.codes])
    names, settings = seed.sources.take(rows).tolist(), fleet.settings
    if not settings.shared:
        labels = [None] * len(rows) if seed.labels is None else seed.labels.take(rows).tolist()
        for name, label, reading in zip(names, labels, warmup.packed(seed, rows), strict=True):
            collected = (shared.lights.get(name) or shared.add(name)).warmup
            healthy = label is None or not settings.normal or label in settings.normal
            if collected is not None and collected.remaining > shared.rows_a_reading and healthy:
                collected.keep(reading)
                collected.remaining -= shared.rows_a_reading
        for name in light.surplus(shared.lights, set(), settings):
            shared.remove(name)
    return list(dict.fromkeys(names))


def _check(seed: Batch, settings: Settings, whole: Batch) -> None:
    if len(seed) < _FEWEST_READINGS:
        first = next(iter(whole.refusals.values()), None)
        cause = "" if first is None else f" The first was refused: {first.message}"
        count = f"too few usable readings ({len(seed)})" if len(seed) else "no usable reading"
        raise SkelError(
            f"The seed has {count}. Give at least {_FEWEST_READINGS}, and better some hundreds, "
            f"or check its columns and values.{cause}"
        )
    present = dict.fromkeys([None] if seed.labels is None else seed.labels.tolist())
    if len(settings.normal) == 1 and list(present) == [None]:
        return
    for name in settings.normal:
        if name not in present:
            found = some_of((label for label in present if label is not None), repr)
            raise SkelError(
                f"No seed reading has the normal label {name!r}. "
                + (f"Choose among {found}." if found else "Name the labels' column with `label`.")
            )
