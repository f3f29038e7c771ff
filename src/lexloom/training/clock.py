"""The clock that a time limit runs on. It stands still while kernels are compiled or loaded."""

import time

from numba.core import event

_compiling = event.TimingListener()
event.register("numba:compiler_lock", _compiling)


def now() -> float:
    return time.monotonic() - (_compiling.duration if _compiling.done else 0)
