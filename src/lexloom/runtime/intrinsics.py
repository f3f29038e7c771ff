"""All that relies on Numba's private API: its dispatcher, its cache, and LLVM intrinsics."""

import functools
import operator
import pickle
from collections.abc import Callable, Sequence
from typing import Any

import numba
from llvmlite import ir
from numba import extending, float32, int32, int64, types, uint64, void
from numba.core import caching, cgutils, compiler, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.np.arrayobj import populate_array

from lexloom.runtime import cache, precompile
from lexloom.runtime.threads import hold_during_fork

BLOCK = 32
Array = types.Array

# Without Numba's runtime a kernel cannot allocate, and so pays for no reference counts, which
# threads that share an array would contend for. Wrappers that nothing calls take time to compile.
KERNEL_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True}
INLINE_OPTIONS = {"no_cpython_wrapper": True}

hold_during_fork(global_compiler_lock)


class DiskCache(caching.NullCache):
    """Replaces a kernel's cache. Numba's own reads no folder that it cannot write, fails on a
    full disk, and runs damaged code."""

    def __init__(self, kernel: Any, name: Callable[..., str]) -> None:
        """`name` makes a file's name from the argument types and the processor."""
        self._function, self._name, kernel._cache = kernel.py_func, name, self

    def load_overload(self, signature: Any, context: Any) -> Any:
        targets = cache.targets(*context.codegen().magic_tuple())
        names = [self._name(signature, target) for target in targets]
        if not (entry := next(filter(None, map(cache.read, names)), None)):
            cache.announce_miss()
            precompile.wait_for(self._function, signature)
            if not (entry := cache.read(names[-1])):
                return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(entry))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # Those are addresses in this process.
            name = self._name(signature, compiled.codegen.magic_tuple())
            cache.write(name, serialize.dumps(compiled._reduce()))


def entry_point(kernel: Any, *arguments: Any) -> Callable[..., Any]:
    """The machine code for the types of these arguments. It checks none that it is given."""
    return kernel.compile(tuple(map(numba.typeof, arguments)))


# Only kernels can call an intrinsic. They omit its first parameter, so it is typed loosely.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic


def data_pointer(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def instruction(result: Any, *parameters: Any) -> Callable[[Any], Callable[..., Any]]:
    """An intrinsic of these types, from a function of LLVM's builder and the arguments' values.

    `Array` stands for any array, and its value is the pointer to its data.
    """

    def declare(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                data_pointer(context, builder, kind, value) if isinstance(kind, Array) else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *arguments)

        @functools.wraps(emit)
        def typed(typing: Any, *given: Any) -> Any:
            pairs = zip(parameters, given, strict=True)
            return result(*(found if kind is Array else kind for kind, found in pairs)), generate

        return intrinsic(typed)

    return declare


def call(builder: Any, name: str, result: Any, arguments: Sequence[Any], **flags: Any) -> Any:
    """Call a function of LLVM's, or of a loaded library, by name."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **flags)


@intrinsic
def sgemm(typing: Any, arguments: Any) -> Any:
    """The product that blas.py registers. As Fortran expects, each argument goes by address."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointers = []
        for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[0]), strict=True):
            if isinstance(kind, Array):
                pointer = data_pointer(context, builder, kind, value)
            else:
                narrow = float32 if isinstance(kind, types.Float) else int32
                value = context.cast(builder, value, kind, narrow)
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        call(builder, "lexloom_sgemm", ir.VoidType(), pointers)

    return void(arguments), generate


@instruction(void, Array, int64)
def prefetch(builder: Any, array: Any, index: Any) -> None:
    """Start fetching item `index` of the flattened array. An index out of range is harmless."""
    pointer = builder.bitcast(builder.gep(array, [index]), cgutils.voidptr_t)
    for_reading_into_all_caches = [cgutils.int32_t(flag) for flag in (0, 3, 1)]
    call(builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, *for_reading_into_all_caches])


@instruction(void, Array, int64, Array, int64)
def copy_block(builder: Any, source: Any, start: Any, target: Any, place: Any) -> None:
    """Copy BLOCK items of 4 bytes. Where both arrays have room, it beats a loop of any length."""
    here, there = builder.gep(source, [start]), builder.gep(target, [place])
    cgutils.raw_memcpy(builder, there, here, cgutils.intp_t(BLOCK), 4)


def pointer_to(builder: Any, kind: Any, array: Any, index: Any) -> Any:
    """To a value of that kind, which begins at item `index`."""
    return builder.bitcast(builder.gep(array, [index]), kind.as_pointer())


@instruction(uint64, Array, int64)
def eight_bytes(builder: Any, data: Any, start: Any) -> Any:
    """As one little-endian number."""
    return builder.load(pointer_to(builder, ir.IntType(64), data, start), align=1)


def bytes_among(characters: str) -> Callable[..., int]:
    """A test of 64 bytes at once: bit i says whether `data[start + i]` is one of these."""
    codes, kind = set(characters.encode()), ir.VectorType(cgutils.int8_t, 64)
    lows, highs = (sorted(code for code in codes if code + by not in codes) for by in (-1, 1))

    @instruction(int64, Array, int64)
    def test(builder: Any, data: Any, start: Any) -> Any:
        block = builder.load(pointer_to(builder, kind, data, start), align=1)
        inside = [
            builder.icmp_unsigned("<=", builder.sub(block, kind(low)), kind(high - low))
            for low, high in zip(lows, highs, strict=True)
        ]
        return builder.bitcast(functools.reduce(builder.or_, inside), ir.IntType(64))

    return test


@instruction(int64, Array, int64, int64)
def atomic_add(builder: Any, array: Any, index: Any, value: Any) -> Any:
    """Returns the old value, as `atomic_max` does."""
    return builder.atomic_rmw("add", builder.gep(array, [index]), value, "seq_cst")


@instruction(int64, Array, int64, int64)
def atomic_max(builder: Any, array: Any, index: Any, value: Any) -> Any:
    return builder.atomic_rmw("max", builder.gep(array, [index]), value, "seq_cst")


@instruction(int64, Array, int64)
def atomic_load(builder: Any, array: Any, index: Any) -> Any:
    """Read an item that another thread may be changing."""
    return builder.load_atomic(builder.gep(array, [index]), "acquire", 8)


@intrinsic
def as_matrix(typing: Any, array: Any, rows: Any, columns: Any) -> Any:
    """The start of a contiguous array, seen as a matrix. `reshape` would need Numba's runtime."""
    matrix = Array(array.dtype, 2, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        view = context.make_array(matrix)(context, builder)
        strides = [builder.mul(arguments[2], source.itemsize), source.itemsize]
        populate_array(view, source.data, arguments[1:], strides, source.itemsize, None)
        return view._getvalue()

    return matrix(array, int64, int64), generate


@intrinsic
def index_each(typing: Any, arrays: Any, index: Any) -> Any:
    """A named tuple of arrays, or of such tuples, with `[index]` taken of every array."""

    def typed(kind: Any) -> Any:
        if isinstance(kind, Array):
            return typing.resolve_function_type(operator.getitem, (kind, index), {}).return_type
        return types.BaseTuple.from_types([*map(typed, kind)], kind.instance_class)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def take(kind: Any, value: Any) -> Any:
            if isinstance(kind, Array):
                getitem = context.get_function(operator.getitem, typed(kind)(kind, index))
                return getitem(builder, [value, arguments[1]])
            items = map(take, kind, cgutils.unpack_tuple(builder, value))
            return context.make_tuple(builder, typed(kind), [*items])

        return take(arrays, arguments[0])

    return typed(arrays)(arrays, index), generate


@instruction(float32, int32)
def float_from_bits(builder: Any, bits: Any) -> Any:
    return builder.bitcast(bits, ir.FloatType())


@instruction(int64, int64)
def trailing_zeros(builder: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return builder.cttz(bits, cgutils.true_bit)


@instruction(float32, float32, float32)
def larger(builder: Any, first: Any, second: Any) -> Any:
    """The maximum, in a form that lets a loop over it vectorise."""
    return call(builder, "llvm.maxnum.f32", first.type, [first, second], fastmath=("nnan", "nsz"))


@instruction(void)
def use_widest_vectors(builder: Any) -> None:
    """Let the calling kernel's loops use 512-bit vectors, which LLVM avoids by default."""
    # llvmlite's own `add` knows only the attributes that have no value.
    set.add(builder.function.attributes, '"prefer-vector-width"="512"')
