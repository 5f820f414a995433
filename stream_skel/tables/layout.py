"""Where the table is in separated text: its separator, its header and its first row."""

import contextlib
import csv
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from stream_skel.errors import SkelError
from stream_skel.tables.cells import DATE_OR_TIME, is_blank, is_number
from stream_skel.tables.names import folded, unique
from stream_skel.tables.records import Block, FileOptions
from stream_skel.tables.splitting import split, whole_rows

SEPARATORS = "\t;|, "  # the first wins a tie
_RUN = 3  # this many rows of numbers in a row are the table, not details above it
_CELLS = 4000  # looked at for each separator
_UNIT = re.compile(
    r"\[.*\]|\(.*\)|[°%].*|\w{1,4}/\w{1,4}|deg.*|units?|rpm|bar|psi|pp[mb]|sec|min|db|lux|[cf]"
    r"|[kmµhc]?(g|m|s|v|a|w|wh|pa|hz|n|l|k)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    separator: str
    columns: tuple[str, ...]
    header: list[str]  # its fields as written; empty if there is none
    first_line: int  # the rows start here
    width: int  # fields in a usual row, with any empty ones at its end
    settled: bool  # whether more lines of a pipe are unlikely to change this layout
    notes: list[str]


def _filled(fields: list[str]) -> int:
    """The count of fields, without the empty ones at the end."""
    return max((place for place, field in enumerate(fields, 1) if field), default=0)


def _is_word(field: str) -> bool:
    return not (is_number(field) or is_blank(field) or DATE_OR_TIME.match(field))


def _is_units(fields: list[str]) -> bool:
    units = sum(bool(_UNIT.fullmatch(field)) for field in fields)
    given = [field for field in fields if field.strip("-")]
    return 2 * units > len(given) and all(map(_is_word, given))


class _Guess:
    """The first rows as one separator splits them."""

    def __init__(self, head: Block, separator: str, options: FileOptions, expect: set[str]) -> None:
        self.separator, self.expect = separator, expect
        self.rows: list[list[str]] = []
        self.lines: list[int] = []
        for block in whole_rows([head], separator):
            for text, line in zip(block.items, block.lines.tolist(), strict=True):
                with contextlib.suppress(csv.Error):
                    fields = [field.strip() for field in split(re.sub("^# ", "", text), separator)]
                    if any(fields) and line >= (options.header_line or 0):
                        self.rows.append(fields)
                        self.lines.append(line)

        with_numbers = [row for row in self.rows if any(map(is_number, row))]
        self.width = statistics.mode(map(len, reversed(with_numbers or self.rows or [[]])))
        body = [row for row in with_numbers if len(row) == self.width]
        self.body = body[:: 1 + len(body) * self.width // _CELLS]
        self.numeric = [
            place
            for place, cells in enumerate(zip(*self.body, strict=True))
            if sum(map(is_number, cells)) > sum(map(_is_word, cells))
        ]
        self.header = self._find_header() if options.header_line is None else None
        if options.header_line and self.lines[:1] == [options.header_line]:
            self.header = 0

    def score(self) -> tuple[int, bool, bool, float]:
        header = [] if self.header is None else self.rows[self.header]
        fits = bool(header) and self.fits(header)
        return self.hits(header), bool(self.numeric), fits, len(self.numeric) / max(self.width, 1)

    def hits(self, row: list[str]) -> int:
        return len(self.expect.intersection(map(folded, row)))

    def fits(self, row: list[str]) -> bool:
        return _filled(row) <= self.width <= len(row) + 1 and (len(row) > 1 or self.width == 1)

    def is_data(self, row: list[str]) -> bool:
        numbers = sum(is_number(row[place]) for place in self.numeric if place < len(row))
        return len(row) == self.width and 2 * numbers > len(self.numeric)

    def _could_be_header(self, row: list[str]) -> bool:
        if self.hits(row):
            return True
        if not self.fits(row):
            return False
        named = [_is_word(field) for field in row]
        named[0] |= not row[0] and any(named)  # pandas leaves its index unnamed
        shifted = [False] * (self.width - len(row)) + named  # and R leaves out its field
        names = max(sum(n[p] for p in self.numeric if p < len(n)) for n in (named, shifted))
        # pandas names the columns of a bare array 0, 1, 2...
        digits = [field for field in row if is_number(field)]
        counts = row is self.rows[0] and digits == [str(n) for n in range(max(len(digits), 3))]
        return 2 * names > len(self.numeric) or counts or (not self.numeric and row is self.rows[0])

    def _find_header(self) -> int | None:
        end = next(
            (i for i in range(len(self.rows)) if all(map(self.is_data, self.rows[i : i + _RUN]))),
            len(self.rows),
        )
        candidates = [row for row in self.rows[: end + 1] if self._could_be_header(row)]
        values = {field for row in self.body if not self._could_be_header(row) for field in row}

        def merit(row: list[str]) -> tuple[int, bool, int, bool]:
            names = set(filter(_is_word, row)) - values
            return self.hits(row), self.fits(row), len(names), not _is_units(row)

        return self.rows.index(max(reversed(candidates), key=merit)) if candidates else None


def _has_row_names(header: list[str], rows: list[list[str]], quoted: bool) -> bool:
    """R writes each row's name as a first field, and gives that column no header."""
    firsts = [row[0] for row in rows if _filled(row) == len(header) + 1]
    if 2 * len(firsts) <= len(rows) or len(set(firsts)) < len(firsts):
        return False
    return quoted or (len(firsts) >= _RUN and firsts[:_RUN] == ["1", "2", "3"])


def _mismatch(name: str, line: int, names: int, width: int) -> SkelError:
    return SkelError(
        f"Line {line} of {name} has {names} column names, and most rows have {width} fields. "
        "Quote any field that holds the separator, as a decimal comma may; or give --separator, "
        "--header-line or the right --names."
    )


def find_layout(head: Block, name: str, options: FileOptions, expect: Sequence[str]) -> Layout:
    """The layout of a file that starts with `head`. A row with names in `expect` is its header."""
    wanted = set(map(folded, expect))
    present = [s for s in SEPARATORS if any(s in line for line in head.items)]
    # A separator that never occurs reads the file as one column.
    separators = options.separator or [*present, *[s for s in SEPARATORS if s not in present][:1]]
    guess = max((_Guess(head, s, options, wanted) for s in separators), key=_Guess.score)
    rows, lines, width, notes = guess.rows, guess.lines, guess.width, []
    if not rows or (options.header_line and guess.header is None):
        place = f"Line {options.header_line} of {name}" if options.header_line else name
        raise SkelError(f"{place} is empty. Check that it is the one you meant.")

    if guess.header is None:
        header = []
        top = first = next(i for i, row in enumerate(rows) if len(row) == width)
        above = rows[top - 1] if top and options.header_line is None else []
        if len(above) > 1 and all(map(_is_word, above)) and not options.names:
            raise _mismatch(name, lines[top - 1], len(above), width)
        names = [""] * (max(map(_filled, guess.body), default=0) or width)
        if not options.names:
            notes.append("has no header, so its columns are column1, column2... (see --names)")
    else:
        top, first, header = guess.header, guess.header + 1, rows[guess.header]
        if rows[first:] and _is_units(rows[first]):
            notes.append(f"has units on line {lines[first]}, which is skipped")
            first += 1
        usual = max(map(_filled, guess.body), default=0)
        names = header[: max(_filled(header), usual)]
        names[:1] = [field or "index" for field in names[:1]]
        quoted = all(head.items[line - 1].startswith('"') for line in lines[top : first + 1])
        if _has_row_names(header, rows[first:], quoted):
            names.insert(0, "index")
    if lines[top] > 1 and not options.header_line:
        notes.append(f"has its table from line {lines[top]}; what is above is skipped")

    names, data = list(options.names or names), rows[first:]
    matching = sum(_filled(row) <= len(names) <= len(row) for row in data)
    if len(data) >= _RUN and 4 * matching < len(data):
        if options.names:
            raise SkelError(f"--names has {len(names)} names, and {name} has {width} columns.")
        raise _mismatch(name, lines[top], len(names), width)
    if any("\ufffd" in field for field in names):
        raise SkelError(
            f"The header of {name} is not {options.encoding} text. Give its --encoding, "
            "such as cp1252 for a file from Windows, or save it as UTF-8."
        )

    hits = len(wanted.intersection(map(folded, names)))
    known = hits > 0 or not wanted or matching >= 2 * _RUN
    plain = bool(matching and guess.numeric and (header or lines[top] == 1))
    return Layout(
        separator=guess.separator,
        columns=unique(names),
        header=header,
        first_line=lines[first - 1] + 1 if header else lines[first],
        width=max(width, len(names)) if matching else len(names),
        settled=bool(data) and (2 * hits > len(wanted) or (plain and known)),
        notes=notes,
    )
