"""Lets one kernel call other kernels' machine code, on arrays that it knows only by an address."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    lower_builtin,
    models,
    register_model,
    type_callable,
    unbox,
)

from stream_skel.jit.compiling import kernel, lean
from stream_skel.jit.interpreting import RESULTS, call_python
from stream_skel.jit.lanes import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

_linked: dict[tuple[str, str], Any] = {}


def _address(name: tuple[str, str], result: Any, arguments: tuple[Any, ...]) -> int:
    """A caller asks this when it first reaches the call."""
    _linked[name].compile(arguments)
    compiled = _linked[name].overloads[arguments]
    assert compiled.signature.return_type == result, f"{name} does not return what it says."
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name))


def late(function: F) -> F:
    """A `kernel` that other kernels call `by_address`, and that most runs may never need."""
    return by_address(kernel(function))


def by_address(callee: F) -> F:
    """A module's kernel, for other kernels to call without holding a copy of it.

    A copy would be compiled again, and might round differently. The kernel is compiled when it is
    first reached, so it must be annotated to return None, a float or an int.
    """
    name, returned = (callee.__module__, callee.__name__), RESULTS[callee.__annotations__["return"]]
    _linked[name] = callee

    @functools.wraps(inspect.unwrap(callee))
    def call(*arguments: Any) -> Any:
        return callee(*arguments)

    @type_callable(call)
    def _type(_: Any) -> Any:
        return functools.wraps(call)(lambda *kinds: returned(*map(types.unliteral, kinds)))

    @lower_builtin(call, types.VarArg(types.Any))
    def _lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        api, convention = context.get_python_api(builder), context.call_conv
        label = builder.module.get_unique_name(f"address of {callee.__name__}")
        slot = cgutils.add_global_variable(builder.module, cgutils.intp_t, label)
        slot.linkage, slot.initializer = "internal", cgutils.intp_t(0)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(slot))):
            wanted = name, returned, signature.args
            arguments = [api.unserialize(api.serialize_object(each)) for each in wanted]
            answer = call_python(api, __name__, _address.__name__, arguments)
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
                convention.return_exc(builder)
            builder.store(api.long_as_longlong(answer), slot)
            api.decref(answer)
        kind = convention.get_function_type(signature.return_type, signature.args)
        function = builder.inttoptr(builder.load(slot), kind.as_pointer())
        status, result = convention.call_function(
            builder, function, signature.return_type, signature.args, values
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return cast(F, call)


class _PackedType(types.Opaque):
    """numba's type for a `Packed`, of which a kernel uses only the type of its contents."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents
        super().__init__(f"Packed({contents})")


register_model(_PackedType)(models.OpaqueModel)
unbox(_PackedType)(lambda _, value, __: NativeValue(value))


@intrinsic
def _store(_: Any, room: Any, contents: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        array, size = context.make_array(room)(context, builder, args[0]), args[1].type
        size = cgutils.intp_t(context.get_abi_sizeof(size))
        with builder.if_then(builder.icmp_signed(">=", array.nitems, size)):
            builder.store(args[1], builder.bitcast(array.data, args[1].type.as_pointer()))
        return size

    return types.intp(room, contents), generate


@lean
def _pack(room: np.ndarray, bank: Any, arrays: Any) -> int:
    """Gives the bytes that it needs, and stores nothing in fewer."""
    return int(_store(room, (bank, arrays)))


@intrinsic
def unpack(_: Any, like: Any, address: Any) -> Any:
    """In a kernel: the bank and the arrays of the `Packed` at `address`. `like` is any `Packed`."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = context.get_value_type(like.contents).as_pointer()
        return builder.load(builder.inttoptr(args[1], pointer))

    return like.contents(like, address), generate


class Packed:
    """A bank and nested tuples of arrays and numbers, as machine code takes them. It keeps them
    alive. All that a process packs must have the same types, or a TypeError is raised."""

    _numba_type_: Any = None
    _size = 0

    def __init__(self, bank: Any, arrays: tuple[Any, ...]) -> None:
        if not Packed._size:
            size, dispatcher = _pack(np.empty(0, np.uint8), bank, arrays), cast(Any, _pack)
            dispatcher.disable_compile()
            Packed._numba_type_ = _PackedType(types.Tuple(dispatcher.signatures[0][1:]))
            Packed._size = size
        self._contents, self._room = (bank, arrays), np.empty(Packed._size, np.uint8)
        _pack(self._room, bank, arrays)
        self.address: int = self._room.ctypes.data
