"""Running shards on this machine's cores, in threads, which share one copy of the model."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, as_completed
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.shards import Mapper, Outcome, Shard, Step, run_shard
from lexloom.datasets.records import Batch

# Batches in flight for each thread: enough that none waits, and the bound on memory.
_AHEAD = 2


def run_locally(
    step: Step,
    shards: list[Shard],
    threads: int,
    on_progress: Callable[[int], None],
    on_done: Callable[[CorpusCounts], None],
) -> list[CorpusCounts]:
    """Each shard's counts.

    A shard is read and written by one thread, and its batches are scored by a pool that all shards
    share. So one large file fills the cores, and so do many small or compressed ones.
    """
    stop = Event()
    running: set[Path] = set()

    def in_order(apply: Callable[[Batch], Outcome], batches: Iterable[Batch]) -> Iterator[Outcome]:
        window: deque[Future[Outcome]] = deque()
        for batch in batches:
            window.append(score(partial(apply, batch)))
            while window and (window[0].done() or len(window) > _AHEAD * threads / len(running)):
                yield window.popleft().result()
        while window:
            yield window.popleft().result()

    def run(shard: Shard, mapper: Mapper = in_order) -> CorpusCounts:
        running.add(shard.output)
        counts = run_shard(step, shard, stop, on_progress, mapper)
        running.remove(shard.output)
        on_done(counts)
        return counts

    if threads == 1:
        return [run(shard, map) for shard in shards]
    with _pool(threads, stop) as score:
        if len(shards) == 1:
            return [run(shards[0])]  # On this thread, where Ctrl-C can end a wait for input.
        with _pool(min(threads, len(shards)), stop) as start:
            futures = [start(partial(run, shard)) for shard in shards]
            for future in as_completed(futures):
                future.result()  # The first error stops the others.
            return [future.result() for future in futures]


@contextmanager
def _pool(size: int, stop: Event) -> Iterator[Callable[[Callable[[], Any]], Future[Any]]]:
    """Gives a function that submits a task. Python's own pools close when the main thread ends."""
    tasks: SimpleQueue[Any] = SimpleQueue()

    def submit(task: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        tasks.put((task, future))
        return future

    def work() -> None:
        for task, future in iter(tasks.get, None):
            try:
                if stop.is_set():
                    raise CancelledError
                future.set_result(task())
            except BaseException as error:
                future.set_exception(error)

    workers = [Thread(target=work, name="lexloom") for _ in range(size)]
    try:
        for worker in workers:
            worker.start()
        yield submit
    finally:  # After an error or Ctrl-C, wait only for the threads to drop their unfinished files.
        stop.set()
        for _ in workers:
            tasks.put(None)
        for worker in filter(Thread.is_alive, workers):
            worker.join()
