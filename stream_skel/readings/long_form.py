"""Recognising long form, in which each row holds a time, a sensor's name and its value."""

import itertools
from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.readings import hints, roles, spelling
from stream_skel.readings.batch import Coded
from stream_skel.readings.columns import as_list, take
from stream_skel.readings.converting import read_key, read_times
from stream_skel.readings.hints import suggests
from stream_skel.readings.names import listing
from stream_skel.readings.schema import LongForm, Schema
from stream_skel.readings.seeds import Profile, SampledSeed
from stream_skel.readings.times import NO_TIME

MAX_TAGS = 4096
_CELLS_A_TAG = 500
_FEWEST_STEPS = 5  # from which a tag's usual step is known
_SPAN = 0.9  # of the quickest tag's usual step, which leaves room for jitter in its times


def _count_keys(*columns: list[Any]) -> int:
    """How many rows the columns tell apart."""
    return len(set(zip(*(map(spelling.word, cells) for cells in columns), strict=True)))


def find_long_form(
    fields: dict[str, Profile], role: dict[str, str], when: list[list[Any]]
) -> LongForm | None:
    """The fields of the tags and the value, or None if the seed is not in long form.

    `when` has the columns of the time and the source, which no two rows of wide form share.
    """
    sensors = [name for name in fields if role[name] == roles.SENSOR and len(fields[name].numbers)]
    no_tags = (hints.VALUE, hints.LABEL, hints.CODE, hints.NOTE, hints.KIND, hints.QUALITY)
    candidates = [
        name
        for name, field in fields.items()
        if (field.words or role[name] == roles.AN_ID)
        and role[name] not in (roles.TIMESTAMP, roles.SENSOR)
        and not suggests(name, *no_tags)
        and 2 * _count_keys(field.cells) <= len(field.cells)
    ]
    if not candidates:
        return None
    tags = [name for name in candidates if suggests(name, hints.TAG)]
    values = [name for name in fields if suggests(name, hints.VALUE) and len(fields[name].numbers)]
    values.sort(key=lambda name: -len(fields[name].numbers))
    if values:
        sensors = [
            n for n in sensors if n in values or not _describes(fields[n], fields, candidates)
        ]
    # In a row with a tag and its value, other numbers describe that value, as a quality does.
    # But among other numbers, V is more likely a voltage.
    if not (tags and values and ({*sensors} <= {*values} or "value" in values[0].lower())):
        if len(sensors) > 1:  # all but one may be flags that never change; a source keeps its own
            sensors = [name for name in sensors if _varies(fields[name])]
            candidates = [n for n in candidates if role[n] not in (roles.A_SOURCE, roles.AN_ID)]
            tags = []
        if len(sensors) != 1:
            return None
        values, tags = sensors, [name for name in tags if _varies(fields[name])]
    # Text comes before numbers, which an export may deal out afresh each time.
    for name in sorted(candidates, key=lambda name: not fields[name].words):
        known, cells = [fields[tag].cells for tag in tags], fields[name].cells
        adds = _count_keys(*known, cells) > max(1, _count_keys(*known))
        names_things = fields[name].words and role[name] in (roles.A_SOURCE, roles.AN_ID)
        shares_times = when and _count_keys(*when, *known, cells) > 1.5 * _count_keys(*when, *known)
        lacks_tag = not tags and suggests(values[0], hints.VALUE)  # the value of what?
        if adds and (names_things or shares_times or lacks_tag):
            tags.insert(0, name)
    return LongForm(tuple(tags), values[0]) if tags else None


def _describes(field: Profile, fields: dict[str, Profile], candidates: list[str]) -> bool:
    """Whether numbers are a value's quality, or are fixed for each name, as its address is."""
    names = (fields[name].cells for name in candidates if _varies(fields[name]))
    fixed = any(_count_keys(cells, field.cells) == _count_keys(cells) for cells in names)
    return fixed or suggests(field.name, hints.QUALITY)


def _varies(field: Profile) -> bool:
    return any(a != b for a, b in itertools.pairwise(map(spelling.word, field.cells)))


def read_tags(seed: SampledSeed, schema: Schema) -> tuple[dict[str, list[Any]], int | None]:
    """Some values of each tag, and `LongForm.span`. All is read: a sample could miss a tag."""
    assert schema.long_form is not None
    cells = seed.whole([*schema.other_fields, schema.long_form.value])
    values = cells[schema.long_form.value]
    times, found, steps = read_times(schema, cells), {}, []
    sources = read_key(schema, cells, schema.by)[0] if schema.by else Coded.nothing(cells.size)
    for tag, rows in read_key(schema, cells, schema.long_form.tags)[0].groups():
        if tag is not None:
            found[tag] = as_list(take(values, rows[:: 1 + len(rows) // _CELLS_A_TAG]))
            timed = rows[times[rows] != NO_TIME]
            gaps = np.diff(times[timed][np.lexsort([times[timed], sources.codes[timed]])])
            steps += [np.median(gaps[gaps > 0])] if np.sum(gaps > 0) >= _FEWEST_STEPS else []
    if len(found) > MAX_TAGS:
        raise SkelError(
            f"{seed.name} is in long form, and {listing(schema.long_form.tags)} names "
            f"{len(found):,} sensors, over the limit of {MAX_TAGS:,}. If these are sources, "
            "give that column as `by`."
        )
    return dict(sorted(found.items())), int(_SPAN * min(steps)) if steps else None
