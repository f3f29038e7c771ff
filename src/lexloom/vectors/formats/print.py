"""Prints float32 numbers with the fewest digits that read back as the same number.

Each has a point or an exponent, so a one-column GloVe file's first line cannot pass for a header.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lexloom.errors import LexloomError
from lexloom.runtime.kernel import as_int64, inline, kernel
from lexloom.vectors.formats.scan import power_of_ten

_NEWLINE, _PLUS, _MINUS, _POINT, _ZERO, _E = b"\n+-.0e"
# Nine significant digits tell any two float32 numbers apart.
_MAX_DIGITS = 9
# The longest number, such as -0.000123456789, and its separator.
_MAX_BYTES = 16
# Numbers from the first of these powers of ten up to the second are printed without an exponent.
_PLAIN_FROM, _PLAIN_BELOW = -4, 6
# Wider than float64's rounding errors, so no reader can round a number to the float32 next door.
_MARGIN = 1e-14
_BLOCK_NUMBERS = 2**16


def printed_rows(matrix: NDArray[np.float32], separator: str) -> Iterator[bytes]:
    """Each row of a finite matrix as text, without a line end."""
    step = max(_BLOCK_NUMBERS // matrix.shape[1], 1)
    text = np.empty(step * matrix.shape[1] * _MAX_BYTES, np.uint8)
    for start in range(0, len(matrix), step):
        block = np.array(matrix[start : start + step], np.float32, order="C")
        if not np.isfinite(block).all():  # The kernel would index its powers out of bounds.
            raise LexloomError("The vectors hold NaN or infinity, which cannot be written.")
        yield from text[: _print_rows(block, ord(separator), text)].tobytes().splitlines()


@inline
def _shortest(size: float) -> tuple[int, int, int]:
    """A positive number's digits as an integer, their count, and the first one's power of ten."""
    exponent = math.floor(math.log10(size))
    digits, count = 0.0, 0
    while count < _MAX_DIGITS:
        count += 1
        digits = np.rint(size * power_of_ten(count - 1 - exponent))
        read = digits * power_of_ten(exponent + 1 - count)
        if np.float32(read * (1 - _MARGIN)) == size == np.float32(read * (1 + _MARGIN)):
            break
    if digits == power_of_ten(count):  # Rounded up to the next power of ten.
        return 1, 1, exponent + 1
    return int(digits), count, exponent


@inline
def _put_digits(text: NDArray[np.uint8], at: int, digits: int, before: int, after: int) -> int:
    """Write so many digits before and after a point, with zeros in front as needed."""
    end = at + before + after + (after > 0)
    rest = np.uint32(digits)
    for place in range(end - 1, at - 1, -1):
        if place == at + before:
            text[place] = _POINT
        else:
            text[place] = _ZERO + rest % np.uint32(10)
            rest = np.uint32(rest // np.uint32(10))
    return end


@inline
def _put_number(text: NDArray[np.uint8], at: int, value: np.float32) -> int:
    text[at] = _MINUS
    at += int(np.float32(value).view(np.int32) < 0)  # By its bit, so that -0.0 keeps its sign.
    digits, count, exponent = _shortest(abs(np.float64(value))) if value else (0, 1, 0)
    if _PLAIN_FROM <= exponent < _PLAIN_BELOW:
        decimals = count - 1 - exponent
        if decimals < 1:
            digits, decimals = digits * int(power_of_ten(1 - decimals)), 1
        return _put_digits(text, at, digits, max(exponent + 1, 1), decimals)
    at = _put_digits(text, at, digits, as_int64(1), count - 1)
    text[at], text[at + 1] = _E, _MINUS if exponent < 0 else _PLUS
    return _put_digits(text, at + 2, abs(exponent), as_int64(2), as_int64(0))


@kernel
def _print_rows(rows: NDArray[np.float32], separator: int, text: NDArray[np.uint8]) -> int:
    """Write a line for each row, and give the number of bytes."""
    at = as_int64(0)
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            at = _put_number(text, at, rows[row, column]) + 1
            text[at - 1] = separator
        text[at - 1] = _NEWLINE
    return at
