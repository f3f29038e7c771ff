"""Links a program's kernels to a driver, which calls them with constant addresses and sizes."""

import inspect
import re
import struct
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm

from lexloom.wasm.memory import Memory, leaves
from lexloom.wasm.numba_ir import kernels_ir

_TRIPLE = "wasm32-unknown-unknown"
_FEATURES = "+simd128,+bulk-memory,+sign-ext,+nontrapping-fptoint"  # All in WebAssembly 2.0.
_NUMBA_TYPES, _HOST_TYPES = {int: numba.int64, float: numba.float64}, {int: "i32", float: "double"}


def compile_functions(functions: dict[str, list[Any]], memory: Memory) -> bytes:
    """A WebAssembly object file that exports the functions."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(
        features=_FEATURES, opt=3, reloc="static", codemodel="small"
    )
    context = llvm.create_context()

    def parse(text: str) -> Any:
        module = llvm.parse_assembly(text, context)
        module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
        return module

    steps = list(dict.fromkeys(leaves(list(functions.values()))))
    compiled = kernels_ir([(step.func, _signature(step)) for step in steps])
    kernels = {symbol: parse(text) for symbol, text in dict(compiled).items()}
    types = {
        symbol: [str(argument.type) for argument in module.get_function(symbol).arguments]
        for symbol, module in kernels.items()
    }
    driver = [f"declare i32 @{symbol}({', '.join(types[symbol])})" for symbol in kernels]
    for number, (step, (symbol, _)) in enumerate(zip(steps, compiled, strict=True)):
        driver += _step(number, step, symbol, types[symbol], memory)
    for name, own in functions.items():
        driver += _function(name, {steps.index(step): step for step in own})
    # BLAS serves only products of several rows, and an export has one text at a time.
    linked = parse("\n".join([*driver, "define void @lexloom_sgemm() { unreachable }"]))
    for module in kernels.values():
        linked.link_in(module)
    for value in [*linked.functions, *linked.global_variables]:
        if not value.is_declaration and value.name not in functions:
            value.linkage = "internal"
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.slp_vectorization = True
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(linked, builder)
    return machine.emit_object(linked)


def _open_parameters(step: Any) -> dict[str, type]:
    parameters = list(inspect.signature(step.func.py_func).parameters.values())
    return {parameter.name: parameter.annotation for parameter in parameters[len(step.args) :]}


def _signature(step: Any) -> tuple[Any, ...]:
    return *map(numba.typeof, step.args), *map(_NUMBA_TYPES.get, _open_parameters(step).values())


def _listed(parameters: dict[str, type]) -> str:
    return ", ".join(f"{_HOST_TYPES[kind]} %{name}" for name, kind in parameters.items())


def _flattened(arguments: Any, memory: Memory) -> Iterator[Any]:
    """As Numba passes them: an array is its owners, size, item size, data, shape and strides."""
    for leaf in leaves(arguments):
        if isinstance(leaf, np.ndarray):
            yield from (None, None, leaf.size, leaf.itemsize, memory.address(leaf))
            yield from (*leaf.shape, *leaf.strides)
        else:
            yield leaf


def _constant(kind: str, value: Any) -> str:
    if kind in ("float", "double"):
        return f"0x{struct.pack('>d', value).hex()}"
    if re.fullmatch(r"i\d+", kind):
        return str(int(value))
    return "null" if value is None else f"inttoptr (i32 {value} to {kind})"


def _step(number: int, step: Any, symbol: str, types: list[str], memory: Memory) -> Iterator[str]:
    """Numba's first two parameters are the addresses for a result and for an exception."""
    parameters = _open_parameters(step)
    yield f"define i32 @step{number}({_listed(parameters)}) noinline {{"
    yield "%slots = alloca i64, i32 2"
    yield "%slot1 = getelementptr i64, i64* %slots, i32 1"
    yield f"%result = bitcast i64* %slots to {types[0]}"
    yield f"%exception = bitcast i64* %slot1 to {types[1]}"
    values = ["%result", "%exception", *map(_constant, types[2:], _flattened(step.args, memory))]
    for name, kind in parameters.items():
        if kind is int:
            yield f"%{name}.wide = sext i32 %{name} to i64"
        values.append(f"%{name}.wide" if kind is int else f"%{name}")
    yield f"call i32 @{symbol}({', '.join(map(' '.join, zip(types, values, strict=True)))})"
    yield "%returned = load i64, i64* %slots"
    yield "%narrow = trunc i64 %returned to i32"
    yield "ret i32 %narrow }"


def _function(name: str, steps: dict[int, Any]) -> Iterator[str]:
    parameters = {key: kind for s in steps.values() for key, kind in _open_parameters(s).items()}
    returns, last = "void" if name == "start" else "i32", ""
    yield f'define {returns} @{name}({_listed(parameters)}) "wasm-export-name"="{name}" {{'
    for number, step in steps.items():
        yield f"%result{number} = call i32 @step{number}({_listed(_open_parameters(step))})"
        if inspect.signature(step.func.py_func).return_annotation is int:
            last = f"%result{number}"
            yield f"%failed{number} = icmp slt i32 {last}, 0"
            yield f"br i1 %failed{number}, label %stop{number}, label %next{number}"
            yield f"stop{number}: ret i32 {last}"
            yield f"next{number}:"
    yield f"ret {returns} {last} }}"
