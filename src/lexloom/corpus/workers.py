"""Runs shards in loky's worker processes, which need no `__main__` guard, and in this one."""

import gc
import os
import pickle
import signal
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import Pipe, resource_tracker
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

from lexloom.collector import collect_rarely
from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.shards import Shard, Step, run_shard
from lexloom.corpus.threads import thread_pool

_GRACE_SECONDS = 2  # For a worker to finish its batch and delete its draft.
# No idle threads in each worker, and no imports from whichever folder the job was started in.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}
_worker: dict[str, Any] = {}


@contextmanager
def worker_pool(
    step: Step, processes: int, folder: Path, stop: Event, on_progress: Callable[[int], None]
) -> Iterator[Callable[[Shard], futures.Future[CorpusCounts]]]:
    """This process counts as one. It also runs what the others lose, or all if none can start."""
    pool: Any = None
    starting, working = Lock(), Lock()

    def replace_pool(old: Any) -> None:
        nonlocal pool
        with starting, suppress(Exception):
            if old and pool is old:
                old.shutdown()  # Its other workers must not write on.
            if pool is old and not stop.is_set():
                pool = _started_pool(step, processes - 1, folder / "step", lifeline)

    def run(shard: Shard) -> CorpusCounts:
        if working.acquire(blocking=False):
            try:
                return run_shard(step, shard, stop, on_progress)
            finally:
                working.release()
        with starting:
            used = pool
        try:
            if used:
                on_progress((counts := used.submit(_run_on_worker, shard).result()).read)
                return counts
        except RuntimeError:  # A worker was killed, or Python is shutting down.
            replace_pool(used)
        return run_shard(step, shard, stop, on_progress)

    lifeline, held = Pipe(duplex=False)
    try:
        with lifeline, thread_pool(processes) as submit, held:
            submit(replace_pool, None).result()
            if step.apply:  # Compiles the kernels once, for the workers to find in the cache.
                step.apply(["a text"])
            yield lambda shard: submit(run, shard)
    finally:
        if pool:
            pool.shutdown()


def _started_pool(step: Step, workers: int, file: Path, lifeline: Any) -> Any:
    from joblib import wrap_non_picklable_objects
    from joblib.externals.loky import ProcessPoolExecutor

    # As an argument, a model would be piped to one worker after another.
    file.write_bytes(pickle.dumps(wrap_non_picklable_objects(step, keep_wrapper=False)))
    start = partial(_start_worker, file, lifeline)
    pool = ProcessPoolExecutor(workers, initializer=start, env=_ENVIRONMENT)
    if os.name == "posix":  # Workers inherit the mask, so Ctrl-C is for this process alone.
        resource_tracker.ensure_running()  # Starting it would clear the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    pool.submit(int)
    return pool


def _start_worker(file: Path, lifeline: Any) -> None:
    def watch() -> None:
        """The pipe closes when the job ends or the parent dies."""
        with suppress(EOFError, OSError):
            lifeline.recv()
        _worker["stop"].set()
        time.sleep(_GRACE_SECONDS)
        os._exit(1)

    _worker["stop"] = Event()
    Thread(target=watch, daemon=True).start()
    collect_rarely()
    _worker["step"] = pickle.loads(file.read_bytes())
    gc.freeze()


def _run_on_worker(shard: Shard) -> CorpusCounts:
    return run_shard(_worker["step"], shard, _worker["stop"])
