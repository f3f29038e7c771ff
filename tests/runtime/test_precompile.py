"""Compiling in worker processes, seen from fresh processes with an empty cache."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

KERNELS = """
from lexloom.runtime.kernel import kernel

@kernel
def first(value):
    return value + 1

@kernel
def second(value):
    return value * 2
"""
# Prints the second kernel's result, whether it came from the cache, and the processes started.
PROGRAM = """
import os, sys, threading, time
from kernels import first, second
from lexloom.runtime import precompile

def start_module(*arguments, start=precompile.start_module, **streams):
    workers.append(start(*arguments, **streams))
    return workers[-1]

workers, precompile.start_module = [], start_module
precompile.signatures = lambda: {{"task": [[0, "kernels:second", "int64"]]}}
precompile.expect(["task"], {threads})
{before}
first(1)
while threading.active_count() > 1 and not precompile._jobs[0][1].running():
    time.sleep(0.01)
{after}
print(second(2), len(second.stats.cache_hits), *(worker.pid for worker in workers))
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(threads=2, before="", after="", cache="cache"):
    Path("kernels.py").write_text(KERNELS)
    Path("program.py").write_text(PROGRAM.format(threads=threads, before=before, after=after))
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    done = subprocess.run([sys.executable, "program.py"], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return list(map(int, done.stdout.split()))


def test_a_worker_compiles_what_a_run_will_need_and_a_full_cache_starts_none():
    result, hits, *workers = run()
    assert (result, hits, len(workers)) == (4, 1, 1)
    assert run() == [4, 1]


@pytest.mark.parametrize("how", [{"threads": 1}, {"cache": "kernels.py/cache"}], ids=str)
def test_no_worker_starts_for_one_thread_or_without_a_cache_to_share(how):
    assert run(**how) == [4, 0]


@pytest.mark.parametrize(
    "how", [{"before": "sys.executable = 'missing'"}, {"after": "workers[0].kill()"}], ids=str
)
def test_a_run_compiles_by_itself_if_its_worker_fails(how):
    assert run(**how)[0] == 4


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
@pytest.mark.parametrize("end", ["sys.exit", "os._exit"])
def test_no_worker_is_left_behind(end):
    [worker] = run(after=f"print(workers[0].pid, flush=True); {end}(0)")
    deadline, command = time.monotonic() + 60, Path(f"/proc/{worker}/cmdline")
    while command.exists() and command.read_bytes():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_after_a_first_training_a_first_prediction_compiles_nothing(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    Path("a.txt").write_text("__label__a red apple\n__label__b blue sky\n" * 20)
    notes = [
        subprocess.run(
            [sys.executable, "-m", "lexloom", *line.split()], capture_output=True, check=True
        ).stderr
        for line in ("train classifier a.txt -o model --threads 2", "predict model --text red")
    ]
    assert [b"Compiling" in text for text in notes] == [True, False]
