"""Makes LLVM's object file a module that stands alone: all that a linker would do for one file.

The format is at https://webassembly.github.io/spec/core/binary/modules.html.
"""

import io

from lexloom.wasm.memory import STACK_TOP, Memory

_TYPES, _IMPORTS, _FUNCTIONS, _MEMORY, _GLOBALS, _EXPORTS, _START = 1, 2, 3, 5, 6, 7, 8
_CODE, _DATA = 10, 11
_A_MEMORY, _A_GLOBAL, _I32 = b"\x02", b"\x03", b"\x7f"
_PAGE = 2**16


def stand_alone(compiled: bytes, memory: Memory, constants: dict[str, int]) -> bytes:
    """With its own memory and stack, the constants as globals, and `start` run on loading."""
    stream, sections = io.BytesIO(compiled), {_DATA: b"\0"}
    preamble = stream.read(8)
    while kind := stream.read(1):
        sections[kind[0]] = stream.read(_read_number(stream))
    # The stack's pointer is the only global that the code can use, and stays the first.
    provided = b"__linear_memory", b"__stack_pointer", b"__indirect_function_table"
    imports = sections[_IMPORTS]
    assert imports[0] == sum(name in imports for name in provided), f"unresolved: {imports!r}"
    assert len(sections[_DATA]) < STACK_TOP // 2

    variables = [_I32 + b"\1" + _expression(STACK_TOP)]
    exports = [_sized(b"memory") + _A_MEMORY + _number(0)]
    for name, value in constants.items():
        exports.append(_sized(name.encode()) + _A_GLOBAL + _number(len(variables)))
        variables.append(_I32 + b"\0" + _expression(value))
    start = _read_number(io.BytesIO(sections[_EXPORTS].partition(_sized(b"start") + b"\0")[2]))
    pages = _number(-(-memory.size // _PAGE))
    segment = b"\0" + _expression(STACK_TOP) + _sized(bytes(memory.data))
    module = {
        _TYPES: sections[_TYPES],
        _FUNCTIONS: sections[_FUNCTIONS],
        _MEMORY: _extended(b"\0", [b"\1" + pages + pages]),
        _GLOBALS: _extended(b"\0", variables),
        _EXPORTS: _extended(sections[_EXPORTS], exports),
        _START: _number(start),
        _CODE: sections[_CODE],
        _DATA: _extended(sections[_DATA], [segment]),
    }
    return preamble + b"".join(bytes([kind]) + _sized(body) for kind, body in module.items())


def _read_number(stream: io.BytesIO) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 0x80 else byte & 0x7F | _read_number(stream) << 7


def _number(value: int) -> bytes:
    """LEB128, in a form that reads the same whether it is taken as signed or not."""
    return bytes([value]) if value < 0x40 else bytes([value & 0x7F | 0x80]) + _number(value >> 7)


def _sized(content: bytes) -> bytes:
    return _number(len(content)) + content


def _expression(value: int) -> bytes:
    return b"\x41" + _number(value) + b"\x0b"  # i32.const, end


def _extended(vector: bytes, items: list[bytes]) -> bytes:
    stream = io.BytesIO(vector)
    return _number(_read_number(stream) + len(items)) + stream.read() + b"".join(items)
