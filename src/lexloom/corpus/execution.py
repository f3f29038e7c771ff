"""Submits each unfinished shard to an executor: this machine's threads, or a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from concurrent.futures import Executor, Future, as_completed
from contextlib import contextmanager, suppress
from threading import Event, Lock
from typing import Any

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.shards import Shard, Step, run_shard
from lexloom.progress import ProgressDisplay

_AHEAD = 3  # Batches in flight for each spare thread: enough to last while the reader does one.


def run_shards(
    threads: int, scheduler: str | None, progress: bool, step: Step, shards: list[Shard]
) -> list[CorpusCounts]:
    """Each shard's counts."""
    earlier = [shard.finished() for shard in shards]
    pending = [shard for shard, counts in zip(shards, earlier, strict=True) if not counts]
    done, lock = len(shards) - len(pending), Lock()
    records = sum(counts.read for counts in earlier if counts)

    def advance(more_records: int, more_shards: int = 0) -> None:
        nonlocal records, done
        with lock:
            records, done = records + more_records, done + more_shards
        status, share = f"{records:,} records {step.verb}", None
        if len(shards) > 1:
            status, share = f"{done:,} of {len(shards):,} shards done; {status}", done / len(shards)
        display.update(status, share)

    submitting = _on_threads(step, pending, threads, advance)
    if scheduler is not None and pending:
        from lexloom.corpus.cluster import on_cluster

        submitting = on_cluster(step, pending, scheduler)
    with ProgressDisplay(progress) as display, submitting as tasks:
        for task in as_completed(tasks):
            read = task.result().read  # The first error stops the other shards.
            advance(read if scheduler else 0, 1)  # Threads have reported each batch.
    new = iter(tasks)
    return [counts or next(new).result() for counts in earlier]


@contextmanager
def _on_threads(
    step: Step, shards: list[Shard], threads: int, on_progress: Callable[[int], None]
) -> Iterator[list[Future[CorpusCounts]]]:
    """One thread reads and writes a shard, and does the batches that no spare thread can take.

    So at most `threads` run, and none waits for a core while it holds the interpreter's lock.
    """
    stop, unfinished, executor = Event(), {shard.output for shard in shards}, None
    alone = len(shards) == 1  # It stays on this thread, where Ctrl-C can end a wait for input.
    with suppress(RuntimeError):  # There are no executors once the main thread has ended.
        executor = futures.ThreadPoolExecutor(max(threads - alone, 1), "lexloom")

    def map_batches(function: Callable[[Any], Any], batches: Iterable[Any]) -> Iterator[Any]:
        """`Executor.map` would read the whole shard ahead."""
        window: deque[Future[Any]] = deque()
        for batch in batches:
            in_flight = sum(not task.done() for task in window) * len(unfinished)
            has_room = in_flight < _AHEAD * (threads - len(unfinished))
            window.append(_submit(executor if has_room else None, function, batch))
            while window and (window[0].done() or len(window) > _AHEAD * threads):
                yield window.popleft().result()
        while window:
            yield window.popleft().result()

    def run(shard: Shard) -> CorpusCounts:
        counts = run_shard(step, shard, stop, on_progress, map_batches)
        unfinished.discard(shard.output)
        return counts

    try:
        yield [_submit(None if alone else executor, run, shard) for shard in shards]
    finally:  # After an error or Ctrl-C, wait only for the threads to delete unfinished files.
        stop.set()
        if executor:
            executor.shutdown(cancel_futures=True)


def _submit(executor: Executor | None, function: Callable[[Any], Any], item: Any) -> Future[Any]:
    """With no executor, or one that has shut down, the call runs on this thread."""
    if executor:
        with suppress(RuntimeError):
            return executor.submit(function, item)
    future: Future[Any] = Future()
    future.set_result(function(item))
    return future
