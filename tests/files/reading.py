"""Reading a whole table into plain lists."""

from types import SimpleNamespace

import numpy as np

from stream_skel.files import FileOptions, choose_features, open_table


def gather(batches):
    whole = SimpleNamespace(values=[], lines=[], labels=[], sources=[], refusals={})
    for batch in batches:
        whole.values += np.where(np.isnan(batch.values), None, batch.values).tolist()
        whole.lines += batch.lines.tolist()
        whole.labels += batch.labels or []
        whole.sources += batch.sources or []
        whole.refusals |= {int(batch.lines[i]): text for i, text in batch.refusals.items()}
    return whole


def read(path, features=None, label=None, source=None, columns=(), exclude=(), **options):
    """As `run` reads a file if `features` are given, and otherwise as `bootstrap` does."""
    notes, left_out = [], {}
    options = FileOptions(**options, on_note=notes.append)
    expect = [*(features or ()), label, source]
    with open_table(path, options, live=bool(features), expect=expect) as table:
        if not features:
            features, left_out = choose_features(table, label, source, columns, exclude)
        whole = gather(table.batches(features, label, source))
    whole.features, whole.left_out, whole.notes = list(features), left_out, notes
    return whole
