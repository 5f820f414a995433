"""Saves a model file and its journal as one: after any crash, both or neither have changed.

The model is written to a draft, the journal notes the checkpoint, the draft takes the model's
place, and the journal releases the checkpoint. So a noted checkpoint counts if its draft is gone.
That holds even if another program has changed the model file since.
"""

import shutil
from pathlib import Path

import msgspec

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.pipeline import files
from stream_skel.pipeline.commands import Result
from stream_skel.pipeline.monitor import Monitor
from stream_skel.service.local.journal import Journal

_NOTE = "checkpoint"


class Checkpoint(msgspec.Struct):
    """What has happened since the model file was last saved."""

    offset: int = 0
    """The messages before it have been decided."""
    results: dict[int, Result] = {}
    """The commands' results, by their numbers in the journal."""
    outputs: dict[str, list[bytes]] = {}
    """The lines to publish, by their stream in `outputs`."""


class Checkpoints:
    """Loads and saves the model file. Its user must hold the file's lock."""

    def __init__(self, path: Path, journal: Journal) -> None:
        self._path, self._journal = path, journal
        self._draft = storage.beside(path, "next")
        self._checksum = b""

    def load(self) -> Monitor:
        """Finish or undo a save that was cut short, and give the model."""
        if self._draft.exists():
            self._journal.set_note(_NOTE, None)
            self._draft.unlink()
        self._release()
        self._checksum = storage.checksum_of(self._path)
        return Monitor.load(self._path)

    def save(self, monitor: Monitor, checkpoint: Checkpoint) -> None:
        self._draft.touch()
        shutil.copymode(self._path, self._draft)  # which the write keeps
        with monitor.lock:
            files.write(self._draft, monitor.fleet)
        if storage.checksum_of(self._path) != self._checksum:
            raise SkelError(
                f"{self._path} was replaced while it was being served. Nothing was written over "
                "it. Start again to serve it; next time, use `stream-skel deploy`."
            )
        self._checksum = storage.checksum_of(self._draft)
        self._journal.set_note(_NOTE, checkpoint)
        storage.replace(self._draft, self._path)
        self._release()

    def _release(self) -> None:
        journal = self._journal
        with journal.transaction():
            if checkpoint := journal.note(_NOTE, Checkpoint):
                journal.drop_messages(checkpoint.offset)
                for number, result in checkpoint.results.items():
                    journal.set_result(number, result)
                for stream, lines in checkpoint.outputs.items():
                    journal.add_outputs(stream, lines)
                journal.set_note(_NOTE, None)
