"""Running kernels, which release the interpreter's lock, on several cores."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


@functools.cache
def available_cores() -> int:
    """The cores that this process may use, within a container's quota too."""
    from joblib import cpu_count

    return int(cpu_count())


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process, since a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(available_cores(), thread_name_prefix="lexloom")


def run_tasks(
    function: Callable[[Task], Result], tasks: Sequence[Task], threads: int | None
) -> list[Result]:
    """Map `function` over `tasks`, in order. The caller works too, so a busy pool is no block."""
    if len(tasks) < 2 or threads == 1:
        return [function(task) for task in tasks]
    results: list[Any] = [None] * len(tasks)
    waiting = list(reversed(range(len(tasks))))

    def work() -> None:
        try:
            while True:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                results[index] = function(tasks[index])
        finally:
            waiting.clear()  # After an error or Ctrl-C, the other threads stop as well.

    extra = min(threads or available_cores(), len(tasks)) - 1
    helpers = [_pool(os.getpid()).submit(work) for _ in range(extra)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


def spans(length: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(length)` into equal (start, stop) pairs of at most `size`."""
    count = -(-length // size)
    return [(length * part // count, length * (part + 1) // count) for part in range(count)]
