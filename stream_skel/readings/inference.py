"""Making a schema from a seed and the user's options."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from stream_skel.errors import SkelError
from stream_skel.readings import hints, names, roles
from stream_skel.readings.long_form import find_long_form, read_tags
from stream_skel.readings.number_formats import number_formats
from stream_skel.readings.roles import CATEGORY, SENSOR
from stream_skel.readings.schema import LongForm, Schema
from stream_skel.readings.seeds import Seed, seed_of
from stream_skel.readings.survey import Survey, survey
from stream_skel.readings.times import DateOrder, TimeFormat, zone_named
from stream_skel.readings.timing import AmbiguousDatesError, find_timing

Names = str | Sequence[str] | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """What the user says of the seed's fields. What is unset is worked out."""

    by: Names = None
    label: str | None = None
    time: str | None = None
    columns: Names = None
    """Just these are features."""
    exclude: Names = None
    categories: Names = None
    """These are categories, whatever they look like."""
    missing: Any = None
    """One or more markers of a missing value."""
    date_order: DateOrder | None = None
    timezone: str | None = None
    tag: Names = None
    """In long form, the fields that name the sensor."""
    value: str | None = None
    """In long form, the field that holds its value."""

    def __post_init__(self) -> None:
        zone_named(self.timezone)
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise SkelError(f"`date_order` is {self.date_order!r}. Give dmy, mdy or ymd.")
        if bool(self.tag) != bool(self.value):
            raise SkelError("Long form needs both `tag` and `value`. Give both, or neither.")


def _listed(given: Any) -> tuple[str, ...]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(map(str, given if several else () if given is None else [given]))


def _expand(given: Names, fields: Sequence[str], owner: str) -> list[str]:
    """The fields meant by a user's list. An item may be several names, or a nested object's."""
    found = []
    for item in _listed(given):
        for name in [item] if names.match([item], fields) else filter(None, item.split(",")):
            name = names.find(name, fields, owner)
            found += [name] if name in fields else [f for f in fields if f.startswith(f"{name}.")]
    return list(dict.fromkeys(found))


def _surveys(seed: Seed, columns: dict[str, list[Any]], schema: Schema) -> dict[str, Survey]:
    text = {name: cells for name, cells in columns.items() if str in set(map(type, cells))}
    formats, _ = number_formats(text, schema.missing, seed.file.decimal, seed.separator)
    return {name: survey(name, cells, formats[name]) for name, cells in columns.items()}


def infer_schema(data: Any, **options: Any) -> Schema:
    """The schema of a frame, a list of dicts or an open file. `ReadingOptions` has the options.

    >>> rows = [{"id": i, "flow": 3.5, "mode": "RUN", "at": "2026-03-01T08:00"} for i in range(9)]
    >>> schema = infer_schema(rows)
    >>> schema.sensors, schema.categories, schema.time, schema.left_out
    (('flow',), ('mode',), 'at', {'id': 'an id'})
    """
    given, seed = ReadingOptions(**options), seed_of(data)
    columns = list(seed.sample)
    if not any(seed.sample.values()):
        raise SkelError(f"{seed.name} has no rows that can be read. Check how it was written.")
    schema = Schema(
        sensors=(),
        by=tuple(_expand(given.by, columns, seed.name)),
        label=None if given.label is None else names.find(str(given.label), columns, seed.name),
        missing=_listed(given.missing),
        batch=seed.batch,
        file=seed.file,
    )
    free = {n: cells for n, cells in seed.sample.items() if n not in (*schema.by, schema.label)}
    fields = _surveys(seed, free, schema)
    dated = sum(hints.suggests(name, hints.DATE_PART) for name in fields) > 1
    role = {name: roles.role_of(field, dated) for name, field in fields.items()}
    schema = _with_time(schema, seed, fields, role, given)
    schema = replace(schema, long_form=_long_form(schema, seed, fields, role, given))
    if schema.long_form is not None:
        if doubt := next((why for why in role.values() if "`date_order" in why), None):
            raise SkelError(doubt.partition("; ")[2])
        used = (*schema.long_form.tags, schema.long_form.value)
        left_out = {name: "describes the row's value" for name in role if name not in used}
        tags, span = read_tags(seed, schema)
        schema = replace(schema, left_out=left_out, long_form=replace(schema.long_form, span=span))
        fields = _surveys(seed, tags, schema)
        role = {name: _role_of_tag(field) for name, field in fields.items()}
    return _with_features(schema, seed, fields, _overruled(role, seed, fields, given))


def _with_time(
    schema: Schema,
    seed: Seed,
    fields: dict[str, Survey],
    role: dict[str, str],
    given: ReadingOptions,
) -> Schema:
    """The fields that hold the time lose their place in `role`."""
    named = None if given.time is None else fields[names.find(given.time, [*fields], seed.name)]
    stamps = [fields[name] for name in role if role[name] == roles.TIMESTAMP]
    form = TimeFormat(given.date_order, given.timezone)
    try:
        timing = find_timing(stamps, named, form)
    except AmbiguousDatesError as doubt:
        if named is not None:
            raise
        role.update({f.name: f"a timestamp that is not used; {doubt}" for f in stamps if f.words})
        return replace(schema, time_format=form)
    for name in filter(None, (timing.time, timing.time_of_day)):
        del role[name]
    return replace(
        schema, time=timing.time, time_of_day=timing.time_of_day, time_format=timing.form
    )


def _long_form(
    schema: Schema,
    seed: Seed,
    fields: dict[str, Survey],
    role: dict[str, str],
    given: ReadingOptions,
) -> LongForm | None:
    if given.value is not None:
        tags = _expand(given.tag, [*fields], seed.name)
        return LongForm(tuple(tags), names.find(given.value, [*fields], seed.name))
    said = _listed(given.exclude) + _listed(given.categories)
    set_aside = names.match([part for item in said for part in (item, *item.split(","))], role)
    free = {name: fields[name] for name in role if name not in set_aside.values()}
    stamps = [name for name in (schema.time, schema.time_of_day) if name is not None]
    stamps = stamps or [name for name in role if role[name].startswith(roles.TIMESTAMP)]
    when = [seed.sample[name] for name in (*stamps, *schema.by)] if stamps else []
    found = find_long_form(free, role, when)
    chosen = [part for item in _listed(given.columns) for part in (item, *item.split(","))]
    return None if found is None or names.match(chosen, [found.value]) else found


def _role_of_tag(field: Survey) -> str:
    """A tag's name is a sensor's, and says nothing about ids or times."""
    if roles.is_numeric(field):
        return SENSOR
    return roles.role_of(dataclasses.replace(field, name="tag value"))


def _overruled(
    role: dict[str, str], seed: Seed, fields: dict[str, Survey], given: ReadingOptions
) -> dict[str, str]:
    """The roles once the user has had the last word."""
    known = list({**seed.sample, **fields})
    chosen, excluded, categories = (
        _expand(some, known, seed.name) for some in (given.columns, given.exclude, given.categories)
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


def _with_features(
    schema: Schema, seed: Seed, fields: dict[str, Survey], role: dict[str, str]
) -> Schema:
    sensors = [fields[name] for name in role if role[name] == SENSOR]
    left_out = schema.left_out | {
        n: why for n, why in role.items() if why not in (SENSOR, CATEGORY)
    }
    for field in sensors:
        if len(field.ambiguous) > max(1, field.words.total()):
            raise SkelError(
                f"Column {field.name!r} of {seed.name} holds {field.ambiguous[0]!r}, whose mark "
                "may be the decimal one or may group thousands. Give the mark with `decimal`."
            )
    categories = tuple(name for name in role if role[name] == CATEGORY)
    if not categories and not any(len(field.numbers) for field in sensors):
        left_out |= {field.name: "no numbers" for field in sensors}
        reasons = "; ".join(f"{name[:60]!r}: {why}" for name, why in list(left_out.items())[:8])
        raise SkelError(
            f"{seed.name} has no column to use as a feature "
            f"({reasons or names.listing([*seed.sample])}). Choose some with `columns`"
            + (", or give `separator` or `header_line`." if seed.separator else ".")
        )
    marks = {field.name: field.form.decimal for field in sensors}
    codes = {field.name: roles.error_code(field.numbers) for field in sensors}
    return replace(
        schema,
        sensors=tuple(field.name for field in sensors),
        categories=categories,
        left_out=left_out,
        error_codes={} if "" in schema.missing else {n: c for n, c in codes.items() if c},
        units={field.name: field.form.unit for field in sensors if field.form.unit},
        decimals=marks if "," in marks.values() else {},
        grouped=tuple(field.name for field in sensors if field.form.grouped),
    )


def widen_schema(schema: Schema, data: Any) -> Schema:
    """The schema with the sensors that are new in `data` at the end.

    A field that the first seed had and that was left out stays out.
    """
    seed = seed_of(data)
    if schema.long_form is None:
        known = {*schema.features, *schema.other_fields, *schema.left_out}
        taken = set(names.match(known, seed.sample).values())
        fields = _surveys(seed, {n: c for n, c in seed.sample.items() if n not in taken}, schema)
        role = {name: roles.role_of(field, dated=True) for name, field in fields.items()}
    else:
        tags, _ = read_tags(seed, schema)
        known = {*schema.features, *schema.left_out}
        fields = _surveys(seed, {n: c for n, c in tags.items() if n not in known}, schema)
        role = {name: _role_of_tag(field) for name, field in fields.items()}
    role = {name: SENSOR for name in role if role[name] == SENSOR and len(fields[name].numbers)}
    if not role:
        return schema
    new = _with_features(schema, seed, fields, role)
    return replace(
        schema,
        sensors=schema.sensors + new.sensors,
        error_codes=schema.error_codes | new.error_codes,
        units=schema.units | new.units,
        decimals=schema.decimals | new.decimals,
        grouped=schema.grouped + new.grouped,
    )
