"""All that relies on Numba's private API: its dispatcher, its cache, and LLVM intrinsics."""

import functools
import operator
import pickle
from collections.abc import Callable, Sequence
from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import caching, cgutils, compiler, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.np.arrayobj import populate_array

from lexloom.runtime import cache, precompile
from lexloom.runtime.threads import hold_during_fork

BLOCK = 32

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


def item_pointer(context: Any, builder: Any, signature: Any, arguments: Any, at: int = 0) -> Any:
    """The address of an item, from the array that is argument `at` and the index after it."""
    array = context.make_array(signature.args[at])(context, builder, arguments[at])
    return builder.gep(array.data, [arguments[at + 1]])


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
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            else:
                narrow = types.float32 if isinstance(kind, types.Float) else types.int32
                value = context.cast(builder, value, kind, narrow)
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        call(builder, "lexloom_sgemm", ir.VoidType(), pointers)

    return types.void(arguments), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching item `index` of the flattened array. An index out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = item_pointer(context, builder, signature, arguments)
        for_reading_into_all_caches = [cgutils.int32_t(flag) for flag in (0, 3, 1)]
        pointer = builder.bitcast(pointer, cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, *for_reading_into_all_caches])

    return types.void(array, types.int64), generate


@intrinsic
def copy_block(typing: Any, source: Any, start: Any, target: Any, place: Any) -> Any:
    """Copy BLOCK items of 4 bytes. Where both arrays have room, it beats a loop of any length."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        here, there = (item_pointer(context, builder, signature, arguments, at) for at in (0, 2))
        cgutils.raw_memcpy(builder, there, here, cgutils.intp_t(BLOCK), 4)

    return types.void(source, types.int64, target, types.int64), generate


def _load_bytes(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    pointer = item_pointer(context, builder, signature, arguments)
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


@intrinsic
def eight_bytes(typing: Any, data: Any, start: Any) -> Any:
    """As one little-endian number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load_bytes(context, builder, signature, arguments, ir.IntType(64))

    return types.uint64(data, types.int64), generate


def bytes_among(characters: str) -> Callable[..., int]:
    """A test of 64 bytes at once: bit i says whether `data[start + i]` is one of these."""
    codes, kind = set(characters.encode()), ir.VectorType(cgutils.int8_t, 64)
    lows, highs = (sorted(code for code in codes if code + by not in codes) for by in (-1, 1))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block, bits = _load_bytes(context, builder, signature, arguments, kind), ir.IntType(64)
        inside = [
            builder.icmp_unsigned("<=", builder.sub(block, kind(low)), kind(high - low))
            for low, high in zip(lows, highs, strict=True)
        ]
        return builder.bitcast(functools.reduce(builder.or_, inside), bits)

    return intrinsic(lambda typing, data, start: (types.int64(data, types.int64), generate))


def _atomic(operation: str) -> Callable[..., Any]:
    @intrinsic
    def change(typing: Any, array: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer = item_pointer(context, builder, signature, arguments)
            return builder.atomic_rmw(operation, pointer, arguments[2], "seq_cst")

        return types.int64(array, types.int64, types.int64), generate

    return change


# Sequentially consistent read-modify-write operations. Each returns the old value.
atomic_add, atomic_max = _atomic("add"), _atomic("max")


@intrinsic
def atomic_load(typing: Any, array: Any, index: Any) -> Any:
    """Read an item that another thread may be changing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = item_pointer(context, builder, signature, arguments)
        return builder.load_atomic(pointer, "acquire", 8)

    return types.int64(array, types.int64), generate


@intrinsic
def as_matrix(typing: Any, array: Any, rows: Any, columns: Any) -> Any:
    """The start of a contiguous array, seen as a matrix. `reshape` would need Numba's runtime."""
    matrix = types.Array(array.dtype, 2, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        view = context.make_array(matrix)(context, builder)
        strides = [builder.mul(arguments[2], source.itemsize), source.itemsize]
        populate_array(view, source.data, arguments[1:], strides, source.itemsize, None)
        return view._getvalue()

    return matrix(array, types.int64, types.int64), generate


@intrinsic
def index_each(typing: Any, arrays: Any, index: Any) -> Any:
    """A named tuple of arrays, or of such tuples, with `[index]` taken of every array."""

    def typed(kind: Any) -> Any:
        if isinstance(kind, types.Array):
            return typing.resolve_function_type(operator.getitem, (kind, index), {}).return_type
        return types.BaseTuple.from_types([*map(typed, kind)], kind.instance_class)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def take(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                getitem = context.get_function(operator.getitem, typed(kind)(kind, index))
                return getitem(builder, [value, arguments[1]])
            items = map(take, kind, cgutils.unpack_tuple(builder, value))
            return context.make_tuple(builder, typed(kind), [*items])

        return take(arrays, arguments[0])

    return typed(arrays)(arrays, index), generate


@intrinsic
def float_from_bits(typing: Any, bits: Any) -> Any:
    """Read 32 bits as a float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.FloatType())

    return types.float32(types.int32), generate


@intrinsic
def trailing_zeros(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def larger(typing: Any, first: Any, second: Any) -> Any:
    """The maximum of two float32 values, in a form that lets a loop over it vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, "llvm.maxnum.f32", ir.FloatType(), arguments, fastmath=("nnan", "nsz"))

    return types.float32(types.float32, types.float32), generate


@intrinsic
def use_widest_vectors(typing: Any) -> Any:
    """Let the calling kernel's loops use 512-bit vectors, which LLVM avoids by default."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        # llvmlite's own `add` knows only the attributes that have no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), generate
