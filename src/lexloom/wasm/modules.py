"""A program as a `.wasm` module, or as an ES module that holds one. See docs/deployment.md."""

import base64
import json
import os
import zlib
from pathlib import Path

import numpy as np

from lexloom.errors import LexloomError
from lexloom.storage.atomic import atomic_write, check_output
from lexloom.wasm.binary import stand_alone
from lexloom.wasm.compiler import compile_functions
from lexloom.wasm.memory import Memory, owners, pack
from lexloom.wasm.program import MAX_BYTES, Program

_LARGEST_MEMORY = 2**31  # Hosts read an address as a signed 32-bit number.


def webassembly(program: Program) -> bytes:
    text = json.dumps(program.info, ensure_ascii=False, separators=(",", ":"))
    # For a lone surrogate, Python's escape is JSON's too.
    info = np.frombuffer(text.encode(errors="backslashreplace"), np.uint8)
    packed, unpacking = zip(*map(pack, owners(program.stored)), strict=True)
    functions: dict[str, list] = {"start": [*unpacking, *program.setup], **program.functions}
    arguments = [step.args for steps in functions.values() for step in steps]
    memory = Memory((info, packed), (program.buffers, arguments))
    if memory.size >= _LARGEST_MEMORY:
        raise LexloomError(
            f"The model needs {memory.size:,} bytes of memory, and an export can have "
            f"{_LARGEST_MEMORY:,}. Train one with fewer words or narrower vectors."
        )
    arrays = {name: getattr(program.buffers, name) for name in ("input", "ids", "values")}
    constants = {name: memory.address(a) or 0 for name, a in {**arrays, "info": info}.items()}
    constants |= {"input_size": MAX_BYTES, "info_size": len(info)}
    return stand_alone(compile_functions(functions, memory), memory, constants)


def javascript(program: Program) -> str:
    """All of the model, with its labels and words, is inside one base64 string."""
    module, source = webassembly(program), Path(__file__).with_name("module.js").read_text("utf-8")
    source = source.replace("MODULE_SIZE", str(len(module)))
    source = source.replace("BASE64_MODULE", base64.b64encode(zlib.compress(module)).decode())
    return f"{source}\nexport {{ {', '.join([*program.info, *program.functions])} }};\n"


def write_module(program: Program, path: str | os.PathLike[str]) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".mjs", ".wasm"):
        raise LexloomError(f"Cannot tell the format of {path}: its name must end in .mjs or .wasm.")
    check_output(path)
    content = webassembly(program) if suffix == ".wasm" else javascript(program).encode()
    with atomic_write(path) as file:
        file.write(content)
