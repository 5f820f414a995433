"""A reader's cells into a batch. Every carrier comes through here, so all share these rules."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from stream_skel.errors import ReadingError
from stream_skel.readings import names, spelling
from stream_skel.readings.batch import Batch, Coded, Refusal
from stream_skel.readings.columns import Cells, Column, as_list, coded, read_numbers, take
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
        batch.labels, complaints = _words(schema, cells[schema.label], spelling.label)
        if schema.own_labels:
            own = {spelling.label(label): label for label in schema.own_labels}
            batch.labels = batch.labels.renamed([own.get(y, y) for y in batch.labels.values])
        for row, complaint in complaints.items():
            refusals.setdefault(row, Refusal("label", complaint))
    batch.carried = {name: as_list(cells[name]) for name in carry}
    if refusals:
        batch.refusals = dict(sorted(refusals.items()))
        batch.numbers[list(refusals)] = np.nan
    return batch


def read_times(schema: Schema, cells: Cells) -> np.ndarray:
    if schema.time is None:
        return np.full(cells.size, NO_TIME)
    form, column = schema.time_format, cells[schema.time]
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
    parts, complaints = zip(*(_words(schema, cells[name], spell) for name in fields), strict=True)
    if len(parts) == 1:
        return parts[0], complaints[0]
    keys = Coded.of(zip(*(part.tolist() for part in parts), strict=True))
    joined = [None if None in key else spelling.compound(key) for key in keys.values]
    return keys.renamed(joined), {row: text for some in complaints for row, text in some.items()}


def _words(
    schema: Schema, column: Column, spell: Callable[[Any], Any]
) -> tuple[Coded, dict[int, str]]:
    """Each cell as `spell` gives it, and by row the complaint about each that it refused."""
    cells, complaints = coded(column), {}
    words: list[Any] = []
    spelt = map(spelling.speller(spell, cells.values), cells.values)
    while len(words) < len(cells.values):
        try:
            words += spelt  # which keeps those before a refused one, and goes on after it
        except ReadingError as error:
            complaints[len(words)] = str(error)
            words.append(None)
    if marked := set(map(spelling.word, schema.missing)):
        words = [None if spelling.word(word) in marked else word for word in words]
    rows = np.flatnonzero(np.isin(cells.codes, list(complaints))).tolist() if complaints else ()
    return cells.renamed(words), {row: complaints[cells.codes[row]] for row in rows}


def _wide(schema: Schema, cells: Cells, formats: Formats, times: np.ndarray) -> Batch:
    numbers = cells.numbers
    if numbers is None:
        numbers = np.empty((cells.size, len(schema.sensors)))
        for place, name in enumerate(schema.sensors):
            numbers[:, place] = read_numbers(cells[name], formats[name])
    categories, subjects = (
        {name: _words(schema, cells[name], spelling.category)[0] for name in fields}
        for fields in (schema.categories, schema.subjects)
    )
    return Batch(numbers, times, categories=categories, subjects=subjects)


def _long(schema: Schema, cells: Cells, formats: Formats, times: np.ndarray) -> Batch:
    """A batch of long form, in which each row has only the feature that its tag names."""
    assert schema.long_form is not None
    numbers = np.full((cells.size, len(schema.sensors)), np.nan)
    words = {name: Coded.nothing(cells.size) for name in schema.categories}
    values = cells[schema.long_form.value] if cells.numbers is None else cells.numbers[:, 0]
    tags, slot_of = read_key(schema, cells, schema.long_form.tags)[0], schema.slots
    found = [slot_of.get(tag, slot_of.get(names.folded(tag), -1)) for tag in tags.values]
    slots = np.array([*found, -1])[tags.codes]
    for tag, rows in Coded(slots, list(schema.features)).groups():
        if tag in words:
            own = _words(schema, take(values, rows), spelling.category)[0]
            words[tag].codes[rows], words[tag].values = own.codes, own.values
        elif tag is not None:
            numbers[rows, slot_of[tag]] = read_numbers(take(values, rows), formats[tag])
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
    mark_garbled(batch)


def mark_garbled(batch: Batch) -> None:
    garbled = np.abs(batch.numbers) > MAX_VALUE
    batch.garbled, batch.numbers[garbled] = garbled if garbled.any() else None, np.nan
