"""Where compiled code is kept, seen from fresh processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from llvmlite import binding as llvm

import lexloom
from lexloom.runtime import cache
from lexloom.runtime.kernel import bound, kernel

CALLER = """
from callee import step
from lexloom.runtime.kernel import kernel

@kernel
def twice(value):
    return step(step(value))
"""
CALLEE = """
from lexloom.runtime.kernel import inline

@inline
def step(value):
    return value + {}
"""


def run(code, folder, **environment):
    result = subprocess.run(
        [sys.executable, "-B", "-c", code],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": "cache"} | environment,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


CALL = "from caller import twice; print(twice(0), len(twice.stats.cache_hits))"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "kernels").mkdir()
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(1))
    return folder


def test_a_kernel_is_cached_until_a_file_that_it_calls_changes(folder):
    assert run(CALL, folder) == ["2", "0"]
    assert run(CALL, folder) == ["2", "1"]
    (folder / "callee.py").write_text(CALLEE.format(5))
    assert run(CALL, folder) == ["10", "0"]


def test_a_cache_is_used_when_copied_with_new_dates_to_a_read_only_place(folder, tmp_path):
    run(CALL, folder)
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copyfile)
    # Permissions would not stop root.
    read_only = """
import os, sys
def refuse(event, details):
    if event == "os.mkdir" or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
        raise PermissionError
sys.addaudithook(refuse)
"""
    assert run(read_only + CALL, copy) == ["2", "1"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: bytes(4),
        lambda content: content[:-100],
        lambda content: content[:256] + bytes(4096) + content[256 + 4096 :],
    ],
    ids=["emptied", "no payload", "cut short", "a page of zeros"],
)
def test_a_damaged_entry_is_compiled_again(folder, damage):
    run(CALL, folder)
    [file] = folder.glob("cache/twice-*")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(CALL, folder), run(CALL, folder)] == [["2", "0"], ["2", "1"]]


def test_a_new_release_prunes_the_entries_of_others_once(folder):
    older = f"from lexloom.runtime import cache; cache.RELEASE = '0.0.1'; {CALL}"
    run(older, folder)
    stale, foreign = list(folder.glob("cache/*.kernel")), folder / "cache/other.f-3.py311.nbi"
    foreign.touch()
    assert run(CALL, folder) == ["2", "0"]
    assert stale and not any(map(Path.exists, stale)) and foreign.exists()
    assert [run(code, folder)[1] for code in (older, CALL, older)] == ["0", "1", "1"]


def test_kernels_run_when_the_disk_is_full(folder):
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); "
    assert run(full + CALL, folder) == ["2", "0"]
    assert run(CALL, folder) == ["2", "0"]


def test_the_users_cache_folder_stands_in_for_the_packages(folder):
    # A file where a folder belongs stops even root.
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(lexloom.__file__).parent, folder / "lexloom", ignore=ignore)
    (folder / "lexloom/runtime/__pycache__").touch()
    (folder / "no_home").touch()
    for home, hits in [("no_home", "0"), ("home", "0"), ("home", "1")]:
        assert run(CALL, folder, NUMBA_CACHE_DIR="", XDG_CACHE_HOME=home) == ["2", hits]


def test_a_disabled_compiler_is_named(folder):
    code = "import lexloom\ntry: import caller\nexcept lexloom.LexloomError as error: print(error)"
    assert run(code, folder, NUMBA_DISABLE_JIT="1")[-2:] == ["Unset", "NUMBA_DISABLE_JIT."]


@kernel
def product(first, second):
    return first[0] * second[0]


def test_a_bound_kernel_never_takes_one_dtype_for_another():
    for first in (np.float32, np.int64):
        call = bound(product, np.full(1, 3, first))
        floats, whole = np.full(1, 2, np.float32), np.full(1, 5, np.int32)
        results = [call(second) for second in (floats, floats, whole, whole, floats)]
        assert results == [6, 6, 15, 15, 6]
        assert [bound(call, second)() for second in (floats, whole)] == [6, 15]
        with pytest.raises(TypeError):
            bound(call, floats)(whole)


def test_a_processor_runs_only_the_levels_whose_features_it_has():
    v3 = ",".join(f"+{feature}" for feature in cache._V3.split())
    v4 = f"{v3},+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl"
    for features, levels in [
        (v4, ["x86-64-v4", "x86-64-v3", "own"]),
        (v4.replace("+avx512bw", "-avx512bw"), ["x86-64-v3", "own"]),
        (v4.replace("+fma", "-fma"), ["own"]),
        ("+neon", ["own"]),
    ]:
        assert [level for _, level, _ in cache.targets("triple", "own", features)] == levels


def test_a_wheels_kernels_are_used_with_an_empty_cache(folder):
    if len(cache.targets("", "", llvm.get_host_cpu_features().flatten())) < 2:
        pytest.skip("This processor has no level that a wheel carries.")
    run(CALL, folder, NUMBA_CACHE_DIR="wheel", NUMBA_CPU_NAME="x86-64-v3", NUMBA_CPU_FEATURES="")
    installed = "from lexloom.runtime import cache; cache._BUNDLED = cache.Path('wheel'); "
    assert run(installed + CALL, folder) == ["2", "1"]
    assert not (folder / "cache").exists()
