"""One writer at a time for a model file, so that no change is lost."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from stream_skel.errors import SkelError

PATIENCE_SECONDS = 5.0
"""Longer than another command takes to change a model, and far shorter than a `run` may."""


@contextlib.contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """The system drops the lock if its holder dies. A thread that holds it may take it again."""
    target = Path(path).resolve()
    if not target.is_file():  # there is nothing to lose
        yield
        return
    marker = target.with_name(f".{target.name[:200]}.lock")
    lock = filelock.FileLock(marker, timeout=PATIENCE_SECONDS, is_singleton=True)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise SkelError(
            f"{path} is in use by another program that will save over it, such as "
            "`stream-skel run -o`. Nothing was changed. Try again when that has ended."
        ) from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            # A waiter notices that the file it has locked is gone. Windows removes it by itself.
            with contextlib.suppress(OSError):
                marker.unlink()
        lock.release()
