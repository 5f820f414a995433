"""Cells as the values that JSON can carry."""

import datetime
import math
import re
from decimal import Decimal
from typing import Any

from stream_skel.readings import hints
from stream_skel.readings.numbers import Marks, NotANumber, NumberFormat, is_blank, is_number

_INTEGER = re.compile(r"0|-?[1-9]\d{0,18}", re.ASCII)
_ENOUGH = 100  # cells to tell text from numbers
_STRAYS = 2  # words that do not yet make a short column text


def holds_names(name: str, cells: list[Any], form: NumberFormat) -> bool:
    """Whether a column holds names, in which `1.10` and `None` must stay as they are written."""
    some = cells[:: 1 + len(cells) // _ENOUGH]
    given = [cell for cell in some if not is_blank(cell) and str(cell) not in form.missing]
    words = sum(isinstance(cell, str) and not is_number(cell) for cell in given)
    is_named = hints.suggests(name, hints.ID, hints.LABEL, hints.CODE)
    return words > max(len(given) / 2, _STRAYS) or (is_named and not Marks(cells).decimal)


def plain_cell(cell: Any, form: NumberFormat, *, textual: bool) -> Any:
    """A number as a number and a missing one as None.

    Text and infinity stay as text, so that whoever gets the reading reports it as a file's reader
    would. In a `textual` column, only a plain integer becomes a number.
    """
    if isinstance(cell, str):
        text = cell.strip()
        if not text or text in form.missing:
            return None
        if _INTEGER.fullmatch(text):
            cell = int(text)
        elif textual or text.lower() in ("true", "false"):
            return text if textual else text.lower() == "true"
    if isinstance(cell, str | float | Decimal):
        try:
            number = form.read(cell)
        except NotANumber:
            return cell
        return number if math.isfinite(number) else None if math.isnan(number) else str(cell)
    if isinstance(cell, int):
        return None if cell in form.missing else cell
    if isinstance(cell, dict):  # text in it keeps its type: a decimal's base64 may be all digits
        return {
            key: value
            if isinstance(value, str) and value not in form.missing
            else plain_cell(value, form, textual=True)
            for key, value in cell.items()
        }
    if isinstance(cell, list | tuple):
        return [plain_cell(value, form, textual=True) for value in cell]
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return None if cell is None else cell.hex() if isinstance(cell, bytes) else str(cell)
