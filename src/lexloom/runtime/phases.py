"""Lets threads share steps of a few microseconds without leaving compiled code.

Work comes in numbered phases of a fixed number of shards, and a phase opens once the one before
is done. A thread prefers its own shard but takes any that is free. So the result depends only on
the number of shards, and a thread that gets no core holds nobody up.
"""

import sys

import numpy as np
from numba import types

from lexloom.runtime.intrinsics import atomic_add, atomic_load, atomic_max
from lexloom.runtime.kernel import kernel

_yield_core = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)
_LINE = 16  # Counters this far apart never share a cache line.
_SPINS = 20_000  # About 20 microseconds, after which waiting costs more than a system call.


def new_board(shards: int) -> np.ndarray:
    """The count of finished shards, then the next unclaimed phase of each shard."""
    return np.zeros(_LINE * (shards + 1), np.int64)


@kernel
def claim(board: np.ndarray, thread: int, phases: int) -> tuple[int, int]:
    """Wait for work, and return its phase and shard. The phase is `phases` when all is done."""
    shards, spins = len(board) // _LINE - 1, 0
    while True:
        phase = atomic_load(board, 0) // shards
        if phase == phases:
            return phase, 0
        for offset in range(shards):
            shard = (thread + offset) % shards
            place = _LINE * (shard + 1)
            if atomic_load(board, place) == phase and atomic_max(board, place, phase + 1) == phase:
                return phase, shard
        spins += shards
        if spins > _SPINS:
            _yield_core()


@kernel
def finish(board: np.ndarray) -> None:
    atomic_add(board, 0, 1)
