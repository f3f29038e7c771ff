"""Checks the texts that a Python caller hands over, and cuts them into batches."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

from lexloom.errors import LexloomError
from lexloom.limits import MAX_RECORD_LENGTH
from lexloom.runtime.threads import available_cores, run_tasks, spans

Result = TypeVar("Result")

_TASK_CHARACTERS = 2**19  # With its bags, a task stays in the second-level cache.
_THREAD_CHARACTERS = 2**14  # With less for each thread, waking it costs more than it saves.
_TASK_NUMBERS = 2**20  # Bounds the size of a task's output.
_BLOCK_VALUES = 2**18  # Labels or scores that are held as Python objects at a time.


def as_column(values: Any, name: str) -> Iterable[Any]:
    """The items of a list, generator, array or data-frame column, as plain Python values."""
    if isinstance(values, str | bytes | os.PathLike) or getattr(values, "ndim", None) == 0:
        raise LexloomError(
            f"{name} is one {type(values).__name__}, but a list belongs here. "
            "Put a single item in brackets; read a file with lexloom.read_dataset(path)."
        )
    shape = getattr(values, "shape", ())
    if len(shape) > 1:
        raise LexloomError(
            f"{name} is a table of shape {shape}, but one column belongs here, "
            f"as from frame['name'] with single brackets."
        )
    if isinstance(values, Mapping | set | frozenset) or not isinstance(values, Iterable):
        kind, such_as = type(values).__name__, ", such as its .texts" * hasattr(values, "texts")
        raise LexloomError(f"{name} is of type {kind}, but a list belongs here{such_as}.")
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            return getattr(values, method)()
    return values


def as_list(values: Any, name: str) -> list[Any]:
    column = values if type(values) is list else as_column(values, name)
    return column if isinstance(column, list) else list(column)


def in_blocks(values: Any, name: str) -> Iterator[list[Any]]:
    """A column as lists of bounded length. A generator is read only as far as needed."""
    remaining = iter(as_column(values, name))
    while block := list(islice(remaining, _BLOCK_VALUES)):
        yield block


def check_count(texts: int, count: int, name: str) -> None:
    """Refuse another number of labels or scores than of texts."""
    if count != texts:
        hint = " The texts are read first, so two generators cannot share one file: open it twice."
        raise LexloomError(
            f"There are {texts:,} texts but {count:,} {name}.{'' if count else hint}"
        )


def as_pair(value: Any, name: str) -> tuple[Any, Any]:
    if not isinstance(value, tuple | list) or len(value) != 2 or isinstance(value[0], str):
        raise LexloomError(f"{name} must be a pair: (texts, labels).")
    return value[0], value[1]


def check_text(text: Any, name: str = "text") -> str:
    if not isinstance(text, str):
        shown = repr(text)[:40]
        raise LexloomError(f"{name} is {shown} (of type {type(text).__name__}), not a str.")
    if len(text) > MAX_RECORD_LENGTH:
        raise LexloomError(
            f"{name} has {len(text):,} characters; the limit is {MAX_RECORD_LENGTH:,}. "
            "Split it into paragraphs or sentences."
        )
    return text


def check_texts(texts: list[Any], first: int = 0) -> int:
    """Refuse anything but strings, naming the position. Return the number of characters."""
    try:  # `join` is the quickest test of types. Slices keep its copies small.
        size = sum(len("".join(texts[at : at + 256])) for at in range(0, len(texts), 256))
        if size <= MAX_RECORD_LENGTH:
            return size
    except TypeError:
        pass
    return sum(len(check_text(text, f"texts[{at}]")) for at, text in enumerate(texts, first))


def map_chunks(
    texts: list[str], threads: int | None, work: Callable[[list[str]], Result], width: int = 1
) -> list[Result]:
    """`work` on a chunk of checked texts at a time, in order. It makes `width` numbers a text."""
    size = check_texts(texts)
    tasks = max(-(-size // _TASK_CHARACTERS), len(texts) * width // _TASK_NUMBERS, 1)
    if size > 2 * _THREAD_CHARACTERS:
        cores = min(threads or available_cores(), size // _THREAD_CHARACTERS)
        tasks = -(-tasks // cores) * cores
    chunks = spans(len(texts), -(-len(texts) // tasks) or 1)
    return run_tasks(lambda span: work(texts[slice(*span)]), chunks, threads)


def batches(texts: Any, size: int) -> Iterator[list[str]]:
    """Checked lists of about `size` characters. A generator is read only as far as needed."""
    remaining = iter(as_column(texts, "texts"))
    first, count = 0, 16
    while batch := list(islice(remaining, count)):
        characters = check_texts(batch, first) + len(batch)
        yield batch
        first += len(batch)
        count = max(1, min(8 * count, count * size // characters))
