"""One message's bytes to its readings. The result depends on that message alone."""

import functools
import re
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from stream_skel.readings.names import depth, reach
from stream_skel.pipeline.encoding import encode

MAX_ARRAY = 5_000
MAX_DEPTH = 500
"""Well under the recursion limit, so that a refusal does not depend on the caller's stack."""

_PLAIN = {float, type(None)}
_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\]|\\.)*+"?|NaN|Infinity', re.DOTALL)
_CONSTANTS = {b"NaN": b"null", b"Infinity": b"1e999"}
_TOO_DEEP = ("too_large", f"The message nests over {MAX_DEPTH} deep.")

_decode = msgspec.json.Decoder().decode
_decode_infinities = msgspec.json.Decoder(float_hook=float).decode

Refusals = dict[int, tuple[str, str]]
"""A reason and a sentence, by row."""


class RefusedError(Exception):
    """A whole message is refused. The arguments are a reason and a sentence."""


def _strict(value: bytes) -> bytes:
    """The JSON for NaN and Infinity, which Python's `json` writes though JSON lacks them."""
    return _STRING_OR_CONSTANT.sub(lambda match: _CONSTANTS.get(match[0], match[0]), value)


def elements(array: bytes) -> list[msgspec.Raw]:
    """The text of each reading in an array that has been decoded before."""
    return msgspec.json.decode(_strict(array), type=list[msgspec.Raw])


def _may_be_deep(value: bytes, readings: int) -> bool:
    """Each reading beside the deepest has an opening bracket that adds nothing to the depth."""
    openings = np.count_nonzero(np.frombuffer(value, np.uint8) | 0x20 == ord("{"))  # and "["
    return bool(openings - max(readings - 1, 0) > MAX_DEPTH)


def _document(value: bytes | None) -> dict[str, Any] | list[Any]:
    if value is None:
        raise RefusedError("tombstone", "The message has no value.")
    try:
        try:
            document = _decode(value)
        except msgspec.DecodeError:
            document = _decode_infinities(_strict(value))
    except ValueError as error:
        raise RefusedError("not_json", f"The message is not JSON in UTF-8: {error}.") from None
    except RecursionError:
        raise RefusedError(*_TOO_DEEP) from None
    if not isinstance(document, dict | list):
        raise RefusedError("not_reading", "A message is a JSON object, or an array of them.")
    if isinstance(document, list) and len(document) > MAX_ARRAY:
        many = f"The array has {len(document):,} readings. Send {MAX_ARRAY:,} or fewer."
        raise RefusedError("too_large", many)
    if len(value) > 2 * MAX_DEPTH and _may_be_deep(value, 1) and depth(document) > MAX_DEPTH:
        raise RefusedError(*_TOO_DEEP)
    return document


class Decoder:
    """Gives each reading as a struct: `features` as floats or None, and then `others`.

    The texts in `missing` stand for a missing value.
    """

    def __init__(
        self, features: tuple[str, ...], others: tuple[str, ...], missing: tuple[str, ...]
    ):
        self._features, self._others, self._missing = features, others, missing
        names = [*features, *others]
        keys = {f"field{place}": name for place, name in enumerate(names)}
        kinds = [float | None] * len(features) + [Any] * len(others)
        # msgspec can pick the fields itself unless some are nested, repeated or need escaping.
        flat = len(set(names)) == len(names) and not re.search(r'[."\\\0-\x1f]', "".join(names))
        reading: Any = msgspec.defstruct(
            "Reading",
            [(key, kind, None) for key, kind in zip(keys, kinds, strict=True)],
            rename=keys if flat else None,
            gc=False,
        )
        self._reading = reading
        self._typed = flat and msgspec.json.Decoder(reading | list[reading]).decode

    def decode(self, value: bytes | None, refusals: Refusals, row: int) -> Any:
        """A reading or a list of them. A refused one is noted, the first being at `row`."""
        if self._typed and value:
            try:
                found = self._typed(value)
                if not value.isascii():
                    value.decode()  # msgspec does not look into the fields that it skips
                count = len(found) if type(found) is list else 1
                if len(value) <= 2 * MAX_DEPTH or not (
                    count > MAX_ARRAY or _may_be_deep(value, count)
                ):
                    return found
            except (ValueError, RecursionError):
                pass
        document = _document(value)
        if isinstance(document, dict):
            return next(self._readings([document], refusals, row))
        return list(self._readings(document, refusals, row))

    def _readings(self, objects: list[Any], refusals: Refusals, first: int) -> Iterator[Any]:
        for index, item in enumerate(objects):
            if not isinstance(item, dict):
                refusals[first + index] = ("not_reading", "A reading is a JSON object.")
                item = {}
            values = [reach(item, name) for name in self._features]
            if not _PLAIN.issuperset(map(type, values)):
                values = list(self._numbers(values, refusals, first + index))
            yield self._reading(*values, *(reach(item, name) for name in self._others))

    def _numbers(self, values: list[Any], refusals: Refusals, row: int) -> Iterator[float | None]:
        for name, value in zip(self._features, values, strict=True):
            if isinstance(value, int | float):
                yield float(value if abs(value) < 1e300 else str(value))  # text cannot overflow
                continue
            if value is not None and value not in self._missing:
                shown = encode(value)[:40].decode(errors="ignore")
                refusals.setdefault(
                    row, ("value", f"The feature {name!r} is {shown}, not a number.")
                )
            yield None


decoder = functools.lru_cache(maxsize=8)(Decoder)
