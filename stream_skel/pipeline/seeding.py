"""From a seed batch to a pipeline."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline import files, spelling, wandering
from stream_skel.pipeline.fleet import part_key
from stream_skel.pipeline.pipeline import Pipeline
from stream_skel.pipeline.records import Batch, Refusal
from stream_skel.pipeline.settings import MIN_SEED, Settings
from stream_skel.pipeline.sheet import Sheet
from stream_skel.pipeline.source import Source, new_model
from stream_skel.pipeline.warmup import Warmup

_Seed = tuple[np.ndarray, list[Label | None] | None]
_SURVEYED = 64  # sources whose habits are looked at


def seed_pipeline(
    rows: np.ndarray,
    columns: Sequence[str],
    labels: Sequence[Any] | None = None,
    sources: Sequence[Any] | None = None,
    *,
    normal: Label | Sequence[Label] | None = None,
    rates: Sequence[str] | None = None,
    smoothed: Sequence[str] | None = None,
    progress: Callable[[float], None] = lambda _: None,
    refused: Callable[[int, Refusal], object] = lambda *_: None,
    trimmed: Callable[[str | None, int], None] = lambda *_: None,
    **options: Any,
) -> Pipeline:
    """Bootstrap a model for each source. `options` are further fields of `Settings`, such as `by`.

    `rates` and `smoothed` name columns; None leaves the choice to the seed. A row that a pipeline
    would refuse is left out, and passed to `refused`. `trimmed` gets each source whose first
    readings were left out as a start-up transient, and their number.
    """
    normal = [normal] if isinstance(normal, Label) else normal or []
    names = tuple(name for name in map(spelling.label, normal) if name is not None)
    if len(names) < len(normal):
        raise SkelError("A normal label is empty. Give a class's name, or leave out --normal.")
    settings = Settings(columns=tuple(columns), normal=names, **options)
    new_model(settings)  # refuses a bad option now, even if every source has yet to warm up
    sheet = Sheet(Batch(rows, sources, labels), settings)
    for row, refusal in sheet.outcome().refusals.items():
        refused(row, refusal)
    seeds: dict[str | None, _Seed] = {
        name: (sheet.rows[places], None if sheet.given is None else sheet.given[places])
        for name, places in sheet.groups.items()
    }
    _check(settings, seeds, sheet.given)
    settings = with_time_features(settings, list(seeds.values()), rates, smoothed)
    parts, done = {}, 0
    for name, seed in seeds.items():
        size = len(seed[0])

        def advance(share: float, done: int = done, size: int = size) -> None:
            progress((done + share * size) / len(sheet.rows))

        source = Source(name, settings)
        if skipped := _grow(source, seed, advance):
            trimmed(name, skipped)
        parts[part_key(name)] = storage.encode(source.to_state())
        done += size
    return Pipeline(files.first_parts(settings, parts))


def _check(settings: Settings, seeds: dict[str | None, _Seed], labels: list[Any] | None) -> None:
    if not seeds:
        raise SkelError("The seed has no usable reading. Check its columns and values.")
    if len(seeds) > settings.max_sources:
        raise SkelError(
            f"{settings.by!r} names {len(seeds):,} sources, over the limit of "
            f"{settings.max_sources:,}. Check that it is the right column, or raise --max-sources."
        )
    present = dict.fromkeys(labels or [None])
    if len(settings.normal) == 1 and None in present and len(present) == 1:
        return
    for name in settings.normal:
        if name not in present:
            found = ", ".join(repr(label) for label in list(present)[:10] if label is not None)
            raise SkelError(
                f"No seed reading has the normal label {name!r}. "
                + (f"Choose among {found}." if found else "Name the labels' column with --label.")
            )


def with_time_features(
    settings: Settings,
    seeds: list[_Seed],
    rates: Sequence[str] | None,
    smoothed: Sequence[str] | None,
) -> Settings:
    columns = settings.columns
    for name in [*(rates or ()), *(smoothed or ())]:
        if name not in columns:
            raise SkelError(f"{name!r} is not a feature. Choose among {', '.join(columns)}.")
    for name in set(rates or ()) & set(smoothed or ()):
        raise SkelError(f"{name!r} cannot be both a rate and smoothed. Choose one.")
    longest = sorted(seeds, key=lambda seed: -len(seed[0]))[:_SURVEYED]
    found = wandering.agree([wandering.habits(*seed, settings.normal) for seed in longest])
    if rates is None:
        rates = [columns[j] for j in np.flatnonzero(found.wanders)]
        rates = [name for name in rates if name not in (smoothed or ())]
    rates = tuple(name for name in columns if name in rates)
    if smoothed is not None:
        chosen = tuple(name for name in columns if name in smoothed)
        settings = replace(settings, smoothed=chosen, smooth_all=True)
    elif rates:  # only a column that wanders proves that the seed is in time order
        steady = [j for j in np.flatnonzero(found.steady) if columns[j] not in rates]
        usual = [wandering.usual_rows(*seed, settings.normal) for seed in longest]
        white = [
            j
            for j in steady
            if any(wandering.is_white(wandering.present(rows[:, j])) for rows in usual)
        ]
        settings = replace(
            settings,
            followed=tuple(columns[j] for j in steady),
            smoothed=tuple(columns[j] for j in white),
        )
    ranges = []
    for name in rates:
        values = np.concatenate([rows[:, columns.index(name)] for rows, _ in seeds])
        low, high = wandering.usual_range(values)
        ranges.append(np.inf if found.counts[columns.index(name)] else high - low)
    return replace(settings, rates=rates, fleet_ranges=tuple(ranges))


def _grow(source: Source, seed: _Seed, progress: Callable[[float], None]) -> int:
    rows, labels = seed
    if source.name is None:
        return source.bootstrap(rows, labels, progress)
    if len(rows) < MIN_SEED:
        source.warmup = Warmup(source.settings.warmup - len(rows))
        source.warmup.add(rows, labels)
        return 0
    try:
        return source.bootstrap(rows, labels, progress)
    except SkelError as error:
        raise SkelError(f"Source {source.name!r}: {error}") from None
