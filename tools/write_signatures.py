"""Write runtime/signatures.json: the types that each task calls each kernel with.

    python tools/write_signatures.py

Run it after adding a kernel or changing its arguments. tests/every_command.py has the tasks.
"""

import json
import multiprocessing
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest import mock

from numba import types

from lexloom.runtime import cache, precompile
from lexloom.runtime.intrinsics import DiskCache
from lexloom.wasm.numba_ir import kernels_ir

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from every_command import TASKS, other_lines, run, write_files


def describe(kind):
    if isinstance(kind, types.BaseTuple):
        owner = getattr(kind, "instance_class", tuple)
        return {f"{owner.__module__}:{owner.__name__}": [*map(describe, kind)]}
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}{'' if kind.mutable else ' readonly'}"
    if isinstance(kind, types.Omitted):
        sys.exit("A kernel was called without one of its arguments. Pass them all.")
    return str(kind)


def listed(function, signature, entry):
    """Its size, in tens of kilobytes, stands for the time that it takes to compile."""
    name = f"{function.__module__}:{function.__name__}"
    return [len(entry) // 10_000, name, *map(describe, signature)]


def calls_of(lines):
    """On a full cache, only the kernels that Python calls are looked up."""
    calls, load = [], DiskCache.load_overload

    def load_overload(self, signature, context):
        entry = cache.read(self._name(signature, context.codegen().magic_tuple()))
        calls.append(listed(self._function, signature, entry))
        return load(self, signature, context)

    DiskCache.load_overload = load_overload
    for line in lines:
        run(line)
    return calls


def exported_calls():
    with mock.patch("lexloom.wasm.compiler.kernels_ir", wraps=kernels_ir) as compiled:
        run("export lm -o lm.wasm")
    return [listed(kernel.py_func, types, b"") for kernel, types in compiled.call_args.args[0]]


def fill_cache(lines):
    for line in lines:
        run(line)


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_files()
        tasks = TASKS | {"other": list(other_lines())}
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            pool.apply(fill_cache, [[line for lines in tasks.values() for line in lines]])
            found = {task: pool.apply(calls_of, [lines]) for task, lines in tasks.items()}
        found["wasm language_model"] = exported_calls()
    common = [call for task in TASKS for call in found[task]]
    found["other"] = [call for call in found["other"] if call not in common]
    lines = {task: map(json.dumps, calls) for task, calls in found.items()}
    parts = (f'"{task}": [\n' + ",\n".join(own) + "\n]" for task, own in lines.items())
    path = Path(precompile.__file__).with_name("signatures.json")
    path.write_text("{\n" + ",\n".join(parts) + "\n}\n")


if __name__ == "__main__":
    main()
