"""CSV, TSV and their kin.

`_row` says what a row means. Arrow is a short cut for a block in which every row is regular.
"""

import contextlib
import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.files.layout import Layout, choose_layout
from stream_skel.files.splitting import split, whole_rows
from stream_skel.files.table import Block, Fields, Table
from stream_skel.files.text import Text
from stream_skel.readings import Refusal, Schema, hints, names, numbers
from stream_skel.readings.columns import Cells, Coded, Column, as_list
from stream_skel.readings.converting import Formats
from stream_skel.readings.objects import object_cells
from stream_skel.readings.schema import FileOptions
from stream_skel.readings.spelling import BLANKS, TRUTHS

_FEW_ROWS = 48  # too few to repay a call to Arrow
_HEADER_WAIT = 50  # lines of a pipe to wait for a header
_ENOUGH = 100  # cells to tell names from numbers
_PLAIN = re.compile(r" *[-+]?\d*[.,]?\d+([eE][+-]?\d+)? *")  # a number that Arrow reads
_INTEGER = re.compile(r"0|-?[1-9]\d{0,18}", re.ASCII)
_TOTAL = re.compile(r'[ "]*(?i:(?:grand |sub)?totals?|sum|average|mean):? *')


class SeparatedTable(Table):
    def __init__(
        self, text: Text, remembered: FileOptions, expect: Sequence[str], *common: Any
    ) -> None:
        super().__init__(text.file, text.name, *common)
        self._text = text

        def layout_of(lines: list[str]) -> Layout:
            return choose_layout(lines, text.name, self.options, remembered, expect)

        def enough(lines: list[str]) -> bool:
            with contextlib.suppress(SkelError):
                return len(lines) >= _HEADER_WAIT or layout_of(lines).settled
            return False

        head = text.head(enough)
        self._layout = layout = layout_of(head)
        self._set_columns(layout.columns)
        self.separator, self.units = layout.separator, layout.units
        for assumption in layout.notes:
            self.note(assumption)
        self._skips_totals = False
        rows = [r for b in self._below_header([Block.numbered(head)]) for r in self._sound_rows(b)]
        self._head = {name: names.column(rows, name) for name in self.columns}
        # Under a first column of dates or ids, "Total" is a spreadsheet's sum and not a name.
        digits = sum(bool(re.search(r"\d", cell)) for cell in self._head[self.columns[0]])
        self._skips_totals = 2 * digits > len(rows)
        totals = f"|{_TOTAL.pattern}" * self._skips_totals
        # Most rows start with a digit, and are soon ruled out.
        self._irregular = re.compile(rf"\n(?![0-9])(?:(?:{layout.passed_over.pattern})\n{totals})")
        self._not_plain = self._not_plain_in(self._head)
        self._textual.update(filter(self._holds_names, self.columns))
        self._formats = self._formats_in_head(self._missing, {})
        if not self.options.decimal and any(f.decimal == "," for f in self._formats.values()):
            self.note("is read with decimal commas (see `decimal`)")

    def _formats_in_head(self, missing: Fields, seen: Formats) -> Formats:
        decimal = self.options.decimal
        return numbers.number_formats(self._head, missing, decimal, self.separator, seen)

    def _formats_for(self, schema: Schema) -> Formats:
        """This file's own decimal marks, and the seed's where it shows none."""
        spelt = names.match(schema.numeric_fields, self.columns)
        seen = {spelt[name]: schema.number_formats[name] for name in spelt}
        self._formats = self._formats_in_head(schema.missing, seen)
        fields = {n: schema.long_form.value if schema.long_form else n for n in schema.sensors}
        return {
            name: replace(self._formats[spelt.get(field, field)], unit=schema.units.get(name))
            for name, field in fields.items()
        }

    def _holds_names(self, name: str) -> bool:
        """Whether `1.10` and `None` in a column must stay as they are written."""
        cells = self._head[name][:: 1 + len(self._head[name]) // _ENOUGH]
        given = [cell for cell in cells if not numbers.is_blank(cell) and cell not in self._markers]
        words = len(given) - sum(map(numbers.is_number, given))
        is_named = hints.suggests(name, hints.ID, hints.LABEL, hints.CODE)
        return words > max(len(given) / 2, 2) or (
            is_named and not numbers.DecimalMarks(cells).decimal
        )

    def _plain(self, name: str, cell: Any) -> Any:
        """A cell as a message would carry it. A garbled one stays text, to be reported later."""
        text, form = (cell or "").strip(), self._formats[name]
        if not text or text in form.missing:
            return None
        if _INTEGER.fullmatch(text):
            return None if int(text) in form.missing else int(text)
        if name in self._textual:
            return text
        number = TRUTHS[text.lower()] if text.lower() in TRUTHS else form.read(text)
        return None if math.isnan(number) else text if math.isinf(number) else number

    def _below_header(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in whole_rows(blocks, self._layout.separator):
            above = int(block.lines.searchsorted(self._layout.first_line))
            yield block[above:] if above else block

    def _blocks(self) -> Iterator[Block]:
        return self._below_header(self._text.blocks())

    def _rows(self, block: Block) -> Block:
        return Block.of([(row, line) for text, line in block if (row := self._row(text))])

    def _row(self, text: str) -> names.Row | Refusal | None:
        """A row's cells by name, or its Refusal. None for an empty row, a comment or a header."""
        if self._layout.passed_over.fullmatch(text):
            return None
        try:
            fields, count = split(text, self._layout.separator), len(self.columns)
        except csv.Error as error:
            return Refusal("value", f"the row cannot be split ({error}). Mend or remove it.")
        if len(fields) < self._layout.least or "".join(fields[count:]).strip():
            fact = f"{names.excerpt(text)} has {len(fields)} fields where {count} are expected"
            refusal = Refusal("value", f"{fact}. Mend its separators and quotes.")
            return None if text.startswith(("#", "```")) else refusal
        if self._skips_totals and _TOTAL.fullmatch(fields[0]):
            fact = f"{fields[0]!r} starts a row of totals, not a reading"
            return Refusal("value", f"{fact}. Remove it.")
        return dict(zip(self.columns, [*fields, ""], strict=False))

    def _cells(self, block: Block, schema: Schema, numeric: Fields, others: Fields) -> Cells:
        spelt = names.match({*numeric, *others}, self.columns)
        columns = {*spelt.values()}
        plain = columns - {spelt.get(name) for name in others} - self._not_plain
        if regular := self._regular_columns(block, plain, columns - plain, schema.missing):
            cells = Cells(len(block), regular, lines=block.lines)
        else:
            rows = self._rows(block)
            cells = replace(object_cells(rows.items, (), [*columns]), lines=rows.lines)
            if len(block) > _FEW_ROWS:
                self._not_plain |= self._not_plain_in(cells.columns)
        return replace(cells, columns={name: cells.columns[spelt[name]] for name in spelt})

    def _records(self, block: Block, numeric: Set[str] = frozenset()) -> Block:
        plain = {*numeric} - self._not_plain
        found = self._regular_columns(block, plain, {*self.columns} - plain, self._missing)
        if not found:
            return super()._records(block)
        for name, column in found.items():
            if isinstance(column, Coded):
                column.values = [self._plain(name, cell) for cell in column.values]
            elif np.isinf(column).any():
                return super()._records(block)
        rows = zip(*(as_list(found[name]) for name in self.columns), strict=True)
        return Block([dict(zip(self.columns, row, strict=False)) for row in rows], block.lines)

    def _not_plain_in(self, columns: Mapping[str, Any]) -> set[str]:
        """The columns with more than plain numbers and blanks, which Arrow must pass on as text."""
        blanks = {*BLANKS, *self._missing, None}
        return {n for n in columns if not all(map(_PLAIN.fullmatch, set(columns[n]) - blanks))}

    def _regular_columns(
        self, block: Block, numeric: set[str], textual: set[str], missing: Sequence[str]
    ) -> dict[str, Column] | None:
        """The columns as Arrow reads them, or None if `_row` might read any row differently."""
        layout, marks = self._layout, {self._formats[name].decimal for name in numeric} or {"."}
        is_usual = layout.separator.isascii() and layout.separator not in (" ", *marks)
        if len(block) <= _FEW_ROWS or len(marks) > 1 or not is_usual:
            return None
        text = "\n".join(["", *block.items, ""])
        if ('"' in text and ' "' in text) or self._irregular.search(text):
            return None
        from stream_skel.files.arrow import read_separated

        # A row may end in empty fields, or lack a last column of comments.
        spare = [f"\0{place}" for place in range(len(self.columns), layout.width)]
        found = read_separated(
            text,
            [*self.columns, *spare][: max(layout.width, layout.least)],
            layout.separator,
            marks.pop(),
            blanks=[*BLANKS, *missing],
            numeric=[*numeric],
            textual=[*textual, *spare],
        )
        if not found or any(len(column) != len(block) for column in found.values()):
            return None
        return None if any("".join(as_list(found[name])).strip() for name in spare) else found
