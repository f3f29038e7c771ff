"""Running shards on this machine's cores, in threads, which share one copy of the model."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, as_completed, wait
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.shards import Outcome, Shard, Step, run_shard
from lexloom.datasets.records import Batch

# Batches that wait for each spare thread: enough to keep it busy while the reader scores one.
_AHEAD = 2
_SECONDS_BETWEEN_LOOKS = 0.1


def run_locally(
    step: Step,
    shards: list[Shard],
    threads: int,
    on_progress: Callable[[int], None],
    on_done: Callable[[CorpusCounts], None],
) -> list[CorpusCounts]:
    """Each shard's counts.

    A shard is read and written by one thread. That thread also scores it, but for the batches that
    threads without a shard can take. So no more threads run than there are cores, and none is left
    waiting for a core while it holds the interpreter's lock.
    """
    tasks: SimpleQueue[Any] = SimpleQueue()
    stop, unfinished = Event(), {shard.output for shard in shards}

    def outcome_of(future: Future[Outcome]) -> Outcome:
        """Once the job has stopped, the threads that would have made it may be gone."""
        while not wait([future], _SECONDS_BETWEEN_LOOKS).done:
            if stop.is_set():
                raise CancelledError
        return future.result()

    def in_order(apply: Callable[[Batch], Outcome], batches: Iterable[Batch]) -> Iterator[Outcome]:
        window: deque[Future[Outcome]] = deque()
        for batch in batches:
            future: Future[Outcome] = Future()
            window.append(future)
            if tasks.qsize() < _AHEAD * (threads - len(unfinished)):
                tasks.put((partial(apply, batch), future))
            else:
                future.set_result(apply(batch))
            while window and (window[0].done() or len(window) > (_AHEAD + 1) * threads):
                yield outcome_of(window.popleft())
        while window:
            yield outcome_of(window.popleft())

    def run(shard: Shard) -> CorpusCounts:
        counts = run_shard(step, shard, stop, on_progress, in_order)
        unfinished.remove(shard.output)
        on_done(counts)
        return counts

    if len(shards) == 1 or threads == 1:  # On this thread, where Ctrl-C can end a wait for input.
        with _pool(threads - 1, tasks, stop):
            return list(map(run, shards))
    futures: list[Future[CorpusCounts]] = [Future() for _ in shards]
    for shard, future in zip(shards, futures, strict=True):
        tasks.put((partial(run, shard), future))
    with _pool(threads, tasks, stop):
        for future in as_completed(futures):
            future.result()  # The first error stops the others.
    return [future.result() for future in futures]


@contextmanager
def _pool(size: int, tasks: SimpleQueue[Any], stop: Event) -> Iterator[None]:
    """Threads that run `tasks`. Python's own pools close when the main thread ends."""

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
        yield
    finally:  # After an error or Ctrl-C, wait only for the threads to drop their unfinished files.
        stop.set()
        for _ in workers:
            tasks.put(None)
        for worker in filter(Thread.is_alive, workers):
            worker.join()
