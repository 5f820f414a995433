"""Column names: matching them, making them unique, reaching nested ones, and what they suggest."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from stream_skel.files.records import Row

# Each is matched against the whole of `words(name)`.
ID = re.compile(r"(.* )?(id|uuid|guid)|id .*|serial( no| number)?")
ROW_NUMBER = re.compile(
    r"#|index|idx|row( ?(no|num|number|names?))?|seq(uence)?( no| number)?"
    r"|unnamed \d+|index level \d+"
)
TIMESTAMP = re.compile(r"(.* )?(time ?stamp|date ?time|date|unix ?time)( .*)?|.*ed at")
COUNTER = re.compile(r"(step|cycle|tick|sample|frame|record|reading|n|no|nr)( no| number)?")
TIME_OR_TEMPERATURE = re.compile(r"t( m?s| sec)?|ts .+")
TIME = re.compile(r"t( m?s| sec)?|(.* )?(time|ts|epoch|elapsed|uptime|millis|seconds|secs)( .*)?")
DATE_PART = re.compile(r"year|month|day|hour|minute|min|second|weekday|doy|jday")
LABEL = re.compile(r"(is )?(labels?|class|target|anomaly|outlier|change ?point|ground truth)")


def words(name: str) -> str:
    """A name with its case and punctuation taken out.

    >>> words("tags.sensorId"), words("Unnamed: 0")
    ('tags sensor id', 'unnamed 0')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.casefold()))


def folded(name: str) -> str:
    """What two spellings of one name share: they may differ in case and in spaces."""
    return "_".join(unicodedata.normalize("NFC", name).casefold().split())


def unique(names: Iterable[str]) -> tuple[str, ...]:
    """Names for a header that has repeats or gaps.

    >>> unique(["a", "", "a"])
    ('a', 'column2', 'a_2')
    """
    given = [name or f"column{place}" for place, name in enumerate(names, 1)]
    reserved = set(given)
    taken: dict[str, None] = {}
    for base in given:
        name, copy = base, 1
        while name in taken or (copy > 1 and name in reserved):
            copy += 1
            name = f"{base}_{copy}"
        taken[name] = None
    return tuple(taken)


def leaves(row: Row, prefix: str = "") -> Iterator[str]:
    """The dotted name of each value in a nested object."""
    for key, value in row.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key


def depth(value: Any) -> int:
    """How deeply a JSON value is nested, found without recursion."""
    levels, level = 0, [value]
    while level := [part for part in level if isinstance(part, dict | list)]:
        level = [v for part in level for v in (part.values() if isinstance(part, dict) else part)]
        levels += 1
    return levels


def reach(row: Row, name: str) -> Any:
    """The value under a dotted name, or None. A key that itself has dots comes first."""
    if name in row:
        return row[name]
    dot = name.find(".")
    while dot >= 0:
        if isinstance(inner := row.get(name[:dot]), dict):
            return reach(inner, name[dot + 1 :])
        dot = name.find(".", dot + 1)
    return None


def column(rows: Iterable[Row], name: str) -> list[Any]:
    """Each row's value under `name`."""
    if "." in name:
        return [reach(row, name) for row in rows]
    return [row.get(name) for row in rows]
