"""Parquet, read and written a batch at a time through pyarrow."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO, get_args

from lexloom.datasets.cells import CellReader, cell_text
from lexloom.datasets.columns import find_layout
from lexloom.datasets.formats.names import import_extra
from lexloom.datasets.formats.sink import Sink
from lexloom.datasets.records import Batch, Columns, Fields, Source, Table
from lexloom.datasets.streams import open_seekable, reading
from lexloom.errors import LexloomError

# Few enough that a batch of long documents stays at a few megabytes.
_BATCH_ROWS = 2048
# Readers slow down on many small row groups, so batches are gathered to about this size.
_ROW_GROUP_BYTES = 2**25


def read_parquet(source: Source, cells: CellReader) -> Iterator[Batch]:
    arrow = import_extra("pyarrow", "parquet")
    parquet = import_extra("pyarrow.parquet", "parquet")
    with open_seekable(source) as stream, reading(source, "Parquet"):
        file = parquet.ParquetFile(stream, page_checksum_verification=True)
        layout = find_layout(file.schema_arrow.names, source, cells.options)
        layout.report(cells.options, cells.findings)
        indices: Sequence[int] = range(len(layout.names))
        wanted = None
        # Only prediction writes the other columns back.
        if cells.options.purpose != "predict" and len(set(layout.names)) == len(layout.names):
            indices = layout.wanted(cells.options)
            wanted = [layout.names[index] for index in indices]
        tables = file.iter_batches(_BATCH_ROWS, columns=wanted, use_threads=False)
        if not wanted and not file.metadata.num_rows:
            tables = [arrow.RecordBatch.from_pylist([], file.schema_arrow)]
        first = 1

        def column(index: int) -> list[Any]:
            return _values(table.column(indices.index(index)), arrow)

        for table in tables:
            fields = partial(Table, table.schema.names, partial(_columns, table, source))
            batch = Batch(source, range(first, first + len(table)), fields, arrow=table)
            first += len(table)
            yield cells.fill(batch, layout, column)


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


class ParquetSink(Sink):
    def __init__(self, file: BinaryIO, fields: Fields) -> None:
        super().__init__(file, fields)
        self._arrow = import_extra("pyarrow", "parquet")
        self._parquet = import_extra("pyarrow.parquet", "parquet")
        self._added = [self._arrow.field(name, self._type(kind)) for name, kind in fields.items()]
        self._writer: Any = None
        self._waiting: list[Any] = []
        self._waiting_bytes = 0

    def write(self, batch: Batch, added: Columns) -> None:
        arrow = self._arrow
        try:
            table = batch.arrow if batch.arrow is not None else self._typed(batch.table())
            for field, values in zip(self._added, added, strict=True):
                table = table.append_column(field, arrow.array(values, field.type))
            if self._writer is None:
                self._writer = self._parquet.ParquetWriter(self.file, table.schema)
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

    def _typed(self, table: Table) -> Any:
        """Give columns of numbers and of booleans their type. Everything else is text."""
        arrays = []
        for values in table.columns():
            kinds = set(map(type, values)) - {type(None)}
            if kinds and (kinds <= {int, float} or kinds == {bool}):
                arrays.append(self._arrow.array(values))
            else:
                texts = [None if value is None else cell_text(value) for value in values]
                arrays.append(self._arrow.array(texts, self._arrow.string()))
        return self._arrow.RecordBatch.from_arrays(arrays, table.unique_names())
