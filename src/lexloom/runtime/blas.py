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
from numba.extending import get_cython_function_address
from threadpoolctl import ThreadpoolController

from lexloom.runtime.intrinsics import as_matrix, intrinsic, use_widest_vectors
from lexloom.runtime.kernel import as_int64, kernel
from lexloom.runtime.vector import ZERO, add_scaled, dot, fill

# Kernels call it by name, not by address, so that they can be cached.
_SGEMM = "lexloom_sgemm"
binding.add_symbol(_SGEMM, get_cython_function_address("scipy.linalg.cython_blas", "sgemm"))

_PLAIN, _TRANSPOSED = ord("N"), ord("T")


@intrinsic
def _sgemm(typing: Any, arguments: Any) -> Any:
    """Takes a tuple of arguments, and passes each by address as Fortran expects."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = []
        for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[0]), strict=True):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            else:
                narrow = types.float32 if isinstance(kind, types.Float) else types.int32
                pointer = cgutils.alloca_once_value(
                    builder, context.cast(builder, value, kind, narrow)
                )
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, shape, _SGEMM), pointers)

    return types.void(arguments), generate


@kernel
def _product(a: np.ndarray, a_form: int, b: np.ndarray, b_form: int, out: np.ndarray) -> None:
    use_widest_vectors()
    rows, columns = out.shape
    inner = a.shape[1] if a_form == _PLAIN else a.shape[0]
    if rows > 1:
        # BLAS reads our rows as columns, so it is asked for out.T = b.T @ a.T.
        sizes = (b_form, a_form, columns, rows, inner)
        _sgemm((*sizes, 1.0, b, b.shape[1], a, a.shape[1], 0.0, out, columns))
        return
    # For one row, BLAS would spend longer copying b than these loops take to read it.
    vector = as_matrix(a, 1, inner)[0]
    if b_form == _TRANSPOSED:
        for column in range(columns):
            out[0, column] = dot(vector, b[column])
    else:
        fill(out[0], ZERO)
        for index in range(inner):
            add_scaled(b[index], vector[index], out[0])


@kernel
def matmul(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out = a @ b, for contiguous float32 matrices."""
    _product(a, as_int64(_PLAIN), b, as_int64(_PLAIN), out)


@kernel
def matmul_at(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out = a.T @ b"""
    _product(a, as_int64(_TRANSPOSED), b, as_int64(_PLAIN), out)


@kernel
def matmul_bt(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out = a @ b.T"""
    _product(a, as_int64(_PLAIN), b, as_int64(_TRANSPOSED), out)


class _Users:
    """How many calls need BLAS on one thread just now, and the counts that it had before."""

    def __init__(self) -> None:
        self.lock, self.count = threading.Lock(), 0
        self.before: list[int] = []


_users = _Users()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: vars(_users).update(vars(_Users())))


@functools.cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_threads(counts: list[int]) -> None:
    for library, count in zip(_libraries(), counts, strict=True):
        # From 3.8 the public setter obeys only the first thread to have called it. Our callers
        # come and go on any thread, and take turns by their own lock.
        getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Our threads split the work, so BLAS must not. The last user to leave restores its setting."""
    with _users.lock:
        if not _users.count:
            _users.before = [library.num_threads for library in _libraries()]
            _set_threads([1] * len(_users.before))
        _users.count += 1
    try:
        yield
    finally:
        with _users.lock:
            _users.count -= 1
            if not _users.count:
                _set_threads(_users.before)
