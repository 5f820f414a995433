"""What an MQTT topic says about a reading: its source and, for a bare number, its sensor."""

import re

import msgspec

from stream_skel.errors import SkelError
from stream_skel.pipeline.encoding import encode
from stream_skel.readings import Schema
from stream_skel.service.dead_letters import QUOTED_BYTES
from stream_skel.service.local.journal import MAX_BYTES, Message

_FILTER = re.compile(r"(?:(?:\+|[^+#/\0]*)/)*(?:\+|#|[^+#/\0]*)")
_SHARED = re.compile(r"^\$share/[^/]+/")
"""What a shared subscription puts before its filter."""
_JSON_NUMBER = re.compile(rb"\s*-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?\s*")


def check(wanted: str) -> None:
    if not wanted or not _FILTER.fullmatch(wanted):
        raise SkelError(
            f"{wanted!r} is not an MQTT filter. Write one such as plant/+/readings, where + is a "
            "whole level, and # may be the last."
        )


def message(wanted: str, topic: str, payload: bytes, timestamp: int, schema: Schema) -> Message:
    """The levels under the wildcards of the filter `wanted` are its key; with none, all are.

    >>> found = message("plant/+/+", "plant/pump-7/flow", b"41.2", 0, Schema(sensors=("flow",)))
    >>> found.key, found.value
    (b'pump-7', b'{"flow":41.2}')
    """
    if len(payload) > MAX_BYTES:  # parsing it could use up the memory, and again at each start
        cause = f"A message on {topic} has {len(payload):,} bytes. Send {MAX_BYTES:,} or fewer."
        return Message(payload[: QUOTED_BYTES + 1], timestamp, refusal=("too_large", cause))
    levels, pattern = topic.split("/"), _SHARED.sub("", wanted).split("/")
    if _JSON_NUMBER.fullmatch(payload):
        sensor, form = levels.pop(), schema.long_form
        fields = {form.tags[0]: sensor} if form else {}
        payload = encode(fields | {form.value if form else sensor: msgspec.Raw(payload.strip())})
    pattern += pattern[-1:] * len(levels)  # a last # stands for all the rest
    names = [level for level, part in zip(levels, pattern, strict=False) if part in ("+", "#")]
    headers = [("topic", topic.encode())]
    if len(schema.by) == len(names) > 1:
        headers += zip(schema.by, map(str.encode, names), strict=True)
    return Message(payload, timestamp, "/".join(names or levels).encode(), headers)
