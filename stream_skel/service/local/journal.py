"""What is on its way into or out of a served model file, in an SQLite database beside it."""

import contextlib
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from stream_skel.errors import SkelError
from stream_skel.pipeline.commands import Result
from stream_skel.service.commands import Envelope, Received

_BUSY_SECONDS = 60
"""The wait for another program's write, which is short but for a large model on a slow disk."""
MAX_BYTES = 16_777_216
"""The most in one message. About so much is written or read at a time, which bounds the memory."""
_RESULTS_KEPT = 1_000
"""How many commands keep their results: far more than can be awaited at once."""
_SETUP = """
    PRAGMA auto_vacuum = FULL;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS readings (last_offset INTEGER PRIMARY KEY, messages BLOB);
    CREATE TABLE IF NOT EXISTS commands (number INTEGER PRIMARY KEY, id, envelope, result);
    CREATE TABLE IF NOT EXISTS outputs (number INTEGER PRIMARY KEY AUTOINCREMENT, stream, line);
    CREATE TABLE IF NOT EXISTS notes (name PRIMARY KEY, value);
"""


class Message(msgspec.Struct, gc=False, array_like=True):
    """A message from a pipe or MQTT. It has a Kafka message's fields, so both are read alike."""

    value: bytes | None
    timestamp: int
    """When it came, in milliseconds since 1970."""
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes]] = ()
    refusal: tuple[str, str] | None = None
    """Set where the input could make no message of what came."""
    offset: int = 0
    partition: int = 0


def path_of(model: str | os.PathLike[str]) -> Path:
    target = Path(model).resolve()
    return target.with_name(f"{target.name}.journal")


def exists(model: str | os.PathLike[str]) -> bool:
    """Whether a service has run on the model file, so that changes go through its journal."""
    return path_of(model).is_file()


class Journal:
    """The database, for any thread or process. A change is on the disk when its call returns."""

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self._path, self._lock = path_of(model), threading.RLock()
        if not self._path.exists():
            self._path.touch()
            shutil.copymode(model, self._path)  # whoever may change the model may send commands
        with self._using():
            self._database = sqlite3.connect(
                self._path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._database.executescript(_SETUP)

    def close(self) -> None:
        with self._using():
            self._database.close()

    @contextlib.contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OverflowError) as error:
                raise SkelError(
                    f"{self._path} cannot be used ({error}). Check its permissions and the disk. "
                    "If it is damaged, stop the service and delete it; the model stays."
                ) from None

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._using():
            return self._database.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """The changes in the block are made together or not at all."""
        with self._using(), self._database:
            self._run("BEGIN IMMEDIATE")
            yield

    def note(self, name: str, kind: Any) -> Any:
        """A small value that outlasts the process, or None."""
        rows = self._run("SELECT value FROM notes WHERE name = ?", name)
        return msgspec.msgpack.decode(rows[0][0], type=kind | None) if rows else None

    def set_note(self, name: str, value: object) -> None:
        self._run("REPLACE INTO notes VALUES (?, ?)", name, msgspec.msgpack.encode(value))

    @property
    def end(self) -> int:
        """The offset that the next message will get."""
        return self.note("end", int) or 0

    def add_messages(self, messages: list[Message]) -> None:
        with self.transaction():
            for offset, message in enumerate(messages, self.end):
                message.offset = offset
            last = messages[-1].offset
            self._run("INSERT INTO readings VALUES (?, ?)", last, msgspec.msgpack.encode(messages))
            self.set_note("end", last + 1)

    def messages(self, start: int, enough: int) -> list[Message]:
        """The messages from the offset `start` on, until there are `enough` or MAX_BYTES."""
        found, size = list[Message](), 0
        query = "SELECT messages FROM readings WHERE last_offset >= ? ORDER BY last_offset"
        with self._using(), contextlib.closing(self._database.execute(query, [start])) as rows:
            while len(found) < enough and size < MAX_BYTES and (row := rows.fetchone()):
                size += len(row[0])
                found += msgspec.msgpack.decode(row[0], type=list[Message])
        return found

    def drop_messages(self, before: int) -> None:
        self._run("DELETE FROM readings WHERE last_offset < ?", before)

    def add_command(self, envelope: Envelope) -> None:
        self._run("INSERT INTO commands VALUES (NULL, ?, ?, NULL)", envelope.id, envelope.encode())

    def commands(self, after: int) -> list[Received]:
        """The commands that have no result yet, and a number over `after`."""
        query = "SELECT number, id, envelope FROM commands WHERE result IS NULL AND number > ?"
        return [Received.decode(*row) for row in self._run(f"{query} ORDER BY number", after)]

    def set_result(self, number: int, result: Result) -> None:
        packed = msgspec.msgpack.encode(result)
        self._run(
            "UPDATE commands SET envelope = NULL, result = ? WHERE number = ?", packed, number
        )
        self._run("DELETE FROM commands WHERE number <= ?", number - _RESULTS_KEPT)

    def result(self, id: str) -> Result | None:
        rows = self._run("SELECT result FROM commands WHERE id = ? AND result IS NOT NULL", id)
        return msgspec.msgpack.decode(rows[0][0], type=Result) if rows else None

    def add_outputs(self, stream: str, lines: Iterable[bytes]) -> None:
        for line in lines:
            self._run("INSERT INTO outputs VALUES (NULL, ?, ?)", stream, line)

    def outputs(self, stream: str, start: int = 0) -> list[tuple[int, bytes]]:
        """Each line with its number, from the number `start` on."""
        query = "SELECT number, line FROM outputs WHERE stream = ? AND number >= ? ORDER BY number"
        return self._run(query, stream, start)

    def drop_outputs(self, stream: str, before: int) -> None:
        self._run("DELETE FROM outputs WHERE stream = ? AND number < ?", stream, before)
