"""How each column writes its numbers, judged from some of its rows."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from stream_skel.readings import hints
from stream_skel.readings.numbers import (
    NumberFormat,
    ambiguous_marks,
    decimal_mark,
    is_blank,
    is_number,
    markers,
)
from stream_skel.readings.units import split_unit

_CELLS = 20_000  # looked at in all
_ENOUGH = 100  # cells to tell text from numbers


def _is_textual(name: str, cells: list[Any], missing: frozenset[str | float]) -> bool:
    some = cells[:: 1 + len(cells) // _ENOUGH]
    given = [cell for cell in some if not is_blank(cell) and str(cell) not in missing]
    words = sum(isinstance(cell, str) and not is_number(cell) for cell in given)
    named = hints.suggests(name, hints.ID, hints.LABEL, hints.CODE)
    return words > max(len(given) / 2, 2) or (named and not decimal_mark(cells))


def _without_unit(cell: Any) -> Any:
    parts = split_unit(cell) if isinstance(cell, str) else None
    return parts[0] if parts else cell


def _groups_thousands(cells: list[Any], decimal: str) -> bool:
    """Whether a column shows that its other mark groups thousands. One cell could be a slip."""
    other = "," if decimal == "." else "."
    texts = [cell for cell in cells if isinstance(cell, str)]
    both = sum(decimal in text and other in text for text in texts)
    return both > 1 or ambiguous_marks(texts).count(other) > 1


def number_formats(
    columns: dict[str, list[Any]],
    missing_values: tuple[str, ...] = (),
    decimal: str | None = None,
    separator: str | None = None,
    seen: Mapping[str, NumberFormat] | None = None,
) -> tuple[defaultdict[str, NumberFormat], set[str]]:
    """A format for every name, known or not, and the columns that hold names, not measurements.

    A column that does not show its decimal mark keeps the format `seen` in the seed, if this file
    may be written as the seed was, and otherwise takes the file's mark. If no column shows one,
    commas between semicolons are decimal; elsewhere 1,234 stays ambiguous.
    """
    missing = markers(missing_values, decimal)
    rows = max(50, _CELLS // max(len(columns), 1))
    columns = {name: cells[:: 1 + len(cells) // rows] for name, cells in columns.items()}
    textual = {name for name, cells in columns.items() if _is_textual(name, cells, missing)}
    if decimal:
        given = NumberFormat(missing, decimal, grouped=True)
        return defaultdict(lambda: given), textual

    numeric = {name: cells for name, cells in columns.items() if name not in textual}
    for name in textual:
        bare = list(map(_without_unit, columns[name][:_ENOUGH]))
        if not _is_textual(name, bare, missing):
            numeric[name] = bare
    own = {name: decimal_mark(cells) for name, cells in numeric.items()}
    shown = [mark for mark in own.values() if mark]
    if not shown and separator == ";" and any("," in ambiguous_marks(c) for c in numeric.values()):
        shown = [","]
    usual = NumberFormat(missing, max(".,", key=shown.count))
    formats = defaultdict(lambda: usual)
    for name, cells in numeric.items():
        mark = own[name] or usual.decimal
        grouped = bool(shown) and _groups_thousands(cells, mark)
        formats[name] = replace(usual, decimal=mark, grouped=grouped)
    seen = seen or {}
    if not shown or usual.decimal in {form.decimal for form in seen.values()}:
        for name, form in seen.items():
            if own.get(name) in (None, form.decimal) and not form.decimal == separator == ",":
                same = formats[name].decimal == form.decimal and formats[name].grouped
                formats[name] = replace(form, missing=missing, grouped=form.grouped or same)
    return formats, textual
