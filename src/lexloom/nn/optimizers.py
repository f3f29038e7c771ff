"""Plain SGD and AdamW. Each update clears the gradient that it used."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from lexloom.runtime.intrinsics import use_widest_vectors
from lexloom.runtime.kernel import inline, kernel
from lexloom.runtime.vector import ONE, ZERO

MOMENTUM, SMOOTHING, EPSILON = 0.9, 0.999, 1e-8
# Keeps the averages of a unit that never fires away from denormal numbers, which are slow.
_FLOOR = float32(1e-25)


class Step(NamedTuple):
    """One update's settings. Steps count from 1."""

    adaptive: bool
    number: int
    rate: float
    weight_decay: float


class Factors(NamedTuple):
    adaptive: bool
    shrink: float32
    rate: float32
    momentum: float32
    memory: float32
    correction: float32


@kernel
def factors(step: Step, decay: float, idle: int, momentum: float) -> Factors:
    """The constants of an update to values that sat out the last `idle` steps.

    What those steps would have done with a zero gradient is made up for here.
    """
    steps, number = float(idle + 1), float(step.number)
    shrink = float32(max(1 - step.rate * decay, 0.0) ** steps if decay else 1.0)
    if not step.adaptive:
        return Factors(step.adaptive, shrink, float32(step.rate), ZERO, ZERO, ZERO)
    return Factors(
        step.adaptive,
        shrink,
        float32(step.rate / (1 - momentum**number)),
        float32(momentum),
        float32(SMOOTHING**steps),
        float32(1 / math.sqrt(1 - SMOOTHING**number)),
    )


@kernel
def update(
    values: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, by: Factors
) -> None:
    use_widest_vectors()
    if not by.adaptive:
        for index in range(len(values)):
            values[index] = values[index] * by.shrink - by.rate * gradient[index]
            gradient[index] = ZERO
        return
    for index in range(len(values)):
        slope = gradient[index]
        first = by.momentum * mean[index] + (ONE - by.momentum) * slope + _FLOOR
        second = by.memory * square[index] + float32(1 - SMOOTHING) * slope * slope + _FLOOR
        change = first / (np.sqrt(second) * by.correction + float32(EPSILON))
        values[index] = values[index] * by.shrink - by.rate * change
        mean[index], square[index], gradient[index] = first, second, ZERO


class Rows(NamedTuple):
    """A table in training. Only its first `len(mean)` rows are updated at every step."""

    values: np.ndarray
    gradient: np.ndarray
    mean: np.ndarray
    square: np.ndarray
    last_step: np.ndarray

    @classmethod
    def around(cls, values: np.ndarray, steady: int, adaptive: bool) -> "Rows":
        width = values.shape[1] * adaptive
        return cls(
            values,
            np.zeros(values.shape, float32),
            np.zeros((steady, width), float32),
            np.zeros((len(values), width), float32),
            np.zeros(len(values), np.int64),
        )

    def state(self, name: str) -> dict[str, np.ndarray]:
        """What a checkpoint keeps of the table of that name, beside its values."""
        return {f"{name}/{part}": getattr(self, part) for part in ("mean", "square", "last_step")}


@inline
def update_rare_row(rows: Rows, row: int, step: Step, spare: np.ndarray) -> None:
    """A row that most steps leave alone takes its whole change at once, with no momentum."""
    by = factors(step, step.weight_decay, step.number - 1 - rows.last_step[row], np.float64(0))
    update(rows.values[row], rows.gradient[row], spare, rows.square[row], by)
    rows.last_step[row] = step.number
