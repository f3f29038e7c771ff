"""The model file: safetensors with one JSON header and a checksum. See docs/model-file.md."""

import hashlib
import json
import math
import os
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from lexloom.errors import LexloomError
from lexloom.limits import MAX_PARAMETERS
from lexloom.storage.atomic import atomic_write
from lexloom.storage.extensions import COMPRESSIONS, OTHER_FORMATS
from lexloom.storage.migrations import migrate
from lexloom.storage.model_source import Loadable, ModelSource, open_source

FORMAT_VERSION = 3
# Arrays under this prefix hold what only a resumed run needs, and are stored as they are.
RESUME = "resume/"

# Every file has these bytes after its first eight, and then the checksum's 64 digits.
_OPENING = b'{"__metadata__":{"lexloom":"{\\"sha256\\":\\"'
_DIGEST = slice(8 + len(_OPENING), 8 + len(_OPENING) + 64)
_BLANK_DIGEST = "0" * 64
_NOT_A_MODEL = {*OTHER_FORMATS, *COMPRESSIONS, ".pt", ".vec"}
_PACKED_TYPES = ("int8", "uint8", "int32", "int64")


@dataclass
class ModelFile:
    header: dict[str, Any]
    stored: dict[str, np.ndarray]

    def array(self, name: str, dtype: type, *shape: int | None) -> np.ndarray:
        """The array, checked against a shape in which None is any size."""
        values = self.stored[name]
        recipe = self.header["packed"].get(name)
        found = tuple(recipe["shape"]) if recipe else values.shape
        sizes = zip(found, shape, strict=False)
        if len(found) != len(shape) or any(wanted not in (None, size) for size, wanted in sizes):
            raise ValueError(f"{name} has the shape {found}, where {shape} is needed")
        if recipe:
            values = _unpack(values, **recipe)
        if values.dtype.kind != np.dtype(dtype).kind:
            raise ValueError(f"{name} holds {values.dtype}")
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise ValueError(f"{name} holds numbers that are not finite")
        return np.require(values, dtype, ["C", "A", "W"])

    def bits(self, name: str, count: int) -> np.ndarray:
        """Booleans that `np.packbits` stored."""
        return np.unpackbits(self.array(name, np.uint8, (count + 7) // 8), count=count).view(bool)

    def strings(self, name: str) -> list[str]:
        strings = json.loads(self.array(name, np.uint8, None).tobytes())
        if not isinstance(strings, list) or set(map(type, strings)) - {str}:
            raise ValueError(f"{name} is not a list of strings")
        return strings


def strings_array(strings: list[str]) -> np.ndarray:
    text = json.dumps(strings, ensure_ascii=False, separators=(",", ":"))
    return np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)


def check_model_name(path: str) -> str:
    if (suffix := PurePath(path).suffix.lower()) in _NOT_A_MODEL:
        raise LexloomError(
            f"{path} would hold a lexloom model, and not what {suffix} stands for. End its name "
            "with .lexloom. `lexloom export` writes the other formats that there are."
        )
    return path


def write_model(
    path: str | os.PathLike[str],
    header: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    quantized: Collection[str] = (),
) -> None:
    table, *rest = serialised(header, arrays, quantized)
    digest = _checksum(table, *rest)
    with atomic_write(path) as file:
        file.writelines([table[: _DIGEST.start], digest, table[_DIGEST.stop :], *rest])


def serialised(
    header: Mapping[str, Any], arrays: Mapping[str, np.ndarray], quantized: Collection[str]
) -> list[memoryview]:
    """The file's parts, with a blank checksum. The `quantized` arrays may take 8 bits a number."""
    stored, packed = {}, {}
    for name, values in arrays.items():
        stored[name] = values = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
        if name in quantized or (values.dtype.kind in "iu" and not name.startswith(RESUME)):
            data, recipe = _pack(values)
            if len(data) + 2 * len(json.dumps(recipe)) + len(name) + 32 < values.nbytes:
                stored[name], packed[name] = data, recipe
    header = {"sha256": _BLANK_DIGEST, "format_version": FORMAT_VERSION, **header, "packed": packed}
    text = json.dumps(header, separators=(",", ":"), allow_nan=False)
    return _as_safetensors(stored, {"lexloom": text})


def _as_safetensors(arrays: dict[str, np.ndarray], metadata: dict[str, str]) -> list[memoryview]:
    """With no copy of the arrays. The library's writer makes two, and promises no order of keys."""
    names = sorted(arrays, key=lambda name: -arrays[name].itemsize)  # So that each is aligned.
    entries: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for name in names:
        values, start = arrays[name], end
        dtype, end = f"{values.dtype.kind.upper()}{8 * values.itemsize}", end + values.nbytes
        entries[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": [start, end]}
    table = json.dumps(entries, separators=(",", ":")).encode()
    table += b" " * (-len(table) % 8)
    contents = (arrays[name].ravel().view(np.uint8).data for name in names)
    return [memoryview(len(table).to_bytes(8, "little") + table), *contents]


def begins_as_model(source: ModelSource) -> bool:
    return source.opening[8 : _DIGEST.start] == _OPENING


@contextmanager
def read_model(given: Loadable) -> Iterator[ModelFile]:
    """Open a model file. Whatever the block finds wrong with it becomes a clear refusal."""
    with open_source(given) as source:
        path = source.name
        if not begins_as_model(source):
            advice = "give the file that training wrote, unpacked, and not data or word vectors"
            reason = advice if source.opening else "it is empty"
            raise LexloomError(f"{path} is not a lexloom model: {reason}.")
        content = source.content()
    if _checksum(memoryview(content)) != content[_DIGEST]:
        raise LexloomError(f"{path} is damaged or cut short: its checksum does not match.")
    with refusing(path):
        table = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        header = json.loads(table["__metadata__"]["lexloom"])
        newer = header["format_version"] > FORMAT_VERSION
    if newer:
        raise LexloomError(
            f"{path} has the newer format {header['format_version']}, and this lexloom reads "
            f"up to {FORMAT_VERSION}. Upgrade lexloom to open it."
        )
    with refusing(path):
        arrays = safetensors.numpy.load(content)
        migrate(header, arrays)
        yield ModelFile(header, arrays)


def digest_of(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for values in arrays:
        digest.update(f"{values.shape}".encode())
        digest.update(np.ascontiguousarray(values).ravel().data)
    return digest.hexdigest()


@contextmanager
def refusing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Blame the file for whatever the block finds wrong."""
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
        safetensors.SafetensorError,
        zlib.error,
    ) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise LexloomError(f"{path} is not a consistent model: {reason}.") from None


def _checksum(content: memoryview, *rest: memoryview) -> bytes:
    digest = hashlib.sha256(content[: _DIGEST.start])
    for part in content[_DIGEST.stop :], *rest:
        digest.update(part)
    return digest.hexdigest().encode()


def _pack(values: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    recipe: dict[str, Any] = {"shape": values.shape}
    if values.dtype.kind == "f":
        # Steps grow with the square root of a number's size, as most weights are near zero.
        values = values.astype(np.float32)
        recipe["largest"] = float(np.abs(values).max(initial=0)) or 1.0
        steps = np.sqrt(np.abs(values) / np.float32(recipe["largest"])) * 127
        values = np.copysign(np.rint(steps), values).astype(np.int8)
    planes = values.reshape(-1, 1).view(np.uint8).T  # Like bytes side by side compress better.
    data = zlib.compress(planes.tobytes(), 1)
    return np.frombuffer(data, np.uint8), {**recipe, "dtype": values.dtype.name}


def _unpack(data: np.ndarray, shape: list[int], dtype: str, largest: float = 0) -> np.ndarray:
    count = math.prod(shape)
    if dtype not in _PACKED_TYPES or not 0 <= count <= MAX_PARAMETERS:
        raise ValueError(f"it claims an array of {dtype} with the shape {shape}")
    width = np.dtype(dtype).itemsize
    planes = zlib.decompressobj().decompress(data.tobytes(), count * width + 1)
    values = np.frombuffer(planes, np.uint8).reshape(width, count).T.copy().view(dtype)
    if largest:
        steps = values.astype(np.float32)
        values = steps * np.abs(steps) * np.float32(largest / 127**2)
    return values.reshape(shape)
