"""What the user says of a seed's fields."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from stream_skel.errors import SkelError
from stream_skel.readings import names
from stream_skel.readings.times import DateOrder
from stream_skel.readings.zones import zone_named

Names = str | Sequence[str] | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """What is unset is worked out."""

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


def listed(given: Any) -> tuple[str, ...]:
    """An option that takes none, one or several values."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(map(str, given if several else () if given is None else [given]))


def expand(given: Names, fields: Sequence[str], owner: str) -> list[str]:
    """The fields meant by a user's list. An item may be several names, or a nested object's."""
    found = []
    for item in listed(given):
        for name in [item] if names.match([item], fields) else filter(None, item.split(",")):
            name = names.find(name, fields, owner)
            found += [name] if name in fields else [f for f in fields if f.startswith(f"{name}.")]
    return list(dict.fromkeys(found))


def mentioned(given: Names, fields: Sequence[str]) -> set[str]:
    """As `expand`, but passing over any name that is not among `fields`."""
    said = {part for item in listed(given) for part in (item, *item.split(","))}
    return set(names.match(said, fields).values())
