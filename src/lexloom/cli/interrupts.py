"""Makes SIGTERM and SIGHUP stop a command as Ctrl-C does, so that all get the same clean-up."""

import signal
from contextlib import AbstractContextManager

from lexloom.signals import STOP_SIGNALS, handled


class _Stopped(KeyboardInterrupt):
    number = 0


def _stop(number: int, frame: object) -> None:
    stopped = _Stopped()
    stopped.number = number
    raise stopped


def signals_as_interrupts() -> AbstractContextManager[None]:
    # A signal that is ignored, as under nohup, stays so.
    return handled([n for n in STOP_SIGNALS if signal.getsignal(n) == signal.SIG_DFL], _stop)


def exit_code(interrupt: KeyboardInterrupt) -> int:
    """128 plus the signal's number, as a shell reports it."""
    return 128 + getattr(interrupt, "number", signal.SIGINT)
