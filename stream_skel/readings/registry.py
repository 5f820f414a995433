"""Avro and JSON behind the header of a schema registry: a zero byte and the schema's id."""

import base64
import io
import urllib.parse
from http import HTTPStatus
from typing import Any

import msgspec

from stream_skel.errors import SkelError
from stream_skel.readings.documents import RefusedError, parse_json

_HEADER_BYTES = 5
_TIMEOUT = 5.0  # seconds; the caller tries again
_NO_SUCH_SCHEMA = 40403  # the registry's own code, which a proxy's 404 lacks


class RegistryUnavailableError(SkelError):
    """A schema cannot be had just now. The message is not at fault, so try it again later."""


class _Reference(msgspec.Struct):
    subject: str
    version: int


class _Entry(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str = "AVRO"
    references: list[_Reference] = []


class _Failure(msgspec.Struct):
    error_code: int = 0


class Registry:
    """The schemas of a Confluent-compatible registry. An id never changes, so each is kept.

    A user and password may stand in `url`.
    """

    def __init__(self, url: str, *, token: str | None = None, cafile: str | None = None) -> None:
        import ssl

        parts = urllib.parse.urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise SkelError("A schema registry's address starts with http:// or https://.")
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl().rstrip("/")
        self._authorization = f"Bearer {token}" if token else None
        if parts.username:
            login = urllib.parse.unquote(f"{parts.username}:{parts.password or ''}")
            self._authorization = f"Basic {base64.b64encode(login.encode()).decode()}"
        self._tls = ssl.create_default_context(cafile=cafile) if parts.scheme == "https" else None
        self._schemas: dict[int, tuple[str, Any]] = {}

    def schema(self, number: int) -> tuple[str, Any]:
        """The kind of a schema, and the schema itself if it is Avro."""
        if number not in self._schemas:
            entry = self._fetch(f"schemas/ids/{number}")
            avro = self._avro(entry, {}) if entry.schema_type == "AVRO" else None
            self._schemas[number] = entry.schema_type, avro
        return self._schemas[number]

    def _avro(self, entry: _Entry, named: dict[str, Any]) -> Any:
        import fastavro

        for reference in entry.references:
            subject = urllib.parse.quote(reference.subject, safe="")
            self._avro(self._fetch(f"subjects/{subject}/versions/{reference.version}"), named)
        try:
            return fastavro.parse_schema(msgspec.json.decode(entry.schema), named)
        except (ValueError, fastavro.schema.SchemaParseException) as error:
            raise RefusedError("not_avro", f"Its schema is not valid Avro: {error}.") from None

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
                    body = error.read()
                if error.code == HTTPStatus.NOT_FOUND and _error_code(body) == _NO_SUCH_SCHEMA:
                    raise RefusedError("not_avro", f"The registry has no {path}.") from None
                raise
        except (OSError, HTTPException, msgspec.DecodeError) as error:
            raise RegistryUnavailableError(
                f"The schema registry at {self.url} did not give {path} ({error}). "
                "Readings wait until it does. Check its address and its login."
            ) from None


def _error_code(body: bytes) -> int:
    try:
        return msgspec.json.decode(body, type=_Failure).error_code
    except msgspec.DecodeError:
        return 0


def parse(data: bytes, registry: Registry | None) -> Any:
    """A key or a value, with or without the header. Avro is read with its writer's schema."""
    if not data.startswith(b"\0"):
        return parse_json(data)
    number, body = int.from_bytes(data[1:_HEADER_BYTES]), data[_HEADER_BYTES:]
    if not body or not number:  # ids start at 1
        raise RefusedError("not_json", "It starts with a zero byte, but has no schema's id.")
    if registry is None:
        try:
            return parse_json(body)
        except RefusedError:
            raise RefusedError(
                "not_avro", "It seems to be Avro. Give the `schema_registry` that has its schema."
            ) from None
    kind, schema = registry.schema(number)
    if kind == "JSON":
        return parse_json(body)
    if kind != "AVRO":
        raise RefusedError("not_avro", f"Its schema is {kind}. Send Avro or JSON.")
    import fastavro

    try:
        return fastavro.schemaless_reader(io.BytesIO(body), schema, None)
    except (
        ValueError,
        EOFError,
        LookupError,
        ArithmeticError,
        MemoryError,
        RecursionError,
    ) as error:
        raise RefusedError("not_avro", f"It does not fit schema {number}: {error!r}.") from None
