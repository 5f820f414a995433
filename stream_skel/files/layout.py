"""Where the table is in separated text: its separator, its header and its first row."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from stream_skel.errors import SkelError
from stream_skel.files.block import Block
from stream_skel.files.guess import RUN, Guess, filled, is_units, is_word, required
from stream_skel.readings.names import folded, match, unique, words
from stream_skel.readings.numbers import is_blank, is_number
from stream_skel.readings.schema import FileOptions
from stream_skel.readings.units import KNOWN_UNIT

SEPARATORS = "\t;|, "  # the first wins a tie


@dataclass(frozen=True)
class Layout:
    separator: str
    columns: tuple[str, ...]
    headings: list[list[str]]  # the header and the rows that go on with it; empty if it has none
    units: dict[str, str]  # by column
    first_line: int  # the rows start here
    width: int  # fields in a usual row, with any empty ones at its end
    least: int  # fields that a row must have
    annotations: frozenset[str]  # how the comments above the header start; they may come again
    settled: bool  # whether more lines of a pipe are unlikely to change this layout
    notes: list[str]


def _has_row_names(header: list[str], rows: list[list[str]], quoted: bool) -> bool:
    """R writes each row's name as a first field, and gives that column no header."""
    firsts = [row[0] for row in rows if filled(row) == len(header) + 1]
    if 2 * len(firsts) <= len(rows) or len(set(firsts)) < len(firsts):
        return False
    return quoted or (len(firsts) >= RUN and firsts[:RUN] == ["1", "2", "3"])


def _units(
    columns: tuple[str, ...], above: list[list[str]], below: list[list[str]]
) -> dict[str, str]:
    """From a row under the header, or from one over it that is called so, as LabVIEW's is."""
    called = [["", *row[1:]] for row in above if re.search(r"\bunits?\b", words(row[0]))]
    for row in [*below, *called]:
        units = {name: field.strip("[]()- ") for name, field in zip(columns, row, strict=False)}
        if is_units(row) or any(map(KNOWN_UNIT.fullmatch, units.values())):
            return {name: unit for name, unit in units.items() if not is_blank(unit)}
    return {}


def _mismatch(name: str, line: int, names: int, width: int) -> SkelError:
    return SkelError(
        f"Line {line} of {name} has {names} column names, and most rows have {width} fields. "
        "Quote any field that holds the separator, as a decimal comma may; or give `separator`, "
        "`header_line` or the right `names`."
    )


def _find_layout(head: Block, name: str, options: FileOptions, expect: Sequence[str]) -> Layout:
    """The layout of a file that starts with `head`. A row with names in `expect` is its header."""
    wanted = set(map(folded, expect))
    present = [s for s in SEPARATORS if any(s in line for line in head.items)]
    # A separator that never occurs reads the file as one column.
    separators = options.separator or [*present, *[s for s in SEPARATORS if s not in present][:1]]
    guess = max((Guess(head, s, options, wanted) for s in separators), key=Guess.score)
    rows, lines, width, notes = guess.rows, guess.lines, guess.width, []
    if not rows or (options.header_line and guess.header is None):
        place = f"Line {options.header_line} of {name}" if options.header_line else name
        raise SkelError(f"{place} is empty. Check that it is the one you meant.")

    if guess.header is None:
        header, headings, below = [], [], []
        top = first = next(i for i, row in enumerate(rows) if len(row) == width)
        above = rows[top - 1] if top and options.header_line is None else []
        if len(above) > 1 and all(map(is_word, above)) and not options.names:
            raise _mismatch(name, lines[top - 1], len(above), width)
        names = [""] * (max(map(filled, guess.body), default=0) or width)
        if not options.names:
            notes.append(
                "has no header, so its columns are column1, column2... Name them with `names`, "
                "and `exclude` any that hold dates or ids"
            )
    else:
        top, first, header = guess.header, guess.header + 1, rows[guess.header]
        headings = [header]
        if any(map(is_number, header)) and not options.header_line:
            notes.append(f"has numbers on line {lines[top]}, taken as names (see `header_line`)")
        below = guess.subheadings(top)
        if guess.numeric or any(map(is_units, below)):  # or these may be readings of words alone
            headings += below
        for line in lines[first : top + len(headings)]:
            notes.append(f"has units or other details on line {line}, which is skipped")
        first = top + len(headings)
        usual = max(map(filled, guess.body), default=0)
        names = header[: max(filled(header), usual)]
        names[:1] = [field or "index" for field in names[:1]]
        quoted = all(head.items[line - 1].startswith('"') for line in lines[top : first + 1])
        if _has_row_names(header, rows[first:], quoted):
            names.insert(0, "index")
    if lines[top] > 1 and not options.header_line:
        notes.append(f"has its table from line {lines[top]}; what is above is skipped")

    names, data = list(options.names or names), rows[first:]
    least = required(names) if all(names) else len(names)
    matching = sum(filled(row) <= len(names) and least <= len(row) for row in data)
    if len(data) >= RUN and 4 * matching < len(data):
        if options.names:
            raise SkelError(f"`names` has {len(names)} names, and {name} has {width} columns.")
        raise _mismatch(name, lines[top], len(names), width)
    if any("\ufffd" in field for field in names):
        raise SkelError(
            f"The header of {name} is not {options.encoding or 'utf-8'} text. Give its `encoding`, "
            "such as cp1252 for a file from Windows, or save it as UTF-8."
        )

    hits = len(wanted.intersection(map(folded, names)))
    known = hits > 0 or not wanted or matching >= 2 * RUN
    plain = bool(matching and guess.numeric and (header or lines[top] == 1))
    columns = unique(tuple(names))
    return Layout(
        separator=guess.separator,
        columns=columns,
        headings=headings,
        units=_units(columns, rows[:top], headings[1:]),
        first_line=lines[first - 1] + 1 if header else lines[first],
        width=max(width, len(names)) if matching else len(names),
        least=least,
        annotations=frozenset(row[0] for row in rows[:top] if row[0].startswith("#")),
        settled=len(rows) > top + bool(header) + len(below)
        and (2 * hits > len(wanted) or (plain and known)),
        notes=notes,
    )


def choose_layout(
    head: Block, name: str, options: FileOptions, remembered: FileOptions, expect: Sequence[str]
) -> Layout:
    """The file's own layout if that has the expected names, and otherwise the seed's."""
    merged = msgspec.structs.replace(remembered, **msgspec.to_builtins(options))
    if merged != options:
        with contextlib.suppress(SkelError):
            own = _find_layout(head, name, options, expect)
            if own.headings and 2 * len(match(set(expect), own.columns)) > len(set(expect)):
                return own
    return _find_layout(head, name, merged, expect)
