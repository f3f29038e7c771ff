"""Reads a fastText file. No size in it is trusted until the bytes are seen to be there."""

import math
import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lexloom.errors import LexloomError
from lexloom.models.fasttext.matrices import CENTROIDS, Matrix, QuantisedMatrix
from lexloom.models.fasttext.spans import Spans
from lexloom.runtime.kernel import kernel

_VERSIONS = (11, 12)
_LOSSES = {1: "hs", 2: "ns", 3: "softmax", 4: "ova"}
_MODELS = {1: "cbow", 2: "skipgram", 3: "supervised"}
_MOST_ENTRIES = 30_000_000  # fastText's own limit.
_LONGEST_NGRAM = 100  # A text's rows grow with this. Real models stay under 10.
_ENTRY_TAIL = 10  # After a word's bytes: a zero, a count of 8 bytes, and whether it is a label.
_NOT_PRUNED = -1


class Args(NamedTuple):
    """In the file's order, and by fastText's names."""

    dim: int
    ws: int
    epoch: int
    minCount: int
    neg: int
    wordNgrams: int
    loss: str
    model: str
    bucket: int
    minn: int
    maxn: int


@dataclass
class FastTextFile:
    """Its arrays are views of `content`."""

    name: str
    content: np.ndarray
    version: int
    args: Args
    entries: Spans  # The words, commonest first, and then the labels.
    word_count: int
    label_counts: list[int]
    kept_buckets: np.ndarray | None  # If pruned: (bucket, its row less `word_count`) pairs.
    input: Matrix  # A row for each word, and then for each bucket.
    output: Matrix

    @property
    def labels(self) -> list[str]:
        return self.entries.take(slice(self.word_count, None)).words()

    def __reduce__(self) -> tuple[Any, ...]:
        return read_file, (self.name, self.content)


def damaged(name: str, problem: str) -> LexloomError:
    return LexloomError(f"{name} is a damaged fastText model: {problem}.")


def check_finite(name: str, values: np.ndarray) -> None:
    """Weights are checked by what they give, since a large file is never read whole."""
    if not np.isfinite(values).all():
        raise damaged(name, "its weights hold NaN or infinity")


class _Reader:
    def __init__(self, name: str, content: np.ndarray) -> None:
        self.name, self.content, self.place = name, content, 0
        self.part = "header"

    def check(self, holds: Any, problem: str) -> None:
        if not holds:
            raise damaged(self.name, f"its {self.part} {problem}")

    def array(self, dtype: Any, *shape: int) -> np.ndarray:
        self.check(min(shape) >= 0, "has a negative size")
        start, self.place = self.place, self.place + math.prod(shape) * np.dtype(dtype).itemsize
        self.check(self.place <= len(self.content), f"is cut short at {len(self.content):,} bytes")
        return self.content[start : self.place].view(dtype).reshape(shape)

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self.array(np.uint8, struct.calcsize(f"<{layout}")).data)

    def flag(self) -> bool:
        (value,) = self.numbers("B")
        self.check(value < 2, "is not where the sizes before it say")
        return bool(value)


def read_file(name: str, content: np.ndarray) -> FastTextFile:
    content.flags.writeable = False
    reader = _Reader(name, content)
    _, version = reader.numbers("2i")
    if version not in _VERSIONS:
        raise LexloomError(
            f"{name} is a fastText model of version {version}, but only 11 and 12 can be read."
        )
    args = _read_args(reader, version)

    reader.part = "dictionary"
    size, words, labels, _, kept = reader.numbers("3i2q")
    supervised = args.model == "supervised"
    is_valid = min(words, labels) >= 0 and 0 < size == words + labels <= _MOST_ENTRIES
    reader.check(is_valid and words + args.bucket < 2**31, "has sizes that do not add up")
    reader.check(labels or not supervised, "has no labels")
    entries = _read_entries(reader, size, words)
    counts = [struct.unpack_from("<q", content.data, stop + 1)[0] for stop in entries.stops[words:]]
    reader.check(min(counts, default=0) >= 0, "has a negative count")
    pairs = None
    if kept != _NOT_PRUNED:
        pairs = reader.array("<i4", kept, 2)
        in_range = (pairs >= 0) & (pairs < (args.bucket, kept))
        reader.check(in_range.all(), "names rows that do not exist")

    reader.part = "input matrix"
    quantised = reader.flag()
    reader.check(quantised or pairs is None, "is pruned but not quantised")
    shape = words + (args.bucket if pairs is None else kept), args.dim
    input = _read_matrix(reader, shape, quantised)

    reader.part = "output matrix"
    quantised &= reader.flag()
    shape = labels if supervised else words, args.dim
    output = _read_matrix(reader, shape, quantised)
    # It is decoded whole, and fastText gives it a code for every two columns.
    reader.check(isinstance(output, np.ndarray) or output.width <= 2, "has too few codes")
    reader.check(reader.place == len(content), "is followed by other data")
    return FastTextFile(name, content, version, args, entries, words, counts, pairs, input, output)


def _read_args(reader: _Reader, version: int) -> Args:
    *numbers, _, _ = reader.numbers("12id")  # The last two matter only in training.
    given = dict(zip(Args._fields, numbers, strict=True))
    reader.check(given["loss"] in _LOSSES, "names an unknown loss")
    reader.check(given["model"] in _MODELS, "names an unknown kind of model")
    given.update(loss=_LOSSES[given["loss"]], model=_MODELS[given["model"]])
    args = Args(**given)
    if version == 11 and args.model == "supervised":
        args = args._replace(maxn=0)  # Those classifiers ignored it.
    for field in ("wordNgrams", "minn", "maxn"):
        value = getattr(args, field)
        reader.check(
            0 <= value <= _LONGEST_NGRAM, f"has {field} {value}, not 0 to {_LONGEST_NGRAM}"
        )
    reader.check(args.dim > 0, f"has dim {args.dim}")
    hashes = args.maxn >= max(args.minn, 1) or args.wordNgrams > 1
    reader.check(args.bucket >= hashes, f"has {args.bucket} buckets for its n-grams")
    return args


def _read_entries(reader: _Reader, size: int, words: int) -> Spans:
    start = reader.place
    reader.array(np.uint8, size * _ENTRY_TAIL)  # Checks their least size before allocating.
    bounds = np.full(size + 1, start)
    found = _find_entries(reader.content, words, bounds)
    reader.place = start
    reader.array(np.uint8, int(bounds[min(found + 1, size)]) - start)
    reader.check(found == size, "mixes words and labels")
    return Spans.over(reader.content, bounds[:-1], bounds[1:] - _ENTRY_TAIL)


@kernel
def _find_entries(content: np.ndarray, words: int, bounds: np.ndarray) -> int:
    """Note where each entry ends. Returns how many come before a cut or misplaced one."""
    place = bounds[0]
    for entry in range(len(bounds) - 1):
        while place < len(content) and content[place]:
            place += 1
        bounds[entry + 1] = place = place + _ENTRY_TAIL
        if place > len(content) or content[place - 1] != (entry >= words):
            return entry
    return len(bounds) - 1


def _read_matrix(reader: _Reader, shape: tuple[int, int], quantised: bool) -> Matrix:
    has_norms = quantised and reader.flag()
    rows, columns = found = reader.numbers("2q")
    reader.check(found == shape, f"has the shape {found}, where {shape} belongs")
    if not quantised:
        return reader.array("<f4", *shape)
    codes = reader.array(np.uint8, *reader.numbers("i"))
    width, centroids = _read_centroids(reader, columns)
    parts = -(-columns // width)
    reader.check(len(codes) == rows * parts, "has the wrong number of codes")
    if has_norms:
        norm_codes, (_, norms) = reader.array(np.uint8, rows), _read_centroids(reader, 1)
    else:
        norm_codes, norms = np.zeros(rows, np.uint8), np.ones(1, np.float32)
        norm_codes.flags.writeable = norms.flags.writeable = False
    return QuantisedMatrix(codes.reshape(rows, parts), centroids, width, norm_codes, norms)


def _read_centroids(reader: _Reader, columns: int) -> tuple[int, np.ndarray]:
    dim, parts, width, last_width = reader.numbers("4i")
    fits = 0 < last_width <= width and (parts - 1) * width + last_width == dim == columns
    reader.check(fits, "has centroids of the wrong size")
    return width, reader.array("<f4", CENTROIDS * columns)
