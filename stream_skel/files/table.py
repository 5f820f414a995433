"""What every format shares: finding columns by name, and the three ways to read."""

import abc
import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.files.records import Block, Records
from stream_skel.files.sorting import goes_back, in_time_order, joined, sorted_records
from stream_skel.files.twins import Twins
from stream_skel.readings import NO_TIME, Batch, Refusal, Schema, infer_schema, names
from stream_skel.readings.columns import Cells, Column
from stream_skel.readings.converting import Formats, convert
from stream_skel.readings.names import Row, listing
from stream_skel.readings.number_formats import number_formats
from stream_skel.readings.numbers import NumberFormat
from stream_skel.readings.plain import plain_cell
from stream_skel.readings.schema import FileOptions
from stream_skel.readings.seeds import RUN, Seed, sample_runs

MAX_COLUMNS = 8192
PARSED_ROWS = 2048  # rows held as Python objects at one time


class Opening(NamedTuple):
    """The arguments of `open_table` that a table keeps."""

    options: FileOptions
    remembered: FileOptions
    missing: tuple[str, ...]
    on_note: Callable[[str], None]


class Wanted(NamedTuple):
    """The columns to read, as the file spells them."""

    schema: Schema
    numeric: tuple[str, ...]
    others: tuple[str, ...]


class Table(abc.ABC):
    """An open file. It has one reader at a time."""

    unit = "line"
    is_pipe = False
    open_ended = False  # whether a column may first appear late
    separator: str | None = None
    batch: str | None = None  # as in `Schema`

    def __init__(self, name: str, opening: Opening) -> None:
        self.name = name
        self.options, _, self._missing, self._on_note = opening
        self.columns: tuple[str, ...] = ()
        self.formats: defaultdict[str, NumberFormat] = defaultdict(NumberFormat)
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

    def _learn(self, rows: list[Row]) -> None:
        """Work out from some rows how each column is written."""
        if len(self.columns) > MAX_COLUMNS:
            raise SkelError(
                f"{self.name} has {len(self.columns):,} columns, over the limit of {MAX_COLUMNS:,}"
                ". Write one reading a row, with the columns that matter."
            )
        cells = {name: names.column(rows, name) for name in self.columns}
        self.formats, self._textual = number_formats(
            cells, self._missing, self.options.decimal, self.separator
        )

    def _formats_for(self, schema: Schema) -> Formats:
        return schema.number_formats

    def note(self, assumption: str) -> None:
        """Tell the user what was assumed about the file, for them to check."""
        if assumption not in self._noted:
            self._noted.add(assumption)
            self._on_note(f"{self.name} {assumption}.")

    def where(self, line: int) -> str:
        return f"{self.unit} {line}"

    def find(self, name: str) -> str:
        """The file's own spelling of a column's name, which may differ in case and spaces."""
        try:
            return names.find(name, self.columns, self.name)
        except SkelError:
            if not self.open_ended:
                raise
        self.note(f"has no {name!r} in its first lines, so check that name")
        return name

    def _spelling(self, fields: Sequence[str]) -> dict[str, str]:
        """The column of each field that the file has."""
        return names.match(fields, self.columns)

    def absent(self, fields: Sequence[str]) -> list[str]:
        """The fields that the file lacks, and that therefore read as missing."""
        spelt = self._spelling(fields)
        return [name for name in fields if name not in spelt]

    def _sound_rows(self, block: Block) -> list[Row]:
        return [row for _, row in self._rows(block) if isinstance(row, dict)]

    def _sample(self) -> list[Row]:
        """The first rows, and a fair sample of the rest in order. This reads the whole file."""
        parts = (block[i : i + RUN] for block in self._blocks() for i in range(0, len(block), RUN))
        runs = sample_runs(functools.partial(self._sound_rows, part) for part in parts)
        return list(itertools.chain.from_iterable(runs))

    def _sample_columns(self) -> dict[str, list[Any]]:
        rows = self._sample()
        return {name: names.column(rows, name) for name in self.columns}

    @functools.cached_property
    def seed(self) -> Seed:
        """The file as `infer_schema` takes it."""

        def whole(fields: Sequence[str]) -> Cells:
            schema = Schema(sensors=tuple(fields), batch=self.batch)
            return joined(list(itertools.chain(*self._parts(schema, (), fields))), ())

        sample = self._sample_columns()
        return Seed(self.name, sample, whole, self.batch, self.options, self.separator)

    def _parse(self, rows: Iterator[tuple[int, Row | str]]) -> Records:
        lines, readings, refusals = [], [], {}
        for index, (line, row) in enumerate(rows):
            if isinstance(row, str):
                refusals[index] = row
            lines.append(line)
            readings.append({} if isinstance(row, str) else row)
        return Records(readings, np.array(lines, np.int64), refusals)

    def _cells(self, block: Block, wanted: Wanted) -> Iterator[Cells]:
        """The wanted columns of a block, in one or more parts. A format may have a quicker way."""
        for start in range(0, len(block), PARSED_ROWS):
            parsed = self._parse(self._rows(block[start : start + PARSED_ROWS]))
            columns: dict[str, Column] = {
                name: names.column(parsed.readings, name) for name in wanted.numeric + wanted.others
            }
            refusals = {row: Refusal("value", text) for row, text in parsed.refusals.items()}
            yield Cells(len(parsed.lines), columns, refusals, lines=parsed.lines)

    def _parts(
        self, schema: Schema, numeric: Sequence[str], others: Sequence[str]
    ) -> Iterator[list[Cells]]:
        """The cells of each block, by the schema's names."""
        spelt = self._spelling([*dict.fromkeys([*numeric, *others])])
        columns = (
            (*dict.fromkeys(spelt[n] for n in some if n in spelt),) for some in (numeric, others)
        )
        wanted = Wanted(schema, *columns)
        for block in self._blocks():
            parts = [part for part in self._cells(block, wanted) if part.size]
            for part in parts:
                part.columns = {n: part.columns[c] for n, c in spelt.items() if c in part.columns}
            yield parts

    def plain(self, name: str, cell: object) -> Any:
        """A cell of this column as JSON can carry it."""
        return plain_cell(cell, self.formats[name], textual=name in self._textual)

    def _carried(self, name: str, cells: list[Any]) -> list[Any]:
        return [self.plain(name, cell) for cell in cells]

    def _check(self, schema: Schema, carry: Sequence[str]) -> None:
        features = schema.feature_fields
        absent = self.absent(features)
        if len(absent) == len(features):
            raise SkelError(
                f"{self.name} has none of the features {listing(features)}: it has "
                f"{listing(self.columns)}. Give the right file, or name its columns with `names`."
            )
        if absent:
            self.note(f"lacks {', '.join(absent)}; readings are judged on the other features")
        tags = schema.long_form.tags if schema.long_form else ()
        for name in (*schema.by, *tags, *carry):
            self.find(name)

    def batches(self, schema: Schema, carry: Sequence[str] = (), size: int = 1) -> Iterator[Batch]:
        """Every row. A file in long form comes in order of time.

        A file's batches are filled to `size` rows or a little more. A pipe's never wait for that.
        """
        self._check(schema, carry)
        if more := set(self._missing).difference(schema.missing):
            schema = msgspec.structs.replace(schema, missing=(*schema.missing, *sorted(more)))
        formats, twins, spelt = self._formats_for(schema), Twins(), self._spelling(carry)

        def read() -> Iterator[list[Cells]]:
            return self._parts(schema, schema.numeric_fields, (*schema.other_fields, *carry))

        waiting: list[Batch] = []
        for parts in in_time_order(schema, read, can_repeat=not self.is_pipe):
            for cells, rows in parts:
                batch = convert(schema, cells, carry, formats)
                batch.position["row"] = rows
                for name, column in spelt.items():
                    batch.carried[name] = self._carried(column, batch.carried[name])
                for note in twins.notes(() if batch.labels is None else batch.labels.values):
                    self.note(note)
                if schema.time and rows[0] == 0 and (batch.times == NO_TIME).all():
                    self.note(f"starts with no time in {schema.time!r} as the seed wrote it")
                waiting.append(batch)
            if waiting and (self.is_pipe or sum(map(len, waiting)) >= size):
                waiting = [Batch.concatenate(waiting)]
                yield waiting.pop()
        if waiting:
            yield Batch.concatenate(waiting)

    def records(self, text: Sequence[str] = ()) -> Iterator[Records]:
        """Every row as a JSON object. A file in long form comes in order of time.

        The columns in `text` name sources, and are never read as measurements.
        """
        self._textual.update(map(self.find, text))
        schema = None if self.is_pipe else self._unsorted_long_form(text)
        return self._records() if schema is None else sorted_records(schema, self._records())

    def _unsorted_long_form(self, by: Sequence[str]) -> Schema | None:
        try:
            schema = infer_schema(self, by=by)
        except SkelError:  # only a model could say how to read it
            return None
        if schema.long_form is None or schema.time is None:
            return None
        return schema if goes_back(schema, self._parts(schema, (), schema.other_fields)) else None

    def _records(self) -> Iterator[Records]:
        for block in self._blocks():
            for start in range(0, len(block), PARSED_ROWS):
                parsed = self._parse(self._rows(block[start : start + PARSED_ROWS]))
                rows = [{k: self.plain(k, v) for k, v in row.items()} for row in parsed.readings]
                refusals = {
                    row: f"{self.where(parsed.lines[row])}: {message}"
                    for row, message in parsed.refusals.items()
                }
                if rows:
                    yield Records(rows, parsed.lines, refusals)
