"""Lines of separated text into rows, and a row into fields."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator

from stream_skel.files.table import Block

MAX_QUOTED_LINES = 20
_BRACKETED_TIME = re.compile(r'(?<!\S)\[(\d+[-/][^\]"]*)\](?!\S)')  # one field in a server's log


def split(text: str, separator: str) -> list[str]:
    """The fields of one row. Raises csv.Error."""
    if separator == " ":
        text = text.replace("\t", " ").strip()
        text = _BRACKETED_TIME.sub(r'"\1"', text) if "[" in text else text
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True))


def _quoted_lines(waiting: deque[tuple[str, int]], separator: str) -> int | None:
    """How many lines the first row takes, or None if that depends on lines yet to come.

    A quote that is not soon closed is a stray one, and must not swallow the rows below it.
    """
    if waiting[0][0].count('"') % 2 == 0:
        return 1
    lines = (text for text, _ in itertools.islice(waiting, MAX_QUOTED_LINES))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        next(reader)
    except csv.Error as error:
        return None if "end of data" in str(error) and len(waiting) < MAX_QUOTED_LINES else 1
    return reader.line_num


def _take_rows(waiting: deque[tuple[str, int]], separator: str, *, final: bool) -> Block:
    rows = []
    while waiting and (count := _quoted_lines(waiting, separator) or int(final)):
        texts, lines = zip(*[waiting.popleft() for _ in range(count)], strict=True)
        rows.append(("\n".join(texts), lines[0]))
    return Block.of([(text, line) for text, line in rows if text])


def whole_rows(blocks: Iterable[Block], separator: str) -> Iterator[Block]:
    """The blocks with empty lines left out, and the lines of each quoted field joined."""
    waiting: deque[tuple[str, int]] = deque()
    for block in blocks:
        has_quotes = '"' in "".join(block.items)
        if waiting or (has_quotes and any(text.count('"') % 2 for text in block.items)):
            waiting.extend(block)
            yield _take_rows(waiting, separator, final=False)
        elif all(block.items):
            yield block
        else:
            yield Block.of([(text, line) for text, line in block if text])
    yield _take_rows(waiting, separator, final=True)
