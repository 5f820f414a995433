"""Time zones, as an option names them and as they are written after a time of day."""

import datetime as dt
import functools
import re
import zoneinfo

import numpy as np

from stream_skel.errors import SkelError

_QUARTER_HOUR = 900  # seconds; no zone changes its offset within one
_OFFSET = r"[-+]\d\d?(?::?\d\d)?(?!\d)"
_ZONE_AFTER_CLOCK = re.compile(
    rf"""((?:\d:|[ T]\d\d?\.)\d\d(?:[:.,]\d+)*+(?:\ ?(?i:[ap]m))?+)\ ?
    (?:
        (?P<offset>(?:GMT|UTC)?\ ?{_OFFSET}|(?i:z|utc|gmt)\b)
        (?:\ ?(?:\[.*\]|\(.*\)|[A-Z]{{3,5}}\b))?  # a name after an offset adds nothing
        |[\[(]?(?P<name>[A-Z]\w+/[\w/+-]+|[A-Z]{{3,5}}\b)[\])]?
    )""",
    re.VERBOSE,
)
OFFSET_IN_NAME = re.compile(rf"(?:GMT|UTC) ?({_OFFSET})")
"""As in a logger's column `Date Time, GMT-04:00`."""

# Those that stand for one offset in practice. CST, CDT and IST each have several.
_ABBREVIATIONS = {
    **{"WET": "+00", "WEST": "+01", "BST": "+01", "CET": "+01", "CEST": "+02"},
    **{"EET": "+02", "EEST": "+03", "MSK": "+03", "JST": "+09", "KST": "+09"},
    **{"AEST": "+10", "AEDT": "+11", "NZST": "+12", "NZDT": "+13"},
    **{"EST": "-05", "EDT": "-04", "MST": "-07", "MDT": "-06", "PST": "-08", "PDT": "-07"},
}


@functools.lru_cache
def zone_named(name: str | None) -> dt.tzinfo:
    """A zone by its name or its offset. No name means UTC."""
    if name is None:
        return dt.UTC
    try:
        if re.fullmatch(_OFFSET, name):
            offset = re.sub(r"(?<=[-+])(?=\d(:?\d\d)?$)", "0", name)
            return dt.time.fromisoformat(f"00:00{offset}").tzinfo or dt.UTC
        return zoneinfo.ZoneInfo(name)
    except (ValueError, OSError, zoneinfo.ZoneInfoNotFoundError):
        raise SkelError(
            f"There is no time zone {name!r}. Give a `timezone` such as Europe/Berlin or +01:00."
        ) from None


def split_zone(text: str) -> tuple[str, str | None]:
    """A time without its zone or any brackets around it, and that zone's offset or name.

    >>> split_zone("[14 Mar 2026 08:00 GMT+0100]"), split_zone("Sat Mar 14 08:00:00 CET 2026")
    (('14 Mar 2026 08:00', '+0100'), ('Sat Mar 14 08:00:00 2026', 'CET'))
    """
    text = text[1:].removesuffix("]") if text.startswith("[") else text
    if not (match := _ZONE_AFTER_CLOCK.search(text)):
        return text, None
    zone = match["name"] or re.sub(r"[A-Za-z ]", "", match["offset"]) or "+00"
    return text[: match.end(1)] + text[match.end() :], zone


def in_zone(clock: dt.datetime, written: str, given: str | None) -> dt.datetime:
    """`clock` in the zone `written` after it. Raises ValueError if that is unknown or ambiguous.

    An abbreviation means the zone that the user has `given`, unless it is known as another's.
    """
    name = written
    if written.isalpha():
        for fold in (0, 1):
            local = clock.replace(tzinfo=zone_named(given), fold=fold)
            if local.tzname() == written:
                return local
        name = _ABBREVIATIONS.get(written, given or "")
    try:
        return clock.replace(tzinfo=zone_named(name))
    except SkelError:
        raise ValueError(written) from None


def on_wall_clock(times: np.ndarray, name: str | None) -> np.ndarray:
    """Microseconds since 1970, as a clock in that zone shows them."""
    if name is None:
        return times
    zone = zone_named(name)
    quarters, places = np.unique(times // 1_000_000 // _QUARTER_HOUR, return_inverse=True)
    starts = (quarters * _QUARTER_HOUR).astype("datetime64[s]").tolist()
    offsets = [start.replace(tzinfo=dt.UTC).astimezone(zone).utcoffset() for start in starts]
    return times + np.array(offsets, "timedelta64[us]").astype(np.int64)[places]
