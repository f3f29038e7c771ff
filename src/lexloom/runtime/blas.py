"""Matrix products for kernels, by the BLAS that SciPy ships."""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import binding
from numba.extending import get_cython_function_address
from threadpoolctl import ThreadpoolController

from lexloom.runtime.intrinsics import as_matrix, sgemm, use_widest_vectors
from lexloom.runtime.kernel import as_int64, kernel
from lexloom.runtime.threads import hold_during_fork, worker_context
from lexloom.runtime.vector import ZERO, add_scaled, dot, fill

# Kernels call it by name, not by address, so that they can be cached.
_SGEMM = get_cython_function_address("scipy.linalg.cython_blas", "sgemm")
binding.add_symbol("lexloom_sgemm", _SGEMM)

_PLAIN, _TRANSPOSED = ord("N"), ord("T")


@kernel
def _product(a: np.ndarray, a_form: int, b: np.ndarray, b_form: int, out: np.ndarray) -> None:
    use_widest_vectors()
    rows, columns = out.shape
    inner = a.shape[1] if a_form == _PLAIN else a.shape[0]
    if rows > 1:
        # BLAS reads our rows as columns, so it is asked for out.T = b.T @ a.T.
        sizes = (b_form, a_form, columns, rows, inner)
        sgemm((*sizes, 1.0, b, b.shape[1], a, a.shape[1], 0.0, out, columns))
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


class _Limit:
    """Holds one library to one thread, from its first user until its last has left."""

    def __init__(self, library: Any) -> None:
        self.library, self.users, self.before = library, 0, 0

    def count(self, change: int) -> None:
        if not self.users:
            self.before = self.library.num_threads
        self.users += change
        # threadpoolctl lets only one thread set OpenBLAS's limit, until that thread is cleared.
        clear = getattr(self.library, "clear_controlling_thread", lambda force: None)
        clear(force=True)
        self.library.set_num_threads(1 if self.users else self.before)
        clear(force=True)


class _ThreadLimit(_Limit, threading.local):
    """For MKL and OpenMP, where each thread has a setting of its own."""


# Guards every call of threadpoolctl, so a fork finds that library's own locks free too.
_LOCK = threading.Lock()
hold_during_fork(_LOCK)


@functools.cache
def _limits(process: int) -> list[_Limit]:
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    scopes = {one: one.info(debugging_info=True)["thread_limit_scope"] for one in libraries}
    return [(_ThreadLimit if scopes[one] == "current_thread" else _Limit)(one) for one in libraries]


def _count_user(change: int) -> None:
    with _LOCK:
        for limit in _limits(os.getpid()):
            limit.count(change)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Our threads split the work, so BLAS must not: here, or in the workers of `run_tasks`."""
    _count_user(1)
    token = worker_context.set(single_threaded_blas)
    try:
        yield
    finally:
        worker_context.reset(token)
        _count_user(-1)
