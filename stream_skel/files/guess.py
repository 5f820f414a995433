"""The first rows of separated text as one separator splits them, and which is the header."""

import contextlib
import csv
import itertools
import re
import statistics

from stream_skel.files.splitting import split, whole_rows
from stream_skel.files.table import Block
from stream_skel.readings import hints
from stream_skel.readings.names import folded
from stream_skel.readings.numbers import is_blank, is_number
from stream_skel.readings.schema import FileOptions
from stream_skel.readings.times import DATE_OR_TIME
from stream_skel.readings.units import KNOWN_UNIT, split_unit

RUN = 3  # this many rows of numbers in a row are the table, not details above it
MAX_SUBHEADINGS = 2  # as Campbell's loggers write
_CELLS = 4000  # looked at for each separator
# The byte-order mark of a file that was joined on, and numpy's, Zeek's or W3C's mark of a comment.
_BEFORE_HEADER = re.compile(r"^(\ufeff|# |#fields:?\s)", re.IGNORECASE)


def filled(fields: list[str]) -> int:
    """The count of fields, without the empty ones at the end."""
    return next((place for place in range(len(fields), 0, -1) if fields[place - 1]), 0)


def is_value(field: str) -> bool:
    """Whether a field is a number, with or without a unit."""
    return is_number(field) or (" " in field and split_unit(field) is not None)


def is_word(field: str) -> bool:
    return not (is_value(field) or is_blank(field) or DATE_OR_TIME.match(field))


def is_units(fields: list[str]) -> bool:
    """Whether a row is plainly of units, or of the dashes that stand for none or rule a line."""
    given = [field for field in fields if field.strip("-")]
    units = sum(f.startswith(("[", "(")) or bool(KNOWN_UNIT.fullmatch(f)) for f in given)
    return (2 * units > len(given) or not given) and all(map(is_word, given))


def required(header: list[str]) -> int:
    """The fields that a row needs. It may leave off a last column of comments."""
    count = filled(header)
    return count - (count > 1 and hints.suggests(header[count - 1], hints.COMMENT))


def _shape(field: str) -> str:
    """What the values of a column of ids share."""
    return re.sub(r"\d+", "0", field)


class Guess:
    """A file's first rows as one candidate separator splits them. The best `score` wins."""

    def __init__(
        self, head: list[str], separator: str, options: FileOptions, expect: set[str]
    ) -> None:
        self.separator, self.expect = separator, expect
        self.rows: list[list[str]] = []
        self.lines: list[int] = []
        for text, line in itertools.chain(*whole_rows([Block.numbered(head)], separator)):
            with contextlib.suppress(csv.Error):
                fields = [f.strip() for f in split(_BEFORE_HEADER.sub("", text), separator)]
                if any(fields) and line >= (options.header_line or 0):
                    self.rows.append(fields)
                    self.lines.append(line)

        with_numbers = [row for row in self.rows if any(map(is_value, row))]
        self.width = statistics.mode(map(len, reversed(with_numbers or self.rows or [[]])))
        body = [row for row in with_numbers if len(row) == self.width]
        self._is_mostly_numbers = 2 * len(body) > len(self.rows)
        self.body = body[:: 1 + len(body) * self.width // _CELLS]
        self.numeric = [
            place
            for place, cells in enumerate(zip(*self.body, strict=True))
            if sum(map(is_value, cells)) > sum(map(is_word, cells))
        ]
        self.header = self._find_header() if options.header_line is None else None
        if options.header_line and self.lines[:1] == [options.header_line]:
            self.header = 0

    def score(self) -> tuple[float, ...]:
        header = [] if self.header is None else self.rows[self.header]
        return (
            self.count_expected(header),
            bool(self.numeric),
            self._is_mostly_numbers,
            bool(header) and self.fits(header),
            len(self.numeric) / max(self.width, 1),
        )

    def count_expected(self, row: list[str]) -> int:
        return len(self.expect.intersection(map(folded, row)))

    def fits(self, row: list[str]) -> bool:
        return required(row) <= self.width <= len(row) + 1 and (len(row) > 1 or self.width == 1)

    def is_data(self, row: list[str]) -> bool:
        numbers = sum(is_value(row[place]) for place in self.numeric if place < len(row))
        return len(row) == self.width and 2 * numbers > len(self.numeric)

    def subheadings(self, header: int) -> list[list[str]]:
        """The rows that go on with a header: units, and a logger's "Avg, Max".

        They hold no number, no time, no error text, and no word that the readings hold.
        """
        rows = self.rows[header + 1 :]
        values = {_shape(f) for row in self.body + rows[MAX_SUBHEADINGS:][:RUN] for f in row}

        def is_new_word(field: str) -> bool:
            is_error = hints.ERROR_TEXT.fullmatch(field)
            return is_word(field) and not is_error and _shape(field) not in values

        def is_subheading(row: list[str]) -> bool:
            given = [field for field in row if not is_blank(field)]
            is_whole = len(row) >= required(self.rows[header])
            return is_units(row) or (is_whole and bool(given) and all(map(is_new_word, given)))

        return list(itertools.takewhile(is_subheading, rows[:MAX_SUBHEADINGS]))

    def _could_be_header(self, row: list[str]) -> bool:
        if self.count_expected(row):
            return True
        if not self.fits(row):
            return False
        named = [is_word(field) for field in row]
        named[0] |= not row[0] and any(named)  # pandas leaves its index unnamed
        shifted = [False] * (self.width - len(row)) + named  # and R leaves out its field
        names = max(sum(n[p] for p in self.numeric if p < len(n)) for n in (named, shifted))
        return 2 * names > len(self.numeric) or (row is self.rows[0] and self._is_odd_header(row))

    def _is_odd_header(self, row: list[str]) -> bool:
        """Whether a first row is a header, though most of its names read as values."""
        digits = [field for field in row if is_number(field)]
        if not digits:  # such as Na,K
            return not self.numeric or any(is_word(row[p]) for p in self.numeric if p < len(row))
        # pandas names the columns of a bare array 0, 1, 2; a spectrometer, by rising wavelength.
        below = {_shape(field) for other in self.body if other is not row for field in other}
        titled = any(is_word(field) and _shape(field) not in below for field in row)
        numbers = [float(field) for field in digits if field.isdecimal()]
        is_rising = len(digits) == len(numbers) >= RUN and numbers == sorted(set(numbers))
        return is_rising and (titled or numbers[-1] == len(numbers) - 1)

    def _find_header(self) -> int | None:
        end = next(
            (i for i in range(len(self.rows)) if all(map(self.is_data, self.rows[i : i + RUN]))),
            len(self.rows),
        )
        candidates = [i for i, row in enumerate(self.rows[: end + 1]) if self._could_be_header(row)]

        def merit(place: int) -> tuple[int, ...]:
            row, *below = self.rows[place : place + 2]
            names = set(filter(is_word, row))
            over_units = any(map(is_units, below)) - is_units(row)
            is_comment = re.match("#[a-z]", row[0]) is not None
            return self.count_expected(row), self.fits(row), len(names), over_units, not is_comment

        if not candidates:
            return None
        # Details come above the header. But of just two like rows, the second is more likely a row
        # of units or stray words, unless the first is a `key: value`.
        best = self.rows.index(self.rows[max(reversed(candidates), key=merit)])  # it may repeat
        alike = [place for place in candidates if merit(place) == merit(best)]
        if alike == [best - 1, best] and self.lines[best - 1] == self.lines[best] - 1:
            return best if self.rows[best - 1][0].endswith(":") else best - 1
        return best
