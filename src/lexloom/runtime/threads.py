"""Running kernels, which release the interpreter's lock, on several cores."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from itertools import islice
from threading import Lock
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_AHEAD = 4  # Results that a pipeline makes at a time. More would only queue for the consumer.

# The context manager that each worker enters before it runs this thread's tasks.
worker_context: ContextVar[Callable[[], Any]] = ContextVar("worker_context", default=nullcontext)


@functools.cache
def available_cores() -> int:
    """The cores that this process may use, within a container's quota too."""
    try:
        from joblib import cpu_count
    except RuntimeError:  # The main thread has ended, and Python's pools with it.
        return 1
    return int(cpu_count())


def hold_during_fork(lock: Any) -> None:
    """Otherwise a child could inherit it locked, by a thread that the child does not have."""
    if hasattr(os, "register_at_fork"):
        release = lock.release
        os.register_at_fork(before=lock.acquire, after_in_parent=release, after_in_child=release)


@functools.cache
def _pool(process: int) -> futures.Executor:
    """One pool a process, since a forked child inherits none of its parent's threads."""
    return futures.ThreadPoolExecutor(available_cores(), thread_name_prefix="lexloom")


def run_tasks(
    function: Callable[[Task], Result], tasks: Sequence[Task], threads: int | None
) -> list[Result]:
    """Map `function` over `tasks`, in order. The caller works too, so nesting cannot deadlock."""
    if len(tasks) < 2 or threads == 1:
        return [function(task) for task in tasks]
    results: list[Any] = [None] * len(tasks)
    indices = list(range(len(tasks)))
    waiting = iter(indices)

    def work(context: Callable[[], Any]) -> None:
        try:
            with context():
                for index in waiting:
                    results[index] = function(tasks[index])
        finally:
            indices.clear()  # After an error or Ctrl-C, the other threads stop as well.

    def assist(number: int, context: Callable[[], Any]) -> None:
        with submitting:  # A failed `submit` may still queue the call, which nobody would wait for.
            is_tracked = number < len(workers)
        if is_tracked:
            work(context)

    workers, submitting = list[futures.Future[None]](), Lock()
    try:
        # Pools close when the main thread ends. A thread that outlives it works alone.
        with submitting, suppress(RuntimeError):
            for number in range(min(threads or available_cores(), len(tasks)) - 1):
                workers.append(_pool(os.getpid()).submit(assist, number, worker_context.get()))
        work(nullcontext)
    finally:
        indices.clear()
        futures.wait(started := [worker for worker in workers if not worker.cancel()])
    for worker in started:
        worker.result()
    return results


def iter_tasks(
    function: Callable[[Task], Result], tasks: Sequence[Task], threads: int
) -> Iterator[Result]:
    """As `run_tasks`, with only a few results for each thread in memory at a time."""
    for start, stop in spans(len(tasks), 16 * threads):
        yield from run_tasks(function, tasks[start:stop], threads)


def run_pipeline(
    make: Callable[[Task], Result],
    use: Callable[[Result], Any],
    tasks: Iterable[Task],
    threads: int,
) -> None:
    """`use(make(task))` for each task in order, while other threads make the next few."""

    def use_all(results: list[Result]) -> None:
        for result in results:
            use(result)

    remaining, made = iter(tasks), list[Any]()
    while group := list(islice(remaining, 1 if threads == 1 else _AHEAD)):
        using: list[Callable[[], Any]] = [functools.partial(use_all, made)] if made else []
        calls = using + [functools.partial(make, task) for task in group]
        made = run_tasks(lambda call: call(), calls, threads)[len(using) :]
    use_all(made)


def spans(length: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(length)` into equal (start, stop) pairs of at most `size`."""
    count = -(-length // size)
    return [(length * part // count, length * (part + 1) // count) for part in range(count)]
