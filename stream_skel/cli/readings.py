"""A table's rows on their way to a pipeline, and what is said about those that it refuses."""

import errno
import os
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stream_skel.cli.display import note
from stream_skel.cli.flags import as_flags
from stream_skel.errors import SkelError

if TYPE_CHECKING:
    from stream_skel.files import Table
    from stream_skel.readings import Batch, Refusal, Schema

_SHOWN = 20


def _fault(name: str, path: Path, replaced: bool) -> int | None:
    """The errno that writing would meet. A `replaced` file is first written under another name."""
    if path.is_dir():
        return errno.EISDIR
    if Path(name).exists() and not replaced:
        return None if os.access(name, os.W_OK) else errno.EACCES
    if not path.parent.is_dir():
        return errno.ENOENT
    return None if os.access(path.parent, os.W_OK) else errno.EACCES


def check_outputs(
    inputs: Sequence[str], outputs: Sequence[str | None] = (), model: str | None = None
) -> None:
    """Refuse, before any work, an output that is unwritable or would overwrite a file in use."""
    taken = {Path(name).resolve(): name for name in inputs}
    for name in (name for name in [model, *outputs] if name is not None):
        if name in ("", "-"):
            raise SkelError(f"An output cannot be called {name!r}. Name a file.")
        path = Path(name).resolve()
        if path in taken and not path.is_char_device():
            raise SkelError(
                f"Writing to {name} would overwrite {taken[path]}. Choose another name."
            )
        if name == model and Path(name).exists() and not (path.is_file() or path.is_dir()):
            raise SkelError(f"{name} is a device or a pipe, and cannot hold a model. Name a file.")
        if number := _fault(name, path, replaced=name == model):
            raise OSError(number, os.strerror(number), name)
        taken[path] = name


def source_name(word: str) -> str:
    """An argument as a pipeline spells the source."""
    from stream_skel.readings import spelling

    try:
        return spelling.source(word)
    except SkelError as error:
        raise ArgumentTypeError(str(error)) from None


def read_whole(
    table: "Table", schema: "Schema", advance: Callable[[float], None] = lambda _: None
) -> "Batch":
    """All of a table's rows as one batch of whole readings."""
    from stream_skel.readings.gathering import as_readings

    def batches() -> Iterator["Batch"]:
        batch = None
        for batch in table.batches(schema):
            yield batch
            advance(table.done)
        if batch is None:
            raise SkelError(f"{table.name} has no rows. Give a file with readings.")

    return as_readings(schema, batches())


class Refusals:
    """Names the first refused rows on standard error, and counts them all."""

    def __init__(self, table: "Table") -> None:
        self._table = table
        self.count = 0

    def add(self, batch: "Batch", row: int, refusal: "Refusal") -> dict[str, Any]:
        assert batch.lines is not None
        line = int(batch.lines[row])
        message = f"{self._table.where(line)}: {as_flags(refusal.message)}"
        self.count += 1
        if self.count <= _SHOWN:
            note(f"Refused {message}")
        return {"line": line, "reason": refusal.reason, "message": message}

    def sum_up(self) -> None:
        if self.count > _SHOWN:
            note(f"Refused {self.count:,} rows in all; only the first {_SHOWN} are named above.")
