"""The decorator that every compiled function uses."""

import contextlib
import functools
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba compiles a kernel anew for each literal argument, unless the literal is wrapped in this.
as_int64: Callable[[Any], int] = cast(Any, np.int64)

# Sums may be reordered, which lets loops vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


_IMPORT = re.compile(rb"^from ([\w.]+) import ([\w, ]*)", re.MULTILINE)


@functools.cache
def _imported(file: Path) -> tuple[int, list[Path]]:
    """A source file's checksum, and the files beside it or in lexloom that it imports from."""
    source, names = file.read_bytes(), []
    for module, members in _IMPORT.findall(source):
        names += [module, *(module + b"." + member for member in members.split(b", "))]
    roots = Path(__file__).parents[2], file.parent
    paths = (root / f"{name.decode().replace('.', '/')}.py" for name in names for root in roots)
    return zlib.crc32(source), [path for path in paths if path.is_file()]


@functools.cache
def _fingerprint(file: Path) -> int:
    files = [file]
    for reached in files:
        files += [path for path in _imported(reached)[1] if path not in files]
    return sum(_imported(path)[0] for path in files)


class _Cache(FunctionCache):
    """Numba watches only a kernel's own file. This also watches the files that it may call."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        file = Path(self._py_func.__code__.co_filename)
        return super()._index_key(sig, codegen), _fingerprint(file)


def _compile(function: Function, **options: Any) -> Function:
    # Without Numba's runtime a kernel cannot allocate, and so pays for no reference counts,
    # which threads that share an array would fight over. Callers own every buffer.
    dispatcher = cast(Any, numba.njit)(
        nogil=True,
        fastmath=_FAST_MATH,
        error_model="numpy",
        no_cfunc_wrapper=True,
        _nrt=False,
        # A callee left as a call exists in two builds that round differently: a process that
        # has just compiled it runs one, and a process that loads the cache runs the other.
        forceinline=True,
        **options,
    )(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile on first call and keep the result on disk. Kernels check no bounds."""
    return _compile(function)


def inline(function: Function) -> Function:
    """Compile a small step into the kernels that call it. Python cannot call it."""
    return _compile(function, no_cpython_wrapper=True)


def section(function: Function) -> Function:
    """A long part of one kernel. It is pasted in before compiling, and so compiled only once."""
    return _compile(function, inline="always")


def bound(function: Callable[..., Any], *first: Any) -> Callable[..., Any]:
    """A kernel with its first arguments given, for calls that last only microseconds.

    Working out the types of named tuples takes longer than such a call, so it is done once for
    each process. Every binding of one kernel must therefore pass it the same types.
    """
    if entry := _entries.get(function):
        return functools.partial(entry, *first)

    def call(*rest: Any) -> Any:
        if function not in _entries:
            signature = tuple(map(numba.typeof, (*first, *rest)))
            _entries[function] = cast(Any, function).compile(signature)
        return _entries[function](*first, *rest)

    return call


_entries: dict[Callable[..., Any], Callable[..., Any]] = {}
