"""How each column of a file writes its numbers, judged from some of its rows."""

import contextlib
from collections import defaultdict
from dataclasses import replace
from typing import Any

from stream_skel.files import names
from stream_skel.files.cells import (
    NotANumber,
    NumberFormat,
    ambiguous_marks,
    decimal_mark,
    is_blank,
    is_number,
)
from stream_skel.files.records import FileOptions

_CELLS = 20_000


def markers(missing: tuple[str, ...], decimal: str | None = None) -> frozenset[str | float]:
    """Each marker as text and as a number, so that -999 also means -999.0."""
    found: set[str | float] = {marker.strip() for marker in missing}
    for marker in filter(is_number, missing):
        with contextlib.suppress(NotANumber):
            found.add(NumberFormat(decimal=decimal or ".").read(marker))
    return frozenset(found)


def _is_textual(name: str, cells: list[Any], missing: frozenset[str | float]) -> bool:
    given = [cell for cell in cells if not is_blank(cell) and str(cell) not in missing]
    words = sum(isinstance(cell, str) and not is_number(cell) for cell in given)
    named = any(kind.fullmatch(names.words(name)) for kind in (names.ID, names.LABEL))
    return words > max(len(given) / 2, 2) or (named and not decimal_mark(cells))


def _groups_thousands(cells: list[Any], decimal: str, separator: str | None) -> bool:
    """Whether a column shows that its other mark groups thousands. One cell could be a slip."""
    other = "," if decimal == "." else "."
    texts = [cell for cell in cells if isinstance(cell, str)]
    if sum(decimal in text and other in text for text in texts) > 1:
        return True
    # A column of nothing but 1.234 may come from an instrument with the other decimal mark.
    small = any(text.strip().isdecimal() and len(text.strip()) <= 3 for text in texts)
    return ambiguous_marks(texts).count(other) > 1 and (small or separator == other)


def number_formats(
    columns: dict[str, list[Any]], options: FileOptions, separator: str | None
) -> tuple[dict[str, NumberFormat], set[str]]:
    """A format for every name, known or not, and the columns that hold names, not measurements.

    A column that does not show its decimal mark takes the file's. If no column shows one, commas
    between semicolons are decimal; elsewhere 1,234 stays ambiguous, and is refused.
    """
    missing = markers(options.missing, options.decimal)
    rows = max(50, _CELLS // max(len(columns), 1))
    columns = {name: cells[:: 1 + len(cells) // rows] for name, cells in columns.items()}
    textual = {name for name, cells in columns.items() if _is_textual(name, cells, missing)}
    if options.decimal:
        given = NumberFormat(missing, options.decimal, grouped=True)
        return defaultdict(lambda: given), textual

    numeric = {name: cells for name, cells in columns.items() if name not in textual}
    own = {name: decimal_mark(cells) for name, cells in numeric.items()}
    shown = [mark for mark in own.values() if mark]
    if not shown and separator == ";" and any("," in ambiguous_marks(c) for c in numeric.values()):
        shown = [","]
    usual = NumberFormat(missing, max(".,", key=shown.count))
    formats = defaultdict(lambda: usual)
    for name, cells in numeric.items():
        mark = own[name] or usual.decimal
        grouped = bool(shown) and _groups_thousands(cells, mark, separator)
        formats[name] = replace(usual, decimal=mark, grouped=grouped)
    return formats, textual
