"""CSV, TSV and their kin.

`_rows` says what a row means. Arrow is a short cut for stretches in which every row is regular,
and a stretch that it will not take is divided until the odd rows stand almost alone.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.files.block import Block
from stream_skel.files.layout import Layout, choose_layout
from stream_skel.files.splitting import split, whole_rows
from stream_skel.files.table import Opening, Table, Wanted
from stream_skel.files.text import Text
from stream_skel.readings import Refusal, Schema, names
from stream_skel.readings.columns import Cells, as_list
from stream_skel.readings.converting import Formats
from stream_skel.readings.names import Row
from stream_skel.readings.number_formats import number_formats
from stream_skel.readings.numbers import is_number
from stream_skel.readings.spelling import BLANKS

_FEW_ROWS = 48  # too few to repay a call to Arrow
_PARTS = 16
_PATIENCE = 50  # lines of a pipe to wait for a header
_PLAIN = re.compile(r" *-?\d*[.,]?\d+(e[+-]?\d+)?|NaN?|nan")
_TOTAL = r"(?i:(?:grand |sub)?totals?|sum|average|mean):?"
_TOTAL_FIELD = re.compile(_TOTAL)
_TOTAL_ROW = re.compile(rf'\n[ "]*{_TOTAL}')


class SeparatedTable(Table):
    def __init__(self, text: Text, opening: Opening, expect: Sequence[str]) -> None:
        super().__init__(text.name, opening)
        options = opening.options
        self._text, self.is_pipe = text, text.is_pipe

        def layout_of(head: Block) -> Layout:
            return choose_layout(head, text.name, options, opening.remembered, expect)

        def enough(lines: list[str]) -> bool:
            head = Block(lines, np.arange(1, len(lines) + 1))
            try:
                settled = layout_of(head).settled
            except SkelError:
                settled = False
            return settled or len(lines) >= _PATIENCE

        head = text.head(enough)
        self._layout = layout = layout_of(head)
        self.columns, self.separator, self.units = layout.columns, layout.separator, layout.units
        for assumption in layout.notes:
            self.note(assumption)
        self._skips_totals = False
        blocks = self._below_header(iter([head]))
        rows = [row for block in blocks for row in self._sound_rows(block)]
        # Under a first column of dates or ids, "Total" is a spreadsheet's sum and not a name.
        firsts = [row[self.columns[0]] for row in rows]
        self._skips_totals = 2 * sum(bool(re.search(r"\d", cell)) for cell in firsts) > len(firsts)
        self._learn(rows)
        self._head = rows
        if not options.decimal and any(form.decimal == "," for form in self.formats.values()):
            self.note("is read with decimal commas (see `decimal`)")

    def _formats_for(self, schema: Schema) -> Formats:
        """This file's own decimal marks, and the seed's where it shows none."""
        spelt = names.match(schema.numeric_fields, self.columns)
        seen = {spelt[name]: schema.number_formats[name] for name in spelt}
        head = {name: names.column(self._head, name) for name in self.columns}
        self.formats, _ = number_formats(
            head, schema.missing, self.options.decimal, self.separator, seen
        )
        formats = defaultdict(self.formats.default_factory)
        for name in schema.sensors:
            field = schema.long_form.value if schema.long_form else name
            own = self.formats[spelt.get(field, field)]
            formats[name] = replace(own, unit=schema.units.get(name))
        return formats

    @property
    def done(self) -> float:
        return self._text.done

    def _below_header(self, blocks: Iterator[Block]) -> Iterator[Block]:
        for block in whole_rows(blocks, self._layout.separator):
            above = int(np.searchsorted(block.lines, self._layout.first_line))
            yield block[above:] if above else block

    def _blocks(self) -> Iterator[Block]:
        return self._below_header(self._text.blocks())

    def _is_header(self, fields: list[str]) -> bool:
        """Whether this is the header or its row of units again, as in files that were joined."""
        return any(
            fields[-1].strip() == heading[-1]
            and [field.strip(' \t\ufeff"') for field in fields] == heading
            and not all(map(is_number, heading))
            for heading in self._layout.headings
        )

    def _rows(self, block: Block) -> Block:
        return Block.of([(row, line) for text, line in block if (row := self._row(text))])

    def _row(self, text: str) -> Row | Refusal | None:
        """None for what is passed over: an empty row, a comment or the header again."""
        count = len(self.columns)
        try:
            fields = split(text, self._layout.separator)
        except csv.Error as error:
            return Refusal("value", f"the row cannot be split ({error}). Mend or remove it.")
        is_empty = not "".join(fields).strip(" \t\x1a")
        if is_empty or self._is_header(fields) or fields[0] in self._layout.annotations:
            return None
        if len(fields) < self._layout.least or "".join(fields[count:]).strip():
            fact = f"{text[:60]!r} has {len(fields)} fields where {count} are expected"
            is_comment = text.startswith(("#", "```"))
            return (
                None if is_comment else Refusal("value", f"{fact}. Mend its separators and quotes.")
            )
        if self._skips_totals and _TOTAL_FIELD.fullmatch(fields[0].strip()):
            fact = f"{fields[0]!r} starts a row of totals, not a reading"
            return Refusal("value", f"{fact}. Remove it.")
        return dict(zip(self.columns, [*fields, ""], strict=False))

    def _cells(self, block: Block, wanted: Wanted) -> Iterator[Cells]:
        marks = {self.formats[name].decimal for name in wanted.numeric}
        suits_arrow = (
            len(marks) == 1
            and self._layout.separator not in (" ", *marks)
            and self._layout.separator.isascii()
            and set(wanted.numeric).isdisjoint(wanted.others)
        )
        if suits_arrow and len(block) > _FEW_ROWS:
            return self._divided(block, wanted, worded=set())
        return super()._cells(block, wanted)

    def _divided(self, block: Block, wanted: Wanted, worded: set[str]) -> Iterator[Cells]:
        """`worded` gathers the sensors seen to hold words, which Arrow then passes on as text."""
        if len(block) <= _FEW_ROWS:
            for part in super()._cells(block, wanted):
                for name in wanted.numeric:
                    if not all(_PLAIN.fullmatch(c) for c in as_list(part.columns[name]) if c):
                        worded.add(name)
                yield part
        elif regular := self._regular_cells(block, wanted, worded):
            yield regular
        else:
            for smaller in block.parts(max(_FEW_ROWS, len(block) // _PARTS + 1)):
                yield from self._divided(smaller, wanted, worded)

    def _regular_cells(self, block: Block, wanted: Wanted, worded: set[str]) -> Cells | None:
        """The cells as Arrow reads them, or None if `_rows` might read any row differently."""
        from stream_skel.files import arrow

        features, others = wanted.numeric, wanted.others
        # One column of numbers is enough to show up a repeated header or an empty row.
        numeric = [name for name in features if name not in worded] or [*features]
        text = "\n".join(["", *block.items, ""])
        may_hide_totals = self._skips_totals and self.columns[0] not in numeric
        if ('"' in text and ' "' in text) or (may_hide_totals and _TOTAL_ROW.search(text)):
            return None
        spare = [f"\0{place}" for place in range(len(self.columns), self._layout.width)]
        is_short = block.items[0].count(self._layout.separator) + 1 == self._layout.least
        table = arrow.read_separated(
            text.encode(),
            [*self.columns[: self._layout.least]] if is_short else [*self.columns, *spare],
            self._layout.separator,
            self.formats[features[0]].decimal,
            blanks=[*BLANKS, *wanted.schema.missing],
            numeric=numeric,
            textual=[name for name in [*features, *others, *spare] if name not in numeric],
        )
        if table is None or len(table) != len(block):
            return None
        numbers = {name: arrow.numbers(table[name]) for name in numeric}
        all_blank = np.all([np.isnan(column) for column in numbers.values()], axis=0)
        doubtful = Block(
            [block.items[i] for i in np.flatnonzero(all_blank)], block.lines[all_blank]
        )
        if len(self._sound_rows(doubtful)) < len(doubtful):
            return None
        if any("".join(arrow.texts(table[name]).values).strip() for name in spare):
            return None
        texts = {n: arrow.texts(table[n]) for n in (*features, *others) if n not in numbers}
        return Cells(len(block), {**numbers, **texts}, lines=block.lines)
