"""A bootstrap's options as users give them, turned into settings and a choice of rows."""

import datetime as dt
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.pipeline.classifying import new_model
from stream_skel.pipeline.settings import Settings
from stream_skel.readings import NO_TIME, Batch, Schema, spelling, times

Duration = str | dt.timedelta
Periods = Iterable[str | tuple[Any, Any]]
"""Each is a start and a stop, as a pair of times or as the text "START/STOP"."""

_LONGEST = 3650 * 86_400  # seconds in a duration


def _seconds(name: str, duration: Any) -> float:
    seconds = times.parse_duration(duration) / times.SECOND
    if not 0 < seconds <= _LONGEST:
        raise SkelError(f"`{name}` is {duration!r}. Give a duration above 0, of up to ten years.")
    return seconds


def _several(given: Any) -> Iterable[Any]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return given
    return () if given is None else [given]


def _date(day: Any) -> str:
    try:
        return dt.datetime.fromisoformat(str(day)).date().isoformat()
    except ValueError:
        raise SkelError(f"{day!r} in `holidays` is no date. Write it as 2026-12-25.") from None


def _labels(name: str, given: Any) -> tuple[Any, ...]:
    labels = tuple(map(spelling.label, _several(given)))
    if None in labels:
        raise SkelError(f"A name in `{name}` is empty. Give a class's name, or leave it out.")
    return labels


def _plain(value: Any) -> Any:
    """With numpy's numbers as Python's, also inside a mapping or a pair."""
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def checked(name: str, value: Any, kind: Any) -> Any:
    """An option's value as its type."""
    try:
        return msgspec.convert(_plain(value), kind)
    except msgspec.ValidationError as error:
        raise SkelError(f"`{name}` is {value!r}. {error}.") from None


def settings_for(
    schema: Schema,
    normal: Any = None,
    page_on: Any = None,
    lasting: int | Duration | None = None,
    idle: Duration | None = None,
    holidays: Any = (),
    inputs: Any = (),
    trust: Any = (),
    **fields: Any,
) -> Settings:
    """`fields` are those of `Settings` that users give as they are."""
    if str(lasting).removeprefix("-").isdecimal():
        fields["lasting"] = int(str(lasting))
    elif lasting is not None:
        fields["lasting_seconds"] = _seconds("lasting", lasting)
    if idle is not None:
        fields["idle_seconds"] = _seconds("idle", idle)
    if not schema.by and (idle is not None or fields.get("shared")):
        raise SkelError("`shared` and `idle` concern sources. Name their column with `by`.")
    if fields.get("behaviour") and not (schema.by and schema.time):
        raise SkelError("`behaviour` concerns sources' events. Give `by`, and `time` too.")
    if fields.get("behaviour") and schema.long_form:
        raise SkelError(
            f"`behaviour` concerns events, but {' and '.join(schema.long_form.tags)} seems to "
            "name a sensor in each row. If it does not, give it in `categories`."
        )
    fields["trust"] = tuple(map(spelling.source, _several(trust)))
    fields["inputs"] = tuple(_several(inputs))
    types = {field.name: field.type for field in msgspec.structs.fields(Settings)}
    for name, value in fields.items():
        if name not in types:
            raise TypeError(f"bootstrap() got an unexpected keyword argument {name!r}")
        fields[name] = checked(name, value, types[name])
    fields |= {"normal": _labels("normal", normal), "page_on": _labels("page_on", page_on)}
    fields["holidays"] = tuple(sorted(map(_date, _several(holidays))))
    settings = Settings(schema=schema, **fields)
    settings.check_sensors()
    new_model(settings)  # which checks the classifier's own
    return settings


def in_periods(batch: Batch, periods: Periods, schema: Schema) -> np.ndarray:
    """Which readings lie in any of the periods, both ends included."""
    inside = np.zeros(len(batch), bool)
    for period in [periods] if isinstance(periods, str) else periods:
        ends = period.split("/") if isinstance(period, str) else period
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise SkelError(
                f"{period!r} in `leave_out` is not a period. "
                "Write its two ends, as in 2026-03-01T08:00/2026-03-01T12:00."
            )
        if (batch.times == NO_TIME).all():
            raise SkelError("`leave_out` needs the readings' times. Name their column with `time`.")
        start, stop = (times.parse_time(end, schema.time_format.zone) for end in ends)
        if stop < start:
            raise SkelError(f"The period {period!r} ends before it starts. Swap its ends.")
        inside |= (batch.times >= start) & (batch.times <= stop)
    return inside


def usable(batch: Batch, periods: Periods, schema: Schema) -> tuple[Batch, int]:
    """The readings that are neither refused nor left out, and the number left out."""
    dropped = in_periods(batch, periods, schema)
    left_out = int(dropped.sum())
    dropped[list(batch.refusals)] = True
    return batch.take(np.flatnonzero(~dropped)) if dropped.any() else batch, left_out
