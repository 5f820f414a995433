"""JSON text into Python values, by the same rules for a file's line and for a message."""

import re
from typing import Any

import msgspec

from stream_skel.readings.batch import Refusal
from stream_skel.readings.names import depth

MAX_DEPTH = 500
"""Well under the recursion limit, so that a refusal does not depend on the caller's stack."""

_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\]|\\.)*+"?|NaN|Infinity', re.DOTALL)
_CONSTANTS = {b"NaN": b"null", b"Infinity": b"1e999"}

_decode = msgspec.json.Decoder().decode
_lenient = msgspec.json.Decoder(float_hook=float)


def _strict(text: bytes) -> bytes:
    """The JSON for NaN and Infinity, which Python's `json` writes though JSON lacks them."""
    text = text.removeprefix(b"\xef\xbb\xbf")
    return _STRING_OR_CONSTANT.sub(lambda match: _CONSTANTS.get(match[0], match[0]), text)


def _several(text: bytes) -> Any:
    """One value, or an array of the readings on several lines."""
    values = _lenient.decode_lines(text) or _lenient.decode(text)
    if len(values) == 1:
        return values[0]
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def parse_json(text: bytes) -> Any:
    """The value in `text`, or a Refusal."""
    try:
        try:
            value = _decode(text)
        except msgspec.DecodeError:
            value = _several(_strict(text))
        may_be_deep = len(text) > MAX_DEPTH and text.count(b"{") + text.count(b"[") > MAX_DEPTH
        if may_be_deep and depth(value) > MAX_DEPTH:
            raise RecursionError
    except ValueError as error:
        return Refusal("not_json", f"It is not JSON in UTF-8: {error}.")
    except RecursionError:
        return Refusal("too_large", f"It nests over {MAX_DEPTH} deep. Flatten it.")
    return value
