"""The decorator that every compiled function uses."""

import functools
import hashlib
import os
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

from lexloom.errors import LexloomError
from lexloom.runtime import cache
from lexloom.runtime.intrinsics import INLINE_OPTIONS, KERNEL_OPTIONS, DiskCache, entry_point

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
    """Changes with the content of a kernel's file, or of any file that it may call."""
    files = [file]
    for reached in files:
        files += [path for path in _imported(reached)[1] if path not in files]
    return sum(_imported(path)[0] for path in files)


def _file_name(function: Any, source: int, *target: Any) -> str:
    """Holds all that shapes the code, but no path or date, so that a copied cache stays valid."""
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    checks = os.environ.get("NUMBA_BOUNDSCHECK")
    tools = cache.RELEASE, sys.version_info[:2], numba.__version__, checks
    key = repr((function.__module__, function.__qualname__, closure, source, tools, target))
    return f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:20]}.kernel"


def entry_name(function: Any, *target: Any) -> str:
    """The cache's name for anything else that is compiled from a kernel's Python function."""
    return _file_name(function, _fingerprint(Path(function.__code__.co_filename)), *target)


def _compile(function: Function, **options: Any) -> Function:
    # A callee left as a call exists in two builds that round differently: a process that has
    # just compiled it runs one, and a process that loads the cache runs the other.
    options = KERNEL_OPTIONS | {"forceinline": True} | options
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy", **options)(function)
    if compiled is function:
        raise LexloomError("lexloom cannot run without Numba's compiler. Unset NUMBA_DISABLE_JIT.")
    with suppress(OSError):  # With no source to read, nothing could tell that a cache is stale.
        source = _fingerprint(Path(function.__code__.co_filename))
        DiskCache(compiled, functools.partial(_file_name, function, source))
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile on first call and keep the result on disk. Kernels check no bounds."""
    return _compile(function)


def inline(function: Function) -> Function:
    """Inline a small function into the kernels that call it. Python cannot call it."""
    return _compile(function, **INLINE_OPTIONS)


def subroutine(function: Function) -> Function:
    """Never inlined, which spares a long integer loop from register spills."""
    return _compile(function, forceinline=False, **INLINE_OPTIONS)


def section(function: Function) -> Function:
    """A long part of one kernel, inlined in Numba's IR so that it is compiled only once."""
    return _compile(function, inline="always")


def bound(function: Callable[..., Any], *first: Any) -> Callable[..., Any]:
    """A kernel with its first arguments given, for calls that last only microseconds.

    Checking the types of named tuples takes longer than such a call. So once all its arguments
    are bound, in one step or several, they are checked now and never again.
    """
    call: Any = functools.partial(function, *first)
    if len(call.args) < call.func.__code__.co_argcount:
        return call
    return functools.partial(entry_point(call.func, *call.args), *call.args)
