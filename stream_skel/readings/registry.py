"""Avro and JSON whose schema is in a Confluent-compatible registry.

The schema's id is a prefix of the key or value, or stands in a header of the message. It is a zero
byte and a number, or a one byte and a GUID.
"""

import base64
import io
import json
import re
import urllib.parse
import uuid
from typing import Any

import msgspec

from stream_skel.errors import SkelError
from stream_skel.readings.batch import Refusal
from stream_skel.readings.documents import parse_json

_ID_BYTES = {b"\0": 5, b"\1": 17}  # by the first of them
_TIMEOUT = 5.0  # seconds; the caller tries again
# The login runs to the last @, because generated secrets hold / and + and are pasted unescaped.
_URL = re.compile(r"(https?://)(?:(.*)@)?((?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?(?:/[!-~]*)?)", re.I)
# The registry's own codes for "not found" and "not valid". A proxy's 404 has no such code.
_WILL_NEVER_GIVE = re.compile(rb'"error_code"\s*:\s*(404|422)\d\d\b')


class RegistryUnavailableError(SkelError):
    """A schema cannot be had just now. The message is not at fault, so try it again later."""


class _Reference(msgspec.Struct):
    subject: str
    version: int


class _Entry(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str = "AVRO"
    references: list[_Reference] = []


def _without_default(part: dict[str, Any]) -> dict[str, Any]:
    """A writer's defaults are never used, and fastavro refuses some that a registry accepts."""
    return {key: value for key, value in part.items() if key != "default"}


class Registry:
    """A registry's schemas. An id never changes, so each is kept. `url` may hold a login."""

    def __init__(self, url: str, *, token: str | None = None, cafile: str | None = None) -> None:
        import ssl

        if not (parts := _URL.fullmatch(url.strip())):  # it is not repeated: it may hold a secret
            raise SkelError(
                "The schema registry's address is not a URL. Write it as https://HOST:PORT, or as "
                "https://USER:PASSWORD@HOST:PORT."
            )
        scheme, login, place = parts.groups()
        self.url = scheme + place.rstrip("/")
        # Python's error for a line break in a header would show the header.
        self._authorization = f"Bearer {''.join(token.split())}" if token else None
        if login:
            pair = urllib.parse.unquote_to_bytes(login if ":" in login else f"{login}:")
            self._authorization = f"Basic {base64.b64encode(pair).decode()}"
        self._tls = ssl.create_default_context(cafile=cafile)
        self._schemas: dict[bytes, Any] = {}

    def read_avro(self, schema_id: bytes, body: bytes) -> Any:
        """`body` as its writer's schema describes it, or a Refusal."""
        import fastavro

        try:
            if schema_id not in self._schemas:
                self._schemas[schema_id] = self._parsed(_path_of(schema_id), {})
            holder = fastavro.schemaless_reader(io.BytesIO(body), self._schemas[schema_id], None)
        except RegistryUnavailableError:
            raise
        except Exception as error:  # fastavro has no one error for bad bytes or a bad schema
            cause = f"It cannot be read by {_path_of(schema_id)} of the registry: {error!r}."
            return Refusal("not_avro", cause)
        return holder["value"]  # type: ignore[index, call-overload]

    def _parsed(self, path: str, named: dict[str, Any]) -> Any:
        """The schema as the one field of a record, which is encoded just as the schema is.

        fastavro keeps the referenced types, which `named` gathers, only with a record.
        """
        import fastavro

        entry = self._fetch(path)
        if entry.schema_type != "AVRO":
            raise TypeError(f"it is neither JSON nor Avro, and its schema is {entry.schema_type}")
        for reference in entry.references:  # one that was soft-deleted is still in use
            subject = urllib.parse.quote(reference.subject, safe="")
            self._parsed(f"subjects/{subject}/versions/{reference.version}?deleted=true", named)
        field = {"name": "value", "type": json.loads(entry.schema, object_hook=_without_default)}
        holder = {"type": "record", "name": "StreamSkelHolder", "fields": [field]}
        return fastavro.parse_schema(holder, named)

    def _fetch(self, path: str) -> _Entry:
        import urllib.request  # which would slow every command's start
        from http.client import HTTPException

        request = urllib.request.Request(f"{self.url}/{path}")
        if self._authorization:
            request.add_unredirected_header("Authorization", self._authorization)
        try:
            try:
                with urllib.request.urlopen(request, timeout=_TIMEOUT, context=self._tls) as reply:
                    return msgspec.json.decode(reply.read(), type=_Entry)
            except urllib.error.HTTPError as error:
                with error:
                    if _WILL_NEVER_GIVE.search(error.read()):
                        raise LookupError(f"the registry has no {path}") from None
                raise
        except (OSError, HTTPException, ValueError) as error:
            raise RegistryUnavailableError(
                f"The schema registry at {self.url} did not give {path} ({error}). "
                "Readings wait until it does. Check its address and its login."
            ) from None


def _path_of(schema_id: bytes) -> str:
    if schema_id.startswith(b"\1"):
        return f"schemas/guids/{uuid.UUID(bytes=schema_id[1:])}"
    return f"schemas/ids/{int.from_bytes(schema_id[1:])}"


def _is_possible(schema_id: bytes) -> bool:
    """A number is a positive Java int. A registry answers any other as a failing proxy would."""
    is_whole = len(schema_id) == _ID_BYTES.get(schema_id[:1])
    return is_whole and (schema_id[0] == 1 or int.from_bytes(schema_id[1:], signed=True) > 0)


def parse(data: bytes, registry: Registry | None, schema_id: bytes | None = None) -> Any:
    """A key or a value, or a Refusal. `schema_id` is from its header, if it has one."""
    if schema_id is None:
        if (size := _ID_BYTES.get(data[:1])) is None:
            return parse_json(data)
        schema_id, data = data[:size], data[size:]
    if not _is_possible(schema_id):
        return Refusal("not_json", "It is not JSON, and has no valid id of a schema.")
    may_be_json = data.lstrip().startswith((b"{", b"[", b'"'))  # which needs no schema
    if may_be_json and not isinstance(found := parse_json(data), Refusal):
        return found
    if registry is None:
        return Refusal(
            "not_avro", "It seems to be Avro. Give the `schema_registry` that has its schema."
        )
    return registry.read_avro(schema_id, data)
