"""Whether a seed is of events, what is measured of its sources, and their readings in it."""

import numpy as np

from stream_skel.pipeline.behaviour.measures import Measures, Summed, text_fields
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.behaviour.windows import Readings, Windows
from stream_skel.pipeline.normal import clock
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.shared import pooling
from stream_skel.readings import NO_TIME, Batch, Coded
from stream_skel.readings.times import SECOND


def _source_by_source(seed: Batch) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a time, and whether each next one is of the same source."""
    assert seed.sources is not None
    rows = np.flatnonzero(seed.times != NO_TIME)
    rows = rows[np.lexsort((seed.times[rows], seed.sources.codes[rows]))]
    return rows, np.diff(seed.sources.codes[rows]) == 0


def may_be_of_events(seed: Batch, settings: Settings) -> bool:
    """Whether sources send text when something happens, and not on a beat."""
    if not (seed.sources and text_fields(seed)) or settings.schema.long_form:
        return False
    rows, is_same_source = _source_by_source(seed)
    gaps = np.diff(seed.times[rows])
    is_alike = np.abs(np.diff(gaps)) < TUNING.jitter * np.maximum(gaps[1:], gaps[:-1])
    on_a_beat = np.count_nonzero(is_alike & is_same_source[1:] & is_same_source[:-1])
    return bool(on_a_beat < TUNING.evenly_spaced * len(rows))


def _is_measured(values: np.ndarray, is_same_source: np.ndarray) -> bool:
    """A sensor's value may be negative, or seldom doubles or halves. An event's size often does."""
    low, high = np.sort([values[:-1], values[1:]], axis=0)[:, is_same_source]
    leaps, changes = np.count_nonzero(high > 2 * low), np.count_nonzero(high > low)
    return bool(leaps < TUNING.leaping * changes or np.sum(low < 0) > TUNING.leaping * len(low))


def is_of_events(seed: Batch, settings: Settings) -> bool:
    """Unless they are known to share a model, sources must be no machines that report on a change.

    In doubt they are machines, which have their own normals to lose.
    """
    if not may_be_of_events(seed, settings):
        return False
    rows, is_same_source = _source_by_source(seed)
    has_targets = any(
        _repeats(column)
        and (name in seed.subjects or len(column.values) > TUNING.few_values)
        and np.count_nonzero(np.diff(column.codes[rows])[is_same_source])
        > TUNING.changing * is_same_source.sum()
        for name, column in text_fields(seed).items()
    )
    has_sensors = any(_is_measured(values[rows], is_same_source) for values in seed.numbers.T)
    is_plain = seed.labels is None and bool(windows_for(seed))
    return settings.shared or (is_plain and has_targets and not has_sensors)


def is_weekend(times: np.ndarray, settings: Settings) -> bool:
    return bool(clock.is_working_day(times, settings).mean() < TUNING.working_share)


def windows_for(seed: Batch) -> tuple[int, ...]:
    span = span_of(seed.times) / SECOND
    return tuple(each for each in TUNING.windows if each * TUNING.windows_in_seed <= span)


def span_of(times: np.ndarray) -> int:
    known = times[times != NO_TIME]
    return int(np.ptp(known)) if len(known) else 0


def _repeats(column: Coded) -> bool:
    counts = np.bincount(column.codes[column.codes >= 0])
    return bool(counts.max(initial=0) > max(TUNING.commonest_value * len(column), 2))


def counted_fields(seed: Batch) -> tuple[str, ...]:
    """The text fields whose values come again and again, so that counting them says something."""
    counted = {name: column for name, column in text_fields(seed).items() if _repeats(column)}
    return tuple(_most_varied({name: column.codes for name, column in counted.items()}))


def _most_varied(columns: dict[str, np.ndarray]) -> list[str]:
    """In their own order."""
    ranked = sorted(columns, key=lambda name: -len(np.unique(columns[name])))
    return [name for name in columns if name in ranked[: TUNING.most_fields]]


def measures_for(seed: Batch, settings: Settings) -> Measures:
    """A short seed gives fewer windows, or none. Only what is never negative is summed."""
    windows, sums = windows_for(seed), {}
    columns = zip(settings.sensors, seed.numbers.T, strict=True)
    sizes = {name: each[each > 0] for name, each in columns if np.fmin.reduce(each) >= 0}
    for name in _most_varied({name: each for name, each in sizes.items() if len(each)}):
        most = float(np.quantile(sizes[name], 1 - TUNING.largest_share))
        mean = float(sizes[name].clip(max=most).mean())
        sums[name] = Summed(settings.sensors.index(name), mean, most)
    sources = int(np.count_nonzero(pooling.source_sizes(seed)))
    few = min(max(sources // 4, 2), TUNING.few_sources)
    return Measures(counted_fields(seed), sums, windows, few)


def readings_in(seed: Batch, windows: Windows) -> Readings:
    """The seed is read twice, so that a value is not rare merely for being early in it."""
    order = np.argsort(seed.times, kind="stable")
    for _ in range(2):
        parts = []
        for rows in pooling.in_turn(order):
            parts.append(windows.read(seed, rows))
            windows.make_room()
        windows.restart()
    return Readings(*map(np.concatenate, zip(*parts, strict=True)))
