"""Making a schema from a seed and the user's options."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from stream_skel.errors import SkelError, some_of
from stream_skel.readings import hints, names, roles
from stream_skel.readings.columns import as_list
from stream_skel.readings.long_form import find_long_form, read_tags
from stream_skel.readings.numbers import number_formats
from stream_skel.readings.options import ReadingOptions, expand, listed, mentioned
from stream_skel.readings.roles import CATEGORY, SENSOR
from stream_skel.readings.schema import LongForm, Schema
from stream_skel.readings.seeds import Profile, Sample, SampledSeed, profile, seed_of
from stream_skel.readings.times import TimeFormat
from stream_skel.readings.timing import with_time
from stream_skel.readings.units import unit_in_name


def _profiles(
    seed: SampledSeed, columns: Mapping[str, Sample], schema: Schema
) -> dict[str, Profile]:
    written = {name: cells if isinstance(cells, list) else [] for name, cells in columns.items()}
    formats = number_formats(written, schema.missing, seed.file.decimal, seed.separator)
    return {name: profile(name, cells, formats[name]) for name, cells in columns.items()}


def infer_schema(data: Any, **options: Any) -> Schema:
    """The schema of a frame, a list of dicts or an open file. `ReadingOptions` has the options.

    >>> rows = [{"id": i, "flow": 3.5, "mode": "RUN", "at": "2026-03-01T08:00"} for i in range(9)]
    >>> schema = infer_schema(rows)
    >>> schema.sensors, schema.categories, schema.time, schema.left_out
    (('flow',), ('mode',), 'at', {'id': 'an id'})
    """
    given, seed = ReadingOptions(**options), seed_of(data)
    columns = list(seed.sample)
    if not any(map(len, seed.sample.values())):
        raise SkelError(f"{seed.name} has no rows that can be read. Check how it was written.")
    schema = Schema(
        sensors=(),
        by=tuple(expand(given.by, columns, seed.name)),
        label=None if given.label is None else names.find(str(given.label), columns, seed.name),
        time_format=TimeFormat(given.date_order, given.timezone),
        missing=listed(given.missing),
        batch=seed.batch,
        file=seed.file,
    )
    free = {n: cells for n, cells in seed.sample.items() if n not in (*schema.by, schema.label)}
    fields = _profiles(seed, free, schema)
    dated = sum(hints.suggests(name, hints.DATE_PART) for name in fields) > 1
    role = {name: roles.role_of(field, dated) for name, field in fields.items()}
    if (label := schema.label) is not None:
        for name in (name for name in role if role[name] in (SENSOR, CATEGORY)):
            if roles.spells_out(fields[name], label, as_list(seed.sample.get(label, []))):
                role[name] = f"spells out the label {label}"
    named = None if given.time is None else fields[names.find(given.time, [*fields], seed.name)]
    stamps = [fields[name] for name in role if role[name] == roles.TIMESTAMP]
    schema, doubt = with_time(schema, stamps, named)
    role = {name: role[name] for name in role if name not in (schema.time, schema.time_of_day)}
    schema = replace(schema, long_form=_long_form(schema, seed, fields, role, given))
    if doubt and (named is not None or schema.long_form is not None):
        raise SkelError(doubt)
    if doubt:  # the readings can be judged without their time
        role |= {field.name: f"a timestamp, not used. {doubt}" for field in stamps if field.words}
    if schema.long_form is not None:
        used = (*schema.long_form.tags, schema.long_form.value)
        left_out = {name: "describes the row's value" for name in role if name not in used}
        tags, span = read_tags(seed, schema)
        schema = replace(schema, left_out=left_out, long_form=replace(schema.long_form, span=span))
        fields = _profiles(seed, tags, schema)
        role = {name: _role_of_tag(field) for name, field in fields.items()}
    role = _overruled(role, seed, fields, given)
    if schema.by and schema.time is not None and schema.long_form is None:
        schema = replace(schema, subjects=tuple(n for n in role if roles.may_be_subject(role[n])))
    left_out = schema.left_out | {
        n: why for n, why in role.items() if why not in (SENSOR, CATEGORY)
    }
    categories = tuple(name for name in role if role[name] == CATEGORY)
    sensors = [fields[name] for name in role if role[name] == SENSOR]
    schema = _with_sensors(replace(schema, categories=categories, left_out=left_out), seed, sensors)
    if not categories and not any(len(field.numbers) for field in sensors):
        reasons = left_out | dict.fromkeys(schema.sensors, "no numbers")
        told = some_of(reasons, lambda name: f"{names.excerpt(name)}: {reasons[name]}")
        raise SkelError(
            f"{seed.name} has no column to use as a feature ({told or names.listing(columns)}). "
            "Choose some with `columns`"
            + (", or give `separator` or `header_line`." if seed.separator else ".")
        )
    return schema


def _long_form(
    schema: Schema,
    seed: SampledSeed,
    fields: dict[str, Profile],
    role: dict[str, str],
    given: ReadingOptions,
) -> LongForm | None:
    if given.value is not None:
        tags = expand(given.tag, [*fields], seed.name)
        return LongForm(tuple(tags), names.find(given.value, [*fields], seed.name))
    set_aside = mentioned([*listed(given.exclude), *listed(given.categories)], [*role])
    free = {name: fields[name] for name in role if name not in set_aside}
    stamps = [name for name in (schema.time, schema.time_of_day) if name is not None]
    stamps = stamps or [name for name in role if role[name] == roles.TIMESTAMP]
    when = [as_list(seed.sample[name]) for name in (*stamps, *schema.by)] if stamps else []
    found = find_long_form(free, role, when)
    return None if found is None or mentioned(given.columns, [found.value]) else found


def _role_of_tag(field: Profile) -> str:
    """A tag's name is a sensor's, and says nothing about ids or times."""
    if roles.is_numeric(field):
        return SENSOR
    return roles.role_of(dataclasses.replace(field, name="tag value"))


def _overruled(
    role: dict[str, str], seed: SampledSeed, fields: dict[str, Profile], given: ReadingOptions
) -> dict[str, str]:
    """The roles once the user has had the last word."""
    known = list({**seed.sample, **fields})
    chosen, excluded, categories = (
        expand(some, known, seed.name) for some in (given.columns, given.exclude, given.categories)
    )
    final = {}
    for name in (name for name in fields if name in role or name in chosen):
        if name in excluded:
            final[name] = "excluded"
        elif name in categories:
            final[name] = CATEGORY
        elif name in chosen and role.get(name) != CATEGORY:
            final[name] = SENSOR if roles.is_numeric(fields[name]) else CATEGORY
        else:
            final[name] = role[name] if name in chosen or not chosen else "not chosen"
    return final


def _with_sensors(schema: Schema, seed: SampledSeed, sensors: list[Profile]) -> Schema:
    """The schema with these sensors added at the end."""
    for field in sensors:
        if len(field.ambiguous) > max(1, field.words.total()):
            raise SkelError(
                f"Column {field.name!r} of {seed.name} holds {field.ambiguous[0]!r}, whose mark "
                "may be the decimal one or may group thousands. Give the mark with `decimal`."
            )
    marks = {field.name: field.form.decimal for field in sensors}
    units = {f.name: f.form.unit or seed.units.get(f.name) or unit_in_name(f.name) for f in sensors}
    codes = {f.name: roles.error_code(f.numbers) for f in sensors if "" not in schema.missing}
    empty = (field.name for field in sensors if roles.is_empty(field) and not schema.long_form)
    return replace(
        schema,
        sensors=(*schema.sensors, *(field.name for field in sensors)),
        error_codes=schema.error_codes | {name: code for name, code in codes.items() if code},
        unproven=(*schema.unproven, *empty),
        units=schema.units | {name: unit for name, unit in units.items() if unit},
        decimals=schema.decimals | (marks if "," in marks.values() else {}),
        grouped=(*schema.grouped, *(field.name for field in sensors if field.form.grouped)),
    )


def widen_schema(schema: Schema, data: Any) -> Schema:
    """The schema with the sensors that are new in `data` at the end.

    A field that the first seed had and that was left out stays out.
    """
    seed = seed_of(data)
    columns = read_tags(seed, schema)[0] if schema.long_form else seed.sample
    known = names.match({*schema.features, *schema.other_fields, *schema.left_out}, columns)
    new = _profiles(seed, {n: c for n, c in columns.items() if n not in known.values()}, schema)
    role_of = _role_of_tag if schema.long_form else lambda field: roles.role_of(field, dated=True)
    sensors = [field for field in new.values() if role_of(field) == SENSOR and len(field.numbers)]
    return _with_sensors(schema, seed, sensors)
