"""Opening a file or standard input, and telling its format from its content."""

import contextlib
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from stream_skel.errors import SkelError
from stream_skel.files.json_lines import COMMENTS, JsonLinesTable
from stream_skel.files.separated import SeparatedTable
from stream_skel.files.table import Table
from stream_skel.files.text import BLOCK_BYTES, Text
from stream_skel.readings.schema import FileOptions

_JSON_OBJECT = re.compile(r'\s*\[?\s*\{\s*["}]')
_OTHER_FORMATS = {
    r"PK\x03\x04|\ufffd+\x11": "is a workbook or a zip file. Save the sheet as CSV, or unzip it.",
    r"STRMSKEL": "is a model, not readings. Give it as the model, and a table as the file.",
    r"PAR1\x15": "is Parquet inside gzip. Unpack it with gunzip.",
    r".*[\0-\x08]|BZh\d": (
        "is not text in the encoding used. Give CSV, JSON Lines or Parquet, plain or gzipped, or "
        "give an `encoding` such as utf-16."
    ),
    r'\s*\{.{0,99}"resultType"\s*:\s*"matrix"': (
        "is the answer to a Prometheus range query. Convert it to long form with `jq -c "
        "'.data.result[] | .metric + (.values[] | {time: .[0], value: .[1]})'`."
    ),
    r"(\\.|[^\s,=\\])++(,(\\.|[^\s,=\\])++=(\\.|[^\s,\\])++)*+ [^\s,=]++=.* \d{10,19}\s*$": (
        "is in InfluxDB's line protocol. Export it as CSV, or have Telegraf write it with "
        'data_format = "json".'
    ),
    r"\s*[\[{]\s*$": (
        "is one JSON document over many lines. Write one object a line, as `jq -c '.[]'` does."
    ),
    r"\s*\[[\s\[]*-?\d[^:]*,.*\]\s*$": "has JSON arrays of bare values. Write objects, with names.",
    r"[^\s,;]+( +\d+:[-+.\deE]+){3,}\s*$": (
        "is in LIBSVM's `label index:value` format. Convert it to CSV. If no row skips an index, "
        "`sed -E 's/ +[0-9]+:/,/g'` does that, and the label is then column1."
    ),
}


def _content(lines: list[str]) -> list[str]:
    return [line for line in lines if line.strip() and not line.startswith(COMMENTS)]


def _head(text: Text, has_names: bool) -> list[str]:
    """The first lines, if they are of a format that can be read."""

    def shows_format(lines: list[str]) -> bool:
        """A pipe's first line may be a greeting, or the end of a line, above JSON."""
        return len(_content(lines)) > (0 if has_names else 1) or _is_json(lines)

    head = text.head(shows_format)
    for pattern, cause in _OTHER_FORMATS.items():
        if any(re.match(pattern, line) for line in _content(head)[:1]):
            raise SkelError(f"{text.name} {cause}")
    return head


def _is_json(lines: list[str]) -> bool:
    return any(map(_JSON_OBJECT.match, _content(lines)[:3]))


def _widen(pipe: io.BufferedReader) -> None:
    """Let a fast writer get further ahead, so that batches grow without anyone waiting."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, BLOCK_BYTES)


@contextlib.contextmanager
def open_table(
    path: str | os.PathLike[str],
    options: FileOptions | None = None,
    *,
    remembered: FileOptions | None = None,
    live: bool = False,
    expect: Sequence[str | None] = (),
    missing: Sequence[str] = (),
    on_note: Callable[[str], None] = lambda _: None,
) -> Iterator[Table]:
    """Open a file, or standard input for "-".

    The options `remembered` from a seed serve where this file does not show its own layout.
    A `live` table is read once, and gives each line of a pipe as it arrives. Any other can be read
    many times, so a pipe is first copied to a temporary file. `expect` names columns that will be
    asked for, which helps to find the header. `missing` adds markers to a schema's own, and
    `on_note` is told each assumption that is worth a check.
    """
    options, remembered = options or FileOptions(), remembered or FileOptions()
    options = replace(options, encoding=options.encoding or remembered.encoding)
    common = options, tuple(missing), on_note
    name = "standard input" if path == "-" else str(path)
    if path == "-" and sys.stdin is None:
        raise SkelError("Standard input is closed. Pipe readings into it, or name a file.")
    with contextlib.ExitStack() as stack:
        source = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        file = cast(io.BufferedReader, source)
        is_parquet = file.peek().startswith(b"PAR1\x15")
        if not file.seekable():
            _widen(file)
            if is_parquet or not live:
                file = cast(io.BufferedReader, stack.enter_context(tempfile.TemporaryFile()))
                shutil.copyfileobj(source, file)
                file.seek(0)
        if is_parquet:
            from stream_skel.files.parquet import ParquetTable

            yield ParquetTable(file, name, *common)
            return
        text = Text(file, name, options.encoding or "utf-8")
        head = _head(text, bool(options.names or remembered.names))
        if _is_json(head):
            yield JsonLinesTable(text, head, live, *common)
        else:
            yield SeparatedTable(text, remembered, [*filter(None, expect)], *common)
