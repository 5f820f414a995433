"""Where the table is in separated text: its separator, its header and its first row."""

import contextlib
import re
from collections.abc import Sequence

import msgspec

from stream_skel.errors import SkelError
from stream_skel.files.guess import RUN, Guess, filled, is_units, is_word, required
from stream_skel.readings.names import folded, match, unique, words
from stream_skel.readings.numbers import is_blank, is_number
from stream_skel.readings.schema import FileOptions
from stream_skel.readings.units import KNOWN_UNIT

SEPARATORS = "\t;|, "  # the first wins a tie


def _has_row_names(header: list[str], rows: list[list[str]], quoted: bool) -> bool:
    """R writes each row's name as a first field, and gives that column no header."""
    firsts = [row[0] for row in rows if filled(row) == len(header) + 1]
    if 2 * len(firsts) <= len(rows) or len(set(firsts)) < len(firsts):
        return False
    return quoted or firsts[:RUN] == ["1", "2", "3"]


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


class Layout:
    """The table in a file that starts with the lines `head`. `expect` helps to find its header."""

    def __init__(
        self, head: list[str], name: str, options: FileOptions, expect: Sequence[str]
    ) -> None:
        wanted = set(map(folded, expect))
        present = [s for s in SEPARATORS if any(s in line for line in head)]
        absent = [s for s in SEPARATORS if s not in present]  # one reads the file as one column
        guesses = (
            Guess(head, s, options, wanted) for s in options.separator or present + absent[:1]
        )
        guess = max(guesses, key=Guess.score)
        if not guess.rows or (options.header_line and guess.header is None):
            place = f"Line {options.header_line} of {name}" if options.header_line else name
            raise SkelError(f"{place} is empty. Check that it is the one you meant.")
        self.separator, self.has_header = guess.separator, guess.header is not None
        self.notes: list[str] = []
        if guess.header is None:
            top = first = next(i for i, row in enumerate(guess.rows) if len(row) == guess.width)
            names = self._unnamed(guess, top, name, options)
        else:
            top = guess.header
            first, names = self._named(guess, top, head, options)
        rows, lines, names = guess.rows, guess.lines, list(options.names or names)
        if lines[top] > 1 and not options.header_line:
            self.notes.append(f"has its table from line {lines[top]}; what is above is skipped")

        self.least = required(names) if all(names) else len(names)
        """The fields that a row must have."""
        data = rows[first:]
        matching = sum(filled(row) <= len(names) and self.least <= len(row) for row in data)
        if len(data) >= RUN and 4 * matching < len(data):
            if options.names:
                raise SkelError(
                    f"`names` has {len(names)} names, and {name} has {guess.width} columns."
                )
            raise _mismatch(name, lines[top], len(names), guess.width)
        if any("\ufffd" in field for field in names):
            raise SkelError(
                f"The header of {name} is not {options.encoding or 'utf-8'} text. Give its "
                "`encoding`, such as cp1252 for a file from Windows, or save it as UTF-8."
            )
        self.columns = unique(tuple(names))
        self.units = _units(self.columns, rows[:top], rows[top + 1 : first])
        self.first_line = lines[first - 1] + 1 if self.has_header else lines[first]
        self.width = guess.width if matching else len(names)
        """The fields in a usual row, with any empty ones at its end."""
        self.passed_over = _passed_over(guess, top, first, head)

        hits = guess.count_expected(names)
        is_known = hits > 0 or not wanted or matching >= 2 * RUN
        is_plain = bool(matching and guess.numeric and (self.has_header or lines[top] == 1))
        has_reading = len(rows) > top + self.has_header * (1 + len(guess.subheadings(top)))
        self.settled = has_reading and (2 * hits > len(wanted) or (is_plain and is_known))
        """Whether more lines of a pipe are unlikely to change this layout."""

    def _unnamed(self, guess: Guess, top: int, name: str, options: FileOptions) -> list[str]:
        """An empty name for each column of a table with no header."""
        above = guess.rows[top - 1] if top and options.header_line is None else []
        if not options.names:
            if len(above) > 1 and all(map(is_word, above)):
                raise _mismatch(name, guess.lines[top - 1], len(above), guess.width)
            self.notes.append(
                "has no header, so its columns are column1, column2... Name them with `names` or "
                "`header_line`, and `exclude` any that hold dates or ids"
            )
        return [""] * (max(map(filled, guess.body), default=0) or guess.width)

    def _named(
        self, guess: Guess, top: int, head: list[str], options: FileOptions
    ) -> tuple[int, list[str]]:
        """The first row of readings below the header, and the columns' names."""
        header, lines, below = guess.rows[top], guess.lines, guess.subheadings(top)
        if any(map(is_number, header)) and not options.header_line:
            self.notes.append(
                f"has numbers on line {lines[top]}, taken as names (see `header_line`)"
            )
        # With no numbers in the table, words under the header may be readings.
        first = top + 1 + len(below) * bool(guess.numeric or any(map(is_units, below)))
        for line in lines[top + 1 : first]:
            self.notes.append(f"has units or other details on line {line}, which is skipped")
        names = [header[0] or "index", *header[1 : max(map(filled, [header, *guess.body]))]]
        quoted = all(head[line - 1].startswith('"') for line in lines[top : first + 1])
        return first, ["index"] * _has_row_names(header, guess.rows[first:], quoted) + names


def _passed_over(guess: Guess, top: int, first: int, head: list[str]) -> re.Pattern[str]:
    """The lines that are no readings: an empty row, and in joined files what stood above the rows.

    That is the header, unless it could be a reading, its units, and comments such as `#datatype`.
    """
    separator = re.escape(guess.separator)
    headings = [
        "\ufeff?" + re.escape(head[guess.lines[place] - 1])
        for place in range(top, first)
        if not all(map(is_number, guess.rows[place]))
    ]
    starts = {row[0] for row in guess.rows[:top] if row[0].startswith("#")}
    comments = [f"{re.escape(start)}{separator}.*" for start in starts]
    return re.compile("|".join([rf'[ \t\x1a"{separator}]*', *headings, *comments]))


def choose_layout(
    head: list[str], name: str, options: FileOptions, remembered: FileOptions, expect: Sequence[str]
) -> Layout:
    """The file's own layout if that has the expected names, and otherwise the seed's."""
    merged = msgspec.structs.replace(remembered, **msgspec.to_builtins(options))
    if merged != options:
        with contextlib.suppress(SkelError):
            own = Layout(head, name, options, expect)
            if own.has_header and 2 * len(match(set(expect), own.columns)) > len(set(expect)):
                return own
    return Layout(head, name, merged, expect)
