"""JSON Lines: each line is what a message would be."""

from collections.abc import Iterator, Sequence
from typing import Any

from stream_skel.errors import SkelError
from stream_skel.files.block import Block
from stream_skel.files.table import PARSED_ROWS, Opening, Table, Wanted
from stream_skel.files.text import Text
from stream_skel.readings import Refusal, envelopes, names
from stream_skel.readings.columns import Cells
from stream_skel.readings.documents import RefusedError, parse_json
from stream_skel.readings.flat import read_flat
from stream_skel.readings.names import Row
from stream_skel.readings.objects import object_cells
from stream_skel.readings.seeds import leaf_columns

COMMENTS = ("#", "//", "```")


class JsonLinesTable(Table):
    def __init__(self, text: Text, opening: Opening, head: Block, *, live: bool) -> None:
        super().__init__(text.name, opening)
        self._text, self.is_pipe = text, text.is_pipe
        self.open_ended = live
        documents = self._sound_rows(head) if live else self._sample()
        rows, self.batch = envelopes.unpack_seed(documents)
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
        schema = wanted.schema
        for part in block.parts(PARSED_ROWS):
            lines = part.lines
            if flat := read_flat(part.items, wanted.numeric, wanted.others):
                cells, arrays = flat
            else:
                rows = self._rows(part)
                found, arrays = envelopes.flatten(
                    [
                        envelopes.unpack(row, schema.feature_fields, schema.batch)
                        for row in rows.items
                    ]
                )
                cells, lines = object_cells(found, wanted.numeric, wanted.others), rows.lines
                cells.refusals = {i: Refusal("value", r.message) for i, r in cells.refusals.items()}
            cells.lines = lines.repeat(envelopes.counts(len(lines), arrays))
            yield cells

    def _rows(self, block: Block) -> Block:
        return Block.of([(row, line) for text, line in block for row in _read(text)])


def _read(text: str) -> list[Row | Refusal]:
    """The objects on one line."""
    try:
        found = envelopes.listed(parse_json(text.rstrip(", \t").encode()))
    except RefusedError as error:
        if not text.strip() or text.lstrip().startswith(COMMENTS):
            return []
        cause = f"{text[:60]!r} is refused. {error.refusal.message} Write one object a line."
        return [Refusal("value", cause)]
    refusal = Refusal("value", f"{text[:60]!r} is not a JSON object. Name each value.")
    return [row if isinstance(row, dict) else refusal for row in found]
