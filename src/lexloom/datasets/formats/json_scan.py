"""Takes the texts out of ordinary JSON Lines without the interpreter's lock.

The scan checks the whole grammar but explains nothing. At anything unusual it gives up, and the
`json` module reads that block, so the two can differ only in speed. A position of -1 means that.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import int64, uint64

from lexloom.datasets.formats.packed import Packed, beyond_ascii
from lexloom.runtime.kernel import inline, kernel

_QUOTE, _BACKSLASH, _COMMA, _COLON, _BRACE, _BRACKET, _POINT, _MINUS, _PLUS = b'"\\,:{[.-+'
_TAB, _FEED, _RETURN, _SPACE, _ZERO, _A, _E, _N, _U = b"\t\n\r 0aenu"
_LOWER_CASE = 0x20
_TRUE, _FALS, _NULL = (int.from_bytes(word, "little") for word in (b"true", b"fals", b"null"))
_ESCAPES = np.zeros(256, np.uint8)
_ESCAPES[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_EACH_BYTE = uint64(0x0101010101010101)
_trailing_zeros = cast(Any, trailing_zeros)

_DEEPEST = 60  # Each open bracket is a bit of one integer.
_MOST_DIGITS = 600  # Python can be set to refuse whole numbers from 640 digits up.


class _Bytes(NamedTuple):
    """One buffer seen twice: `words[i]` is the eight bytes from `single[i]` on."""

    single: np.ndarray
    words: np.ndarray

    @classmethod
    def of(cls, data: np.ndarray) -> "_Bytes":
        return cls(data, np.ndarray(len(data) - 7, uint64, data.data, strides=(1,)))


def scan_objects(block: bytes, keys: Sequence[str]) -> tuple[Packed, Packed] | None:
    """The values of `keys[0]` and the lines, if each line is an object with only these keys."""
    # No step of the scan passes a line feed, so the last one keeps it within bounds.
    if not block.endswith(b"\n"):
        return None
    data = np.frombuffer(block + bytes(8), np.uint8)
    names = [key.encode(errors="surrogatepass") for key in keys]
    known = np.frombuffer(b"".join(names), np.uint8), np.cumsum([0, *map(len, names)])
    out = np.empty_like(data)
    lines, texts = np.empty((2, len(block) // len(b"{}\n") + 1), int64)
    count = _scan(_Bytes.of(data), len(block), *known, _Bytes.of(out), lines, texts)
    if count < 0 or beyond_ascii(data) is None:
        return None
    lines, texts = lines[: count + 1].copy(), texts[: count + 1].copy()
    return Packed(out, texts[:-1], texts[1:]), Packed(data, lines[:-1], lines[1:])


@inline
def _skip_spaces(data: np.ndarray, position: int) -> int:
    while data[uint64(position)] == _SPACE or data[uint64(position)] == _TAB:
        position += 1
    return position


@inline
def _skip_digits(data: np.ndarray, start: int) -> int:
    position = start
    while _ZERO <= data[uint64(position)] <= _ZERO + 9:
        position += 1
    return position if 0 < position - start <= _MOST_DIGITS else -1


@inline
def _skip_scalar(source: _Bytes, position: int) -> int:
    data, word = source.single, int64(source.words[position]) & 0xFFFFFFFF
    if word in (_TRUE, _NULL):
        return position + 4
    if word == _FALS and data[position + 4] == _E:
        return position + 5
    position += data[position] == _MINUS
    position = position + 1 if data[position] == _ZERO else _skip_digits(data, position)
    if position >= 0 and data[position] == _POINT:
        position = _skip_digits(data, position + 1)
    if position >= 0 and data[position] | _LOWER_CASE == _E:
        signed = (data[position + 1] == _PLUS) | (data[position + 1] == _MINUS)
        position = _skip_digits(data, position + 1 + signed)
    return position


@inline
def _escaped_code(data: np.ndarray, position: int) -> int:
    r"""The number in the \uXXXX at `position`, or -1."""
    if data[position] != _BACKSLASH or data[position + 1] != _U:
        return -1
    code = 0
    for at in range(position + 2, position + 6):
        digit, letter = int64(data[at]) - _ZERO, (int64(data[at]) | _LOWER_CASE) - _A
        if not (0 <= digit <= 9 or 0 <= letter <= 5):
            return -1
        code = code * 16 + int(digit if digit <= 9 else letter + 10)
    return code


@inline
def _put_character(out: np.ndarray, size: int, code: int) -> int:
    followers = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    out[size] = (0xFF80 >> followers | code >> 6 * followers) & 0xFF if followers else code
    for follower in range(1, followers + 1):
        out[size + follower] = 0x80 | code >> 6 * (followers - follower) & 0x3F
    return size + 1 + followers


@inline
def _special_bytes(word: uint64) -> uint64:
    """The lowest set bit is in the first byte that is a quote, a backslash or a control code."""
    quotes = (word ^ _EACH_BYTE * uint64(_QUOTE)) - _EACH_BYTE
    backslashes = (word ^ _EACH_BYTE * uint64(_BACKSLASH)) - _EACH_BYTE
    controls = word - _EACH_BYTE * uint64(_SPACE)
    return (quotes | backslashes | controls) & ~word & _EACH_BYTE * uint64(0x80)


@kernel
def _read_string(source: _Bytes, position: int, out: _Bytes, size: int) -> tuple[int, int]:
    """Unescape from after an opening quote into `out[size:]`. Return where each of them ends."""
    data = source.single
    while True:
        out.words[uint64(size)] = word = source.words[uint64(position)]
        special = _special_bytes(word)
        if not special:
            position, size = position + 8, size + 8
            continue
        plain = int(int64(_trailing_zeros(special))) >> 3
        position, size = position + plain, size + plain
        if data[position] != _BACKSLASH:
            return position + 1 if data[position] == _QUOTE else -1, size
        if _ESCAPES[data[position + 1]]:
            out.single[size] = _ESCAPES[data[position + 1]]
            position, size = position + 2, size + 1
            continue
        code = _escaped_code(data, position)
        position += 6
        if 0xD800 <= code < 0xE000:
            low = _escaped_code(data, position)
            if code >= 0xDC00 or not 0xDC00 <= low < 0xE000:
                return -1, size
            code, position = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF), position + 6
        if code < 0:
            return -1, size
        size = _put_character(out.single, size, code)


@inline
def _find_key(out: np.ndarray, start: int, stop: int, keys: np.ndarray, bounds: np.ndarray) -> int:
    for key in range(len(bounds) - 1):
        if bounds[key + 1] - bounds[key] == stop - start:
            at = start
            while at < stop and out[uint64(at)] == keys[uint64(bounds[key] + at - start)]:
                at += 1
            if at == stop:
                return key
    return -1


@inline
def _read_object(
    source: _Bytes, position: int, keys: np.ndarray, bounds: np.ndarray, out: _Bytes, size: int
) -> tuple[int, int]:
    """Each turn reads one value, the brackets that close after it, and the next value's key.

    Every string is copied to `out[size:]`, but only the text moves `size` on.
    """
    data = source.single
    depth = objects = 0  # The lowest bit of `objects`: whether the innermost bracket is a brace.
    is_text = has_text = False
    while True:
        byte, entered = data[position], False
        if is_text and (has_text or (byte != _QUOTE and byte != _N)):
            return -1, size
        has_text |= is_text
        if byte == _QUOTE:
            position, stop = _read_string(source, position + 1, out, size)
            size = stop if is_text else size
        elif byte | _LOWER_CASE == _BRACE:
            depth, objects = depth + 1, objects << 1 | (byte == _BRACE)
            position = _skip_spaces(data, position + 1)
            entered = data[position] != byte + 2  # Each closing bracket is its opening one plus 2.
        else:
            position = _skip_scalar(source, position)
        if position < 0 or depth > _DEEPEST:
            return -1, size

        if not entered:
            position = _skip_spaces(data, position)
            while data[position] == (_BRACE if objects & 1 else _BRACKET) + 2:
                depth, objects = depth - 1, objects >> 1
                position = _skip_spaces(data, position + 1)
                if not depth:
                    return position, size
            if data[position] != _COMMA:
                return -1, size
            position = _skip_spaces(data, position + 1)

        is_text = False
        if objects & 1:
            if data[position] != _QUOTE:
                return -1, size
            position, stop = _read_string(source, position + 1, out, size)
            key = _find_key(out.single, size, stop, keys, bounds) if depth == 1 else 1
            if position < 0 or key < 0:
                return -1, size
            position = _skip_spaces(data, position)
            if data[position] != _COLON:
                return -1, size
            position, is_text = _skip_spaces(data, position + 1), key == 0


@kernel
def _scan(
    source: _Bytes,
    length: int,
    keys: np.ndarray,
    key_bounds: np.ndarray,
    out: _Bytes,
    lines: np.ndarray,
    texts: np.ndarray,
) -> int:
    """Fill in the offsets of the lines in `source` and of their texts in `out`, and count them."""
    data, count = source.single, 0
    lines[0] = texts[0] = 0
    while lines[count] < length:
        position = _skip_spaces(data, lines[count])
        if data[position] != _BRACE:
            return -1
        position, size = _read_object(source, position, keys, key_bounds, out, texts[count])
        if position < 0:
            return -1
        position += data[position] == _RETURN
        if data[position] != _FEED:
            return -1
        count += 1
        lines[count], texts[count] = position + 1, size
    return count
