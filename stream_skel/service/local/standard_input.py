"""Rows on standard input, in any format of a file, as messages."""

import contextlib
import io
import select
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from stream_skel.errors import SkelError
from stream_skel.files import Table
from stream_skel.files.text import BLOCK_BYTES
from stream_skel.pipeline.encoding import encode
from stream_skel.readings import Schema
from stream_skel.service.local.inbox import Inbox
from stream_skel.service.local.journal import Message
from stream_skel.service.pace import POLL_SECONDS


class _StoppedError(Exception):
    """The service is stopping. Unlike the input's end, it makes no row of a half-written line."""


class _Stoppable(io.RawIOBase):
    """A stream that is read until a stop, and then for what had been written by then."""

    def __init__(self, descriptor: int, stop: threading.Event) -> None:
        self._file, self._stop = io.FileIO(descriptor, closefd=False), stop
        self._since_stop = 0

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._file.fileno()

    def readinto(self, buffer: Any) -> int:
        # After a stop, no more than a full pipe is read, or a fast writer would never let go.
        while self._since_stop <= BLOCK_BYTES:
            stopping = self._stop.is_set()
            if select.select([self._file], [], [], 0 if stopping else POLL_SECONDS)[0]:
                count = self._file.readinto(buffer) or 0
                self._since_stop += count * stopping
                return count
            if stopping:
                break
        raise _StoppedError


class StandardInput:
    """The `Input` of `--input -`. `opening` opens it as a table, for a model of a given schema."""

    connected = True

    def __init__(
        self,
        opening: Callable[[Schema], contextlib.AbstractContextManager[Table]],
        carry: Sequence[str],
    ) -> None:
        if sys.platform == "win32":  # whose `select` takes no pipes
            raise SkelError("On Windows, a service cannot read standard input. Give --mqtt.")
        if sys.stdin is None:
            raise SkelError("Standard input is closed. Pipe readings into it.")
        self._opening, self._carry = opening, carry

    def run(self, inbox: Inbox, schema: Callable[[], Schema]) -> None:
        usual, stream = sys.stdin, io.BufferedReader(_Stoppable(sys.stdin.fileno(), inbox.stop))
        sys.stdin = io.TextIOWrapper(stream)
        try:
            with contextlib.suppress(_StoppedError):
                if stream.peek(1):
                    self._read(inbox, schema())
        finally:
            sys.stdin = usual

    def _read(self, inbox: Inbox, schema: Schema) -> None:
        with self._opening(schema) as table:
            for rows in table.messages(schema, self._carry):
                now = time.time_ns() // 1_000_000
                inbox.add(
                    [
                        Message(encode(row), now)
                        if isinstance(row, dict)
                        else Message(None, now, refusal=(row[0], f"{table.where(line)}: {row[1]}"))
                        for row, line in rows
                    ]
                )
                inbox.wait_for_room()
