"""Whether a command may write where it was told to."""

import errno
import os
from collections.abc import Sequence
from pathlib import Path

from stream_skel.errors import SkelError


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
    inputs: Sequence[str | None], outputs: Sequence[str | None] = (), model: str | None = None
) -> None:
    """Refuse, before any work, an output that is unwritable or would overwrite a file in use."""
    taken = {Path(name).resolve(): name for name in inputs if name}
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
