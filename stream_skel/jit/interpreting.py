"""Lets a kernel call a plain Python function.

Work that is rare, or mostly matrix products, then costs no compile time and can be written with
numpy. A call costs about 2 µs. numba's `objmode` does the same, but compiles in every process.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

F = TypeVar("F", bound=Callable[..., Any])

RESULTS = {None: types.none, float: types.float64, int: types.int64}
_WRITABLE = 0x200  # CPython's PyBUF_WRITE


def call_python(api: Any, module: str, name: str, arguments: list[Any]) -> Any:
    """Emit `module.name(*arguments)`, which uses up the arguments and is NULL after an error."""
    imported = api.import_module(api.context.insert_const_string(api.builder.module, module))
    result = cgutils.alloca_once_value(api.builder, api.get_null_object())
    with api.builder.if_then(cgutils.is_not_null(api.builder, imported)):
        api.builder.store(api.call_method(imported, name, arguments), result)
    for finished in (imported, *arguments):
        api.decref(finished)
    return api.builder.load(result)


def _as_object(api: Any, kind: Any, value: Any) -> Any:
    """A value for Python. An array is a view of the kernel's own, and must not outlive the call."""
    if not isinstance(kind, types.Array):
        return api.from_native_value(kind, value)
    assert kind.layout == "C"
    builder, array = api.builder, api.context.make_array(kind)(api.context, api.builder, value)
    from_memory = cgutils.get_or_insert_function(
        builder.module,
        cgutils.ir.FunctionType(api.pyobj, [api.cstring, api.py_ssize_t, cgutils.int32_t]),
        "PyMemoryView_FromMemory",
    )
    start, size = (
        builder.bitcast(array.data, api.cstring),
        builder.mul(array.nitems, array.itemsize),
    )
    arguments = [
        api.from_native_value(types.UniTuple(types.intp, kind.ndim), array.shape),
        api.string_from_string(api.context.insert_const_string(builder.module, str(kind.dtype))),
        builder.call(from_memory, [start, size, cgutils.int32_t(_WRITABLE)]),
    ]
    return call_python(api, "numpy", "ndarray", arguments)


def interpreted(function: F) -> F:
    """Let kernels call a module's `function`. Python calls it as usual.

    It takes numbers, banks and contiguous arrays of numbers, and is annotated to return None, a
    float or an int. What it raises passes through the kernel.
    """
    returned = RESULTS[function.__annotations__["return"]]

    @type_callable(function)
    def _type(_: Any) -> Any:
        return functools.wraps(function)(lambda *_: returned)

    @lower_builtin(function, types.VarArg(types.Any))
    def _lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        api = context.get_python_api(builder)
        arguments = [_as_object(api, *pair) for pair in zip(signature.args, values, strict=True)]
        answer = call_python(api, function.__module__, function.__name__, arguments)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
            context.call_conv.return_exc(builder)
        result = api.to_native_value(returned, answer).value
        api.decref(answer)
        return result

    return function
