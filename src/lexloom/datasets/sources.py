"""From the paths that a user gives to the files that are read, in a fixed order."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from lexloom.datasets.formats.names import TABLE_FORMATS, format_named, format_of
from lexloom.datasets.recognition import marked_format
from lexloom.datasets.records import Findings, ReadOptions, Source, as_tuple
from lexloom.datasets.streams import open_bytes, peek
from lexloom.errors import LexloomError
from lexloom.options import as_path
from lexloom.storage.atomic import AnyPath

Paths = AnyPath | Iterable[AnyPath]

# Files that describe a data set and are not part of it.
_ABOUT_THE_DATA = re.compile(
    r"readme|licen[sc]e|desktop|_success|_(common_)?metadata|_(committed|started)_\w+",
    re.IGNORECASE,
)
# Folders in which a log says which files are live, so that the others hold deleted or old rows.
_MANAGED = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "metadata/[v0-9]*.metadata.json": "an Iceberg table",
    "_spark_metadata": "a Spark stream's output",
}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def as_paths(paths: Paths) -> list[str]:
    if not (names := [as_path("An input", path) for path in as_tuple(paths)]):
        raise LexloomError("No input was given.")
    if "" in names:
        raise LexloomError("An input path is empty.")
    if names.count("-") > 1:
        raise LexloomError("Standard input (-) can be read only once.")
    return names


def find_sources(paths: Paths, options: ReadOptions, findings: Findings) -> list[Source]:
    """List every file to read, so that a wrong path is refused before any work."""
    chosen = format_named(options.input_format) if options.input_format else None
    sources = []
    for name in as_paths(paths):
        path = Path(name)
        try:
            if name == "-":
                sources.append(Source(None, chosen or "text"))
            elif path.is_dir():
                sources += _folder_sources(path, chosen, options, findings)
            else:
                path.stat()
                sources.append(Source(path, chosen or _file_format(path), Path(path.name)))
        except OSError as error:
            raise LexloomError(
                f"Cannot read {error.filename or name}: {error.strerror or error}."
            ) from error
    return sources


def _file_format(path: Path) -> str:
    found = format_of(path)
    if path.suffix == ".lexloom":
        raise LexloomError(f"{path} is a model, but data belongs here.")
    if found is None:
        raise LexloomError(
            f"{path}: this kind of file is not read. Unpack it, or save it as CSV, JSON Lines, "
            "Parquet, xlsx or text. If it already is one of those, say which with --input-format."
        )
    return found


def _folder_sources(
    folder: Path, chosen: str | None, options: ReadOptions, findings: Findings
) -> list[Source]:
    for parent in folder.resolve().parents:
        _refuse_managed(parent)
    named = {path.relative_to(folder): format_of(path) for path in _walk(folder, ())}
    formats = set(named.values())
    files = {
        name: chosen or found
        for name, found in named.items()
        if found and not _is_about_the_data(name, found, formats)
    }
    findings.skipped["file(s) of another kind"] += len(named) - len(files)
    if not files:
        raise LexloomError(f"The folder {folder} holds no files to read.")

    nested = [name for name in files if len(name.parts) > 1]
    by_label = (
        nested
        and not set(files.values()) & set(TABLE_FORMATS)
        # Prediction leaves nothing out, and a language model reads lines wherever they are.
        and (options.wants_labels or (options.purpose == "predict" and len(nested) == len(files)))
        and (chosen or not _holds_a_table(Source(folder / nested[0], "text"), options))
    )
    if not by_label:
        partitions = _partitions(files)
        return [
            Source(folder / name, found, name, partition=partitions[name.parent])
            for name, found in files.items()
        ]

    deepest = max(nested, key=lambda name: len(name.parts))
    if options.wants_labels and len(deepest.parts) > 2:
        raise LexloomError(
            f"{folder / deepest} is several folders deep, so its label is unclear. Give the "
            f"folder that holds one folder for each label, such as {folder / deepest.parents[1]}."
        )
    findings.skipped["file(s) outside the label folders"] += len(files) - len(nested)
    return [Source(folder / name, chosen or "documents", name, name.parts[0]) for name in nested]


def _is_about_the_data(name: Path, found: str, formats: set[str | None]) -> bool:
    # Spark and its like keep their logs, indexes and drafts under names that start with _.
    is_private = any(part.startswith("_") and "=" not in part for part in name.parts)
    is_log = "parquet" in formats or (found == "text" and formats & set(TABLE_FORMATS))
    return bool(is_private and is_log) or bool(_ABOUT_THE_DATA.fullmatch(name.stem))


def _holds_a_table(source: Source, options: ReadOptions) -> bool:
    with open_bytes(source) as stream:
        return marked_format(peek(stream, source, lines=1)[0], options) is not None


def _partitions(names: Iterable[Path]) -> dict[Path, tuple[tuple[str, str | int | None], ...]]:
    """The columns that each folder stands for, as year=2024/label=a does."""
    folders = {
        folder: [tuple(map(unquote, part.split("=", 1))) for part in folder.parts if "=" in part]
        for folder in {name.parent for name in names}
    }
    pairs = [pair for pairs in folders.values() for pair in pairs if pair[1] != _NO_VALUE]
    textual = {key for key, value in pairs if not _WHOLE_NUMBER.fullmatch(value)}
    return {
        folder: tuple(
            (key, None if value == _NO_VALUE else value if key in textual else int(value))
            for key, value in pairs
        )
        for folder, pairs in folders.items()
    }


def _refuse_managed(folder: Path) -> None:
    for log, kind in _MANAGED.items():
        if any(folder.glob(log)):
            raise LexloomError(
                f"{folder} is {kind}, whose files may hold deleted and outdated rows. Read it with "
                "a program that knows its log, and export it as Parquet or JSON Lines."
            )


def _walk(folder: Path, parents: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if real in parents:  # A link back to a folder above.
        return
    _refuse_managed(folder)
    if (folder / "state.json").exists() and any(folder.glob("*.arrow")):
        raise LexloomError(
            f"{folder} was written by Hugging Face's save_to_disk, whose Arrow files are not read. "
            "Open it with datasets.load_from_disk, and save it with to_parquet."
        )
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        # Hidden files, Office's lock files, and what macOS adds to an archive.
        if entry.name.startswith((".", "~$", "__MACOSX")):
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name, (*parents, real))
        else:
            yield folder / entry.name
