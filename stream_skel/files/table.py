"""What every format shares: finding columns by name, and the ways to read."""

import abc
import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from stream_skel.errors import SkelError
from stream_skel.files.block import BLOCK_ROWS, Block
from stream_skel.files.plain import holds_names, plain_cell
from stream_skel.files.sorting import in_time_order, joined
from stream_skel.readings import NO_TIME, Batch, Schema, infer_schema, names
from stream_skel.readings.columns import Cells
from stream_skel.readings.converting import Formats, convert
from stream_skel.readings.names import Row, listing
from stream_skel.readings.number_formats import number_formats
from stream_skel.readings.objects import object_cells
from stream_skel.readings.ordering import needs_sorting, time_order
from stream_skel.readings.schema import FileOptions
from stream_skel.readings.seeds import RUN, Seed, sample_runs

MAX_COLUMNS = 8192
_LABELS_COMPARED = 1000  # for like spellings; a column with more holds no classes

Fields = tuple[str, ...]


class Opening(NamedTuple):
    """The arguments of `open_table` that a table keeps."""

    options: FileOptions
    remembered: FileOptions
    missing: tuple[str, ...]
    on_note: Callable[[str], None]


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
        self.units: dict[str, str] = {}
        self._noted: set[str] = set()
        self._spellings: dict[str, str] = {}  # the first of each label

    @property
    @abc.abstractmethod
    def done(self) -> float:
        """The share of the file read so far."""

    @abc.abstractmethod
    def _blocks(self) -> Iterator[Block]:
        """The file's rows, unparsed, from the first."""

    @abc.abstractmethod
    def _rows(self, block: Block) -> Block:
        """Each row as a dict, or as the `Refusal` that says why it cannot be read."""

    @abc.abstractmethod
    def _cells(self, block: Block, schema: Schema, numeric: Fields, others: Fields) -> Cells:
        """Some fields of a block, by the schema's names."""

    def _learn(self, head: dict[str, list[Any]]) -> None:
        """Take the columns from the cells of the first rows, and work out how each is written."""
        self._head, self.columns = head, tuple(head)
        if len(self.columns) > MAX_COLUMNS:
            raise SkelError(
                f"{self.name} has {len(self.columns):,} columns, over the limit of {MAX_COLUMNS:,}"
                ". Write one reading a row, with the columns that matter."
            )
        self.formats = number_formats(head, self._missing, self.options.decimal, self.separator)
        self._textual = {name for name in head if holds_names(name, head[name], self.formats[name])}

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

    def absent(self, fields: Sequence[str]) -> list[str]:
        """The fields that the file lacks, and that therefore read as missing."""
        spelt = names.match(fields, self.columns)
        return [] if self.open_ended else [name for name in fields if name not in spelt]

    def _sound_rows(self, block: Block) -> list[Row]:
        return [row for row in self._rows(block).items if isinstance(row, dict)]

    def _sample(self) -> list[Row]:
        """The first rows, and a fair sample of the rest in order. This reads the whole file."""
        parts = (part for block in self._blocks() for part in block.parts(RUN))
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
            return joined(list(self._parts(schema, (), tuple(fields))))

        sample = self._sample_columns()
        return Seed(self.name, sample, whole, self.batch, self.options, self.separator, self.units)

    def _parts(self, schema: Schema, numeric: Fields, others: Fields) -> Iterator[Cells]:
        """The cells of the whole file, a block at a time."""
        parts = (self._cells(block, schema, numeric, others) for block in self._blocks() if block)
        return (part for part in parts if part.size)

    def _plain(self, name: str, cell: object) -> Any:
        """A cell of this column as JSON can carry it."""
        return plain_cell(cell, self.formats[name], textual=name in self._textual)

    def _carried(self, name: str, cells: list[Any]) -> list[Any]:
        return [self._plain(name, cell) for cell in cells]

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
        formats, spelt = self._formats_for(schema), names.match(carry, self.columns)
        others = (*schema.other_fields, *carry)
        read = functools.partial(self._parts, schema, schema.numeric_fields, others)
        waiting: list[Batch] = []
        for cells, rows in in_time_order(schema, read, can_repeat=not self.is_pipe):
            batch = convert(schema, cells, carry, formats)
            batch.position["row"] = rows
            for name, column in spelt.items():
                batch.carried[name] = self._carried(column, batch.carried[name])
            self._note_like_labels(() if batch.labels is None else batch.labels.values)
            if schema.time and rows[0] == 0 and (batch.times == NO_TIME).all():
                self.note(f"starts with no time in {schema.time!r} as the seed wrote it")
            waiting.append(batch)
            if self.is_pipe or sum(map(len, waiting)) >= size:
                waiting = [Batch.concatenate(waiting)]
                yield waiting.pop()
        if waiting:
            yield Batch.concatenate(waiting)

    def _note_like_labels(self, labels: Sequence[Any]) -> None:
        """'Idle' and 'idle' are probably one label, but 'A' and 'a' may be two."""
        for label in labels:
            if isinstance(label, str) and len(self._spellings) < _LABELS_COMPARED:
                first = self._spellings.setdefault(names.folded(label).rstrip("."), label)
                if first != label:
                    self.note(
                        f"has the labels {first!r} and {label!r}, which are taken as two classes; "
                        "spell them alike if they are one"
                    )

    def records(self, text: Sequence[str] = ()) -> Iterator[Block]:
        """Every row as a JSON object or a `Refusal`. A file in long form comes in order of time.

        The columns in `text` name sources, and are never read as measurements.
        """
        self._textual.update(map(self.find, text))
        schema = None
        with contextlib.suppress(SkelError):  # only a model could say how to read such a file
            schema = None if self.is_pipe else infer_schema(self, by=text)
        parts = map(self._rows, self._blocks())
        if schema and needs_sorting(schema, self._parts(schema, (), schema.other_fields)):
            pairs = [pair for part in parts for pair in part]
            order = time_order(schema, object_cells([r for r, _ in pairs], (), schema.other_fields))
            yield from map(self._record, Block.of([pairs[i] for i in order]).parts(BLOCK_ROWS))
        else:
            yield from map(self._record, parts)

    def messages(self, schema: Schema, carry: Sequence[str] = ()) -> Iterator[Block]:
        """Every row in the file's order: a `Refusal`, or an object that reads as the row would."""
        self._check(schema, carry)
        formats, carried = self._formats_for(schema), names.match(carry, self.columns).values()
        numeric = names.match(schema.numeric_fields, self.columns)
        for rows in map(self._rows, self._blocks()):
            for row in (row for row in rows.items if isinstance(row, dict)):
                row |= {name: self._carried(name, [row[name]])[0] for name in carried & row.keys()}
                for field, name in numeric.items():
                    if isinstance(row.get(name), str):
                        row[name] = plain_cell(row[name], formats[field], textual=False)
            yield rows

    def _record(self, rows: Block) -> Block:
        plain = [
            {name: self._plain(name, row[name]) for name in row} if isinstance(row, dict) else row
            for row in rows.items
        ]
        return Block(plain, rows.lines)
