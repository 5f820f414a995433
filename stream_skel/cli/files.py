"""The options of every command that reads a file of readings."""

import argparse
import contextlib
import csv
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from stream_skel.cli.display import note
from stream_skel.cli.flags import as_flags

if TYPE_CHECKING:
    from stream_skel.files import Table
    from stream_skel.readings import Schema

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def _separator(text: str) -> str:
    separator = _SEPARATORS.get(text, text)
    if len(separator) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError("give one character other than a quote, 'tab' or 'space'")
    return separator


def _line(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("give a line number, or 0 for no header")
    return int(text)


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for row in csv.reader(text.splitlines()) for name in row)


def add_file_arguments(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "file",
        nargs=None if required else "?",
        metavar="FILE",
        help="CSV, TSV, JSON Lines or Parquet; text may be gzipped; - is standard input",
    )
    group = parser.add_argument_group("reading the file")
    group.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="VALUE",
        help="also read this as a missing value, such as -9999; may be repeated",
    )
    add_layout_arguments(group.add_argument)


def add_layout_arguments(add: Callable[..., object]) -> None:
    add("--separator", type=_separator, metavar="CHAR", help="a character, 'tab' or 'space'")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, '.' or ','")
    add("--encoding", metavar="NAME", help="such as cp1252 (default: utf-8)")
    add("--header-line", type=_line, metavar="N", help="the line of column names; 0 for none")
    add("--names", type=_names, default=(), metavar="A,B,...", help="a name for every column")


def add_column_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("saying what the columns are").add_argument
    for option, job in [
        ("--columns", "use just these as features"),
        ("--exclude", "leave these out"),
        ("--categories", "take these as text features, even if they are numbers"),
        ("--tag", "in long form, the columns that name each row's sensor"),
    ]:
        add(option, action="append", default=[], metavar="A,B,...", help=f"{job}; may be repeated")
    add("--value", metavar="COLUMN", help="in long form, the column of values")
    add("--time", metavar="COLUMN", help="the column of times (default: found)")
    add("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read a date like 01/02/26")
    add("--timezone", metavar="ZONE", help="of times that name none (default: UTC)")


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options of `infer_schema` that this command has."""
    from stream_skel.readings import ReadingOptions

    names = (field.name for field in dataclasses.fields(ReadingOptions))
    return {name: getattr(args, name) for name in names if hasattr(args, name)}


def _expected(args: argparse.Namespace, schema: "Schema | None") -> list[str | None]:
    """Names that the header is likely to have."""
    by = getattr(args, "by", None) or []
    given = [getattr(args, "label", None), *([by] if isinstance(by, str) else by)]
    return given if schema is None else [*given, *schema.numeric_fields, *schema.other_fields]


@contextlib.contextmanager
def open_file(
    args: argparse.Namespace,
    schema: "Schema | None" = None,
    *,
    live: bool = False,
    expect: Sequence[str | None] = (),
    tell: Callable[[str], None] = note,
) -> Iterator["Table"]:
    """Open the command's file, and say what was assumed about it.

    The options that `schema` remembers from its seed serve where the command gives none.
    """
    from stream_skel.files import FileOptions, open_table

    options = FileOptions(args.separator, args.decimal, args.encoding, args.header_line, args.names)
    with open_table(
        args.file,
        options,
        remembered=None if schema is None else schema.file,
        live=live,
        expect=[*expect, *_expected(args, schema)],
        missing=args.missing,
        on_note=lambda text: tell(as_flags(text)),
    ) as table:
        yield table
