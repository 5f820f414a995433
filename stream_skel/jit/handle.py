"""Lets kernels take a whole bank as one argument, and read its arrays as attributes.

Passed one by one, each array costs a call 45 ns and its reference counts slow the inner loops. A
bank instead keeps a table with each array's address and shape, and a kernel gets the table's
address. The bank owns the arrays, and replaces them only between kernel calls. The table's last
row starts with the bank's own `id`, by which a kernel hands it back to Python.
"""

from collections.abc import Mapping
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    box,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

TABLE_WIDTH = 4  # a table row: the address, then up to three lengths
_WORD = ir.IntType(64)


class HandleType(types.Type):
    """numba's type for an object whose `__index__` is the address of its table."""

    def __init__(self, layout: Mapping[str, tuple[Any, str]]) -> None:
        self.fields = {
            name: types.Array(kind, len(shape), "C") if shape else kind
            for name, (dtype, shape) in layout.items()
            for kind in [numba.from_dtype(np.dtype(dtype))]
        }
        super().__init__("Bank")


@register_model(HandleType)
class _HandleModel(models.PrimitiveModel):
    def __init__(self, manager: Any, handle: HandleType) -> None:
        super().__init__(manager, handle, _WORD.as_pointer())


@unbox(HandleType)
def _unbox(_: HandleType, owner: Any, unboxer: Any) -> NativeValue:
    word = unboxer.pyapi.long_as_longlong(owner)
    return NativeValue(unboxer.builder.inttoptr(word, _WORD.as_pointer()))


@box(HandleType)
def _box(handle: HandleType, start: Any, boxer: Any) -> Any:
    builder = boxer.builder
    address = builder.load(builder.gep(start, [_WORD(TABLE_WIDTH * len(handle.fields))]))
    owner = builder.inttoptr(address, boxer.pyapi.pyobj)
    boxer.pyapi.incref(owner)
    return owner


@infer_getattr
class _Attributes(AttributeTemplate):
    key = HandleType

    def generic_resolve(self, handle: HandleType, name: str) -> Any:  # type: ignore[override]
        return handle.fields.get(name)


@lower_getattr_generic(HandleType)
def _attribute(context: Any, builder: Any, handle: HandleType, start: Any, name: str) -> Any:
    def word(column: int) -> Any:
        offset = TABLE_WIDTH * list(handle.fields).index(name) + column
        value = builder.load(builder.gep(start, [_WORD(offset)]))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    kind = handle.fields[name]
    if not isinstance(kind, types.Array):
        return builder.inttoptr(word(0), context.get_value_type(kind))
    array = context.make_array(kind)(context, builder)
    shape = [word(1 + axis) for axis in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    context.populate_array(
        array,
        data=builder.inttoptr(word(0), array.data.type),
        shape=cgutils.pack_array(builder, shape),
        strides=cgutils.pack_array(builder, strides),
        itemsize=strides[-1],
        meminfo=None,
    )
    return array._getvalue()
