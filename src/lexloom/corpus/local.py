"""Running shards on this machine's cores.

Threads are enough: tokenising and scoring, most of the work, let go of the interpreter's lock, and
threads share one copy of the model.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from threading import Event

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.shards import Outcome, Shard, Step, run_shard
from lexloom.datasets.records import Batch

# Batches in flight for each thread: enough that none waits, and the bound on memory.
_AHEAD = 2


def run_locally(
    step: Step, shards: list[Shard], threads: int, on_progress: Callable[[int], None]
) -> Iterator[CorpusCounts]:
    """Yield each shard's counts as it ends.

    A shard is read and written by one thread, and its batches are scored by a pool that all shards
    share. So one large file fills the cores, and so do many small or compressed ones.
    """
    stop = Event()
    if threads == 1:
        yield from (run_shard(step, shard, stop, on_progress) for shard in shards)
        return
    running: set[int] = set()

    def in_order(step: Step, batches: Iterable[Batch]) -> Iterator[Outcome]:
        window: deque[Future[Outcome]] = deque()
        for batch in batches:
            window.append(scorers.submit(step, batch))
            while window and (window[0].done() or len(window) > _AHEAD * threads / len(running)):
                yield window.popleft().result()
        while window:
            yield window.popleft().result()

    def run(index: int) -> CorpusCounts:
        if stop.is_set():
            raise CancelledError
        running.add(index)
        try:
            return run_shard(step, shards[index], stop, on_progress, in_order)
        finally:
            running.remove(index)

    with _pool(threads, stop) as scorers:
        if len(shards) == 1:
            yield run(0)  # On the caller's thread, where Ctrl-C can end a wait for standard input.
            return
        with _pool(threads, stop) as readers:
            for future in as_completed([readers.submit(run, at) for at in range(len(shards))]):
                yield future.result()


@contextmanager
def _pool(threads: int, stop: Event) -> Iterator[ThreadPoolExecutor]:
    """After an error or Ctrl-C, waits only for the threads to drop their unfinished files."""
    pool = ThreadPoolExecutor(threads, thread_name_prefix="lexloom")
    try:
        yield pool
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
