"""Has the processor fetch memory ahead of its use. A prefetch never faults, and changes nothing."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from stream_skel.jit.handle import HandleType
from stream_skel.jit.lanes import intrinsic

_CACHE_LINE = 64
_TO_READ_DATA = 0, 2, 1  # LLVM's codes: for reading, into the second cache, and not instructions


def _lines(builder: Any, pointer: Any, size: Any) -> None:
    start, codes = (
        builder.bitcast(pointer, cgutils.voidptr_t),
        [*map(cgutils.int32_t, _TO_READ_DATA)],
    )
    shape = ir.FunctionType(ir.VoidType(), [each.type for each in (start, *codes)])
    function = builder.module.declare_intrinsic("llvm.prefetch", [start.type], shape)
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(_CACHE_LINE)) as (at, _):
        builder.call(function, [builder.gep(start, [at]), *codes])


def _fetch(context: Any, builder: Any, kind: Any, value: Any, most: Any) -> None:
    if isinstance(kind, types.Tuple | types.UniTuple):
        for member, each in zip(kind.types, cgutils.unpack_tuple(builder, value), strict=True):
            _fetch(context, builder, member, each, most)
    elif isinstance(kind, HandleType):
        for name, member in kind.fields.items():
            each = context.get_getattr(kind, name)(context, builder, kind, value, name)
            _fetch(context, builder, member, each, most)
    elif isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        size = builder.mul(array.nitems, array.itemsize)
        _lines(
            builder, array.data, builder.select(builder.icmp_signed("<", size, most), size, most)
        )
    elif isinstance(kind, types.Record):
        _lines(builder, value, most.type(kind.size))


@intrinsic
def prefetch(_: Any, contents: Any, most: Any) -> Any:
    """The first `most` bytes of each array in some nested tuples and banks."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        _fetch(context, builder, contents, *args)
        return context.get_dummy_value()

    return types.none(contents, types.intp), generate


@intrinsic
def prefetch_at(_: Any, address: Any, size: Any) -> Any:
    """So many bytes at an address, or of a bank's table of its arrays."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        convert = builder.bitcast if isinstance(address, HandleType) else builder.inttoptr
        _lines(builder, convert(args[0], cgutils.voidptr_t), args[1])
        return context.get_dummy_value()

    return types.none(address, types.intp), generate
