"""What one message says in its value, its key and its headers."""

import contextlib
from collections.abc import Sequence
from typing import Any, Protocol

from stream_skel.readings import names
from stream_skel.readings.documents import RefusedError
from stream_skel.readings.registry import Registry, parse


class Message(Protocol):
    value: bytes | None
    key: bytes | None
    headers: Sequence[tuple[str, bytes | None]]
    timestamp: int | None
    """Milliseconds since 1970."""


def _header(message: Message, name: str) -> bytes | None:
    """The last header of this name. Case and spaces may differ, as in a field's name."""
    for header, value in reversed(message.headers or ()):
        if names.folded(header) == names.folded(name) and value is not None:
            return value
    return None


def value_of(message: Message, registry: Registry | None) -> Any:
    """The decoded value. Raises RefusedError."""
    if message.value is None:
        raise RefusedError("tombstone", "The message has no value.")
    return parse(message.value, registry, _header(message, "__value_schema_id"))


def source_field(message: Message, name: str, by: Sequence[str], registry: Registry | None) -> Any:
    """One of the fields `by`, from a header or a key's field of that name, or from a plain key."""
    if (header := _header(message, name)) is not None:
        return header.decode(errors="replace")
    if not message.key:
        return None
    key: Any = message.key.decode(errors="replace")
    schema_id = _header(message, "__key_schema_id")
    if schema_id or key.startswith(("\0", "\1", "{", '"')):
        with contextlib.suppress(RefusedError):
            key = parse(message.key, registry, schema_id)
    if isinstance(key, dict) and "schema" in key:  # Kafka Connect's wrapper
        key = key.get("payload")
    if isinstance(key, dict):
        return names.pick(key, (name,))[0]
    return key if len(by) == 1 and str(key).isprintable() else None
