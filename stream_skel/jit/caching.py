"""Keeps each kernel's machine code in a file, for later processes.

numba's own cache checks a function against its own source file only, so a caller goes stale when a
callee in another file changes. It also runs whatever it finds, damaged or not. Here the folder is
named after all the sources that a kernel can call, and each file starts with its SHA-256.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import pickle
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, serialize, sigutils
from numba.core.runtime import rtsys

_CALLS = {"policy": ("skeleton",), "live": ("pipeline/normal", "policy")}
"""The other subpackages whose kernels a subpackage's kernels call."""

_CHECKSUM_BYTES = hashlib.sha256().digest_size


@functools.cache
def _folder(subpackage: Path) -> Path | None:
    """The folder for these sources' machine code, or None for a user who has no home."""
    names = ["jit", *_CALLS.get(subpackage.name, ())]
    folders = [*(Path(__file__).parents[1] / name for name in names), subpackage]
    sources = b"".join(p.read_bytes() for folder in folders for p in sorted(folder.glob("*.py")))
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    try:
        name = hashlib.sha256(sources).hexdigest()[:16]
        return Path(root or Path.home() / ".cache", "stream-skel", name)
    except RuntimeError:
        return None


class KernelCache(caching.NullCache):
    """One kernel's files. A file that is missing, damaged or unwritable only costs a compile."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        # Read the sources now: by the first call, an upgrade may have replaced them.
        self._folder = _folder(Path(inspect.getfile(function)).parent)

    def _path(self, signature: Any, context: Any) -> Path | None:
        versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        arguments = tuple(map(str, sigutils.normalize_signature(signature)[0]))
        key = repr((arguments, context.codegen().magic_tuple(), versions)).encode()
        name = f"{self._name}-{hashlib.sha256(key).hexdigest()[:16]}"
        return self._folder and self._folder / name

    def load_overload(self, signature: Any, context: Any) -> Any:
        path = self._path(signature, context)
        try:
            stored = path.read_bytes() if path else b""
        except OSError:
            return None
        checksum, body = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(body).digest() != checksum:
            return None
        # numba would load all that it needs to compile, which takes a fifth of a second.
        rtsys.initialize(context)
        return compiler.CompileResult._rebuild(context, *pickle.loads(body))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = self._path(signature, compiled.target_context)
        # Dynamic globals are addresses in this process.
        if path is None or compiled.library.has_dynamic_globals:
            return
        body = serialize.dumps(compiled._reduce())
        draft = path.with_name(f".{secrets.token_hex(8)}.part")
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(hashlib.sha256(body).digest() + body)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
