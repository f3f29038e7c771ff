"""Matrix products for kernels, by the BLAS that SciPy ships."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic
from threadpoolctl import ThreadpoolController

from lexloom.runtime.kernel import kernel, whole

# Kernels call these by name, not by address, so that they can be cached.
for _name in ("sgemm", "sgemv"):
    _address = get_cython_function_address("scipy.linalg.cython_blas", _name)
    binding.add_symbol(f"lexloom_{_name}", _address)

_PLAIN, _TRANSPOSED = ord("N"), ord("T")


def _fortran_routine(name: str) -> Any:
    """Takes a tuple of arguments, and passes each by address as Fortran expects."""

    @intrinsic
    def call(typing: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            pointers = []
            for kind, value in zip(
                arguments, cgutils.unpack_tuple(builder, values[0]), strict=True
            ):
                if isinstance(kind, types.Array):
                    pointer = context.make_array(kind)(context, builder, value).data
                else:
                    narrow = types.float32 if isinstance(kind, types.Float) else types.int32
                    value = context.cast(builder, value, kind, narrow)
                    pointer = cgutils.alloca_once_value(builder, value)
                pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
            shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
            builder.call(cgutils.get_or_insert_function(builder.module, shape, name), pointers)

        return types.void(arguments), generate

    return call


_sgemm, _sgemv = _fortran_routine("lexloom_sgemm"), _fortran_routine("lexloom_sgemv")


@kernel
def _product(a: np.ndarray, a_form: int, b: np.ndarray, b_form: int, out: np.ndarray) -> None:
    # BLAS reads our rows as columns, so it is asked for out.T = b.T @ a.T.
    rows, columns = out.shape
    inner = a.shape[1] if a_form == _PLAIN else a.shape[0]
    if rows == 1:
        _sgemv((b_form, b.shape[1], b.shape[0], 1.0, b, b.shape[1], a, 1, 0.0, out, 1))
    else:
        sizes = (b_form, a_form, columns, rows, inner)
        _sgemm(sizes + (1.0, b, b.shape[1], a, a.shape[1], 0.0, out, columns))  # noqa: RUF005


@kernel
def matmul(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out = a @ b, for contiguous float32 matrices."""
    _product(a, whole(_PLAIN), b, whole(_PLAIN), out)


@kernel
def matmul_at(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out = a.T @ b"""
    _product(a, whole(_TRANSPOSED), b, whole(_PLAIN), out)


@kernel
def matmul_bt(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out = a @ b.T"""
    _product(a, whole(_PLAIN), b, whole(_TRANSPOSED), out)


class _Users:
    def __init__(self) -> None:
        self.lock, self.count = threading.Lock(), 0
        self.limit: Any = None


@functools.cache
def _users(process: int) -> _Users:
    return _Users()


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Our threads split the work, so BLAS must not. The last user to leave restores its setting."""
    users = _users(os.getpid())
    with users.lock:
        if not users.count:
            users.limit = _libraries().limit(limits=1)
        users.count += 1
    try:
        yield
    finally:
        with users.lock:
            users.count -= 1
            if not users.count:
                users.limit.restore_original_limits()
