"""Kernels as LLVM's intermediate representation, before it is optimised for any processor.

Numba reads its settings once, on import, so a process of its own compiles them: this module.
"""

import os
import pickle
import subprocess
import sys
from importlib import import_module
from typing import Any

from lexloom.errors import LexloomError
from lexloom.runtime import cache
from lexloom.runtime.kernel import entry_name
from lexloom.runtime.precompile import start_module

_SETTINGS = {
    "NUMBA_OPT": "0",
    "NUMBA_CPU_NAME": "generic",
    "NUMBA_CPU_FEATURES": "",
    "NUMBA_CACHE_DIR": os.devnull,  # Such slow machine code must never be cached.
    "PYTHONHASHSEED": "0",  # Numba orders some variables by their names' hashes.
}


def kernels_ir(calls: list[tuple[Any, tuple[Any, ...]]]) -> list[tuple[str, str]]:
    """For each kernel and its arguments' types: its symbol, and the text of its module."""
    names = [entry_name(kernel.py_func, types, "wasm32") for kernel, types in calls]
    entries = {name: entry for name in names if (entry := cache.read(name))}
    missing = {
        name: (kernel.__module__, kernel.__name__, types)
        for name, (kernel, types) in zip(names, calls, strict=True)
        if name not in entries
    }
    for name, entry in _compile_apart(missing).items() if missing else ():
        cache.write(name, entry)
        entries[name] = entry
    return [pickle.loads(entries[name]) for name in names]


def _compile_apart(wanted: dict[str, Any]) -> dict[str, bytes]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    with start_module(__name__, inherited | _SETTINGS, stderr=subprocess.PIPE) as process:
        entries, errors = process.communicate(pickle.dumps(wanted))
    if process.returncode:
        reason = errors.decode(errors="replace").strip() or f"status {process.returncode}"
        raise LexloomError(f"The process that compiles for WebAssembly failed: {reason}")
    return pickle.loads(entries)


def _compile(module: str, name: str, types: tuple[Any, ...]) -> bytes:
    kernel = getattr(import_module(module), name)
    kernel.compile(types)
    return pickle.dumps((kernel.overloads[types].fndesc.mangled_name, kernel.inspect_llvm(types)))


if __name__ == "__main__":
    request = pickle.load(sys.stdin.buffer)
    pickle.dump({name: _compile(*call) for name, call in request.items()}, sys.stdout.buffer)
