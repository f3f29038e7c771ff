"""Which format and compression a file name stands for, and the extras that some formats need."""

from importlib import import_module
from pathlib import PurePath
from types import ModuleType

from lexloom.errors import LexloomError
from lexloom.storage.extensions import COMPRESSIONS, OTHER_FORMATS

DELIMITED = ("csv", "tsv")
TABLE_FORMATS = (*DELIMITED, "jsonl", "parquet", "xlsx")
INPUT_FORMATS = (*TABLE_FORMATS, "text", "documents")

# These are read as plain text, but no writer makes them.
MARKUP = (".html", ".htm", ".xml", ".svg", ".yaml", ".yml", ".toml")

_FORMATS = {
    **{name: name for name in INPUT_FORMATS},
    "tab": "tsv",
    "json": "jsonl",
    "ndjson": "jsonl",
    "pq": "parquet",
    "xlsm": "xlsx",
    "txt": "text",
    "fasttext": "text",
}
_NOT_DATA = {*OTHER_FORMATS, ".lexloom", ".safetensors"}


def format_named(name: str) -> str:
    """Return the format that a value of `--input-format` stands for."""
    found = _FORMATS.get(str(name).lower().lstrip("."))
    if found is None:
        raise LexloomError(f"--input-format {name} is not one of {', '.join(INPUT_FORMATS)}.")
    return found


def format_of(path: PurePath) -> str | None:
    """Return the format of a file name, or None for a kind of file that is not read.

    An unknown extension is plain text, since corpora have names such as `cooking.train`.
    """
    extension = extension_of(path)
    return None if extension in _NOT_DATA else _FORMATS.get(extension[1:], "text")


def extension_of(path: PurePath) -> str:
    """In lower case, and from before any compression's."""
    return PurePath(path.stem if compression_of(path) else path).suffix.lower()


def compression_of(path: PurePath) -> str | None:
    return COMPRESSIONS.get(path.suffix.lower())


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise LexloomError(
            f"Files in the {extra} format need lexloom's {extra} extra. "
            f'Install it from the checkout: pip install ".[{extra}]"'
        ) from error
