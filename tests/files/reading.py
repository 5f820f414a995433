"""Reading a whole table into plain lists."""

from types import SimpleNamespace

import numpy as np

from stream_skel.files import FileOptions, open_table
from stream_skel.readings import Batch, Schema, infer_schema

FILE_OPTIONS = set(FileOptions.__struct_fields__)


def plainly(batch):
    """A batch as lists, with None for an absent number and "garbled" for a garbled one."""
    values = np.where(np.isnan(batch.numbers), None, batch.numbers)
    if batch.garbled is not None:
        values[batch.garbled] = "garbled"
    values[list(batch.refusals)] = None
    return SimpleNamespace(
        values=values.tolist(),
        times=batch.times.tolist(),
        words={name: words.tolist() for name, words in batch.categories.items()},
        labels=None if batch.labels is None else batch.labels.tolist(),
        sources=None if batch.sources is None else batch.sources.tolist(),
    )


def read(path, features=None, label=None, source=None, missing=(), **options):
    """As `run` reads a file if `features` are given, and otherwise as `bootstrap` does."""
    notes, by = [], () if source is None else (source,)
    layout = FileOptions(**{name: options.pop(name) for name in FILE_OPTIONS & set(options)})
    expect = [*(features or ()), label, source]
    with open_table(
        path, layout, live=bool(features), expect=expect, missing=missing, on_note=notes.append
    ) as table:
        if features:
            schema = Schema(sensors=tuple(features), by=by, label=label and table.find(label))
        else:
            schema = infer_schema(table, label=label, by=by, missing=missing, **options)
        batch = Batch.concatenate(list(table.batches(schema)))
    whole = plainly(batch)
    whole.lines, whole.notes, whole.schema = batch.lines.tolist(), notes, schema
    whole.refusals = {whole.lines[row]: why.message for row, why in batch.refusals.items()}
    whole.features, whole.left_out = list(schema.sensors), schema.left_out
    return whole
