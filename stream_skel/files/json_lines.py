"""JSON Lines: each line is what a message would be."""

from collections.abc import Iterator
from typing import Any

from stream_skel.errors import SkelError
from stream_skel.files.table import Block, Fields, Table
from stream_skel.files.text import Text
from stream_skel.readings import Refusal, Schema, envelopes
from stream_skel.readings.columns import Cells
from stream_skel.readings.documents import parse_json
from stream_skel.readings.names import Row, excerpt
from stream_skel.readings.objects import object_cells, read_flat
from stream_skel.readings.seeds import leaf_columns

COMMENTS = ("#", "//", "```")


class JsonLinesTable(Table):
    def __init__(self, text: Text, head: list[str], live: bool, *common: Any) -> None:
        super().__init__(text.file, text.name, *common)
        self._text, self.open_ended = text, live
        documents = self._sound_rows(Block.numbered(head)) if live else self._sample()
        rows, self.batch = envelopes.unpack_seed(documents)
        self._head = leaf_columns(rows)
        self._set_columns(tuple(self._head))
        if any("\ufffd" in name for name in self.columns[: len(rows[0]) if rows else 0]):
            raise SkelError(f"{self.name} is not {text.encoding} text. Give its `encoding`.")

    def _blocks(self) -> Iterator[Block]:
        return self._text.blocks()

    def _sample_columns(self) -> dict[str, list[Any]]:
        return self._head

    def _cells(self, block: Block, schema: Schema, numeric: Fields, others: Fields) -> Cells:
        if flat := read_flat(block.items, numeric, others):
            cells, arrays = flat
        else:
            block = self._rows(block)
            found = [envelopes.unpack(r, schema.feature_fields, schema.batch) for r in block.items]
            readings, arrays = envelopes.flatten(found)
            cells = object_cells(readings, numeric, others)
            cells.refusals = {i: Refusal("value", r.message) for i, r in cells.refusals.items()}
        cells.lines = block.lines.repeat(envelopes.counts(len(block), arrays))
        return cells

    def _rows(self, block: Block) -> Block:
        return Block.of([(row, line) for text, line in block for row in _read(text)])


def _read(text: str) -> list[Row | Refusal]:
    """The objects on one line."""
    if not text.strip() or text.lstrip().startswith(COMMENTS):
        return []
    if isinstance(found := parse_json(text.rstrip(", \t").encode()), Refusal):
        cause = f"{excerpt(text)} is refused. {found.message} Write one object a line."
        return [Refusal("value", cause)]
    refusal = Refusal("value", f"{excerpt(text)} is not a JSON object. Name each value.")
    return [row if isinstance(row, dict) else refusal for row in envelopes.listed(found)]
