"""Submits each unfinished shard to an executor: this machine, or a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event, Lock

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.parts import join_parts, plan_parts
from lexloom.corpus.shards import Shard, Step, run_shard, scratch_folder
from lexloom.corpus.threads import thread_pool
from lexloom.corpus.workers import worker_pool
from lexloom.progress import ProgressDisplay
from lexloom.storage.atomic import is_stream

# Input for each process. Starting one takes about as long as filtering this much.
_PROCESS_BYTES = 2**25
_FEWEST_SHARES = 4  # Of that size. A smaller job is over sooner on threads.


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

    submitting = _on_this_machine(step, pending, threads, advance)
    if scheduler is not None and pending:
        from lexloom.corpus.cluster import on_cluster

        submitting = on_cluster(step, pending, scheduler)
    with ProgressDisplay(progress) as display, submitting as tasks:
        for task in as_completed(tasks):
            read = task.result().read  # The first error stops the other shards.
            advance(read if scheduler else 0, 1)  # This machine reports as it goes.
    new = iter(tasks)
    return [counts or next(new).result() for counts in earlier]


@contextmanager
def _on_this_machine(
    step: Step, shards: list[Shard], threads: int, on_progress: Callable[[int], None]
) -> Iterator[list[Future[CorpusCounts]]]:
    """A thread looks after each shard, and in a large job hands it or its parts to processes."""
    paths = [source.path for shard in shards for source in shard.sources]
    sizes = [path.stat().st_size for path in paths if path and not is_stream(path)]
    shares = sum(sizes) // _PROCESS_BYTES if len(sizes) == len(paths) else 0
    processes = min(threads, shares) if shares >= _FEWEST_SHARES else 1
    plans = plan_parts(step, shards, processes) if processes > 1 else []
    processes = min(processes, sum(len(parts) or 1 for parts in plans))
    at_once = processes if processes > 1 else min(threads, len(shards)) or 1
    step, stop = replace(step, threads=threads // at_once), Event()

    def run(at: int) -> CorpusCounts:
        if processes < 2:
            return run_shard(step, shards[at], stop, on_progress)
        if not plans[at]:
            return submit(shards[at]).result()
        return join_parts(step, shards[at], plans[at], submit, folder, ahead=2 * processes)

    with ExitStack() as stack:
        if processes > 1:
            folder = Path(stack.enter_context(scratch_folder(shards[0].output)))
        # A lone shard stays on this thread, where Ctrl-C can end a wait for input.
        start = stack.enter_context(thread_pool(at_once if shards[1:] else 0))
        if processes > 1:  # It ends first, since those threads wait for it.
            submit = stack.enter_context(worker_pool(step, processes, folder, stop, on_progress))
        stack.callback(stop.set)  # After an error or Ctrl-C, wait only for drafts to be deleted.
        yield [start(run, at) for at in range(len(shards))]
