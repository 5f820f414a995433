"""What every format shares: finding columns by name, and the ways to read."""

import abc
import contextlib
import functools
import itertools
import math
import os
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any, BinaryIO

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.readings import NO_TIME, Batch, Schema, infer_schema, names, ordering
from stream_skel.readings.columns import Cells
from stream_skel.readings.converting import Formats, convert
from stream_skel.readings.numbers import markers
from stream_skel.readings.objects import object_cells
from stream_skel.readings.schema import FileOptions
from stream_skel.readings.seeds import RUN, SampledSeed, sample_runs

BLOCK_ROWS = 16_384  # enough to repay the calls for a block, and few enough to hold as dicts
MAX_COLUMNS = 8192
_LABELS_COMPARED = 1000  # for like spellings; a column with more holds no classes

Fields = tuple[str, ...]


@dataclass(frozen=True)
class Block:
    """Consecutive items, and the line of each: lines of text, an Arrow table, or parsed rows."""

    items: Any
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, part: slice) -> "Block":
        return Block(self.items[part], self.lines[part])

    def __iter__(self) -> Iterator[tuple[Any, int]]:
        return zip(self.items, self.lines.tolist(), strict=True)

    @classmethod
    def of(cls, pairs: list[tuple[Any, int]]) -> "Block":
        return cls([item for item, _ in pairs], np.array([line for _, line in pairs], np.int64))

    @classmethod
    def numbered(cls, items: Any, before: int = 0) -> "Block":
        return cls(items, np.arange(before + 1, before + len(items) + 1))

    def parts(self, size: int) -> Iterator["Block"]:
        return (self[start : start + size] for start in range(0, len(self), size))


class Table(abc.ABC):
    """An open file. It has one reader at a time. `open_table` explains the arguments."""

    unit = "line"
    open_ended = False  # whether a column may first appear late
    separator: str | None = None
    batch: str | None = None  # as in `Schema`

    def __init__(
        self,
        file: BinaryIO,
        name: str,
        options: FileOptions,
        missing: Fields,
        on_note: Callable[[str], None],
    ) -> None:
        self._file, self.is_pipe = file, not file.seekable()
        self.name, self.options, self._missing = name, options, missing
        self._markers = markers(missing, options.decimal)
        self._on_note = functools.cache(on_note)  # each is said once
        self.units: dict[str, str] = {}
        self._textual: set[str] = set()  # the columns of names, where 1.10 is not 1.1
        self._spellings: dict[str, str] = {}  # the first of each label

    @property
    def done(self) -> float:
        """The share of the file read so far; 0 for a pipe."""
        size = 0 if self.is_pipe else os.fstat(self._file.fileno()).st_size
        return self._file.tell() / size if size else 0.0

    @abc.abstractmethod
    def _blocks(self) -> Iterator[Block]:
        """The file's rows, unparsed, from the first."""

    @abc.abstractmethod
    def _rows(self, block: Block) -> Block:
        """Each row as a dict, or as the `Refusal` that says why it cannot be read."""

    @abc.abstractmethod
    def _cells(self, block: Block, schema: Schema, numeric: Fields, others: Fields) -> Cells:
        """Some fields of a block, by the schema's names."""

    def _formats_for(self, schema: Schema) -> Formats:
        return schema.number_formats

    def _plain(self, name: str, cell: Any) -> Any:
        """A cell as a message would carry it. Infinity becomes text, since JSON has none."""
        if isinstance(cell, dict):
            return {key: self._plain(name, value) for key, value in cell.items()}
        if isinstance(cell, str | int | float) and cell in self._markers:
            return None
        return str(cell) if isinstance(cell, float) and math.isinf(cell) else cell

    def _set_columns(self, columns: Fields) -> None:
        if len(columns) > MAX_COLUMNS:
            raise SkelError(
                f"{self.name} has {len(columns):,} columns, over the limit of {MAX_COLUMNS:,}. "
                "Write one reading a row, with the columns that matter."
            )
        self.columns = columns

    def note(self, assumption: str) -> None:
        """Tell the user what was assumed about the file, for them to check."""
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

    def _sound_rows(self, block: Block) -> list[names.Row]:
        return [row for row in self._rows(block).items if isinstance(row, dict)]

    def _sample(self) -> list[names.Row]:
        """The first rows, and a fair sample of the rest in order. This reads the whole file."""
        parts = (part for block in self._blocks() for part in block.parts(RUN))
        runs = sample_runs(functools.partial(self._sound_rows, part) for part in parts)
        return list(itertools.chain.from_iterable(runs))

    def _sample_columns(self) -> dict[str, list[Any]]:
        rows = self._sample()
        return {name: names.column(rows, name) for name in self.columns}

    @functools.cached_property
    def seed(self) -> SampledSeed:
        """The file as `infer_schema` takes it."""

        def whole(fields: Sequence[str]) -> Cells:
            schema = Schema(sensors=tuple(fields), batch=self.batch)
            return Cells.concatenate(list(self._parts(schema, (), tuple(fields))))

        sample = self._sample_columns()
        return SampledSeed(
            self.name, sample, whole, self.batch, self.options, self.separator, self.units
        )

    def _parts(self, schema: Schema, numeric: Fields, others: Fields) -> Iterator[Cells]:
        """The cells of the whole file, a block at a time."""
        parts = (self._cells(block, schema, numeric, others) for block in self._blocks() if block)
        return (part for part in parts if part.size)

    def _needs_sorting(self, schema: Schema) -> bool:
        parts = self._parts(schema, (), schema.other_fields)
        return not self.is_pipe and ordering.needs_sorting(schema, parts)

    def _prepare(self, schema: Schema, carry: Sequence[str]) -> Formats:
        """Check that the file has what a model needs, and give the formats of its sensors."""
        features = schema.feature_fields
        absent = self.absent(features)
        if len(absent) == len(features):
            raise SkelError(
                f"{self.name} has none of the features {names.listing(features)}: it has "
                f"{names.listing(self.columns)}. Give the right file, or name its columns with "
                "`names`."
            )
        if absent:
            self.note(f"lacks {', '.join(absent)}; readings are judged on the other features")
        tags = schema.long_form.tags if schema.long_form else ()
        for name in (*schema.by, *tags, *carry):
            self.find(name)
        return self._formats_for(schema)

    def batches(self, schema: Schema, carry: Sequence[str] = (), size: int = 1) -> Iterator[Batch]:
        """Every row. A file in long form comes in order of time, and may be held whole for that.

        A file's batches are filled to `size` rows or a little more. A pipe's never wait for that.
        """
        schema = msgspec.structs.replace(
            schema, missing=tuple(dict.fromkeys([*schema.missing, *self._missing]))
        )
        formats = self._prepare(schema, carry)
        parts = self._parts(schema, schema.numeric_fields, (*schema.other_fields, *carry))
        if self._needs_sorting(schema):
            numbered = ordering.by_time(schema, Cells.concatenate([*parts], schema.numeric_fields))
        else:
            numbered = ordering.as_they_come(schema, parts)
        waiting: list[Batch] = []
        for cells, rows in numbered:
            batch = convert(schema, cells, carry, formats)
            batch.position["row"] = rows
            for name, column in names.match(carry, self.columns).items():
                batch.carried[name] = [self._plain(column, cell) for cell in batch.carried[name]]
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
        """Point out labels that differ only in case, such as 'Idle' and 'idle'. They stay apart."""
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
        schema, records = None, map(self._records, self._blocks())
        with contextlib.suppress(SkelError):  # only a model could say how to read such a file
            schema = None if self.is_pipe else infer_schema(self, by=text)
        if not (schema and self._needs_sorting(schema)):
            return records
        pairs = [pair for block in records for pair in block]
        cells = object_cells([row for row, _ in pairs], (), schema.other_fields)
        return Block.of([pairs[i] for i in ordering.time_order(schema, cells)]).parts(BLOCK_ROWS)

    def messages(self, schema: Schema, carry: Sequence[str] = ()) -> Iterator[Block]:
        """As `records`, but in the file's order, and with the numbers that `batches` would read."""
        self._prepare(schema, carry)
        self._textual |= {
            *names.match({*schema.other_fields} - {schema.time}, self.columns).values()
        }
        numeric = {*names.match(schema.numeric_fields, self.columns).values()}
        self._textual -= numeric
        numeric -= {*names.match(carry, self.columns).values()}  # a carried 5 is not a 5.0
        return (self._records(block, numeric) for block in self._blocks())

    def _records(self, block: Block, numeric: Set[str] = frozenset()) -> Block:
        """A block's rows as JSON objects. In `numeric` columns, 5 may become 5.0, and None NaN."""
        rows = self._rows(block)
        for row in (row for row in rows.items if isinstance(row, dict)):
            row |= {name: self._plain(name, cell) for name, cell in row.items()}
        return rows
