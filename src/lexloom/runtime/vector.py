"""Arithmetic on float32 vectors, for other kernels to build on."""

import numpy as np
from numpy import float32, int32

from lexloom.runtime.intrinsics import float_from_bits, larger
from lexloom.runtime.kernel import inline

ZERO, ONE = float32(0), float32(1)
# exp(-50) is negligible beside 1, yet far above the denormal numbers that slow a processor.
_LOWEST_POWER = float32(-50)


@inline
def fill(out: np.ndarray, value: float32) -> None:
    for index in range(len(out)):
        out[index] = value


@inline
def copy(values: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(out)):
        out[index] = values[index]


@inline
def add_scaled(values: np.ndarray, scale: float32, out: np.ndarray) -> None:
    for index in range(len(out)):
        out[index] += scale * values[index]


@inline
def dot(first: np.ndarray, second: np.ndarray) -> float32:
    total = ZERO
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@inline
def largest(values: np.ndarray) -> float32:
    top = values[0]
    for index in range(len(values)):
        top = larger(top, values[index])
    return top


@inline
def exp(power: float32) -> float32:
    """e to a power of at most 0, as 2**n times a polynomial. Unlike libm's, it vectorises."""
    power = larger(power, _LOWEST_POWER)
    exponent = int32(power * float32(1.4426950409) - float32(0.5))
    rest = power - float32(exponent) * float32(0.6931471806)
    series = float32(1 / 120) + rest * float32(1 / 720)
    series = float32(1 / 6) + rest * (float32(1 / 24) + rest * series)
    series = ONE + rest * (ONE + rest * (float32(0.5) + rest * series))
    return series * float_from_bits(int32((exponent + 127) << 23))


@inline
def sigmoid(value: float32) -> float32:
    small = exp(-abs(value))
    return (ONE if value >= 0 else small) / (ONE + small)
