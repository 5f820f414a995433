"""CSV, TSV and their kin.

`_row` says what a row means. Arrow is a short cut for a block in which every row is regular.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.files.block import Block
from stream_skel.files.layout import Layout, choose_layout
from stream_skel.files.splitting import split, whole_rows
from stream_skel.files.table import Fields, Opening, Table
from stream_skel.files.text import Text
from stream_skel.readings import Refusal, Schema, names
from stream_skel.readings.columns import Cells
from stream_skel.readings.converting import Formats
from stream_skel.readings.names import Row
from stream_skel.readings.number_formats import number_formats
from stream_skel.readings.numbers import is_number
from stream_skel.readings.objects import object_cells
from stream_skel.readings.spelling import BLANKS

_FEW_ROWS = 48  # too few to repay a call to Arrow
_HEADER_WAIT = 50  # lines of a pipe to wait for a header
_PLAIN = re.compile(r" *[-+]?\d*[.,]?\d+([eE][+-]?\d+)? *")  # a number that Arrow reads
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
            return settled or len(lines) >= _HEADER_WAIT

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
        self._learn({name: names.column(rows, name) for name in self.columns})
        self._text_columns = self._text_columns_in(self._head)
        if not options.decimal and any(form.decimal == "," for form in self.formats.values()):
            self.note("is read with decimal commas (see `decimal`)")

    def _formats_for(self, schema: Schema) -> Formats:
        """This file's own decimal marks, and the seed's where it shows none."""
        spelt = names.match(schema.numeric_fields, self.columns)
        seen = {spelt[name]: schema.number_formats[name] for name in spelt}
        decimal = self.options.decimal
        self.formats = number_formats(self._head, schema.missing, decimal, self.separator, seen)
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
            fact = f"{names.excerpt(text)} has {len(fields)} fields where {count} are expected"
            is_comment = text.startswith(("#", "```"))
            return (
                None if is_comment else Refusal("value", f"{fact}. Mend its separators and quotes.")
            )
        if self._skips_totals and _TOTAL_FIELD.fullmatch(fields[0].strip()):
            fact = f"{fields[0]!r} starts a row of totals, not a reading"
            return Refusal("value", f"{fact}. Remove it.")
        return dict(zip(self.columns, [*fields, ""], strict=False))

    def _cells(self, block: Block, schema: Schema, numeric: Fields, others: Fields) -> Cells:
        spelt = names.match({*numeric, *others}, self.columns)
        columns = {*spelt.values()}
        sensors = columns - {spelt.get(name) for name in others}
        cells = self._regular_cells(
            block, columns, sensors - self._text_columns or sensors, schema.missing
        )
        if cells is None:
            rows = self._rows(block)
            cells = replace(object_cells(rows.items, (), [*columns]), lines=rows.lines)
            if len(block) > _FEW_ROWS:
                self._text_columns |= self._text_columns_in(cells.columns)
        return replace(cells, columns={name: cells.columns[spelt[name]] for name in spelt})

    def _text_columns_in(self, columns: Mapping[str, Any]) -> set[str]:
        """The columns with more than plain numbers and blanks, which Arrow must pass on as text."""
        blanks = {*BLANKS, *self._missing, None}
        return {n for n in columns if not all(map(_PLAIN.fullmatch, set(columns[n]) - blanks))}

    def _regular_cells(
        self, block: Block, columns: set[str], numeric: set[str], missing: Sequence[str]
    ) -> Cells | None:
        """The cells as Arrow reads them, or None if `_row` might read any row differently.

        It takes one `numeric` column to show up a repeated header or an empty row.
        """
        layout, marks = self._layout, {self.formats[name].decimal for name in numeric}
        is_usual = layout.separator.isascii() and layout.separator not in (" ", *marks)
        if len(block) <= _FEW_ROWS or len(marks) != 1 or not is_usual:
            return None
        text = "\n".join(["", *block.items, ""])
        may_hide_totals = self._skips_totals and self.columns[0] not in numeric
        if ('"' in text and ' "' in text) or (may_hide_totals and _TOTAL_ROW.search(text)):
            return None
        from stream_skel.files import arrow

        spare = [f"\0{place}" for place in range(len(self.columns), layout.width)]
        is_short = block.items[0].count(layout.separator) + 1 == layout.least
        table = arrow.read_separated(
            text.encode(),
            [*self.columns[: layout.least]] if is_short else [*self.columns, *spare],
            layout.separator,
            marks.pop(),
            blanks=[*BLANKS, *missing],
            numeric=[*numeric],
            textual=[*(columns - numeric), *spare],
        )
        if table is None or len(table) != len(block):
            return None
        numbers = {name: arrow.numbers(table[name]) for name in numeric}
        texts = {name: arrow.texts(table[name]) for name in (*(columns - numeric), *spare)}
        blank = np.flatnonzero(np.isnan([*numbers.values()]).all(axis=0))
        is_passed_over = any(type(self._row(block.items[i])) is not dict for i in blank)
        if is_passed_over or any("".join(texts[name].values).strip() for name in spare):
            return None
        return Cells(len(block), {**numbers, **texts}, lines=block.lines)
