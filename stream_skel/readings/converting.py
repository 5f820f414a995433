"""A reader's cells into a batch. Every carrier comes through here, so all share these rules."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from stream_skel.readings import names, spelling
from stream_skel.readings.batch import Batch, Coded, Refusal
from stream_skel.readings.columns import Cells, as_list, read_numbers, read_words, take
from stream_skel.readings.numbers import MAX_VALUE, NumberFormat
from stream_skel.readings.schema import Schema
from stream_skel.readings.times import NO_TIME

Formats = Mapping[str, NumberFormat]

_tag = functools.partial(spelling.name, role="tag")


def convert(
    schema: Schema, cells: Cells, carry: Sequence[str] = (), formats: Formats | None = None
) -> Batch:
    """The batch, with no positions yet. A file may show `formats` that differ from the seed's."""
    refusals = dict(cells.refusals)
    formats = schema.number_formats if formats is None else formats
    times = read_times(schema, cells) if cells.times is None else cells.times
    batch = (_long if schema.long_form else _wide)(schema, cells, formats, times)
    batch.refusals, batch.lines = refusals, cells.lines
    _screen(schema, batch)
    if schema.by:
        batch.sources, complaints = read_key(schema, cells, schema.by, spelling.source_or_none)
        remedy = f"This model takes each reading's source from {names.listing(schema.by)}."
        for row in np.flatnonzero(batch.sources.codes < 0).tolist():
            complaint = complaints.get(row, "The reading names no source.")
            refusals.setdefault(row, Refusal("source", f"{complaint} {remedy}"))
    if schema.label is not None:
        batch.labels, complaints = _words(schema, cells, schema.label, spelling.label)
        if schema.own_labels:
            own = {spelling.label(label): label for label in schema.own_labels}
            batch.labels = batch.labels.renamed([own.get(y, y) for y in batch.labels.values])
        for row, complaint in complaints.items():
            refusals.setdefault(row, Refusal("label", complaint))
    for name in carry:
        batch.carried[name] = as_list(cells.columns.get(name, Coded.nothing(cells.size)))
    if refusals:
        batch.refusals = dict(sorted(refusals.items()))
        batch.numbers[list(refusals)] = np.nan
    return batch


def read_times(schema: Schema, cells: Cells) -> np.ndarray:
    form = schema.time_format
    column = None if schema.time is None else cells.columns.get(schema.time)
    if column is None:
        return np.full(cells.size, NO_TIME)
    if schema.time_of_day in cells.columns:
        pairs = zip(as_list(column), as_list(cells.columns[schema.time_of_day]), strict=True)
        return form.read_all([f"{str(day).strip()[:10]} {clock}" for day, clock in pairs])
    if isinstance(column, Coded):
        return np.append(form.read_all(column.values), NO_TIME)[column.codes]
    if isinstance(column, list):
        return form.read_all(column)
    if column.dtype.kind == "M":
        return form.read_local(column.astype("datetime64[us]").view(np.int64))
    return form.read_numbers(column)


def read_key(
    schema: Schema, cells: Cells, fields: Sequence[str], spell: Callable[[Any], Any] = _tag
) -> tuple[Coded, dict[int, str]]:
    """The name that `fields` give each row together, and the complaints by row."""
    parts, complaints = zip(*(_words(schema, cells, name, spell) for name in fields), strict=True)
    if len(parts) == 1:
        return parts[0], complaints[0]
    keys = Coded.of(zip(*(part.tolist() for part in parts), strict=True))
    joined = [None if None in key else spelling.compound(key) for key in keys.values]
    return keys.renamed(joined), {row: text for some in complaints for row, text in some.items()}


def _words(
    schema: Schema, cells: Cells, name: str, spell: Callable[[Any], Any]
) -> tuple[Coded, dict[int, str]]:
    if name not in cells.columns:
        return Coded.nothing(cells.size), {}
    words, complaints = read_words(cells.columns[name], spell)
    if marked := set(map(spelling.word, schema.missing)):
        words = words.renamed([None if spelling.word(w) in marked else w for w in words.values])
    return words, complaints


def _wide(schema: Schema, cells: Cells, formats: Formats, times: np.ndarray) -> Batch:
    numbers = cells.numbers
    if numbers is None:
        numbers = np.full((cells.size, len(schema.sensors)), np.nan)
        for place, name in enumerate(schema.sensors):
            if name in cells.columns:
                numbers[:, place] = read_numbers(cells.columns[name], formats[name])
    categories, subjects = (
        {name: _words(schema, cells, name, spelling.category)[0] for name in fields}
        for fields in (schema.categories, schema.subjects)
    )
    return Batch(numbers, times, categories=categories, subjects=subjects)


def _long(schema: Schema, cells: Cells, formats: Formats, times: np.ndarray) -> Batch:
    """Each row has the one feature that its tag names."""
    assert schema.long_form is not None
    numbers = np.full((cells.size, len(schema.sensors)), np.nan)
    words = {name: Coded.nothing(cells.size) for name in schema.categories}
    slots = np.full(cells.size, -1)
    values = cells.columns.get(schema.long_form.value, Coded.nothing(cells.size))
    if cells.numbers is not None:
        values = cells.numbers[:, 0]
    slot_of = {name: slot for slot, name in enumerate(schema.features)}
    tags = read_key(schema, cells, schema.long_form.tags)[0]
    alike = schema.by_folded_name  # a tag matches its feature as a column's name would
    spelt = [tag if tag in slot_of else alike.get(names.folded(tag)) for tag in tags.values]
    for tag, rows in tags.renamed(spelt).groups():
        if tag in words:
            own = Cells(len(rows), {tag: take(values, rows)})
            found = _words(schema, own, tag, spelling.category)[0]
            words[tag].codes[rows] = found.codes
            words[tag].values.extend(found.values)
        elif tag in slot_of:
            numbers[rows, slot_of[tag]] = read_numbers(take(values, rows), formats[tag])
        slots[rows] = slot_of.get(tag, -1)
    return Batch(numbers, times, categories=words, slots=slots)


def _screen(schema: Schema, batch: Batch) -> None:
    """Blank what is marked as missing or is garbled, and refuse each row that has no feature."""
    numbers = batch.numbers
    for marker in schema.markers:
        if isinstance(marker, float):
            numbers[numbers == marker] = np.nan
    for name, code in schema.error_codes.items():
        column = numbers[:, schema.sensors.index(name)]
        column[column == code] = np.inf
    for name in schema.unproven:
        column = numbers[:, schema.sensors.index(name)]
        column[np.isinf(column)] = np.nan
    if numbers.size and np.abs(numbers).max() <= MAX_VALUE:  # false for NaN too
        return
    empty = np.isnan(numbers).all(axis=1)
    for words in batch.categories.values():
        empty &= words.codes < 0
    if empty.any():
        message = f"The reading has none of the features {names.listing(schema.features)}."
        for row in np.flatnonzero(empty).tolist():
            batch.refusals.setdefault(row, Refusal("empty", message))
    garbled = np.abs(numbers) > MAX_VALUE
    if garbled.any():
        batch.garbled = garbled
        numbers[garbled] = np.nan
