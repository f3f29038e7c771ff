"""Compiles kernels before their first call, in several processes, which share the cache.

Numba learns a kernel's types only when it is called, so signatures.json lists the calls that each
task makes. A run compiles kernels as it comes to them, while workers take the largest first. This
module is also the workers' program.
"""

import atexit
import json
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread
from typing import Any

from numba import types

from lexloom.collector import collect_rarely
from lexloom.runtime import cache
from lexloom.runtime.threads import available_cores

Call = list[Any]  # The size of a kernel's code, its name, and then the type of each argument.
Job = tuple[Call, Future[None]]

_MOST_WORKERS = 4  # Each takes 300 MB, and no more can shorten the longest kernel.

_expected: dict[str, int] = {}  # Each task's threads, until a kernel is missing from the cache.
_jobs: list[Job] = []
if hasattr(os, "register_at_fork"):  # A child has no threads to finish its parent's jobs.
    os.register_at_fork(after_in_child=_jobs.clear)


def signatures() -> dict[str, list[Call]]:
    return json.loads(Path(__file__).with_name("signatures.json").read_bytes())


def expect(tasks: Iterable[str], threads: int | None) -> None:
    """If any kernel turns out to be missing from the cache, start on those of these tasks."""
    if all(job.done() for _, job in _jobs):
        _expected.update(dict.fromkeys(tasks, threads or available_cores()))


def wait_for(function: Any, signature: tuple[Any, ...]) -> None:
    """This kernel is missing. Let a worker finish it, or else see that none will start on it."""
    tasks, workers = list(_expected), min(min(_expected.values(), default=1) - 1, _MOST_WORKERS)
    _expected.clear()
    # A pool's processes have the cores in use already.
    if workers and not multiprocessing.parent_process() and cache.writable_folder():
        listed = signatures()
        calls = {json.dumps(call): call for task in tasks for call in listed.get(task, [])}
        _jobs[:] = [(call, Future()) for call in sorted(calls.values(), key=lambda call: -call[0])]
        remaining = iter(_jobs)
        for _ in range(workers):
            Thread(target=_feed_worker, args=[remaining], daemon=True).start()
    name = f"{function.__module__}:{function.__name__}"
    for call, job in _jobs:
        if call[1] == name and resolve(call)[1] == tuple(signature) and not job.cancel():
            job.result()


def finish() -> None:
    """Help the workers with what is left, since they end with this process."""
    for call, job in sorted(_jobs, key=lambda one: one[1].running()):
        if not job.done():
            compile_call(call)


def compile_call(call: Call) -> None:
    kernel, arguments = resolve(call)
    kernel.compile(arguments)


def resolve(call: Call) -> tuple[Any, tuple[Any, ...]]:
    return resolve_name(call[1]), tuple(map(_numba_type, call[2:]))


def _numba_type(described: Any) -> Any:
    """{"module:Class": members} is a tuple, "float32 2 C" an array, and "int64" a number."""
    if isinstance(described, dict):
        [(name, members)] = described.items()
        return types.BaseTuple.from_types([*map(_numba_type, members)], resolve_name(name))
    name, *array = described.split()
    if not array:
        return getattr(types, name)
    return types.Array(getattr(types, name), int(array[0]), array[1], "readonly" in array)


def start_module(name: str, environment: Mapping[str, str], **streams: Any) -> Any:
    """Run a module of lexloom as a process. It imports nothing from the working folder."""
    environment = {**environment, "PYTHONPATH": os.pathsep.join(sys.path)}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE} | streams
    return subprocess.Popen([sys.executable, "-P", "-m", name], env=environment, **pipes)


def _feed_worker(jobs: Iterator[Job]) -> None:
    """If the worker fails, the run compiles what it needs by itself, and shows any error."""
    with suppress(OSError), start_module(__name__, os.environ, stderr=subprocess.DEVNULL) as worker:
        atexit.register(worker.kill)
        for call, job in jobs:
            if job.set_running_or_notify_cancel():
                try:
                    worker.stdin.write(f"{json.dumps(call)}\n".encode())
                    worker.stdin.flush()
                    worker.stdout.readline()
                finally:
                    job.set_result(None)


if __name__ == "__main__":
    collect_rarely()
    for line in sys.stdin:
        compile_call(json.loads(line))
        print(flush=True)
