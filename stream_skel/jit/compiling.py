"""The decorators that make kernels.

A kernel may call only the kernels of its own subpackage and of those that `caching` lists for it.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast, get_origin

import numba

from stream_skel.jit.caching import KernelCache
from stream_skel.jit.optimising import InnerCompiler, KernelCompiler

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered and fused. NaN keeps its meaning, which fastmath=True would take away.
_FAST_MATH = {"reassoc", "contract", "nsz"}

_njit: Any = numba.njit  # its stub lacks the options that are used here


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
    dispatcher: Any = _compile(function, _nrt=allocates, pipeline_class=KernelCompiler)
    dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)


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


def inner(function: F, *, inline: bool = False) -> F:
    """Compile a function that only kernels call and that allocates nothing.

    It needs no entry from Python and no reference counts, so it compiles and runs faster. Its
    machine code is cached as a part of each kernel that calls it. One that takes a named tuple is
    always inlined, since a call would copy the address, shape and strides of each array in it.
    """
    inline |= any(hasattr(hint, "_fields") for hint in function.__annotations__.values())
    options = {"forceinline": inline, "_nrt": False}
    return _compile(function, no_cpython_wrapper=True, pipeline_class=InnerCompiler, **options)


def inlined(function: F) -> F:
    """An `inner` function that each reading calls so often that the calls themselves count."""
    return inner(function, inline=True)
