"""If one of these fails after an upgrade, Numba has changed what runtime/intrinsics.py uses."""

import re
from pathlib import Path

import numba
import numpy as np
import pytest

import lexloom
from lexloom.runtime import cache
from lexloom.runtime.intrinsics import KERNEL_OPTIONS, DiskCache, as_matrix, entry_point


def double(values):
    return 2 * values[0]


def test_numba_still_switches_its_runtime_off():
    with pytest.raises(numba.NumbaError, match="NRT"):
        numba.njit(**KERNEL_OPTIONS)(lambda: np.empty(1))()


def test_numba_still_asks_our_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "folders", lambda: [tmp_path])
    for hits in (0, 1):
        compiled = numba.njit(**KERNEL_OPTIONS)(double)
        DiskCache(compiled, lambda *target: "double")
        assert compiled(np.ones(1)) == 2
        assert len(compiled.stats.cache_hits) == hits


def test_numba_still_hands_out_machine_code():
    assert entry_point(numba.njit(double), np.ones(1))(np.full(1, 4.0)) == 8


def test_numba_still_lays_out_arrays_as_we_build_them():
    corner = numba.njit(**KERNEL_OPTIONS)(lambda values: as_matrix(values, 2, 3)[1, 2])
    assert corner(np.arange(9)) == 5


def test_no_other_file_uses_numbas_insides():
    inside = re.compile(r"numba\.(core(?! import event)|np|cpython|misc)|cgutils|make_array|_nrt")
    files = Path(lexloom.__file__).parent.rglob("*.py")
    assert [file.name for file in files if inside.search(file.read_text("utf-8"))] == [
        "intrinsics.py"
    ]
