"""Gives each array an address in linear memory, and packs those that the file has to hold."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from lexloom.runtime.kernel import as_int64, kernel
from lexloom.wasm.program import Step

# LLVM puts its constants at 0, and the stack grows down towards them. Arrays lie above.
STACK_TOP = 2**16
_ALIGNMENT = 16


def leaves(value: Any) -> Iterator[Any]:
    """The members of nested tuples and lists, in order."""
    if isinstance(value, tuple | list):
        for member in value:
            yield from leaves(member)
    else:
        yield value


def _holds(owner: np.ndarray, view: np.ndarray) -> bool:
    (start, stop), (first, last) = byte_bounds(owner), byte_bounds(view)
    return start <= first and last <= stop


def owners(value: Any) -> list[np.ndarray]:
    """The arrays among the leaves, less those that are empty or a part of another."""
    arrays = [leaf for leaf in leaves(value) if isinstance(leaf, np.ndarray) and leaf.size]
    found: list[np.ndarray] = []
    for array in sorted(arrays, key=lambda array: -array.nbytes):
        if not any(_holds(owner, array) for owner in found):
            assert array.flags.forc, "an array with gaps must be a part of another"
            found.append(array)
    return found


class Memory:
    """Arrays that share memory in Python share it here too."""

    def __init__(self, initialised: Any, others: Any) -> None:
        self._placed: list[tuple[np.ndarray, int]] = []
        self.size, self.data = STACK_TOP, bytearray()
        for array in owners(initialised):
            self.data += array.tobytes().ljust(self._place(array), b"\0")
        for array in owners(others):
            if self.address(array) is None:
                self._place(array)

    def _place(self, array: np.ndarray) -> int:
        self._placed.append((array, self.size))
        self.size += (room := array.nbytes + -array.nbytes % _ALIGNMENT)
        return room

    def address(self, array: np.ndarray) -> int | None:
        if not array.size:
            return STACK_TOP
        for owner, address in self._placed:
            if _holds(owner, array):
                return address + array.ctypes.data - owner.ctypes.data
        return None


def pack(array: np.ndarray) -> tuple[Any, Step]:
    """Smaller arrays that also compress well, and the step that restores `array` from them."""
    out = array.ravel("K").view(f"i{array.itemsize}")
    codes, palette = out.astype(np.int64), out[:0]
    if array.dtype.kind == "i":  # Such as the character table, where most characters stay.
        starts = np.flatnonzero(np.r_[True, np.diff(codes) != 1, True]).astype(np.int32)
        if 16 * len(starts) < len(out):
            runs = starts, out[starts[:-1]]
            return runs, partial(_count_up, *runs, out)
    if array.dtype.kind == "f":  # Weights that were saved in 8 or 16 bits take few values.
        values, places = np.unique(out, return_inverse=True)
        if len(values) <= min(2**16, len(out) // 2):
            codes, palette = places, values
    if cumulative := bool((codes[1:] >= codes[:-1]).all()):
        codes = np.diff(codes, prepend=0)
    least = int(codes.min())
    codes = (codes - least).view(np.uint64)
    width = (int(codes.max()).bit_length() + 7) // 8
    planes = codes.view(np.uint8).reshape(-1, 8).T[:width].copy()
    return (planes, palette), partial(_unpack, planes, least, cumulative, palette, out)


@kernel
def _count_up(starts: np.ndarray, firsts: np.ndarray, out: np.ndarray) -> None:
    for run, first in enumerate(firsts):
        part = out[starts[run] : starts[run + 1]]
        for at in range(len(part)):
            part[at] = first + at


@kernel
def _unpack(
    planes: np.ndarray, least: int, cumulative: bool, palette: np.ndarray, out: np.ndarray
) -> None:
    """Row i of `planes` has byte i of each code."""
    code = 0
    for at in range(len(out)):
        code = code + least if cumulative else least
        for byte in range(len(planes)):
            code += as_int64(planes[byte, at]) << 8 * byte
        out[at] = palette[np.uint64(code)] if len(palette) else code
