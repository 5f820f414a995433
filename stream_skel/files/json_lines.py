"""JSON Lines: one reading, or one array of readings, a line."""

import functools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.files.names import depth, leaves
from stream_skel.files.records import Block, Cells, FileOptions, Row
from stream_skel.files.table import PARSED_ROWS, Table
from stream_skel.files.text import Text

MAX_DEPTH = 100
COMMENTS = ("#", "//", "```")

_decode = msgspec.json.Decoder().decode


def _value(text: str) -> Any:
    try:
        value = _decode(text)
    except msgspec.DecodeError:
        # Python writes NaN and Infinity, which strict JSON lacks.
        value = json.loads(text.lstrip("\ufeff").rstrip(", \t"))
        json.dumps(value, ensure_ascii=False).encode()  # refuses half a surrogate pair
    if text.count("{") + text.count("[") > MAX_DEPTH and depth(value) > MAX_DEPTH:
        raise RecursionError
    return value


@functools.lru_cache(maxsize=4)
def _flat_decoder(
    features: tuple[str, ...], others: tuple[str, ...]
) -> Callable[[str], Any] | None:
    """A short cut for lines in which these keys hold plain values, if none of them is nested."""
    keys = [*features, *others]
    if len(set(keys)) < len(keys) or any(re.search(r'[."\\\0-\x1f]', key) for key in keys):
        return None
    kinds = [float | None] * len(features) + [str | int | float | bool | None] * len(others)
    fields = {f"field{place}": key for place, key in enumerate(keys)}
    shape = [(field, kind, None) for field, kind in zip(fields, kinds, strict=True)]
    return msgspec.json.Decoder(msgspec.defstruct("Row", shape, rename=fields, gc=False)).decode


class JsonLinesTable(Table):
    def __init__(self, text: Text, options: FileOptions, head: Block, *, live: bool) -> None:
        super().__init__(text.name, options)
        self._text, self.is_pipe = text, text.is_pipe
        self.open_ended = live
        rows = self._sound_rows(head) if live else self.sample
        seen = dict.fromkeys(name for row in rows for name in leaves(row))
        objects = {key for row in rows for key, value in row.items() if isinstance(value, dict)}
        self.columns = tuple(name for name in seen if name not in objects)
        if any("\ufffd" in name for name in self.columns[: len(rows[0]) if rows else 0]):
            raise SkelError(f"{self.name} is not {options.encoding} text. Give its --encoding.")
        self._learn(rows)

    @property
    def done(self) -> float:
        return self._text.done

    def _blocks(self) -> Iterator[Block]:
        return self._text.blocks()

    def _cells(self, block: Block, features: list[str], others: list[str]) -> Iterator[Cells]:
        if not (decode := _flat_decoder((*features,), (*others,))):
            yield from super()._cells(block, features, others)
            return
        for start in range(0, len(block), PARSED_ROWS):
            part = block[start : start + PARSED_ROWS]
            try:
                rows = list(map(msgspec.structs.astuple, map(decode, part.items)))
            except (msgspec.DecodeError, RecursionError):
                yield from super()._cells(part, features, others)
            else:
                columns = list(zip(*rows, strict=True))
                numbers = np.array(columns[: len(features)], np.float64)
                yield Cells(part.lines, [*numbers], [*map(list, columns[len(features) :])], {})

    def _rows(self, block: Block) -> Iterator[tuple[int, Row | str]]:
        for text, line in zip(block.items, block.lines.tolist(), strict=True):
            try:
                value = _value(text)
            except RecursionError:
                yield line, f"the JSON is nested over {MAX_DEPTH} deep. Flatten it."
            except ValueError as error:
                if text.strip() and not text.lstrip().startswith(COMMENTS):
                    cause = getattr(error, "msg", error)
                    yield line, f"{text[:60]!r} is not JSON ({cause}). Write one object a line."
            else:
                for row in value if isinstance(value, list) else (value,):
                    if isinstance(row, dict):
                        yield line, row
                    else:
                        yield line, f"{text[:60]!r} is not a JSON object. Name each value."
