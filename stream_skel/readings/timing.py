"""Which field of a seed holds the time, and how it is written."""

import re

import numpy as np
from msgspec.structs import replace

from stream_skel.errors import SkelError
from stream_skel.readings import hints, roles
from stream_skel.readings.schema import Schema
from stream_skel.readings.seeds import Profile
from stream_skel.readings.times import DAY, NO_TIME, NUMERIC_DATE, YEAR, DateOrder, TimeFormat
from stream_skel.readings.zones import OFFSET_IN_NAME, split_zone

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?", re.IGNORECASE)
_ABBREVIATION = re.compile(r"[A-Z]{3}")


class _AmbiguousTimesError(Exception):
    """Times such as 01/02/2026 or 08:00 CST, whose meaning the seed does not show."""


def _date_order(field: Profile) -> DateOrder | None:
    """The order under which most dates exist, and then the one that puts them closest together."""
    matches = (NUMERIC_DATE.fullmatch(split_zone(w)[0]) for w in field.words if not YEAR.match(w))
    dates = [match for match in matches if match and not YEAR.match(match[0])]
    if not dates:
        return None

    def merit(order: DateOrder) -> tuple[int, int]:
        times = TimeFormat(order).read_all([date[0] for date in dates])
        days = times[times != NO_TIME] // DAY
        return len(days), -int(np.ptp(days)) if len(days) else 0

    if "." in dates[0][1]:  # no country writes month.day.year
        return "dmy"
    day_first, month_first = merit("dmy"), merit("mdy")
    # Dates a month apart may be the firsts of months, unless they come with a time of day.
    if day_first[0] != month_first[0] or (dates[0][2] and day_first != month_first):
        return "dmy" if day_first > month_first else "mdy"
    raise _AmbiguousTimesError(
        f"{field.name!r} holds dates such as {dates[0][0]!r}, where the day or the month may come "
        "first. Give `date_order=dmy` or `date_order=mdy`."
    )


def _format(field: Profile, given: TimeFormat) -> TimeFormat:
    spreadsheet = (
        not field.words and len(field.numbers) and roles.is_spreadsheet_date(field.numbers)
    )
    offset = OFFSET_IN_NAME.search(field.name)
    zone = given.zone or (offset[1] if offset else None)
    order = given.date_order or _date_order(field)
    form = TimeFormat(order, zone, bool(spreadsheet), roles.is_compact_date(field.numbers))
    for word in filter(_ABBREVIATION.search, field.words):
        clock, written = split_zone(word)
        if written and written.isalpha() and form.read(word) == NO_TIME != form.read(clock):
            raise _AmbiguousTimesError(
                f"{field.name!r} holds times such as {word!r}, whose zone is in doubt. "
                "Give the `timezone` that is meant, such as America/Chicago."
            )
    return form


def _distinct_times(field: Profile, form: TimeFormat) -> int:
    """How many times the field tells apart; 0 unless most of its cells are times."""
    times = form.read_all([cell for cell in field.cells if cell not in (None, "")])
    return len(set(times.tolist())) if 2 * np.sum(times != NO_TIME) > len(times) else 0


def _is_absolute(field: Profile) -> bool:
    """Whether a field holds dates, and not times of day or seconds since a recording's start."""
    if field.words:
        return not field.mostly(_TIME_OF_DAY.fullmatch)
    kinds = roles.is_epoch, roles.is_spreadsheet_date, roles.is_compact_date
    return any(is_kind(field.numbers) for is_kind in kinds)


def with_time(
    schema: Schema, stamps: list[Profile], named: Profile | None
) -> tuple[Schema, str | None]:
    """The time is the field that the user `named`, or else the best of those that hold `stamps`.

    If none can be read until the user says more, the second result asks for that.
    """
    clock = next((f for f in stamps if f.words and f.mostly(_TIME_OF_DAY.fullmatch)), None)
    candidates = [named] if named and named is not clock else filter(_is_absolute, stamps)
    found, doubt = [], None
    for field in candidates:
        try:
            form = _format(field, schema.time_format)
        except _AmbiguousTimesError as error:
            doubt = doubt or str(error)
            continue
        if distinct := _distinct_times(field, form):
            plain_name = hints.suggests(field.name, hints.PLAIN_TIME)
            found.append(((distinct > 1, plain_name, distinct), field, form))
    if not found and not doubt and named is not None:
        example = next((cell for cell in named.cells if cell not in (None, "")), None)
        raise SkelError(
            f"{named.name!r} cannot be the `time`: it holds {example!r}. "
            "Name a field with dates and times, or with Unix times."
        )
    if not found:
        return schema, doubt
    _, field, form = max(found, key=lambda entry: entry[0])
    dates_only = field.words and field.mostly(lambda word: ":" not in word)
    time_of_day = clock.name if clock and dates_only else None
    return replace(schema, time=field.name, time_of_day=time_of_day, time_format=form), None
