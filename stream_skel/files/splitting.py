"""Lines of separated text into rows, and a row into fields."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from stream_skel.files.block import Block

MAX_QUOTED_LINES = 20


def split(text: str, separator: str, *, strict: bool = False) -> list[str]:
    """The fields of one row. Raises csv.Error."""
    if separator == " ":
        text = text.replace("\t", " ").strip()
    reader = csv.reader([text], delimiter=separator, skipinitialspace=True, strict=strict)
    return next(reader)


def _quoted_lines(waiting: deque[tuple[str, int]], separator: str) -> int | None:
    """How many lines the first row takes, or None if that depends on lines yet to come.

    A quote that is not soon closed is a stray one, and must not swallow the rows below it.
    """
    text = waiting[0][0]
    if text.count('"') % 2 == 0:
        return 1
    for count in range(1, MAX_QUOTED_LINES + 1):
        try:
            split(text, separator, strict=True)
        except csv.Error as error:
            if "end of data" not in str(error):
                return 1
        else:
            return count
        if count == len(waiting):
            return None
        text += "\n" + waiting[count][0]
    return 1


def _take_rows(waiting: deque[tuple[str, int]], separator: str, *, final: bool) -> Block:
    rows, lines = [], []
    while waiting and (count := _quoted_lines(waiting, separator) or int(final)):
        texts, numbers = zip(*[waiting.popleft() for _ in range(count)], strict=True)
        if row := "\n".join(texts):
            rows.append(row)
            lines.append(numbers[0])
    return Block(rows, np.array(lines, np.int64))


def whole_rows(blocks: Iterable[Block], separator: str) -> Iterator[Block]:
    """The blocks with empty lines left out, and the lines of each quoted field joined."""
    waiting: deque[tuple[str, int]] = deque()
    for block in blocks:
        has_quotes = '"' in "".join(block.items)
        if waiting or (has_quotes and any(text.count('"') % 2 for text in block.items)):
            waiting.extend(zip(block.items, block.lines.tolist(), strict=True))
            yield _take_rows(waiting, separator, final=False)
        elif all(block.items):
            yield block
        else:
            yield Block(list(filter(None, block.items)), block.lines[list(map(bool, block.items))])
    yield _take_rows(waiting, separator, final=True)
