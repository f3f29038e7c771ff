"""A spin barrier with work stealing, for steps of a few microseconds inside compiled code.

Work comes in numbered phases of a fixed number of shards, and a phase opens once the one before
is done. A thread prefers its own shard but takes any that is free. So the result depends only on
the number of shards, and a thread that gets no core holds nobody up.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from lexloom.runtime.intrinsics import atomic_add, atomic_load, atomic_max
from lexloom.runtime.kernel import kernel
from lexloom.runtime.threads import run_tasks

_WINDOWS = sys.platform == "win32"
_yield_core = types.ExternalFunction("SwitchToThread" if _WINDOWS else "sched_yield", types.int32())
_sleep: Any = types.ExternalFunction("Sleep" if _WINDOWS else "usleep", types.void(types.int32))
_SLEEP_TIME = 1 if _WINDOWS else 100  # Milliseconds there, microseconds elsewhere.
_SPINS = 20_000  # About 20 microseconds, after which waiting costs more than a system call.
_YIELDS = 5_000  # About a millisecond more, after which the delay of a sleep matters little.

# `board` is the shared state: these two counters, then the next unclaimed phase of each shard.
_FINISHED, _ABORTED = 0, 1
_LINE = 16  # Counters this far apart never share a cache line.


def run_phases(work: Callable[[np.ndarray, int], None], shards: int) -> None:
    """Call `work(board, thread)` on a thread for each shard. If one fails, the others stop."""
    board = np.zeros(_LINE * (shards + 1), np.int64)

    def run_thread(thread: int) -> None:
        try:
            work(board, thread)
        except BaseException:
            board[_ABORTED] = 1
            raise

    run_tasks(run_thread, range(shards), shards)


@kernel
def claim(board: np.ndarray, thread: int, phases: int) -> tuple[int, int]:
    """Wait for work, and return its phase and shard. The phase is `phases` when all is done."""
    shards, spins = len(board) // _LINE - 1, 0
    while True:
        phase = atomic_load(board, _FINISHED) // shards
        if phase == phases or atomic_load(board, _ABORTED):
            return phases, 0
        for offset in range(shards):
            shard = (thread + offset) % shards
            place = _LINE * (shard + 1)
            if atomic_load(board, place) == phase and atomic_max(board, place, phase + 1) == phase:
                return phase, shard
        spins += shards
        if spins > _SPINS + _YIELDS * shards:
            _sleep(_SLEEP_TIME)
        elif spins > _SPINS:
            _yield_core()


@kernel
def finish(board: np.ndarray) -> None:
    atomic_add(board, _FINISHED, 1)
