"""Cells as the values that JSON can carry."""

import datetime
import math
import re
from decimal import Decimal
from typing import Any

from stream_skel.readings.numbers import NotANumber, NumberFormat

_INTEGER = re.compile(r"0|-?[1-9]\d{0,18}", re.ASCII)
_FRACTION = re.compile(r"-?[0-9]{1,99}\.[0-9]+")  # most cells, so it is tried first


def plain_cell(cell: Any, form: NumberFormat, *, textual: bool) -> Any:
    """A number as a number and a missing one as None.

    Text and infinity stay as text, so that whoever gets the reading reports it as a file's reader
    would. In a `textual` column, only a plain integer becomes a number.
    """
    if isinstance(cell, str):
        if not (textual or form.missing) and form.decimal == "." and _FRACTION.fullmatch(cell):
            return float(cell)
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
