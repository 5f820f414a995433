"""What every format shares: finding columns by name, sampling, and the two ways to read."""

import abc
import difflib
import functools
import heapq
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.files import names
from stream_skel.files.cells import NumberFormat
from stream_skel.files.converting import Converter
from stream_skel.files.formats import number_formats
from stream_skel.files.plain import plain_cell
from stream_skel.files.records import Batch, Block, Cells, FileOptions, Records, Row

MAX_COLUMNS = 4096
_RUN = 25  # rows are sampled in runs, which keeps counters recognisable
_RUNS = 80
_FIRST_RUNS = 8
PARSED_ROWS = 2048  # rows held as Python objects at one time


class Table(abc.ABC):
    """An open file. It has one reader at a time."""

    unit = "line"
    is_pipe = False
    open_ended = False  # whether a column may first appear late

    def __init__(self, name: str, options: FileOptions) -> None:
        self.name = name
        self.options = options
        self.columns: tuple[str, ...] = ()
        self.formats: dict[str, NumberFormat] = defaultdict(NumberFormat)
        self._textual: set[str] = set()
        self._noted: set[str] = set()

    @property
    @abc.abstractmethod
    def done(self) -> float:
        """The share of the file read so far."""

    @abc.abstractmethod
    def _blocks(self) -> Iterator[Block]:
        """The file's rows, unparsed, from the first."""

    @abc.abstractmethod
    def _rows(self, block: Block) -> Iterator[tuple[int, Row | str]]:
        """Each row's line, and the row or the reason why it cannot be read."""

    def _learn(self, rows: list[Row], separator: str | None = None) -> None:
        """Work out from some rows how each column is written."""
        if len(self.columns) > MAX_COLUMNS:
            raise SkelError(
                f"{self.name} has {len(self.columns):,} columns, over the limit of {MAX_COLUMNS:,}"
                ". Write one reading a row, with the columns that matter."
            )
        cells = {name: names.column(rows, name) for name in self.columns}
        self.formats, self._textual = number_formats(cells, self.options, separator)
        if not self.options.decimal and any(f.decimal == "," for f in self.formats.values()):
            self.note("is read with decimal commas (see --decimal)")

    def note(self, assumption: str) -> None:
        """Tell the user what was assumed about the file, for them to check."""
        if assumption not in self._noted:
            self._noted.add(assumption)
            self.options.on_note(f"{self.name} {assumption}.")

    def where(self, line: int) -> str:
        return f"{self.unit} {line}"

    def _match(self, name: str) -> str | None:
        if name in self.columns:
            return name
        alike = [column for column in self.columns if names.folded(column) == names.folded(name)]
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str) -> str:
        """The file's own spelling of a column's name, which may differ in case and spaces."""
        found = self._match(name)
        if found or any(column.startswith(f"{name}.") for column in self.columns):
            return found or name
        if self.open_ended:
            self.note(f"has no {name!r} in its first lines, so check that name")
            return name
        near = difflib.get_close_matches(name, self.columns, 1)
        hint = f"Did you mean {near[0]!r}?" if near else f"It has {listing(self.columns)}."
        raise SkelError(f"{self.name} has no column {name!r}. {hint}")

    def _matches(self, features: Sequence[str]) -> list[str]:
        """The column of each feature. A column with one feature's exact name serves no other."""
        found = [self._match(name) for name in features]
        return [c if c and c not in features else n for n, c in zip(features, found, strict=True)]

    def absent(self, features: Sequence[str]) -> list[str]:
        """The features that the file lacks, and that therefore read as missing."""
        if self.open_ended:
            return []
        return [name for name in self._matches(features) if name not in self.columns]

    def _sound_rows(self, block: Block) -> list[Row]:
        return [row for _, row in self._rows(block) if isinstance(row, dict)]

    @functools.cached_property
    def sample(self) -> list[Row]:
        """The first rows, and a fair sample of the rest in order. This reads the whole file."""
        chance = random.Random(0)
        kept: list[tuple[float, int, list[Row]]] = []
        runs = ((block, start) for block in self._blocks() for start in range(0, len(block), _RUN))
        for place, (block, start) in enumerate(runs):
            rank = 1.0 if place < _FIRST_RUNS else chance.random()
            if len(kept) < _RUNS or rank > kept[0][0]:
                push = heapq.heappush if len(kept) < _RUNS else heapq.heapreplace
                push(kept, (rank, place, self._sound_rows(block[start : start + _RUN])))
        return [row for _, _, rows in sorted(kept, key=lambda run: run[1]) for row in rows]

    def _parse(self, block: Block) -> Records:
        lines, rows, refusals = [], [], {}
        for index, (line, row) in enumerate(self._rows(block)):
            if isinstance(row, str):
                refusals[index] = f"{self.where(line)}: {row}"
            lines.append(line)
            rows.append({} if isinstance(row, str) else row)
        return Records(rows, np.array(lines, np.int64), refusals)

    def _cells(self, block: Block, features: list[str], others: list[str]) -> Iterator[Cells]:
        """The named columns of a block, in one or more parts. A format may have a quicker way."""
        for start in range(0, len(block), PARSED_ROWS):
            parsed = self._parse(block[start : start + PARSED_ROWS])
            yield Cells(
                parsed.lines,
                [names.column(parsed.readings, name) for name in features],
                [names.column(parsed.readings, name) for name in others],
                parsed.refusals,
            )

    def plain(self, name: str, cell: object) -> Any:
        """A cell of this column as JSON can carry it."""
        return plain_cell(cell, self.formats[name], textual=name in self._textual)

    def batches(
        self,
        features: Sequence[str],
        label: str | None = None,
        source: str | None = None,
        carry: Sequence[str] = (),
        size: int = 1,
    ) -> Iterator[Batch]:
        """Every row, with `features` as numbers in that order.

        A file's batches are filled to `size` rows or a little more. A pipe's never wait for that.
        """
        if len(self.absent(features)) == len(features):
            raise SkelError(
                f"{self.name} has none of the features {listing(features)}: it has "
                f"{listing(self.columns)}. Give the right file, or name its columns with --names."
            )
        numeric = self._matches(features)
        label, source = (None if name is None else self.find(name) for name in (label, source))
        converter = Converter(self, numeric, label, source, {n: self.find(n) for n in carry})
        blocks = self._blocks()

        def parts(block: Block | None) -> Iterator[Cells]:
            wanted = size
            while block is not None:
                yield from self._cells(block, numeric, converter.others)
                wanted -= len(block)
                block = next(blocks, None) if wanted > 0 and not self.is_pipe else None

        yield from filter(None, map(converter.batch, map(parts, blocks)))

    def records(self, text: Sequence[str] = ()) -> Iterator[Records]:
        """Every row as a JSON object. The columns in `text` are never read as measurements."""
        self._textual.update(map(self.find, text))
        for block in self._blocks():
            for start in range(0, len(block), PARSED_ROWS):
                parsed = self._parse(block[start : start + PARSED_ROWS])
                rows = [{k: self.plain(k, v) for k, v in row.items()} for row in parsed.readings]
                if rows:
                    yield Records(rows, parsed.lines, parsed.refusals)


def listing(columns: Sequence[str]) -> str:
    """A few names for a message."""
    more = f" and {len(columns) - 12} more" if len(columns) > 12 else ""
    return ", ".join(repr(name[:60]) for name in columns[:12]) + more
