"""The options of every command that reads a file of readings."""

import argparse
import contextlib
import csv
from collections.abc import Sequence
from typing import TYPE_CHECKING

from stream_skel.cli.display import note

if TYPE_CHECKING:
    from stream_skel.files import Table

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
    add = parser.add_argument_group("reading the file").add_argument
    add(
        "--missing",
        action="append",
        default=[],
        metavar="VALUE",
        help="also read this as a missing value, such as -9999; may be repeated",
    )
    add("--separator", type=_separator, metavar="CHAR", help="a character, 'tab' or 'space'")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, '.' or ','")
    add("--encoding", default="utf-8", metavar="NAME", help="such as cp1252 (default: utf-8)")
    add("--header-line", type=_line, metavar="N", help="the line of column names; 0 for none")
    add("--names", type=_names, default=(), metavar="A,B,...", help="a name for every column")


def add_column_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("choosing features").add_argument
    for option, job in [("--columns", "use just these"), ("--exclude", "leave these out")]:
        add(option, action="append", default=[], metavar="A,B,...", help=f"{job}; may be repeated")


def open_file(
    args: argparse.Namespace, *, live: bool = False, expect: Sequence[str | None] = ()
) -> contextlib.AbstractContextManager["Table"]:
    """Open the command's file, and say what was assumed about it."""
    from stream_skel.files import FileOptions, open_table

    options = FileOptions(
        missing=tuple(args.missing),
        separator=args.separator,
        decimal=args.decimal,
        encoding=args.encoding,
        header_line=args.header_line,
        names=args.names,
        on_note=note,
    )
    return open_table(args.file, options, live=live, expect=expect)
