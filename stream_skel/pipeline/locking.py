"""One writer at a time for a model file, so that no change is lost."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from stream_skel import storage
from stream_skel.errors import SkelError

PATIENCE_SECONDS = 5.0
"""Longer than another command takes to change a model, and far shorter than a `run` may."""


class InUseError(SkelError):
    """Another program holds the model file."""


@contextlib.contextmanager
def locked(path: str | os.PathLike[str], seconds: float | None = None) -> Iterator[None]:
    """Hold the file, waiting up to `seconds` for it. A thread that holds it may take it again."""
    target = Path(path).resolve()
    if not target.is_file():  # there is nothing to lose
        yield
        return
    with contextlib.ExitStack() as held:
        try:
            marker = storage.beside(target, "lock")
            held.enter_context(
                storage.holding(marker, PATIENCE_SECONDS if seconds is None else seconds)
            )
        except TimeoutError:
            raise InUseError(
                f"{path} is in use by another program that will save over it, such as `stream-skel "
                "serve` or `run -o`. Nothing was changed. Try again when that has ended, or give "
                "a service its new model with `stream-skel deploy`."
            ) from None
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None
        yield
