import decimal
import json
import os
import subprocess
import sys
import tracemalloc
from datetime import date, datetime

import pyarrow
import pyarrow.parquet
import pytest
from dataset_files import add_fields, batches, pairs, write

from lexloom import LexloomError, read_dataset
from lexloom.datasets.formats import parquet
from lexloom.datasets.formats.json_lines import with_json_columns


def columns_of(batch):
    expand = {"parquet": parquet.with_arrow_columns, "jsonl": with_json_columns}
    return expand.get(batch.source.format, lambda batch: batch)(batch).columns


def save(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.table(columns), path)
    return path


def joined(tmp_path, *columns):
    paths = [save(tmp_path / f"{n}.parquet", text=["x"], v=v) for n, v in enumerate(columns)]
    add_fields(paths, tmp_path / "out.parquet", {}, lambda texts: [])
    return pyarrow.parquet.read_table(tmp_path / "out.parquet")["v"].to_pylist()


CHANGES = [
    ([1], ["007"], ["1", "007"]),
    (pyarrow.array([0.5], "float32"), [0.1], [0.5, 0.1]),
    ([1], [1.5], [1.0, 1.5]),
    ([True], [2], ["True", "2"]),
    ([0.5], [2**60 + 1], ["0.5", str(2**60 + 1)]),
    ([0.5], [decimal.Decimal("0.1")], ["0.5", "0.1"]),
    ([None], [1], [None, 1]),
]


@pytest.mark.parametrize(("first", "second", "both"), CHANGES)
def test_a_column_gets_a_type_that_holds_all_its_values(tmp_path, first, second, both):
    assert joined(tmp_path, first, second) == both


@pytest.mark.parametrize(("first", "second", "_"), CHANGES)
def test_a_value_that_written_rows_leave_no_type_for_is_refused(
    tmp_path, monkeypatch, first, second, _
):
    monkeypatch.setattr(parquet, "_ROW_GROUP_BYTES", -1)
    with pytest.raises(LexloomError, match=r"1\.parquet: the column 'v' began as"):
        joined(tmp_path, first, second)


@pytest.mark.parametrize("kind", ["string_view", "large_binary", "large_string", "binary_view"])
def test_every_type_of_string_is_read_and_filtered(tmp_path, kind):
    column = pyarrow.array(["x", "", "é"], kind)
    try:
        path = save(tmp_path / "a.parquet", text=column, label=column)
    except pyarrow.ArrowNotImplementedError:
        pytest.skip("this pyarrow cannot write views")
    assert pairs(path) == [("x", "x"), ("é", "é")]
    (batch,) = batches(path)
    kept = batch.select([False, False, True])
    assert (columns_of(kept), kept.arrow.schema) == ([["é"], ["é"]], batch.arrow.schema)


@pytest.fixture
def partitioned(tmp_path):
    table = pyarrow.table({"text": ["x", "y", "z"], "label": ["a/b", "c", None], "year": [1, 2, 2]})
    pyarrow.parquet.write_to_dataset(table, tmp_path / "in", ["year", "label"])
    pyarrow.parquet.write_metadata(table.schema, tmp_path / "in/_common_metadata")
    write(tmp_path / "in/year=1/_committed_1", '{"added": []}')
    write(tmp_path / "in/_temporary/0.json", '{"add": {}}')
    return tmp_path / "in"


def test_a_partitioned_folder_has_the_columns_of_its_folders(partitioned, tmp_path):
    assert pairs(partitioned) == [("x", "a/b"), ("y", "c")]
    add_fields(partitioned, tmp_path / "out.parquet", {}, lambda texts: [])
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict() == {
        "text": ["x", "z", "y"],
        "year": [1, 2, 2],
        "label": ["a/b", None, "c"],
    }


def test_a_file_in_the_same_partition_does_not_repeat_its_columns(tmp_path):
    save(tmp_path / "in/year=1/a.parquet", text=["x"])
    (tmp_path / "out/year=1").mkdir(parents=True)
    add_fields(tmp_path / "in", tmp_path / "out/year=1/a.parquet", {"n": int}, lambda _: [[7]])
    table = pyarrow.parquet.read_table(tmp_path / "out")
    assert table.to_pylist() == [{"text": "x", "n": 7, "year": 1}]


def test_a_partition_column_that_the_file_holds_too_stays_in_it(tmp_path):
    save(tmp_path / "in/year=1/a.parquet", text=["x"], year=[1])
    output = save(tmp_path / "out/year=1/a.parquet", text=["old"])
    add_fields(tmp_path / "in", output, {}, lambda _: [])
    assert pyarrow.parquet.read_schema(output).names == ["text", "year"]


@pytest.mark.parametrize("group_rows", [500, 30_000])
def test_memory_does_not_grow_with_the_file_or_its_row_groups(tmp_path, group_rows):
    path, table = tmp_path / "a.parquet", pyarrow.table({"text": ["word " * 200] * 30_000})
    pyarrow.parquet.write_table(table, path, group_rows, use_dictionary=False, compression="none")
    tracemalloc.start()  # It sees the file's bytes, as pyarrow reads them through Python.
    try:
        assert sum(len(batch.texts) for batch in batches(path)) == 30_000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 3


@pytest.mark.parametrize(
    ("kind", "labels"), [("ClassLabel", ["0", "1"]), ("Value", ["0", "-1", "1"])]
)
def test_minus_one_is_no_label_where_hugging_face_names_the_classes(tmp_path, kind, labels):
    notes = {"info": {"features": {"label": {"names": ["neg", "pos"], "_type": kind}}}}
    table = pyarrow.table({"text": ["x", "y", "z"], "label": [0, -1, 1]})
    path = tmp_path / "a.parquet"
    pyarrow.parquet.write_table(
        table.replace_schema_metadata({"huggingface": json.dumps(notes)}), path
    )
    assert read_dataset(path).labels == labels
    assert columns_of(next(batches(path)))[1] == [0, -1, 1]


@pytest.mark.parametrize(
    "times",
    [
        pyarrow.array([datetime(9999, 12, 31), datetime(1, 1, 1), None]),
        pyarrow.array([[datetime(9999, 12, 31)], [], None]),
        pyarrow.array([10**18 + 1, 0, None], pyarrow.timestamp("ns")),
    ],
)
def test_the_int96_timestamps_of_spark_and_hive_stay_the_same(tmp_path, times):
    table, path = pyarrow.table({"text": ["x", "y", "z"], "t": times}), tmp_path / "a.parquet"
    pyarrow.parquet.write_table(
        table, path, use_deprecated_int96_timestamps=True, store_schema=False
    )
    add_fields(path, tmp_path / "out.parquet", {}, lambda _: [])
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet")["t"].chunk(0).equals(times)


WITHOUT_PANDAS = """
import sys

class NoPandas:
    def find_spec(name, *_):
        if name == "pandas":
            raise ImportError(name)

sys.meta_path.insert(0, NoPandas)
from pathlib import Path
from dataset_files import add_fields

for suffix in ("csv", "jsonl", "xlsx"):
    add_fields(sys.argv[1], Path(sys.argv[1]).with_suffix(f".{suffix}"), {}, lambda _: [])
assert "pandas" not in sys.modules
"""


@pytest.mark.parametrize("has_pandas", [False, True])
def test_values_that_python_cannot_hold_are_the_same_text_in_each_format(tmp_path, has_pandas):
    nanoseconds, stamp = pyarrow.timestamp("ns"), "2001-09-09 01:46:40.000000001"
    columns = {
        "stamp": (pyarrow.array([10**18 + 1], nanoseconds), stamp),
        "zoned": (pyarrow.array([10**18 + 1], pyarrow.timestamp("ns", "UTC")), stamp + "Z"),
        "time": (pyarrow.array([1], pyarrow.time64("ns")), "00:00:00.000000001"),
        "span": (pyarrow.array([1], pyarrow.duration("ns")), "1 ns"),
        "late": (pyarrow.array([2932897], pyarrow.date32()), "10000-01-01"),
        "early": (pyarrow.array([date(1, 1, 1)]), "0001-01-01"),
        "blob": (pyarrow.array([b"\xff\0"]), "/wA="),
    }
    inner = pyarrow.struct({"at": pyarrow.list_(nanoseconds)})
    arrays = {name: array for name, (array, _) in columns.items()}
    path = save(
        tmp_path / "a.parquet",
        text=["x"],
        **arrays,
        inner=pyarrow.array([{"at": [10**18 + 1]}], inner),
    )
    if has_pandas:
        for suffix in ("csv", "jsonl", "xlsx"):
            add_fields(path, path.with_suffix(f".{suffix}"), {}, lambda _: [])
    else:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        subprocess.run([sys.executable, "-c", WITHOUT_PANDAS, path], check=True, env=environment)
    for suffix in ("csv", "jsonl", "xlsx"):
        _, *cells, [nested] = columns_of(next(batches(path.with_suffix(f".{suffix}"))))
        assert [cell for [cell] in cells] == [text for _, text in columns.values()]
        assert (nested if suffix == "jsonl" else json.loads(nested)) == {"at": [stamp]}
