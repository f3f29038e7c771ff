"""Operations that Numba has no name for. Only kernels can call these."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

BLOCK = 32

# Callers leave out an intrinsic's first parameter, which its annotations cannot say.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic


def item_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching item `index` of the flattened array. An index out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = item_pointer(context, builder, signature, arguments)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading_into_all_caches = [cgutils.int32_t(flag) for flag in (0, 3, 1)]
        pointer = builder.bitcast(pointer, cgutils.voidptr_t)
        builder.call(function, [pointer, *for_reading_into_all_caches])

    return types.void(array, types.int64), generate


@intrinsic
def copy_block(typing: Any, source: Any, start: Any, target: Any, place: Any) -> Any:
    """Copy BLOCK items of 4 bytes. Where both arrays have room, it beats a loop of any length."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = [
            context.make_array(signature.args[at])(context, builder, arguments[at]).data
            for at in (0, 2)
        ]
        here, there = builder.gep(data[0], [arguments[1]]), builder.gep(data[1], [arguments[3]])
        cgutils.raw_memcpy(builder, there, here, cgutils.intp_t(BLOCK), 4)

    return types.void(source, types.int64, target, types.int64), generate


def _atomic(operation: str) -> Callable[..., Any]:
    @intrinsic
    def change(typing: Any, array: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer = item_pointer(context, builder, signature, arguments)
            return builder.atomic_rmw(operation, pointer, arguments[2], "seq_cst")

        return types.int64(array, types.int64, types.int64), generate

    return change


# Each changes an item as one step that all threads see in order, and returns its old value.
atomic_add, atomic_max = _atomic("add"), _atomic("max")


@intrinsic
def atomic_load(typing: Any, array: Any, index: Any) -> Any:
    """Read an item that another thread may be changing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = item_pointer(context, builder, signature, arguments)
        return builder.load_atomic(pointer, "acquire", 8)

    return types.int64(array, types.int64), generate


@intrinsic
def as_matrix(typing: Any, array: Any, rows: Any, columns: Any) -> Any:
    """The start of a contiguous array, seen as a matrix. `reshape` would need Numba's runtime."""
    matrix = types.Array(array.dtype, 2, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        view = context.make_array(matrix)(context, builder)
        strides = [builder.mul(arguments[2], source.itemsize), source.itemsize]
        populate_array(view, source.data, arguments[1:], strides, source.itemsize, None)
        return view._getvalue()

    return matrix(array, types.int64, types.int64), generate


@intrinsic
def index_each(typing: Any, arrays: Any, index: Any) -> Any:
    """A named tuple of arrays, or of such tuples, with `[index]` taken of every array."""

    def typed(kind: Any) -> Any:
        if isinstance(kind, types.Array):
            return typing.resolve_function_type(operator.getitem, (kind, index), {}).return_type
        return types.BaseTuple.from_types([*map(typed, kind)], kind.instance_class)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def take(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                getitem = context.get_function(operator.getitem, typed(kind)(kind, index))
                return getitem(builder, [value, arguments[1]])
            items = map(take, kind, cgutils.unpack_tuple(builder, value))
            return context.make_tuple(builder, typed(kind), [*items])

        return take(arrays, arguments[0])

    return typed(arrays)(arrays, index), generate


@intrinsic
def float_from_bits(typing: Any, bits: Any) -> Any:
    """Read 32 bits as a float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.FloatType())

    return types.float32(types.int32), generate


@intrinsic
def trailing_zeros(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def larger(typing: Any, first: Any, second: Any) -> Any:
    """The maximum of two float32 values, in a form that lets a loop over it vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType()] * 2)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.maxnum.f32")
        return builder.call(function, arguments, fastmath=("nnan", "nsz"))

    return types.float32(types.float32, types.float32), generate


@intrinsic
def use_widest_vectors(typing: Any) -> Any:
    """Let the calling kernel's loops use 512-bit vectors, which LLVM avoids unasked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        # llvmlite's own `add` knows only the attributes that have no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), generate
