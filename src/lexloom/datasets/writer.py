"""Writing records back with fields added, keeping their other fields and their order."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from xopen import xopen

from lexloom.datasets.columns import listing, quote
from lexloom.datasets.dataset import DatasetStream, stream_dataset
from lexloom.datasets.formats.line_sinks import CsvSink, JsonLinesSink, TextSink, TsvSink
from lexloom.datasets.formats.names import TABLE_FORMATS, compression_of, format_of
from lexloom.datasets.formats.parquet import ParquetSink
from lexloom.datasets.formats.xlsx import XlsxSink
from lexloom.datasets.reader import read_batches
from lexloom.datasets.records import Batch, Source
from lexloom.datasets.sources import Paths, as_paths
from lexloom.errors import LexloomError
from lexloom.storage.atomic import AnyPath, atomic_write, check_output

# The name and type of each added field: str, float, int, bool, or a list of one, as list[str].
Fields = Mapping[str, Any]
# From texts to one column of values for each added field.
Columns = Sequence[Sequence[Any]]
Compute = Callable[[Sequence[str]], Columns]


class Sink(Protocol):
    def write(self, batch: Batch, added: Columns) -> None: ...
    def close(self, finished: bool) -> None: ...


_SINKS: dict[str, Callable[[BinaryIO, Fields], Sink]] = {
    "csv": CsvSink,
    "tsv": TsvSink,
    "jsonl": JsonLinesSink,
    "parquet": ParquetSink,
    "xlsx": XlsxSink,
    "text": TextSink,
}


def add_fields(
    paths: Paths,
    output: AnyPath,
    fields: Fields,
    compute: Compute,
    *,
    field_prefix: str = "",
    **options: Any,
) -> DatasetStream:
    """Copy every record of `paths` to `output`, with the `fields` that `compute` gives its text.

    `options` are those of `read_dataset`. The finished stream is returned, for its summary.
    """
    inputs = as_paths(paths)
    stream = stream_dataset(inputs, purpose="predict", **options)
    fields = {field_prefix + name: kind for name, kind in fields.items()}
    for path, sources in plan_outputs(inputs, stream.sources, output).items():
        batches = read_batches(sources, stream.options, stream.findings)
        records = (with_fields(batch, fields, compute) for batch in batches)
        stream.rows += write_records(path, sources[0], records, fields)
    return stream


def with_fields(batch: Batch, fields: Fields, compute: Compute) -> tuple[Batch, Columns]:
    _refuse_clash(batch, fields)
    added = compute(batch.texts) if batch.texts else [[] for _ in fields]
    return batch, [_as_list(column) for column in added]


def plan_outputs(
    inputs: list[str], sources: list[Source], output: AnyPath
) -> dict[Path, list[Source]]:
    """Say which file each source goes to, having checked them all and made their folders.

    A folder or several files go to a folder, unless `output` is named like one table.
    """
    target = Path(output)
    several = len(inputs) > 1 or Path(inputs[0]).is_dir()
    is_device = target.is_relative_to("/dev") and target.exists() and not target.is_dir()
    if not several or is_device or (format_of(target) in TABLE_FORMATS and not target.is_dir()):
        check_output(output, inputs)
        return {target: sources}

    refuse_inside(target, inputs)
    plan: dict[Path, list[Source]] = {}
    for source in sources:
        first = plan.setdefault(target / source.relative, [source])[0]
        if first is not source:
            raise LexloomError(
                f"{first.name} and {source.name} would both be written to "
                f"{target / source.relative}. Give the folder that holds both, or run them apart."
            )
    # Comparing each output with each input would be quadratic in the number of files.
    read = {_identity(source.path): source.path for source in sources if source.path}
    for path in plan:
        try:
            target.mkdir(exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LexloomError(
                f"Several inputs need a folder to write to, and {error.filename} cannot be made: "
                f"{error.strerror}."
            ) from error
        same = read.get(_identity(path))
        check_output(path, [same] if same else [])
    return plan


def refuse_inside(output: Path, inputs: list[str]) -> None:
    """The next run would read such an output as data."""
    for name in inputs:
        if Path(name).is_dir() and output.resolve().is_relative_to(Path(name).resolve()):
            raise LexloomError(f"The output {output} is inside the input {name}. Choose another.")


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """An atomic write, compressed as the name says."""
    with atomic_write(path) as file, ExitStack() as stack:
        if compression := compression_of(path):
            file = stack.enter_context(xopen(file, "wb", threads=0, format=compression))
        yield file


def write_records(
    path: Path, source: Source, records: Iterable[tuple[Batch, Columns]], fields: Fields
) -> int:
    """Write one file, in the format of its extension or else of `source`. Return its row count.

    With no fields to add and no change of format, lines are copied as they are.
    """
    name = _output_format(path, source, fields)
    rows = 0
    with open_output(path) as file:
        sink = _SINKS[name](file, fields)
        try:
            names = None
            for batch, added in records:
                names = batch.names if names is None else names
                # Each JSON object names its own fields, but a table has one header.
                if name not in ("jsonl", "text") and batch.names != names:
                    batch = _rearranged(batch, names)
                sink.write(batch, added)
                rows += len(batch.texts)
            if names is None:
                sink.write(Batch(source, [], None, [], ["text"], lambda: [[]]), [[]] * len(fields))
        except BaseException:
            with suppress(Exception):  # The first error is the one to report.
                sink.close(finished=False)
            raise
        sink.close(finished=True)
    return rows


def _output_format(path: Path, source: Source, fields: Fields) -> str:
    named = format_of(path)
    if named is None:
        raise LexloomError(
            f"Cannot write {path} as that kind of file. "
            f"End its name with one of .{', .'.join(TABLE_FORMATS)}."
        )
    tables = (name for name in (named, source.format) if name in TABLE_FORMATS)
    return next(tables, "jsonl" if fields else "text")


def _refuse_clash(batch: Batch, fields: Fields) -> None:
    for name in batch.names:
        if name.strip() in fields:
            raise batch.source.error(
                None,
                f"it already has a field {quote(name)}. "
                "Name the new fields apart with --field-prefix, such as --field-prefix new_.",
            )


def _rearranged(batch: Batch, names: list[str]) -> Batch:
    """Put a batch's columns in the order of the output's header, with gaps for those it lacks."""
    if set(batch.names) - set(names) or len(set(batch.names)) < len(batch.names):
        raise batch.source.error(
            batch.numbers[0] if batch.numbers else None,
            f"from about here the fields are {listing(batch.names)}, but the output's columns "
            f"are {listing(names)}. Write JSON Lines, in which records may differ.",
        )
    found = dict(zip(batch.names, batch.columns(), strict=True))
    columns = [found.get(name, [None] * len(batch.texts)) for name in names]
    return replace(batch, names=names, columns=partial(list, columns), lines=None, arrow=None)


def _as_list(column: Any) -> Sequence[Any]:
    # NumPy's scalars are not Python's, and JSON and openpyxl do not know them.
    return column.tolist() if hasattr(column, "tolist") else column


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
