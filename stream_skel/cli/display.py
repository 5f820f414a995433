"""What commands print: data on standard output, and notes and progress on standard error."""

import contextlib
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from stream_skel.cli.arguments import shared
from stream_skel.cli.arguments.declaring import options_in
from stream_skel.jit.progress import watching

_SECONDS_BETWEEN_NOTES = 4
_OPTIONS = options_in([*shared.LEARNING, shared.FILE, *shared.REGISTRY])
_NAMES = "|".join([*(each.name for each in _OPTIONS), "inherit", "seed_rows", "source", "carry"])
_ARGUMENT = re.compile(rf"`({_NAMES})(?:=([^`]*))?`")


def escaped(text: str) -> str:
    """`text` with its control characters spelled out, so that no file can drive a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def note(text: str) -> None:
    """Say one line."""
    print(escaped(text), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def print_columns(
    rows: Sequence[Sequence[Any]], align: Callable[[str, int], str] = str.ljust
) -> None:
    """The first column is aligned left, and the others by `align`. None is an empty cell."""
    cells = [["" if value is None else escaped(str(value)) for value in row] for row in rows]
    first, *widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for name, *values in cells:
        print("  ".join([name.ljust(first), *map(align, values, widths)]).rstrip())


def print_list(
    items: Sequence[Any], as_json: bool, if_none: str, facts: Callable[[Any], dict[str, Any]] = dict
) -> None:
    """The items themselves as JSON, or else a table of each one's `facts`."""
    if as_json:
        print_json(items)
    elif rows := list(map(facts, items)):
        print_columns([list(rows[0]), *(list(row.values()) for row in rows)])
    else:
        note(if_none)


@contextlib.contextmanager
def progress(title: str, *, beside_output: bool = False) -> Iterator[Callable[[float], None]]:
    """A bar that leaves no trace, drawn only on a terminal. Call the result with the share done.

    Work that writes to standard output meanwhile passes `beside_output`, and gets no bar when
    that output goes to the terminal too.
    """
    if not sys.stderr.isatty() or (beside_output and sys.stdout.isatty()):
        yield lambda _: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(title), total=None)
        yield lambda done: bar.update(task, completed=done, total=1.0 if done else None)


def announcing_compilation(
    say: Callable[[str], None] = note,
) -> contextlib.AbstractContextManager[None]:
    """Explain the wait if kernels are not in the cache, and show now and then that it goes on."""
    compiled, said_at = 0, 0.0

    def announce(_: str, seconds: float) -> None:
        nonlocal compiled, said_at
        if not compiled:
            say("Compiling for this machine. The result is kept for later runs.")
            said_at = seconds
        elif seconds >= said_at + _SECONDS_BETWEEN_NOTES:
            say(f"Still compiling: {compiled} functions in {seconds:.0f} s.")
            said_at = seconds
        compiled += 1

    return watching(announce)


def as_flags(text: str) -> str:
    """The library's messages name Python's arguments. On the command line they name its flags.

    >>> as_flags("Give `by`, or `date_order=dmy`.")
    'Give --by, or --date-order dmy.'
    """
    return _ARGUMENT.sub(
        lambda found: f"--{found[1].replace('_', '-')} {found[2] or ''}".strip(), text
    )
