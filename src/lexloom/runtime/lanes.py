"""Sixteen float32 numbers as one value that stays in registers. Only kernels can use these.

LLVM's own vector loops suit long rows. A classifier's are as wide as it has labels, and most of
their time would go on the leftover columns.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from lexloom.runtime.intrinsics import intrinsic, item_pointer

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_MASK = ir.VectorType(ir.IntType(1), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _LanesType()


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), None)
    firsts = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), None)
    return builder.shuffle_vector(
        builder.insert_element(empty, value, cgutils.int32_t(0)), empty, firsts
    )


def _first(builder: Any, count: Any) -> Any:
    numbers = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), list(range(LANES)))
    return builder.icmp_signed(
        "<", numbers, _repeat(builder, builder.trunc(count, cgutils.int32_t))
    )


@intrinsic
def repeat(typing: Any, value: Any) -> Any:
    return _lanes(types.float32), lambda context, builder, _, values: _repeat(builder, values[0])


@intrinsic
def multiply_add(typing: Any, first: Any, second: Any, total: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        product = builder.fmul(values[0], values[1], flags=["contract"])
        return builder.fadd(product, values[2], flags=["contract"])

    return _lanes(_lanes, _lanes, _lanes), generate


@intrinsic
def load(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """Up to `count` numbers from `index` of the flattened array, then zeros."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.bitcast(
            item_pointer(context, builder, signature, values), _VECTOR.as_pointer()
        )
        out = cgutils.alloca_once(builder, _VECTOR)
        # Some processors have no masks, so a full load goes without.
        with builder.if_else(builder.icmp_signed(">=", values[2], values[2].type(LANES))) as (
            full,
            part,
        ):
            with full:
                builder.store(builder.load(pointer, align=4), out)
            with part:
                kind = ir.FunctionType(_VECTOR, [pointer.type, cgutils.int32_t, _MASK, _VECTOR])
                masked = cgutils.get_or_insert_function(
                    builder.module, kind, "llvm.masked.load.v16f32.p0"
                )
                arguments = [pointer, cgutils.int32_t(4), _first(builder, values[2]), _VECTOR(None)]
                builder.store(builder.call(masked, arguments), out)
        return builder.load(out)

    return _lanes(array, types.int64, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, count: Any, lanes: Any) -> Any:
    """Write up to `count` of the numbers at `index` of the flattened array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = builder.bitcast(
            item_pointer(context, builder, signature, values), _VECTOR.as_pointer()
        )
        with builder.if_else(builder.icmp_signed(">=", values[2], values[2].type(LANES))) as (
            full,
            part,
        ):
            with full:
                builder.store(values[3], pointer, align=4)
            with part:
                kind = ir.FunctionType(
                    ir.VoidType(), [_VECTOR, pointer.type, cgutils.int32_t, _MASK]
                )
                masked = cgutils.get_or_insert_function(
                    builder.module, kind, "llvm.masked.store.v16f32.p0"
                )
                builder.call(
                    masked, [values[3], pointer, cgutils.int32_t(4), _first(builder, values[2])]
                )

    return types.void(array, types.int64, types.int64, _lanes), generate
