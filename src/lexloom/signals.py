"""Keeps the signals that stop a program out of steps that must not be left half done."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

STOP_SIGNALS = [n for n in signal.Signals if n.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def handled(numbers: Iterable[int], handler: Callable[[int, object], None]) -> Iterator[None]:
    """Python runs handlers on the main thread alone, so on another this does nothing."""
    on_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handler) for number in numbers if on_main}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold such a signal back until the block ends, and then let its usual handler have it."""
    received: list[int] = []
    caught = (number for number in STOP_SIGNALS if callable(signal.getsignal(number)))
    with handled(caught, lambda number, _: received.append(number)):
        yield
    if received:
        signal.raise_signal(received[0])
