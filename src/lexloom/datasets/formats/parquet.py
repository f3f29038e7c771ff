"""Parquet, read and written a batch at a time through pyarrow."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, BinaryIO, get_args

from lexloom.datasets.cells import LabelReader, cell_text, read_texts
from lexloom.datasets.columns import find_layout
from lexloom.datasets.formats.names import import_extra
from lexloom.datasets.records import Batch, Findings, ReadOptions, Source
from lexloom.datasets.streams import open_seekable, reading
from lexloom.errors import LexloomError

# Few enough that a batch of long documents stays at a few megabytes.
_BATCH_ROWS = 2048
# Readers slow down on many small row groups, so batches are gathered to about this size.
_ROW_GROUP_BYTES = 2**25


def read_parquet(
    source: Source, options: ReadOptions, labels: LabelReader, findings: Findings
) -> Iterator[Batch]:
    arrow = import_extra("pyarrow", "parquet")
    parquet = import_extra("pyarrow.parquet", "parquet")
    with open_seekable(source) as stream, reading(source, "Parquet"):
        file = parquet.ParquetFile(stream, page_checksum_verification=True)
        layout = find_layout(file.schema_arrow.names, source, options)
        layout.report(options, findings)
        wanted = [layout.names[index] for index in (layout.text, layout.label) if index is not None]
        # Only prediction writes the other columns back.
        everything = options.purpose == "predict" or len(set(layout.names)) < len(layout.names)
        text, label = (layout.text, layout.label) if everything else (0, 1)
        tables = file.iter_batches(
            _BATCH_ROWS, columns=None if everything else wanted, use_threads=False
        )
        if everything and not file.metadata.num_rows:
            tables = [arrow.RecordBatch.from_pylist([], file.schema_arrow)]
        first = 1
        for table in tables:
            numbers = range(first, first + len(table))
            first += len(table)
            blame = source.blame(numbers)
            texts = read_texts(_values(table.column(text), arrow), blame)
            found = None
            if layout.label is not None and options.wants_labels:
                found = labels.read(_values(table.column(label), arrow), blame)
            columns = partial(_columns, table, source)
            yield Batch(source, texts, found, numbers, table.schema.names, columns, arrow=table)


def _values(column: Any, arrow: Any) -> list[Any]:
    # Hive and Impala store strings as bytes. A float32 0.1 would widen to 0.10000000149.
    if arrow.types.is_binary(column.type):
        column = column.cast(arrow.string())
    elif arrow.types.is_float32(column.type):
        column = column.cast(arrow.string()).cast(arrow.float64())
    return list(column.to_pylist())


def _columns(table: Any, source: Source) -> list[list[Any]]:
    with reading(source):
        return [column.to_pylist() for column in table.columns]


class ParquetSink:
    def __init__(self, file: BinaryIO, fields: Mapping[str, Any]) -> None:
        self._arrow = import_extra("pyarrow", "parquet")
        self._parquet = import_extra("pyarrow.parquet", "parquet")
        self._file = file
        self._added = [self._arrow.field(name, self._type(kind)) for name, kind in fields.items()]
        self._writer: Any = None
        self._waiting: list[Any] = []
        self._waiting_bytes = 0

    def write(self, batch: Batch, added: Sequence[Sequence[Any]]) -> None:
        arrow = self._arrow
        try:
            table = batch.arrow if batch.arrow is not None else self._typed(batch)
            for field, values in zip(self._added, added, strict=True):
                table = table.append_column(field, arrow.array(values, field.type))
            if self._writer is None:
                self._writer = self._parquet.ParquetWriter(self._file, table.schema)
            self._waiting.append(table.cast(self._writer.schema))
        except (arrow.ArrowException, UnicodeError, OverflowError) as error:
            raise LexloomError(
                f"{batch.source.name}: a column does not fit one Parquet type ({error}). "
                "Write JSON Lines instead."
            ) from error
        self._waiting_bytes += table.nbytes
        if self._waiting_bytes > _ROW_GROUP_BYTES:
            self._flush()

    def close(self, finished: bool) -> None:
        if finished and self._waiting:
            self._flush()
        if self._writer is not None:
            self._writer.close()

    def _flush(self) -> None:
        self._writer.write_table(self._arrow.Table.from_batches(self._waiting))
        self._waiting, self._waiting_bytes = [], 0

    def _type(self, kind: Any) -> Any:
        if get_args(kind):
            return self._arrow.list_(self._type(get_args(kind)[0]))
        names = {str: "string", float: "float64", int: "int64", bool: "bool"}
        return self._arrow.type_for_alias(names[kind])

    def _typed(self, batch: Batch) -> Any:
        """Give columns of numbers and of booleans their type. Everything else is text."""
        arrays = []
        for values in batch.columns():
            kinds = set(map(type, values)) - {type(None)}
            if kinds and (kinds <= {int, float} or kinds == {bool}):
                arrays.append(self._arrow.array(values))
            else:
                texts = [None if value is None else cell_text(value) for value in values]
                arrays.append(self._arrow.array(texts, self._arrow.string()))
        return self._arrow.RecordBatch.from_arrays(arrays, batch.unique_names())
