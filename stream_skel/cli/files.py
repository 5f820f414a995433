"""Reading a command's file, and telling of the rows that are refused."""

import contextlib
import dataclasses
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from stream_skel.cli.display import as_flags, note, progress
from stream_skel.errors import SkelError
from stream_skel.files import FileOptions, Table, open_table
from stream_skel.readings import Batch, ReadingOptions, Refusal, Schema, infer_schema
from stream_skel.readings.gathering import as_readings
from stream_skel.readings.options import listed

_SHOWN = 20


def fields_of(kind: Any, args: Namespace) -> dict[str, Any]:
    """The command's options that are fields of a dataclass."""
    names = (field.name for field in dataclasses.fields(kind))
    return {name: getattr(args, name) for name in names if hasattr(args, name)}


def open_file(
    args: Namespace,
    schema: Schema | None = None,
    *,
    live: bool = False,
    expect: Sequence[str | None] = (),
    tell: Callable[[str], None] = note,
) -> contextlib.AbstractContextManager[Table]:
    """Open the command's file, and say what was assumed about it.

    The options that `schema` remembers from its seed serve where the command gives none.
    `expect` are further names that the header is likely to have.
    """
    named = [getattr(args, "label", None), *listed(getattr(args, "by", None))]
    known = [] if schema is None else [*schema.numeric_fields, *schema.other_fields]
    return open_table(
        args.file,
        FileOptions(
            args.separator, args.decimal, args.encoding, args.header_line, args.names or ()
        ),
        remembered=None if schema is None else schema.file,
        live=live,
        expect=[*expect, *named, *known],
        missing=args.missing,
        on_note=lambda text: tell(as_flags(text)),
    )


def read_seed(args: Namespace) -> tuple[Schema, Batch]:
    """The whole of the command's file, and what its columns are taken for."""
    with open_file(args) as table:
        schema = infer_schema(table, **fields_of(ReadingOptions, args))
        return schema, read_whole(table, schema)


def read_whole(table: Table, schema: Schema) -> Batch:
    """All of a table's rows as one batch of whole readings."""

    def batches() -> Iterator[Batch]:
        batch = None
        for batch in table.batches(schema):
            yield batch
            advance(table.done)
        if batch is None:
            raise SkelError(f"{table.name} has no rows. Give a file with readings.")

    with progress("Reading") as advance:
        whole, refusals = as_readings(schema, batches()), Refusals(table)
    refusals.add_rows(whole, whole.refusals)
    refusals.sum_up()
    return whole


@dataclasses.dataclass
class Refusals:
    """Names the first refused rows on standard error, and counts them all."""

    table: Table
    count: int = 0

    def add(self, line: int, refusal: Refusal) -> dict[str, Any]:
        message = f"{self.table.where(line)}: {as_flags(refusal.message)}"
        self.count += 1
        if self.count <= _SHOWN:
            note(f"Refused {message}")
        return {"line": line, "reason": refusal.reason, "message": message}

    def add_rows(self, batch: Batch, refused: dict[int, Refusal]) -> list[dict[str, Any]]:
        assert batch.lines is not None
        rows = sorted(refused)
        return [batch.at(row) | self.add(int(batch.lines[row]), refused[row]) for row in rows]

    def sum_up(self) -> None:
        if self.count > _SHOWN:
            note(f"Refused {self.count:,} rows in all; only the first {_SHOWN} are named above.")
