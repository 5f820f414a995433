"""Sixteen numbers at a time, for kernels.

LLVM vectorises a loop of unknown length for hundreds of turns, and a row here has about 16. These
intrinsics state the vectors outright; LLVM maps them to whatever registers the processor has.
Nothing checks bounds, so every array that they touch is padded to a multiple of `LANES`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16

intrinsic: Any = extending.intrinsic  # its stub counts the typing context as a caller's argument


class Lanes(types.Type):
    """numba's type for `LANES` numbers of one dtype."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A vector pointer to `array[index]`, which are a call's first two arguments."""
    kind, index_kinds = signature.args[:2]
    index = [
        context.cast(builder, value, index_kind, types.intp)
        for value, index_kind in zip(
            cgutils.unpack_tuple(builder, args[1]), index_kinds, strict=True
        )
    ]
    array = context.make_array(kind)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, context.get_value_type(Lanes(kind.dtype)).as_pointer())


def _splat(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """`value` as `lanes`: a number is repeated, and a vector of floats is converted."""
    vector = context.get_value_type(lanes)
    if kind == lanes:
        return value
    if isinstance(kind, Lanes):
        convert = builder.fptrunc if kind.dtype.bitwidth > lanes.dtype.bitwidth else builder.fpext
        return convert(value, vector)
    zero = ir.IntType(32)(0)
    one = builder.insert_element(
        vector(None), context.cast(builder, value, kind, lanes.dtype), zero
    )
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))


def _call(builder: Any, name: str, result: Any, args: list[Any], **options: Any) -> Any:
    """Call one of LLVM's own functions, whose name ends with the type of its vector."""
    suffix = f"v{LANES}{args[-1].type.element.intrinsic_name}"
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, args, **options)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return Lanes(array.dtype)(array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write lanes, or one number repeated, from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _splat(context, builder, args[2], value, Lanes(array.dtype))
        builder.store(vector, _address(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return types.none(array, index, value), generate


@intrinsic
def zeros(_: Any, array: Any) -> Any:
    """Lanes of zero, of the array's dtype."""
    lanes = Lanes(array.dtype)
    return lanes(array), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of float lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = args[0].type.element
        summed = [element(-0.0), args[0]]
        return _call(builder, "vector.reduce.fadd", element, summed, fastmath=("reassoc",))

    return lanes.dtype(lanes), generate


@intrinsic
def least(_: Any, lanes: Any) -> Any:
    """The least of unsigned lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "vector.reduce.umin", args[0].type.element, [args[0]])

    return lanes.dtype(lanes), generate


@intrinsic
def bits(_: Any, lanes: Any) -> Any:
    """float32 lanes read as uint32, which keeps the order of those that are not negative."""
    unsigned = Lanes(types.uint32)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(unsigned))

    return unsigned(lanes), generate


@intrinsic
def single(_: Any, lanes: Any) -> Any:
    """Float lanes as float32, whose roots and quotients come sooner."""
    narrow = Lanes(types.float32)
    return narrow(lanes), lambda context, builder, _, args: _splat(
        context, builder, args[0], lanes, narrow
    )


def _unary(name: str) -> Any:
    @intrinsic
    def apply(_: Any, lanes: Any) -> Any:
        return lanes(lanes), lambda _, builder, __, args: _call(builder, name, args[0].type, args)

    return apply


def _binary(symbols: list[Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    """Define an operation on lanes and lanes or a number. The result has the first lanes' type."""

    def typer(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, Lanes)), None)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (
            _splat(context, builder, *pair, signature.return_type)
            for pair in zip(args, signature.args, strict=True)
        )
        return emit(builder, a, b)

    for symbol in symbols:
        type_callable(symbol)(lambda _: typer)
        for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(symbol, *kinds)(generate)


def _arithmetic(symbols: list[Any], name: str) -> None:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        if isinstance(a.type.element, ir.IntType):
            return getattr(builder, name)(a, b)
        return getattr(builder, f"f{name}")(a, b, flags=("contract",))

    _binary(symbols, emit)


root = _unary("sqrt")


@intrinsic
def lesser(_: Any, left: Any, right: Any) -> Any:
    """The lesser of two unsigned lanes, lane by lane."""
    return left(left, right), lambda _, builder, __, args: _call(
        builder, "umin", args[0].type, args
    )


_arithmetic([operator.add, operator.iadd], "add")
_arithmetic([operator.sub], "sub")
_arithmetic([operator.mul], "mul")
_arithmetic([operator.truediv], "div")
_binary([operator.and_], lambda builder, a, b: builder.and_(a, b))
_binary([operator.xor], lambda builder, a, b: builder.xor(a, b))
_binary([operator.or_], lambda builder, a, b: builder.or_(a, b))
