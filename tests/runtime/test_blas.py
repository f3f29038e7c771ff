import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from lexloom.runtime import blas
from lexloom.runtime.blas import matmul, matmul_at, matmul_bt, single_threaded_blas
from lexloom.runtime.threads import run_tasks


@pytest.mark.parametrize("product", [matmul, matmul_at, matmul_bt], ids=["ab", "a.T b", "a b.T"])
def test_products_equal_numpys_whatever_the_output_held(product):
    random = np.random.default_rng(0)
    for rows, inner, columns in itertools.product([1, 2, 37], repeat=3):
        a, b = random.random((rows, inner), "f"), random.random((inner, columns), "f")
        out = np.full((rows, columns), np.nan, "f")
        left, right = a.T if product is matmul_at else a, b.T if product is matmul_bt else b
        product(left.copy(), right.copy(), out)
        assert_allclose(out, a.astype(float) @ b, rtol=1e-5)


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_last_user_to_leave_restores_the_blas_threads():
    with threadpool_limits(2, "blas"):
        before = threads()
        with single_threaded_blas():
            with single_threaded_blas():
                pass
            assert threads() <= {1}
        assert threads() == before


def test_the_limit_holds_whichever_thread_asks():
    def inside():
        with single_threaded_blas():
            return threads()

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        assert inside() <= {1}
        assert pool.submit(inside).result() <= {1}


def test_the_threads_come_back_when_another_thread_leaves_last():
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool, ExitStack() as other:
        before = threads()
        with single_threaded_blas():
            pool.submit(other.enter_context, single_threaded_blas()).result()
        pool.submit(other.close).result()
        assert threads() == before


class PerThreadLibrary(threading.local):
    """Behaves as MKL does."""

    num_threads = 8

    def set_num_threads(self, count):
        self.num_threads = count

    def info(self, debugging_info):
        return {"thread_limit_scope": "current_thread"}


def test_each_worker_holds_a_limit_that_is_per_thread(monkeypatch):
    library, both = PerThreadLibrary(), threading.Barrier(2, timeout=60)
    found = SimpleNamespace(select=lambda user_api: SimpleNamespace(lib_controllers=[library]))
    monkeypatch.setattr(blas, "ThreadpoolController", lambda: found)
    limits = blas._limits.__wrapped__(0)
    monkeypatch.setattr(blas, "_limits", lambda process: limits)

    def setting(task):
        both.wait()
        return library.num_threads

    with single_threaded_blas():
        assert run_tasks(setting, range(2), 2) == [1, 1]
    assert run_tasks(setting, range(2), 2) == [8, 8]
