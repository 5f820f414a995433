"""The one way that kernels are compiled and cached.

numba checks a cached function against its own file only, so a caller goes stale when a callee in
another file changes. The cache folder is therefore named after the sources of the kernel's whole
subpackage and of those whose kernels it calls.
"""

import functools
import hashlib
import inspect
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, TypeVar, cast, get_origin

import numba
from numba.core import codegen, compiler

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered and fused. NaN keeps its meaning, which fastmath=True would take away.
_FAST_MATH = {"reassoc", "contract", "nsz"}

_CALLS = {"policy": ("skeleton",)}
"""The other subpackages whose kernels a subpackage's kernels call."""

# numba's stubs lack the settings and options that are used here.
_config: Any = numba.config
_njit: Any = numba.njit


@functools.cache
def _cache_folder(subpackage: Path) -> str | None:
    """A writable folder for these sources' machine code, or None where there is none."""
    names = ["jit", *_CALLS.get(subpackage.name, ())]
    folders = [*(Path(__file__).parents[1] / name for name in names), subpackage]
    sources = b"".join(p.read_bytes() for folder in folders for p in sorted(folder.glob("*.py")))
    try:
        root = _config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(root, "stream-skel", hashlib.sha256(sources).hexdigest()[:16])
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        return None
    return str(folder)


class _Unassembled(codegen.JITCodeLibrary):
    """Code that is only linked into its callers.

    numba would optimise and assemble each function again at every level of calls above it, which
    is two thirds of the compile time.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        # All that numba asks of it is to store a pointer in the machine code, and there is none.
        return SimpleNamespace(set_env=lambda *_: None)


class _LinkOnly(compiler.Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Unassembled(self.state.targetctx.codegen(), "inner")
        return super().define_pipelines()


def _compile(function: F, **options: Any) -> F:
    dispatcher = _njit(fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True, **options)(
        function
    )
    # Otherwise a call with a constant argument compiles its own copy of the function.
    typed_call = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: typed_call(
        tuple(map(numba.types.unliteral, args)), kws
    )
    return cast(F, dispatcher)


def _cached(function: F, *, allocates: bool) -> F:
    folder = _cache_folder(Path(inspect.getfile(function)).parent)
    usual, _config.CACHE_DIR = _config.CACHE_DIR, folder or ""
    try:
        return _compile(function, cache=folder is not None, _nrt=allocates)
    finally:
        _config.CACHE_DIR = usual


def kernel(function: F) -> F:
    """Compile `function` on its first call, and keep the machine code for later processes."""
    return _cached(function, allocates=True)


def lean(function: F) -> F:
    """A `kernel` that allocates nothing, and so counts no references to the rows that it takes."""
    return _cached(function, allocates=False)


def hot(function: F) -> F:
    """A `lean` kernel that Python calls for each reading, always with the same types.

    Its first call puts the machine code's own entry under its name in its module, which saves the
    0.3 µs that numba takes to check the types. Call it as `module.name`. A parameter that is
    `Annotated` with a numba type has that type.
    """
    dispatcher: Any = lean(function)

    def first(*args: Any) -> Any:
        kinds = (
            hint.__metadata__[0] if get_origin(hint) is Annotated else numba.typeof(arg)
            for hint, arg in zip(function.__annotations__.values(), args, strict=False)
        )
        entry = dispatcher.compile(tuple(kinds))
        function.__globals__[function.__name__] = entry
        return entry(*args)

    return cast(F, first)


def inner(function: F) -> F:
    """Compile a function that only kernels call and that allocates nothing.

    It needs no entry from Python and no reference counts, so it compiles and runs faster. Its
    machine code is cached as a part of each kernel that calls it.
    """
    return _compile(function, no_cpython_wrapper=True, _nrt=False, pipeline_class=_LinkOnly)
