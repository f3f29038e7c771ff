"""Parquet, read and written a batch at a time through pyarrow."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO, get_args

import msgspec

from lexloom.datasets.cells import CellReader
from lexloom.datasets.columns import find_layout, quote
from lexloom.datasets.formats.names import import_extra
from lexloom.datasets.formats.writing import first_step, not_an_object, refuse_clash, unique_names
from lexloom.datasets.records import Batch, Fields, ReadOptions, Records, Source, Vector
from lexloom.datasets.streams import CHUNK_BYTES, reading, seekable
from lexloom.datasets.values import cell_text, name_splits, nested_value

# A file does not tell the size of repeated values, so that its bytes alone cannot bound a batch.
_MAX_BATCH_ROWS = 8192
# Readers slow down on many small row groups, so batches are gathered to about this size.
_ROW_GROUP_BYTES = 2**25
_ADVICE = "Write JSON Lines instead."
_TYPE_NAMES = {str: "string", float: "float64", int: "int64", bool: "bool"}

_arrow = partial(import_extra, "pyarrow", "parquet")
_parquet = partial(import_extra, "pyarrow.parquet", "parquet")


def read_parquet(stream: BinaryIO, source: Source, cells: CellReader) -> Iterator[Batch]:
    arrow, options = _arrow(), cells.options
    with reading(source, "Parquet"):
        file = _open(seekable(stream))
        stored = file.schema_arrow
        missing = tuple(pair for pair in source.partition if pair[0] not in stored.names)
        source = replace(source, partition=missing)
        empty = _partitioned(arrow.RecordBatch.from_pylist([], stored), source)
        names = _field_names(empty.schema, options)
        layout = find_layout(names, source, options)
        # Only prediction writes the other columns back.
        wanted = None
        if options.purpose != "predict" and len(set(stored.names)) == len(stored):
            keys = {key for at in layout.wanted(options) for key, _ in name_splits(names[at])}
            wanted = [name for name in stored.names if name in keys]

        def column(index: int) -> list[Any]:
            name = names[index]
            if index < empty.num_columns:
                values = _values(table.column(name if wanted else index))
            else:
                key, rest = next(s for s in name_splits(name) if s[0] in table.schema.names)
                values = [nested_value(value, rest or "") for value in _values(table.column(key))]
            if index in layout.label and _is_class_label(stored, name):
                return [None if value in (-1, [-1]) else value for value in values]
            return values

        first = 1
        tables = file.iter_batches(_batch_rows(file.metadata), columns=wanted, use_threads=False)
        for table in tables if file.metadata.num_rows else [empty]:
            table = _partitioned(table, source)
            numbers = range(first, first + len(table))
            first += len(table)
            yield cells.fill(
                Batch(source, numbers, table.schema.names, arrow=table), layout, column
            )


def _open(stream: BinaryIO) -> Any:
    # Left to itself, pyarrow reads whole row groups, and newer versions keep them all.
    streamed = {"pre_buffer": False, "buffer_size": CHUNK_BYTES, "page_checksum_verification": True}
    file = _parquet().ParquetFile(stream, **streamed)
    if not (paths := [column.path for column in file.schema if column.physical_type == "INT96"]):
        return file
    # Nanoseconds wrap around outside the years 1677 to 2262, so they are used only if needed.
    coarse = _parquet().ParquetFile(stream, coerce_int96_timestamp_unit="us", **streamed)
    pairs = zip(file.iter_batches(columns=paths), coarse.iter_batches(columns=paths), strict=True)
    with suppress(_arrow().ArrowInvalid):  # The cast refuses those years.
        if sum(not micro.cast(nano.schema).equals(nano) for nano, micro in pairs):
            return file
    return coarse


def _is_class_label(schema: Any, name: str) -> bool:
    """Hugging Face's ClassLabel has -1 for a row with no label."""
    with suppress(msgspec.DecodeError):
        notes = msgspec.json.decode((schema.metadata or {}).get(b"huggingface", b"{}"))
        return "'ClassLabel'" in repr(nested_value(notes, f"info.features.{name}"))
    return False


def _batch_rows(metadata: Any) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    size = sum(group.total_byte_size for group in groups)
    return min(metadata.num_rows * CHUNK_BYTES // max(size, 1) + 1, _MAX_BATCH_ROWS)


def with_arrow_columns(batch: Batch) -> Batch:
    with reading(batch.source):
        return replace(batch, columns=list(map(_values, batch.arrow.columns)), arrow=None)


def _partitioned(table: Any, source: Source) -> Any:
    for name, value in source.partition:
        if name not in table.schema.names:
            table = table.append_column(name, _arrow().repeat(value, len(table)))
    return table


def _field_names(schema: Any, options: ReadOptions) -> list[str]:
    """Name each column, then each field of a struct, and the items of lists that are asked for."""
    found = [(field.name, field.type) for field in schema]
    for name, kind in found:
        if _arrow().types.is_struct(kind):
            found += [(f"{name}.{field.name}", field.type) for field in kind]
        elif kind.num_fields:
            items = re.findall(rf"(?im)^{re.escape(name)}\.(\d+)", "\n".join(options.names))
            found += [(f"{name}.{item}", kind.field(0).type) for item in items]
    return schema.names + list(dict.fromkeys(n for n, _ in found if n not in schema.names))


def _values(column: Any) -> list[Any]:
    # A float32 0.1 would widen to 0.10000000149.
    if column.type == "float32":
        column = column.cast("string").cast("float64")
    try:
        values = list(map(_value, column)) if "[ns" in str(column.type) else column.to_pylist()
    except OverflowError:
        values = list(map(_value, column))
    # Hive and Impala store strings as bytes.
    if bytes in set(map(type, values)):
        with suppress(UnicodeDecodeError):
            return [value if value is None else value.decode() for value in values]
    return values


def _value(cell: Any) -> Any:
    """A time that Python cannot hold, for its nanoseconds or its year, is given as text."""
    if cell.is_valid and _arrow().types.is_struct(cell.type):
        return {name: _value(field) for name, field in cell.items()}
    if cell.is_valid and cell.type.num_fields:
        return _values(cell.values)
    if not (cell.is_valid and getattr(cell.type, "unit", "") == "ns" and cell.value % 1000):
        with suppress(OverflowError):
            return cell.as_py()
    unit = f" {cell.type.unit}" if _arrow().types.is_duration(cell.type) else ""
    return cell.cast("string").as_py() + unit


def write_parquet(file: BinaryIO, records: Records, fields: Fields, into: str | None) -> None:
    """The first row group settles the types, and no later value is changed to fit them."""
    arrow, records = _arrow(), iter(records)

    def row_group() -> Iterator[tuple[Any, Source]]:
        size = 0
        for batch, added in records:
            table = batch.arrow if batch.arrow is not None else _typed(batch, into)
            new = dict(zip(fields, map(_array, added, fields.values()), strict=True))
            columns, arrays = _extended(list(table.schema), table.columns, into, new, batch)
            table = arrow.record_batch(arrays, schema=arrow.schema(columns, table.schema.metadata))
            yield table, batch.source
            if (size := size + table.nbytes) > _ROW_GROUP_BYTES:
                return

    first, source = (group := list(row_group()))[0]
    columns = [_common_field([table for table, _ in group], at) for at in range(first.num_columns)]
    try:
        writer = _parquet().ParquetWriter(file, arrow.schema(columns, first.schema.metadata))
    except NotImplementedError as error:  # As for an object that never has a field.
        raise source.error(None, f"{error} {_ADVICE}") from error
    with writer:
        while group:
            writer.write(arrow.Table.from_batches([_conformed(writer.schema, *p) for p in group]))
            group.clear()
            group += row_group()


def _conformed(schema: Any, table: Any, source: Source) -> Any:
    arrays = list(map(_cast, table.columns, schema.types))
    for field, column, array in zip(schema, table.columns, arrays, strict=True):
        if array is None or (column.null_count and not field.nullable):
            raise source.error(
                None,
                f"the column {quote(field.name)} began as {field.type}, which cannot hold its "
                f"later values of type {column.type}. {_ADVICE}",
            )
    return _arrow().record_batch(arrays, schema=schema)


def _typed(batch: Batch, into: str | None) -> Any:
    """Numbers, booleans and the object to add to get their type. Everything else is text."""
    arrow, arrays, names = _arrow(), [], unique_names(batch.names)
    target = into and first_step(into, names)[0]
    for name, values in zip(names, batch.columns, strict=True):
        kinds = set(map(type, values)) - {type(None)}
        array = None
        if kinds and (kinds <= {int, float} or kinds == {bool} or name == target):
            with suppress(arrow.ArrowException, OverflowError):
                array = arrow.array(values)
        if array is None and name == target and kinds == {dict}:
            problem = f"the objects in {quote(name)} do not fit one Parquet type."
            raise batch.source.error(None, f"{problem} {_ADVICE}")
        arrays.append(_as_text(values) if array is None else array)
    return arrow.record_batch(arrays, names)


def _array(values: Any, kind: Any) -> Any:
    arrow = _arrow()
    if kind is Vector:
        return arrow.array(list(values), arrow.list_(arrow.float32()))
    item = arrow.type_for_alias(_TYPE_NAMES[(*get_args(kind), kind)[0]])
    return arrow.array(values, arrow.list_(item) if get_args(kind) else item)


def _as_text(values: Sequence[Any]) -> Any:
    if set(map(type, values)) - {str}:
        values = [None if value is None else cell_text(value) for value in values]
    return _arrow().array(values, "string")


def _extended(
    fields: list[Any], arrays: list[Any], path: str | None, new: dict[str, Any], batch: Batch
) -> tuple[list[Any], list[Any]]:
    """The columns of a table or struct, with `new` ones at its end or in the struct at `path`."""
    arrow, names = _arrow(), [field.name for field in fields]
    if not path:
        refuse_clash(names, new, batch.source)
        more = [arrow.field(name, array.type) for name, array in new.items()]
        return [*fields, *more], [*arrays, *new.values()]
    name, rest = first_step(path, names)
    at = names.index(name) if name in names else len(names)
    inner: tuple[list[Any], list[Any]] = [], []
    if name in names and arrow.types.is_struct(arrays[at].type):
        inner = [field.with_nullable(True) for field in arrays[at].type], arrays[at].flatten()
    elif name in names and arrays[at].null_count < len(arrays[at]):
        raise batch.source.error(None, not_an_object(name))
    children, values = _extended(*inner, rest, new, batch)
    struct = arrow.StructArray.from_arrays(values, fields=children)
    field = arrow.field(name, struct.type)
    return [*fields[:at], field, *fields[at + 1 :]], [*arrays[:at], struct, *arrays[at + 1 :]]


def _common_field(tables: list[Any], index: int) -> Any:
    """The narrowest type that holds every table's column as it is. Failing that, text."""
    columns = [table.column(index) for table in tables]
    filled = [column for column in columns if column.null_count < len(column)] or columns[:1]
    kind = _widest([column.type for column in filled])
    if kind is None or any(_cast(column, kind) is None for column in filled):
        kind = _arrow().string()
    is_nullable = any(table.schema.field(index).nullable for table in tables)
    return tables[0].schema.field(index).with_type(kind).with_nullable(is_nullable)


def _widest(kinds: list[Any]) -> Any:
    arrow = _arrow()
    schemas = [arrow.schema([("column", kind)]) for kind in kinds]
    with suppress(arrow.ArrowException):
        return arrow.unify_schemas(schemas, promote_options="permissive").types[0]
    return None


def _cast(column: Any, kind: Any) -> Any:
    """The same values in another type, or None if that would change any."""
    arrow = _arrow()
    if column.type == kind:
        return column
    if column.null_count == len(column):
        return arrow.nulls(len(column), kind)
    if kind == "string":
        return _as_text(_values(column))
    # A cast refuses to round an integer, but not a decimal.
    is_rounded = arrow.types.is_decimal(column.type) and not arrow.types.is_decimal(kind)
    with suppress(arrow.ArrowException):
        return (
            column.cast(kind) if _widest([kind, column.type]) == kind and not is_rounded else None
        )
    return None
