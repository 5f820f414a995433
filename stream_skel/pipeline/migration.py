"""Format 1's parts as today's."""

from collections.abc import Mapping

import numpy as np

from stream_skel import storage
from stream_skel.model import SkeletonClassifier
from stream_skel.pipeline import saved, seeding
from stream_skel.pipeline.alerts import migration as alerts
from stream_skel.pipeline.chain import as_seed
from stream_skel.pipeline.fleet import SETTINGS_PART, Fleet, is_source_part, source_of
from stream_skel.pipeline.normal import migration as normal
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.shared.model import SharedModel
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.pipeline.source import Source
from stream_skel.pipeline.warmup import Warmup
from stream_skel.readings import NO_TIME, Batch, Coded, Schema
from stream_skel.storage import Document

_KEPT = ("warmup", "max_sources", "false_alarm_rate", "disturbance", "seed", "fingerprint")


def is_format_1(parts: Mapping[str, bytes]) -> bool:
    with saved.unpacking("The model"):
        return "columns" in storage.decode(parts[SETTINGS_PART], "The model's settings")["settings"]


def _settings(old: Document) -> Settings:
    schema = Schema(
        sensors=tuple(old["columns"]),
        by=() if old["by"] is None else (old["by"],),
        missing=tuple(old["missing"]),
        own_labels=tuple(old["own_labels"]),
    )
    return Settings(schema=schema, normal=tuple(old["normal"]), **{key: old[key] for key in _KEPT})


def _warmup(old: list, sensors: int) -> Warmup:
    remaining, labels, cells = old
    if remaining < 1:
        raise ValueError("a warm-up that does not add up")
    numbers = np.frombuffer(cells).reshape(len(labels), sensors)
    batch = Batch(numbers, np.full(len(labels), NO_TIME), labels=Coded.of(labels))
    return Warmup.holding(batch, remaining)


def _take_over(fleet: Fleet, name: str | None, old: Document) -> None:
    collected = old["warmup"] and _warmup(old["warmup"], len(fleet.settings.sensors))
    if old["classifier"] is None:
        assert fleet.shared is not None and name is not None
        light = fleet.shared.add(name)
        light.warmup, light.readings = collected or light.warmup, int(old["readings"])
        light.announced = True
        return
    source, old = (
        Source(fleet.context(name)),
        old | {"classifier": normal.classifier_of_format_1(old)},
    )
    source.readings, source.warmup = int(old["readings"]), collected
    source.classifier.adopt(SkeletonClassifier.from_state(old["classifier"]))
    source.classifier.identify_old_proposals()
    source.health.take_over(old)
    source.normal.restore(normal.from_format_1(old, fleet.settings), source.normal.version)
    source.context.stages["rates"].take_over()
    alerts.take_over(source.alerts.ledger, old)
    fleet.put(name, storage.encode(source.to_state()))


def _guess_fleet_normal(fleet: Fleet, shared: SharedModel) -> None:
    """The seed is lost, so rows are drawn around each source's steady levels.

    That is enough to recognise a named fault on a new source, and too rough for other pages.
    """
    settings, rng = fleet.settings, np.random.default_rng(0)
    names = fleet.names()[: TUNING.compared_sources] or [None]
    size = TUNING.pooled_rows // TUNING.compared_sources
    numbers = np.full((len(names), size, len(settings.sensors)), np.nan)
    for rows, name in zip(numbers, filter(None, names), strict=False):
        for block in fleet.peek(name).normal.blocks:
            sensors = block.sensors
            drawn = sensors["centre"] + sensors["scale"] * rng.normal(size=(size, len(sensors)))
            rows[:, block.places] = np.where(sensors["wanders"], np.nan, drawn)
    pool = Batch(np.concatenate(numbers), np.full(len(names) * size, NO_TIME))
    pool.sources = Coded.of(str(name) for name in names for _ in range(size))
    pool.labels = Coded.of([next(iter(settings.normal), None)] * len(pool))
    shared.learn(as_seed(pool))
    shared.agreement.sources = 0


def from_format_1(parts: Mapping[str, bytes]) -> dict[str, bytes]:
    with saved.unpacking("The model"):
        settings = storage.decode(parts[SETTINGS_PART], "The model's settings")["settings"]
        fleet = seeding.new_fleet(_settings(settings))
        for key in sorted(filter(is_source_part, parts)):
            _take_over(fleet, source_of(key), storage.decode(parts[key], "The model"))
        if fleet.shared is not None:
            _guess_fleet_normal(fleet, fleet.shared)
    return fleet.parts()
