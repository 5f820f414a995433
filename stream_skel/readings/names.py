"""Names of fields: matching them, making them unique, and reaching nested ones."""

import difflib
import functools
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from stream_skel.errors import SkelError, some_of

Row = dict[str, Any]


@functools.lru_cache(maxsize=8192)
def words(name: str) -> str:
    """A name with its case and punctuation taken out.

    >>> words("tags.sensorId"), words("Unnamed: 0")
    ('tags sensor id', 'unnamed 0')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.casefold()))


@functools.lru_cache(maxsize=8192)
def folded(name: str) -> str:
    """What two spellings of one name share: they may differ in case and in spaces."""
    return "_".join(unicodedata.normalize("NFC", str(name)).casefold().split())


def match(wanted: Collection[str], present: Collection[str]) -> dict[str, str]:
    """For each wanted name that is present, how it is spelt there.

    Case and spaces may differ, unless that leaves a doubt. A field with one wanted name's exact
    spelling serves no other.

    >>> match(["flow", "a", "A", "b"], ["Flow", "a"])
    {'a': 'a', 'flow': 'Flow'}
    """
    found = {name: name for name in wanted if name in present}
    if len(found) < min(len(wanted), len(present)):
        spare: dict[str, list[str]] = {}
        for name in present:
            if name not in found:
                spare.setdefault(folded(name), []).append(name)
        for name in wanted:
            if name not in found and len(alike := spare.get(folded(name), [])) == 1:
                found[name] = alike[0]
    return found


def find(name: str, columns: Sequence[str], owner: str) -> str:
    """The spelling among `columns` of a name that the user gave, or of a nested object's."""
    if found := match([name], columns):
        return found[name]
    if any(column.startswith(f"{name}.") for column in columns):
        return name
    near = difflib.get_close_matches(name, columns, 1)
    hint = f"Did you mean {near[0]!r}?" if near else f"It has {listing(columns)}."
    raise SkelError(f"{owner} has no column {name!r}. {hint}")


def excerpt(text: str) -> str:
    """A name or a line as a message quotes it."""
    return repr(text[:60])


def listing(columns: Sequence[str]) -> str:
    """A few names for a message."""
    return some_of(columns, excerpt)


@functools.lru_cache  # a stream's frames have the same columns
def unique(names: tuple[str, ...]) -> tuple[str, ...]:
    """Names for a header that has repeats or gaps.

    >>> unique(("a", "", "a"))
    ('a', 'column2', 'a_2')
    """
    given = [name or f"column{place}" for place, name in enumerate(names, 1)]
    reserved, taken = set(given), dict[str, None]()
    for name in given:
        copies = (f"{name}_{copy}" for copy in itertools.count(2))
        if name in taken:
            name = next(copy for copy in copies if copy not in taken and copy not in reserved)
        taken[name] = None
    return tuple(taken)


def leaves(row: Row, prefix: str = "") -> Row:
    """Each value in a nested object, by its dotted name. A key that itself has dots comes first."""
    found: Row = {}
    for key, value in row.items():
        if isinstance(value, dict):
            for name, leaf in leaves(value, f"{prefix}{key}.").items():
                found.setdefault(name, leaf)
        else:
            found[f"{prefix}{key}"] = value
    return found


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
    """Each row's value under `name`, spelt just so."""
    if "." in name:
        return [reach(row, name) for row in rows]
    return [row.get(name) for row in rows]


def pick(row: Row, wanted: Sequence[str]) -> list[Any]:
    """The values of some fields, however this row spells their names; None for one that it lacks.

    >>> pick({"Flow": 1, "tags": {"host": "a"}}, ["flow", "tags.host", "bar"])
    [1, 'a', None]
    """
    values = [reach(row, name) for name in wanted]
    if any(value is None for value in values):
        flat = leaves(row) | row
        spelt = _match_once(tuple(wanted), tuple(flat))
        return [flat[spelt[n]] if n in spelt else v for n, v in zip(wanted, values, strict=True)]
    return values


_match_once = functools.lru_cache(match)  # a stream's rows have few sets of keys
