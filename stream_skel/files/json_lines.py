"""JSON Lines: each line is what a message would be."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.files.records import Block
from stream_skel.files.table import PARSED_ROWS, Opening, Table, Wanted
from stream_skel.files.text import Text
from stream_skel.readings import Refusal, Schema, names
from stream_skel.readings.columns import Cells
from stream_skel.readings.documents import RefusedError, parse_json
from stream_skel.readings.envelopes import find_batch, open_envelope
from stream_skel.readings.flat import flat_decoder
from stream_skel.readings.names import Row
from stream_skel.readings.objects import object_cells
from stream_skel.readings.seeds import leaf_columns, open_seed

COMMENTS = ("#", "//", "```")


class JsonLinesTable(Table):
    def __init__(self, text: Text, opening: Opening, head: Block, *, live: bool) -> None:
        super().__init__(text.name, opening)
        self._text, self.is_pipe = text, text.is_pipe
        self.open_ended = live
        documents = self._sound_rows(head) if live else self._sample()
        self.batch = find_batch(open_seed(documents, None))
        rows = open_seed(documents, self.batch)
        self._seen = leaf_columns(rows)
        self.columns = tuple(self._seen)
        if any("\ufffd" in name for name in self.columns[: len(rows[0]) if rows else 0]):
            encoding = self.options.encoding or "utf-8"
            raise SkelError(f"{self.name} is not {encoding} text. Give its `encoding`.")
        self._learn(rows)

    @property
    def done(self) -> float:
        return self._text.done

    def _blocks(self) -> Iterator[Block]:
        return self._text.blocks()

    def _sample_columns(self) -> dict[str, list[Any]]:
        return self._seen

    def _spelling(self, fields: Sequence[str]) -> dict[str, str]:
        """Each line may spell a key in its own way, so keys are matched line by line."""
        return {name: name for name in fields}

    def absent(self, fields: Sequence[str]) -> list[str]:
        spelt = names.match(fields, self.columns)
        return [] if self.open_ended else [name for name in fields if name not in spelt]

    def _carried(self, name: str, cells: list[Any]) -> list[Any]:
        return cells

    def _cells(self, block: Block, wanted: Wanted) -> Iterator[Cells]:
        for start in range(0, len(block), PARSED_ROWS):
            part = block[start : start + PARSED_ROWS]
            yield self._flat_cells(part, wanted) or self._any_cells(part, wanted)

    def _flat_cells(self, block: Block, wanted: Wanted) -> Cells | None:
        if not (flat := flat_decoder(block.items[0], wanted.numeric, wanted.others)):
            return None
        try:
            readings = list(map(flat.decode, block.items))
        except ValueError:
            return None
        lines = block.lines
        if list in set(map(type, readings)):
            arrays = [found if type(found) is list else [found] for found in readings]
            readings = [reading for array in arrays for reading in array]
            lines = np.repeat(lines, list(map(len, arrays)))
        cells = flat.cells(readings)
        cells.lines = lines
        return cells

    def _any_cells(self, block: Block, wanted: Wanted) -> Cells:
        parsed = self._parse(self._readings(block, wanted.schema))
        cells = object_cells(parsed.readings, wanted.numeric, wanted.others)
        cells.refusals = {row: Refusal("value", text) for row, text in parsed.refusals.items()}
        cells.lines = parsed.lines
        return cells

    def _readings(self, block: Block, schema: Schema) -> Iterator[tuple[int, Row | str]]:
        for line, row in self._rows(block):
            found = row if isinstance(row, str) else open_envelope(schema, row)
            if isinstance(found, list):
                for item in found:
                    yield line, item if isinstance(item, dict) else "a reading is a JSON object."
            else:
                yield line, "it tells of a deleted row." if found is None else found

    def _rows(self, block: Block) -> Iterator[tuple[int, Row | str]]:
        for text, line in zip(block.items, block.lines.tolist(), strict=True):
            try:
                value = parse_json(text.rstrip(", \t").encode())
            except RefusedError as error:
                if text.strip() and not text.lstrip().startswith(COMMENTS):
                    cause = error.refusal.message
                    yield line, f"{text[:60]!r} is refused. {cause} Write one object a line."
            else:
                for row in value if isinstance(value, list) else (value,):
                    if isinstance(row, dict):
                        yield line, row
                    else:
                        yield line, f"{text[:60]!r} is not a JSON object. Name each value."
