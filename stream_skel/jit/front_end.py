"""Spares numba's front end, which is Python, the work that plain loops over arrays do not need."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from numba import types
from numba.core import typed_passes, untyped_passes

from stream_skel.jit.lanes import Lanes

# These fuse array expressions, and serve `with`, `inline="always"` and `numba.literally`.
_UNUSED = (
    typed_passes.NopythonRewrites,
    untyped_passes.WithLifting,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
)
_FOR_CLOSURES = (untyped_passes.InlineClosureLikes, untyped_passes.MakeFunctionToJitFunction)
# A call with another kind of result may be compiled with reference counts or without.
_PLAIN_RESULTS = (types.Number, types.Boolean, types.NoneType, types.Record, Lanes)
_BUILT_IN = ("_operator", "builtins")

_signatures: dict[Any, Any] = {}


def drop_unused_passes(pipeline: Any, function: Callable[..., Any]) -> None:
    """Each pass walks the whole function, and has it analysed again, even to change nothing."""
    has_closures = any(map(inspect.iscode, function.__code__.co_consts))
    unused = _UNUSED if has_closures else _UNUSED + _FOR_CLOSURES
    pipeline.passes[:] = [entry for entry in pipeline.passes if entry[0] not in unused]


@contextlib.contextmanager
def remembering_signatures() -> Iterator[None]:
    """Type an operator or a builtin once for given arguments. numba would try all of its overloads
    at each use. Its compiler's lock must be held, so that nobody else's function is affected.
    """
    functions: Any = types.functions.BaseFunction
    resolve = functions.get_call_type

    def get_call_type(function: Any, context: Any, args: Any, keywords: Any) -> Any:
        key = function, tuple(args)
        if keywords or getattr(function.typing_key, "__module__", "") not in _BUILT_IN:
            return resolve(function, context, args, keywords)
        signature = _signatures.get(key) or resolve(function, context, args, keywords)
        if isinstance(signature.return_type, _PLAIN_RESULTS):
            _signatures[key] = signature
        return signature

    functions.get_call_type = get_call_type
    try:
        yield
    finally:
        functions.get_call_type = resolve
