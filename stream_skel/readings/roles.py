"""What one field of a seed is: a sensor, a category, or neither, and why."""

import re
import reprlib
from collections import Counter
from typing import Any

import numpy as np

from stream_skel.readings import hints, spelling
from stream_skel.readings.hints import suggests
from stream_skel.readings.names import words
from stream_skel.readings.seeds import MOSTLY, Profile
from stream_skel.readings.times import DATE_OR_TIME, NO_TIME, TimeFormat

SENSOR, CATEGORY = "sensor", "category"
TIMESTAMP = "a timestamp"
AN_ID = "an id"
A_SOURCE = "names a source; use it with `by`"
AN_ADDRESS = "an address; use it with `by`"
_VARIED_TEXT = "text with "

FEW_WORDS = 50
"""Text with more values is an id or a note, unless its name says otherwise."""
_REPEATS = 4  # each value of a category or a label comes at least this often, on average
_FEW = 5  # fewer numbers than this show no pattern
_EPOCHS = [(8e8 * scale, 4e9 * scale) for scale in (1, 1e3, 1e6, 1e9)]  # 1995 to 2096
_SPREADSHEET_DAYS = (35_000, 70_000)  # the same years
_ERROR_CODE = re.compile(r"-9{3,}\.(0|9+)")


def role_of(field: Profile, dated: bool = False) -> str:
    """SENSOR, CATEGORY, or the reason to leave it out. `dated`: fields hold a date's parts."""
    if hints.CHANGE_DETAIL.fullmatch(field.name) and not suggests(field.name, hints.TIME):
        return "describes the change event"
    is_code = suggests(field.name, hints.CODE) and field.whole
    if is_code or (suggests(field.name, hints.KIND) and is_empty(field)):
        return CATEGORY
    if is_empty(field):  # a sensor that was silent throughout the seed may yet speak
        return "empty" if suggests(field.name, *hints.UNMEASURED) else SENSOR
    return _role_of_numbers(field, dated) if is_numeric(field) else _role_of_text(field)


def is_empty(field: Profile) -> bool:
    return not (field.words or len(field.numbers))


def is_numeric(field: Profile) -> bool:
    """Whether a field holds numbers, even if a few words often stand in for them."""
    if not field.words:
        return True
    if field.whole and field.mostly(lambda w: hints.HEX.fullmatch(w) and re.search(r"\d", w)):
        return False  # 10, 12, 1b and 1f are all codes
    only_errors = all(map(hints.ERROR_TEXT.fullmatch, field.words))
    if len(field.numbers) >= field.words.total():
        is_mode = suggests(field.name, hints.KIND) and len(set(field.numbers)) <= 2 * _FEW
        return only_errors or not (is_mode and field.whole)  # 1, 2 and OFF are all modes
    if only_errors:
        is_outcome = suggests(field.name, hints.OUTCOME) and not len(field.numbers)
        return not (is_outcome or suggests(field.name, hints.KIND, hints.NOTE))
    return len(field.words) <= _FEW and len(set(field.numbers)) > 2 * _FEW


def _role_of_text(field: Profile) -> str:
    name = field.name
    if field.mostly(hints.ADDRESS.fullmatch):
        return AN_ADDRESS
    if field.mostly(DATE_OR_TIME.match):
        return TIMESTAMP
    if suggests(name, hints.KIND):
        return CATEGORY
    if any(isinstance(cell, list | dict) for cell in field.cells):
        return "a list"
    if suggests(name, hints.LABEL):
        return "a label by its name; use it with `label`"
    if suggests(name, hints.ID, hints.ROW_NUMBER):
        return AN_ID
    if suggests(name, hints.NOTE):
        return "a note by its name"
    numbered = re.compile(rf"{re.escape(words(name))} ?\d+")  # kiln: kiln-1, kiln-2
    if suggests(name, hints.SOURCE) or field.mostly(lambda word: numbered.fullmatch(words(word))):
        return A_SOURCE
    distinct, count = len(field.words) + len(set(field.numbers)), field.words.total()
    is_padded = any(word.endswith("=") for word in field.words)
    if (is_padded or distinct > FEW_WORDS) and all(map(hints.BASE64.fullmatch, field.words)):
        return "base64 text; if Debezium wrote it, set its decimal.handling.mode to double"
    if distinct <= min(FEW_WORDS, (count + len(field.numbers)) / _REPEATS):
        return CATEGORY
    example = reprlib.repr(next(iter(field.words)))
    return f"{_VARIED_TEXT}{'many' if distinct > FEW_WORDS else 'rare'} values, such as {example}"


def may_be_subject(role: str) -> bool:
    """Whether a field that is left out for this reason may say whom or what an event concerns."""
    return role in (AN_ID, A_SOURCE, AN_ADDRESS) or role.startswith(_VARIED_TEXT)


def spells_out(field: Profile, label: str, labels: list[Any]) -> bool:
    """Whether a field says again what the `label` says, and so would be lacking in live readings.

    A true feature may tell the labels too, so its name or its words must also be a label's.
    """
    cells = zip(map(spelling.word, field.cells), map(spelling.word, labels), strict=False)
    pairs = Counter((word, y) for word, y in cells if y is not None)
    is_named = suggests(field.name, hints.VERDICT) or words(label) in words(field.name).split()
    is_spelt = field.words and all(word and y.lower() in word.lower() for word, y in pairs)
    if not (is_named or is_spelt) or len({word for word, _ in pairs}) > pairs.total() / _REPEATS:
        return False
    commonest = max(Counter(y for _, y in pairs.elements()).values(), default=0)
    told = sum({word: count for (word, _), count in reversed(pairs.most_common())}.values())
    return told - commonest > MOSTLY * (pairs.total() - commonest)


def _mostly_within(numbers: np.ndarray, ranges: list[tuple[float, float]]) -> bool:
    return any(np.mean((start < numbers) & (numbers < end)) >= MOSTLY for start, end in ranges)


def is_epoch(numbers: np.ndarray) -> bool:
    return _mostly_within(numbers, _EPOCHS)


def is_spreadsheet_date(numbers: np.ndarray) -> bool:
    return _mostly_within(numbers, [_SPREADSHEET_DAYS])


def is_compact_date(numbers: np.ndarray) -> bool:
    """Whether all spell dates, as 2026031412 does. A run of Unix times would not, even in 2034."""
    return len(numbers) > 0 and NO_TIME not in map(TimeFormat().read_digits, map(float, numbers))


def _role_of_numbers(field: Profile, dated: bool) -> str:
    """Whether the numbers say what was read, or only which reading this is."""
    name, values, whole = field.name, field.numbers, field.whole
    if not len(values):
        return SENSOR
    steps = np.diff(values)
    moves = steps[steps != 0]
    trend = len(moves) >= _FEW - 1 and max(np.mean(moves > 0), np.mean(moves < 0)) >= MOSTLY
    even = trend and np.mean(np.isclose(moves, np.median(moves), rtol=0.02, atol=0)) > 0.5
    meter = suggests(name, hints.METER)

    if suggests(name, hints.TIMESTAMP):
        return TIMESTAMP
    if (suggests(name, hints.TIME) or (trend and not meter)) and is_compact_date(values):
        return TIMESTAMP
    if (suggests(name, hints.TIME, hints.MOMENT) or (even and not meter)) and is_epoch(values):
        return TIMESTAMP
    if words(name) == "time" and is_spreadsheet_date(values):
        return TIMESTAMP
    # A temperature named T may rise throughout, but not by one fixed step.
    is_clock = trend and not meter and (even or not suggests(name, hints.TIME_OR_TEMPERATURE))
    if is_clock and suggests(name, hints.TIME):
        return TIMESTAMP
    if suggests(name, hints.DATE_PART) and whole and (dated or trend):
        return "part of a timestamp"
    if whole and suggests(name, hints.ID):
        return AN_ID
    by_one = trend and not meter and max(np.mean(steps == 1), np.mean(steps == -1)) >= MOSTLY
    counts = by_one or (trend and suggests(name, hints.COUNTER))
    if whole and (counts or suggests(name, hints.ROW_NUMBER)):
        return "a row number"
    is_labelled = whole and suggests(name, hints.LABEL)
    if is_labelled and len(set(values)) <= max(_FEW, len(values) / _REPEATS):
        return "a label by its name; use it with `label`"
    return SENSOR


def error_code(values: np.ndarray) -> float | None:
    """A logger's -999 or -9999.9, if it comes more than once and lies far below all else."""
    least = float(values.min(initial=0))
    alone = np.sum(values < least / 2) == np.sum(values == least) > 1
    return least if alone and _ERROR_CODE.fullmatch(str(least)) else None
