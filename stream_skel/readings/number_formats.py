"""How each column writes its numbers, judged from some of its rows."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from stream_skel.readings.numbers import (
    Marks,
    NumberFormat,
    markers,
)

_CELLS = 20_000  # looked at in all
_FEWEST_ROWS = 50  # looked at however wide the table is


def number_formats(
    columns: dict[str, list[Any]],
    missing_values: tuple[str, ...] = (),
    decimal: str | None = None,
    separator: str | None = None,
    seen: Mapping[str, NumberFormat] | None = None,
) -> defaultdict[str, NumberFormat]:
    """A format for every name, known or not.

    A column that does not show its decimal mark keeps the format `seen` in the seed, if this file
    may be written as the seed was, and otherwise takes the file's mark. If no column shows one,
    commas between semicolons are decimal; elsewhere 1,234 stays ambiguous.
    """
    missing = markers(missing_values, decimal)
    if decimal:
        return defaultdict(lambda: NumberFormat(missing, decimal, grouped=True))
    rows = max(_FEWEST_ROWS, _CELLS // max(len(columns), 1))
    marks = {name: Marks(cells[:: 1 + len(cells) // rows]) for name, cells in columns.items()}
    own = {name: found.decimal for name, found in marks.items()}
    shown = [mark for mark in own.values() if mark]
    if not shown and separator == ";" and any(found.doubtful[","] for found in marks.values()):
        shown = [","]
    usual = NumberFormat(missing, max(".,", key=shown.count))
    formats = defaultdict(lambda: usual)
    for name, found in marks.items():
        mark = found.decimal or usual.decimal
        grouped = bool(shown) and found.groups_thousands(mark)
        formats[name] = replace(usual, decimal=mark, grouped=grouped)
    seen = seen or {}
    if not shown or usual.decimal in {form.decimal for form in seen.values()}:
        for name, form in seen.items():
            if own.get(name) in (None, form.decimal) and not form.decimal == separator == ",":
                same = formats[name].decimal == form.decimal and formats[name].grouped
                formats[name] = replace(form, missing=missing, grouped=form.grouped or same)
    return formats
