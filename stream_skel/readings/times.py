"""Times as whole microseconds since 1970 in UTC, from the ways in which people write them."""

import contextlib
import datetime as dt
import functools
import itertools
import operator
import re
from typing import Any, Literal

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.readings.zones import in_zone, split_zone, zone_named

NO_TIME = -(2**63)
"""numpy's NaT has the same bits."""
SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR

DateOrder = Literal["dmy", "mdy", "ymd"]

DATE_OR_TIME = re.compile(
    r"\[?(?:\d{1,4}([-/.])\w{1,3}\1\d{2,4}(?![.\d])|\d{4}([-/.])\w{1,3}\2\d"
    r"|\d\d?:\d\d\b|\d\d? \w{3,9} \d{4}"
    r"|(\w{3,9},? ){1,2} ?\d\d?,? (\w{3} )?(\d{4}|\d\d:\d\d)|\d{8}T\d{4})"
)
"""How a date or a time of day starts."""
NUMERIC_DATE = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})"
    r"(?:[ T,_-]+(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))? ?([AP]M)?)?",
    re.IGNORECASE,
)
"""A date in numbers, with any time of day but no zone."""
YEAR = re.compile(r"\d{4}")

_COMPACT = re.compile(r"((?:19|20)\d{6})((?:\d\d){0,3})\.0")  # as a float is written
_COLON_AFTER_YEAR = re.compile(r"(?<=/\d{4}):")  # in a web server's 14/Mar/2026:12:00:00
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)
_MICROSECOND = dt.timedelta(microseconds=1)
_after_year = operator.itemgetter(slice(4, 5))
_subtract: Any = dt.datetime.__sub__  # pandas' own is ten times as slow
# Dates outside these, such as the year 1, stand for no time.
_FIRST, _LAST = np.array(["1900-01-01", "9999-12-31"], "datetime64[us]").astype(np.int64).tolist()
_SPREADSHEET_1970 = 25_569
# A count of seconds passes 1e11 in the year 5138, and one of milliseconds passed it in 1973.
_EPOCH_LIMITS = np.array([1e11, 1e14, 1e17])
_EPOCH_MICROSECONDS = np.array([1e6, 1e3, 1.0, 1e-3])
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|s|sec|min|m|h|d|w)(?![a-z]) ?")
_UNITS = {"ms": "milliseconds", "s": "seconds", "sec": "seconds", "m": "minutes", "min": "minutes"}
_UNITS |= {"h": "hours", "d": "days", "w": "weeks"}


class TimeFormat(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a time's own text does not say. ISO 8601 and Unix times are read under any format."""

    date_order: DateOrder | None = None
    zone: str | None = None
    """Of the times that name none."""
    spreadsheet: bool = False
    """Whether a number counts days, as in a spreadsheet."""
    compact: bool = False
    """Whether a number's digits spell the date and time, as in 202603141200."""

    def read(self, cell: Any) -> int:
        """The time in a cell, or NO_TIME.

        >>> iso(TimeFormat("dmy", "Europe/Berlin").read("01/02/2026 08:30"))
        '2026-02-01T07:30:00Z'
        """
        try:
            if isinstance(cell, str) and DATE_OR_TIME.match(text := cell.strip()):
                cell = self._parse(text)
            elif isinstance(cell, np.datetime64):
                cell = cell.astype("datetime64[us]").item()
            if isinstance(cell, dt.date):
                return self._instant(cell)
            if cell is None or isinstance(cell, bool):
                return NO_TIME
            return int(self.read_numbers(np.array([float(cell)]))[0])
        except (ValueError, TypeError, OverflowError):
            return NO_TIME

    def read_all(self, cells: list[Any]) -> np.ndarray:
        """As `read` for each cell, and quickly where all are alike."""
        kinds = set(map(type, cells))
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            if moments := iso_moments(cells):
                return self._instants(moments)
            if cells and all(issubclass(kind, dt.datetime) for kind in kinds):
                return self._instants(cells)
            if kinds <= {str, int, float, type(None)}:
                return self.read_numbers(np.array(cells, np.float64))
        return np.fromiter(map(self.read, cells), np.int64, len(cells))

    def read_numbers(self, numbers: np.ndarray) -> np.ndarray:
        """Unix times in seconds, milliseconds, microseconds or nanoseconds, told apart by size."""
        numbers = np.where(np.abs(numbers) < 1e19, numbers, np.nan)
        if self.compact:
            return np.fromiter(map(self.read_digits, numbers.tolist()), np.int64, len(numbers))
        if self.spreadsheet:
            milliseconds = np.round((numbers - _SPREADSHEET_1970) * DAY / 1000)
            return self.read_local(plausible(milliseconds * 1000))
        scale = _EPOCH_MICROSECONDS[_EPOCH_LIMITS.searchsorted(numbers, "right")]
        return plausible(np.round(numbers * scale))

    def read_local(self, times: np.ndarray) -> np.ndarray:
        """Microseconds on the zone's wall clock."""
        if self.zone is None:
            return plausible(times)
        return np.fromiter(map(self.read, times.view("datetime64[us]")), np.int64, len(times))

    def read_digits(self, number: float) -> int:
        """A `compact` time, or NO_TIME."""
        if match := _COMPACT.fullmatch(str(number)):
            with contextlib.suppress(ValueError):
                return self._instant(dt.datetime.fromisoformat(f"{match[1]}T{match[2] or '00'}"))
        return NO_TIME

    def _instants(self, moments: list[dt.datetime]) -> np.ndarray:
        """Raises TypeError if only some have a zone."""
        if moments[0].tzinfo is None and self.zone is not None:
            return np.fromiter(map(self._instant, moments), np.int64, len(moments))
        epoch = _EPOCH if moments[0].tzinfo else _NAIVE_EPOCH
        spans = map(_subtract, moments, itertools.repeat(epoch))
        counts = map(operator.floordiv, spans, itertools.repeat(_MICROSECOND))
        return plausible(np.fromiter(counts, np.int64, len(moments)))

    def _instant(self, moment: dt.date) -> int:
        if not isinstance(moment, dt.datetime):
            moment = dt.datetime.combine(moment, dt.time())
        if moment.tzinfo is None and self.zone is not None:
            moment = dt.datetime.combine(moment, moment.time(), zone_named(self.zone))
        count = _subtract(moment, _EPOCH if moment.tzinfo else _NAIVE_EPOCH) // _MICROSECOND
        return count if _FIRST <= count < _LAST else NO_TIME

    def _parse(self, text: str) -> dt.datetime:
        try:
            return dt.datetime.fromisoformat(text)
        except ValueError:
            clock, zone = split_zone(text)
        numeric = NUMERIC_DATE.fullmatch(clock)
        moment = self._numeric_date(numeric) if numeric else _date_with_month_name(clock)
        return moment if zone is None else in_zone(moment, zone, self.zone)

    def _numeric_date(self, match: re.Match[str]) -> dt.datetime:
        date, hour, minute, second, half = match.groups("00")
        hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half.isalpha() else int(hour)
        clock = dt.time.fromisoformat(f"{hours:02}:{minute}:{second}")
        return dt.datetime.combine(_date(date, self.date_order), clock)


def iso_moments(cells: list[Any]) -> list[dt.datetime]:
    """The times, if every cell is one in ISO 8601 with dashes; or else none.

    >>> len(iso_moments(["2026-03-01T08:00Z", "2026-03-02"])), iso_moments(["2026-03-01", 5])
    (2, [])
    """
    with contextlib.suppress(ValueError, TypeError):
        moments = list(map(dt.datetime.fromisoformat, cells))
        if set(map(_after_year, cells)) == {"-"}:
            return moments
    return []


@functools.lru_cache
def _date(text: str, order: DateOrder | None) -> dt.datetime:
    """A date in numbers. Raises ValueError if it needs an `order`, and has none."""
    pattern = " ".join(f"%{part}" for part in ("ymd" if YEAR.match(text) else order or ""))
    pattern = pattern.replace("y", "Y") if YEAR.search(text) else pattern
    return dt.datetime.strptime(re.sub(r"\D", " ", text), pattern)


def _date_with_month_name(text: str) -> dt.datetime:
    from dateutil import parser

    def no_zone(name: str | None, offset: int | None) -> None:
        if name or offset:  # dateutil would read GMT+1 as an hour behind, and CET by this machine
            raise ValueError(text)

    if not re.search(r"[A-Za-z]{3}", text):
        raise ValueError(text)
    text = _COLON_AFTER_YEAR.sub(" ", text)
    return parser.parse(text, default=dt.datetime(4, 1, 1), tzinfos=no_zone)  # never this year


def plausible(counts: np.ndarray) -> np.ndarray:
    return np.where((counts >= _FIRST) & (counts < _LAST), counts, NO_TIME).astype(np.int64)


def iso(time: int) -> str | None:
    """A time in ISO 8601, with no more digits than it needs.

    >>> iso(1_772_323_200_250_000), iso(NO_TIME)
    ('2026-03-01T00:00:00.250Z', None)
    """
    if time == NO_TIME:
        return None
    digits = "microseconds" if time % 1000 else "milliseconds" if time % SECOND else "seconds"
    return (_EPOCH + int(time) * _MICROSECOND).isoformat(timespec=digits).replace("+00:00", "Z")


def parse_time(value: Any, zone: str | None = None) -> int:
    """A time that the user gave: ISO 8601, a Unix time or a `datetime`."""
    time = TimeFormat(zone=zone).read(value)
    if time == NO_TIME:
        raise SkelError(f"{value!r} is not a time. Write it as 2026-03-01T08:00:00Z.")
    return time


def parse_duration(value: str | dt.timedelta) -> int:
    """A duration that the user gave, in microseconds.

    >>> parse_duration("1h30m") // SECOND
    5400
    """
    if isinstance(value, dt.timedelta):
        return value // _MICROSECOND
    text = str(value).strip().lower()
    if not text or _DURATION.sub("", text):
        raise SkelError(f"{value!r} is not a duration. Write it as 30s, 5m, 1h30m or 7d.")
    parts = _DURATION.findall(text)
    return round(sum(float(n) * (dt.timedelta(**{_UNITS[u]: 1}) / _MICROSECOND) for n, u in parts))
