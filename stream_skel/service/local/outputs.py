"""Takes events and dead letters from the journal to where they are wanted."""

import os
from pathlib import Path

from stream_skel.service.local.journal import Journal
from stream_skel.service.webhook.sending import Entry, Position

EVENTS, DEAD, ALERTS = "events", "dead", "alerts"
"""The journal's streams. The last has the alerts' events again, for the webhook."""


def append(journal: Journal, stream: str, path: Path | None) -> None:
    """Move a stream's lines to the end of a file, each once. With no file, drop them."""
    if not (rows := journal.outputs(stream)):
        return
    text, note = b"".join(line + b"\n" for _, line in rows), f"size before {stream}"
    if path is not None:
        size = path.stat().st_size if path.is_file() else 0
        before = journal.note(note, int)
        if before is not None and before < size and _holds(path, before, text):
            text = text[size - before :]  # a killed service had written the rest
        else:
            journal.set_note(note, size)
        with path.open("ab") as file:  # anew each time, so that the file can be rotated
            file.write(text)
            file.flush()
            if path.is_file():
                os.fsync(file.fileno())
    with journal.transaction():
        journal.drop_outputs(stream, rows[-1][0] + 1)
        journal.set_note(note, None)


def _holds(path: Path, start: int, text: bytes) -> bool:
    """Whether the file, from `start` to its end, is the beginning of `text`."""
    with path.open("rb") as file:
        file.seek(start)
        return text.startswith(file.read(len(text) + 1))


class JournalEvents:
    """The webhook's `EventLog`."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._next = journal, 0

    def open(self) -> dict[int, Position]:
        position = self._journal.note("webhook", Position) or Position(0, 0)
        self._next = position.needed
        return {0: position}

    def read(self) -> list[Entry]:
        entries = [Entry(0, *row) for row in self._journal.outputs(ALERTS, self._next)]
        self._next = entries[-1].offset + 1 if entries else self._next
        return entries

    def save(self, positions: dict[int, Position]) -> None:
        with self._journal.transaction():
            self._journal.set_note("webhook", positions[0])
            self._journal.drop_outputs(ALERTS, positions[0].needed)

    def close(self) -> None:
        """The journal is the transport's to close."""
