"""The compiled fast path for lines of the form `word 0.1 -0.2 3e-4`.

It stops at any line that is less plain, and leaves that line to `vector_text.parse_line`.
"""

import numpy as np
from numpy.typing import NDArray

from lexloom.runtime.kernel import inline, kernel

_TAB, _NEWLINE, _RETURN, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE = b"\t\n\r +-.09"
_LOWER_E, _UPPER_E = b"eE"
# Covers float32's range with every digit that a float64 is printed with.
_MAX_POWER = 80
_POWERS = np.array([float(f"1e{power}") for power in range(-_MAX_POWER, _MAX_POWER + 1)])


@inline
def power_of_ten(power: int) -> float:
    return _POWERS[power + _MAX_POWER]


@inline
def _is_gap(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB) | (byte == _RETURN)


@inline
def _digits(text: NDArray[np.uint8], at: int, value: float) -> tuple[int, float]:
    """Append a run of digits to `value`. A float cannot wrap round, however long the run."""
    while _ZERO <= text[at] <= _NINE:
        value = value * 10 + (text[at] - _ZERO)
        at += 1
    return at, value


@inline
def _sign(text: NDArray[np.uint8], at: int) -> tuple[int, int]:
    negative = text[at] == _MINUS
    return at + int(negative | (text[at] == _PLUS)), 1 - 2 * int(negative)


@inline
def _number(text: NDArray[np.uint8], at: int) -> tuple[int, float]:
    """The end of the number at `at` and its value, or -1 if there is no plain number."""
    start, sign = _sign(text, at)
    at, value = _digits(text, start, 0.0)
    count = at - start
    power = 0.0
    if text[at] == _POINT:
        start = at + 1
        at, value = _digits(text, start, value)
        count += at - start
        power -= at - start
    if (text[at] == _LOWER_E) | (text[at] == _UPPER_E):
        start, exponent_sign = _sign(text, at + 1)
        at, exponent = _digits(text, start, 0.0)
        if at == start:
            return -1, 0.0
        power += exponent_sign * exponent
    if count == 0 or abs(power) > _MAX_POWER:
        return -1, 0.0
    return at, sign * value * power_of_ten(int(power))


@inline
def _numbers(text: NDArray[np.uint8], at: int, rows: NDArray[np.float32], row: int) -> int:
    """Fill one row from the rest of a line. Gives the start of the next line, or -1."""
    for column in range(rows.shape[1]):
        if not _is_gap(text[at]):
            return -1
        while _is_gap(text[at]):
            at += 1
        at, value = _number(text, at)
        if at < 0:
            return -1
        rows[row, column] = value
    while _is_gap(text[at]):
        at += 1
    return at + 1 if text[at] == _NEWLINE else -1


@kernel
def scan_lines(
    text: NDArray[np.uint8], at: int, rows: NDArray[np.float32], words: NDArray[np.uint8]
) -> tuple[int, int]:
    """Read plain lines from `at` on into `rows`, and their words, space after each, into `words`.

    `text` must end in a line end, which stops every loop here, and `words` must be as long.
    Gives the place reached and the bytes of `words` filled.
    """
    row = 0
    filled = 0
    while at < len(text) and row < len(rows):
        length = 0
        while text[at + length] > _SPACE:
            words[filled + length] = text[at + length]
            length += 1
        following = _numbers(text, at + length, rows, row) if length else -1
        if following < 0:
            break
        words[filled + length] = _SPACE
        filled += length + 1
        at = following
        row += 1
    return at, filled
