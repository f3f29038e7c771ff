"""Threads for what cannot go to other processes, and for waiting on those."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from typing import Any


@contextmanager
def thread_pool(threads: int) -> Iterator[Callable[..., futures.Future[Any]]]:
    """Gives `submit`. With no threads, or once the main thread has ended, it makes the call."""

    def submit(function: Callable[..., Any], *arguments: Any) -> futures.Future[Any]:
        if executor:
            with suppress(RuntimeError):
                return executor.submit(function, *arguments)
        future: futures.Future[Any] = futures.Future()
        future.set_result(function(*arguments))
        return future

    executor = None
    with suppress(RuntimeError):
        executor = futures.ThreadPoolExecutor(threads, "lexloom") if threads else None
    try:
        yield submit
    finally:
        if executor:
            executor.shutdown(cancel_futures=True)


def map_ahead(function: Callable[[Any], Any], items: Iterable[Any], threads: int) -> Iterator[Any]:
    """In order. `Executor.map` would read all the items first."""
    window: deque[futures.Future[Any]] = deque()
    with thread_pool(threads if threads > 1 else 0) as submit:
        for item in items:
            window.append(submit(function, item))
            while window and (window[0].done() or len(window) > 2 * threads):
                yield window.popleft().result()
        yield from (task.result() for task in window)
