"""Explicit SIMD: sixteen float32 lanes as one value in registers. Only kernels can use these.

LLVM's auto-vectoriser suits long rows. A classifier's have a column for each label, and most of
their time would go on the scalar remainder loop. A strip is a tuple of adjacent SIMD values.
"""

from typing import Any

from llvmlite import ir
from numba import float32, int64, types, void
from numba.extending import models, register_model

from lexloom.runtime.intrinsics import Array, call, data_pointer, instruction, intrinsic, pointer_to
from lexloom.runtime.kernel import inline

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
# 2**x within 3e-6 for |x| up to 1 / 2, highest power first.
_SERIES = (0.009582856, 0.05590644, 0.24024099, 0.69312419, 1.0)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _LanesType()


def _broadcast(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), None)
    firsts = ir.Constant(ir.VectorType(_INT, LANES), None)
    return builder.shuffle_vector(builder.insert_element(empty, value, _INT(0)), empty, firsts)


def _mask(builder: Any, count: Any) -> Any:
    numbers = ir.Constant(ir.VectorType(_INT, LANES), list(range(LANES)))
    return builder.icmp_signed("<", numbers, _broadcast(builder, builder.trunc(count, _INT)))


def _is_full(builder: Any, count: Any) -> Any:
    """Some processors are slow with masks, so a whole vector goes without one."""
    return builder.icmp_signed(">=", count, count.type(LANES))


def _multiply_add(builder: Any, first: Any, second: Any, total: Any) -> Any:
    return builder.fadd(builder.fmul(first, second, flags=["contract"]), total, flags=["contract"])


def _maximum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


repeat = instruction(_lanes, float32)(_broadcast)
multiply_add = instruction(_lanes, _lanes, _lanes, _lanes)(_multiply_add)
maximum = instruction(_lanes, _lanes, _lanes)(_maximum)


@instruction(_lanes, _lanes, _lanes)
def add(builder: Any, first: Any, second: Any) -> Any:
    return builder.fadd(first, second)


@instruction(float32, _lanes)
def largest_lane(builder: Any, lanes: Any) -> Any:
    name = "llvm.vector.reduce.fmax.v16f32"
    return call(builder, name, ir.FloatType(), [lanes], fastmath=("nnan", "nsz"))


@instruction(float32, _lanes)
def sum_of_lanes(builder: Any, lanes: Any) -> Any:
    name, arguments = "llvm.vector.reduce.fadd.v16f32", [ir.FloatType()(0), lanes]
    return call(builder, name, ir.FloatType(), arguments, fastmath=("reassoc", "nsz"))


@instruction(int64, _lanes)
def positive_lanes(builder: Any, lanes: Any) -> Any:
    """A bit for each lane that is above zero."""
    above = builder.fcmp_ordered(">", lanes, _VECTOR(None))
    return builder.zext(builder.bitcast(above, ir.IntType(LANES)), ir.IntType(64))


@instruction(_lanes, _lanes)
def exp2(builder: Any, powers: Any) -> Any:
    """2**x, for x up to 120. It adds x's nearest integer to the exponent of a polynomial."""
    integers = ir.VectorType(_INT, LANES)
    powers = _maximum(builder, powers, _VECTOR(-100.0))  # Far lower is denormal.
    whole = call(builder, "llvm.rint.v16f32", _VECTOR, [powers])
    rest, series = builder.fsub(powers, whole), _VECTOR(_SERIES[0])
    for coefficient in _SERIES[1:]:
        series = _multiply_add(builder, series, rest, _VECTOR(coefficient))
    exponent = builder.shl(builder.fptosi(whole, integers), integers(23))
    return builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), _VECTOR)


@instruction(_lanes, Array, int64, int64)
def load(builder: Any, array: Any, index: Any, count: Any) -> Any:
    """Up to `count` numbers from `index` of the flattened array, then zeros."""
    pointer = pointer_to(builder, _VECTOR, array, index)
    with builder.if_else(_is_full(builder, count)) as (full, part):
        with full:
            loaded = builder.load(pointer, align=4), builder.block
        with part:
            arguments = [pointer, _INT(4), _mask(builder, count), _VECTOR(None)]
            masked = call(builder, "llvm.masked.load.v16f32.p0", _VECTOR, arguments)
    lanes = builder.phi(_VECTOR)
    lanes.add_incoming(*loaded)
    lanes.add_incoming(masked, masked.parent)
    return lanes


@instruction(void, Array, int64, int64, _lanes)
def store(builder: Any, array: Any, index: Any, count: Any, lanes: Any) -> None:
    """Write up to `count` of the numbers at `index` of the flattened array."""
    pointer = pointer_to(builder, _VECTOR, array, index)
    with builder.if_else(_is_full(builder, count)) as (full, part):
        with full:
            builder.store(lanes, pointer, align=4)
        with part:
            arguments = [lanes, pointer, _INT(4), _mask(builder, count)]
            call(builder, "llvm.masked.store.v16f32.p0", ir.VoidType(), arguments)


def _load_strip(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    array = data_pointer(context, builder, signature.args[0], values[0])
    first, parts = pointer_to(builder, _VECTOR, array, values[1]), range(len(signature.return_type))
    return [builder.load(builder.gep(first, [_INT(part)]), align=4) for part in parts]


@intrinsic
def load_strip(typing: Any, array: Any, index: Any, width: Any) -> Any:
    """`width` numbers from `index` of the flattened array. It is a constant multiple of LANES."""
    if not isinstance(width, types.IntegerLiteral):
        return None  # Numba then asks again, with the constant's value.
    strip = types.UniTuple(_lanes, width.literal_value // LANES)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, strip, _load_strip(context, builder, signature, values))

    return strip(array, int64, width), generate


@intrinsic
def add_to_strip(typing: Any, array: Any, index: Any, scale: Any, strip: Any) -> Any:
    """The strip, plus `scale` times as many numbers from `index` of the flattened array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        scales = _broadcast(builder, values[2])
        sums = [
            _multiply_add(builder, loaded, scales, builder.extract_value(values[3], part))
            for part, loaded in enumerate(_load_strip(context, builder, signature, values))
        ]
        return context.make_tuple(builder, strip, sums)

    return strip(array, int64, float32, strip), generate


@inline
def store_strip(array: Any, index: int, strip: Any) -> None:
    for part, lanes in enumerate(strip):
        store(array, index + part * LANES, LANES, lanes)
