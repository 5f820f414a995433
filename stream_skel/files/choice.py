"""Which columns of a seed file are features, and why each other one is not."""

import re
import reprlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.files import names
from stream_skel.files.cells import DATE_OR_TIME, AmbiguousNumber, NotANumber
from stream_skel.files.table import Table, listing

_FEW = 5  # fewer numbers than this show no pattern
_MOSTLY = 0.9
_SENTINEL = re.compile(r"-9{3,}\.(0|9+)")
_WITH_UNIT = re.compile(r"[$€£]\s*-?[\d.,]+|-?[\d.,]+\s*[^\d\s.,-][^\d]{0,7}")
_EPOCHS = [(8e8 * scale, 4e9 * scale) for scale in (1, 1e3, 1e6, 1e9)]  # 1995 to 2096
_SERIAL_DATES = (35_000, 70_000)  # a spreadsheet's days, over the same years


class Choice(NamedTuple):
    features: tuple[str, ...]
    left_out: dict[str, str]  # the reason for each other column, except the label and the source


class _Column(NamedTuple):
    numbers: np.ndarray
    words: Counter[str]


def _survey(table: Table, name: str) -> _Column:
    numbers, words, doubts = [], Counter[str](), []
    for cell in names.column(table.sample, name):
        try:
            numbers.append(table.formats[name].read(cell))
        except AmbiguousNumber as reason:
            doubts.append(f"Column {name!r} of {table.name} holds {cell!r}, {reason}")
        except NotANumber:
            words[str(cell).strip()] += 1
    if len(doubts) > max(1, words.total()):
        raise SkelError(doubts[0])
    values = np.array(numbers, np.float64)
    return _Column(values[np.isfinite(values)], words)


def _why_not_numeric(column: _Column, rows: int) -> str | None:
    numbers, words = len(column.numbers), column.words.total()
    if not words:
        return None if numbers else f"empty in the {rows:,} rows looked at"
    word, repeats = column.words.most_common(1)[0]
    # However often one word stands in for a reading, the varied numbers beside it are readings.
    if numbers >= words or (repeats == words and len(set(column.numbers)) > 2 * _FEW):
        return None
    if 2 * sum(bool(DATE_OR_TIME.match(text)) for text in column.words) > len(column.words):
        return "a timestamp"
    if _WITH_UNIT.fullmatch(word):
        return f"numbers with a unit, such as {word!r}; remove the unit to use it"
    if numbers:
        return f"mostly text, such as {reprlib.repr(word)}; if that means no value, give --missing"
    return "text"


def _why_not_measured(name: str, values: np.ndarray, dated: bool) -> str | None:
    """The reason to think that a numeric column says which reading this is, not what it read."""
    words, steps = names.words(name), np.diff(values)
    whole = bool(np.all(values == np.round(values)))
    moves = steps[steps != 0]
    trend = len(moves) >= _FEW - 1 and max(np.mean(moves > 0), np.mean(moves < 0)) >= _MOSTLY
    low, high = np.quantile(values, [0.05, 0.95])
    epoch = any(start < low and high < end for start, end in _EPOCHS)
    serial_date = _SERIAL_DATES[0] < low and high < _SERIAL_DATES[1] and words in ("time", "day")

    if names.TIMESTAMP.fullmatch(words) or (names.TIME.fullmatch(words) and (epoch or serial_date)):
        return "a timestamp"
    if names.DATE_PART.fullmatch(words) and whole and (dated or trend):
        return "part of a timestamp"
    # A temperature named T may rise throughout, but not by one fixed step.
    even = trend and np.mean(np.isclose(moves, np.median(moves), rtol=0.02, atol=0)) > 0.5
    timed = names.TIME.fullmatch(words) and (even or not names.TIME_OR_TEMPERATURE.fullmatch(words))
    if trend and (timed or (epoch and (whole or even))):
        return "a timestamp"
    if whole and names.ID.fullmatch(words):
        return "an id"
    by_one = trend and max(np.mean(steps == 1), np.mean(steps == -1)) >= _MOSTLY
    counts = by_one or (trend and names.COUNTER.fullmatch(words))
    if whole and (counts or names.ROW_NUMBER.fullmatch(words)):
        return "a row number"
    if whole and names.LABEL.fullmatch(words) and len(set(values)) <= max(_FEW, len(values) / 4):
        return "a label by its name; use it with --label"
    return None


def _refuse_sentinel(table: Table, name: str, values: np.ndarray) -> None:
    """Loggers write -9999 for no reading, and taking it as one would ruin the model."""
    least = float(values.min(initial=0))
    alone = np.sum(values < least / 2) == np.sum(values == least) > 1
    if _SENTINEL.fullmatch(str(least)) and alone and "" not in table.options.missing:
        marker = str(least).removesuffix(".0")
        raise SkelError(
            f"Column {name!r} of {table.name} holds {marker}, which loggers write for a missing "
            f"value. Give --missing {marker}, or --missing '' if it is a real reading."
        )


def choose_features(
    table: Table,
    label: str | None = None,
    source: str | None = None,
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> Choice:
    """The numeric columns that are not timestamps, ids or row numbers; or just `columns`."""
    if not table.sample:
        raise SkelError(f"{table.name} has no rows that can be read. Check how it was written.")
    roles = {table.find(name) for name in (label, source) if name is not None}
    chosen, excluded = (_expand(table, given) for given in (columns, exclude))
    dated = sum(bool(names.DATE_PART.fullmatch(names.words(c))) for c in table.columns) > 1

    features, left_out = [], {}
    for name in (name for name in table.columns if name not in roles):
        if name in excluded or (chosen and name not in chosen):
            left_out[name] = "excluded" if name in excluded else "not chosen"
            continue
        column = _survey(table, name)
        reason = _why_not_numeric(column, len(table.sample))
        if chosen and column.words and not len(column.numbers):
            raise SkelError(
                f"Column {name!r} of {table.name} cannot be a feature: it is {reason}. "
                "Take it out of --columns."
            )
        if not chosen and (reason := reason or _why_not_measured(name, column.numbers, dated)):
            left_out[name] = reason
        else:
            _refuse_sentinel(table, name, column.numbers)
            features.append(name)

    if not features:
        reasons = "; ".join(f"{name[:60]!r}: {why}" for name, why in list(left_out.items())[:8])
        raise SkelError(
            f"{table.name} has no column to use as a feature ({reasons or listing(table.columns)})"
            ". Choose numeric ones with --columns, or give --separator or --header-line."
        )
    return Choice(tuple(features), left_out)


def _expand(table: Table, given: Sequence[str]) -> set[str]:
    """The columns meant by a user's list. An item may be several names, or a nested object's."""
    found = set()
    for item in given:
        whole = any(names.folded(item) == names.folded(name) for name in table.columns)
        for name in map(table.find, [item] if whole else filter(None, item.split(","))):
            inner = [column for column in table.columns if column.startswith(f"{name}.")]
            found.update([name] if name in table.columns else inner)
    return found
