import csv
import json
import pickle
from datetime import UTC, date, datetime

import numpy as np
import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from dataset_files import TABLES, add_fields, batches, write, write_table
from xopen import xopen

from lexloom import LexloomError, read_dataset
from lexloom.datasets import writer
from lexloom.datasets.records import Vector

FIELDS = {"predicted_label": str, "probability": float}
READ = {
    "csv": pandas.read_csv,
    "tsv": lambda path: pandas.read_csv(path, sep="\t"),
    "jsonl": lambda path: pandas.read_json(path, lines=True),
    "parquet": pandas.read_parquet,
    "xlsx": pandas.read_excel,
}


def guess(texts):
    return [["full" if text else None for text in texts], [0.5] * len(texts)]


def predict(paths, output, **options):
    add_fields(paths, output, FIELDS, guess, **options)
    return output


@pytest.mark.parametrize("target", TABLES)
@pytest.mark.parametrize("source", TABLES)
def test_every_record_keeps_its_columns_and_its_place(tmp_path, source, target):
    rows = [("k1", 'a "b",\nc', "é"), ("k2", None, "x")]
    path = write_table(tmp_path / f"in.{source}", ["id", "text", "note"], rows)
    table = READ[target](predict(path, tmp_path / f"out.{target}"))
    assert list(table) == ["id", "text", "note", *FIELDS]
    assert table.fillna("").to_numpy().tolist() == [
        ["k1", 'a "b",\nc', "é", "full", 0.5],
        ["k2", "", "x", "", 0.5],
    ]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_table_with_no_rows_keeps_its_header(tmp_path, suffix):
    path = write_table(tmp_path / f"in.{suffix}", ["id", "text"], [])
    assert list(READ[suffix](predict(path, tmp_path / f"out.{suffix}"))) == ["id", "text", *FIELDS]


def test_plain_text_comes_out_as_json_lines(tmp_path):
    output = predict(write(tmp_path / "in.txt", "red\n\n"), tmp_path / "out.txt")
    assert list(map(json.loads, output.read_text().splitlines())) == [
        {"text": "red", "predicted_label": "full", "probability": 0.5},
        {"text": "", "predicted_label": None, "probability": 0.5},
    ]


@pytest.mark.parametrize("suffix", TABLES)
def test_the_label_tokens_of_plain_text_become_a_field(tmp_path, suffix):
    path = write(tmp_path / "in.txt", "__label__a red\n__label__a __label__b blue\nnone")
    assert read_dataset(predict(path, tmp_path / f"out.{suffix}")).labels == [["a"], ["a", "b"]]


def test_a_json_line_is_extended_as_it_was_written(tmp_path):
    path = write(tmp_path / "in.jsonl", '{"n":1.10,"text":"\\u00e9","m":{}}\r\n{ }')
    assert predict(path, tmp_path / "out.jsonl").read_text().splitlines() == [
        '{"n":1.10,"text":"\\u00e9","m":{}, "predicted_label": "full", "probability": 0.5}',
        '{"predicted_label": null, "probability": 0.5}',
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.csv", 'text,note\n"a ""b""",x\nshort\n'),
        ("in.csv", 'text, note\n"a ""b""", "x"\nshort,\n'),
        ("in.tsv", 'text\tnote\na "b"\tx\nshort\t\n"c" d\t\n'),
    ],
)
def test_rows_of_any_shape_come_out_as_regular_ones(tmp_path, name, content):
    output = predict(write(tmp_path / name, content), tmp_path / f"out{name[2:]}")
    with output.open(newline="") as file:
        rows = list(csv.reader(file, delimiter=",\t"[name == "in.tsv"], strict=True))
    assert rows[1:3] == [['a "b"', "x", "full", "0.5"], ["short", "", "full", "0.5"]]


def test_csv_keeps_its_delimiter_line_ends_and_mark(tmp_path):
    path = write(tmp_path / "in.csv", "\ufeffid;text\r\n007;x\r\n")
    expected = "\ufeffid;text;predicted_label;probability\r\n007;x;full;0.5\r\n"
    assert predict(path, tmp_path / "out.csv").read_bytes() == expected.encode()


@pytest.mark.parametrize(
    ("prices", "name", "verbatim", "added"),
    [
        (["3,5", "4"], "out.csv", False, ";v1.0;0,5"),
        (["1.250,75", "1.300", "-2,5"], "out.csv", False, ";v1.0;0,5"),
        (["3,5", "4"], "out.csv", True, ";v1.0;0.5"),
        (["3,5", "4"], "out.tsv", False, "\tv1.0\t0.5"),
        (["3.5", "1,250", "2.25"], "out.csv", False, ";v1.0;0.5"),
        (["3", "4"], "out.csv", False, ";v1.0;0.5"),
    ],
)
def test_added_numbers_take_the_decimal_mark_of_the_file(tmp_path, prices, name, verbatim, added):
    path = write(tmp_path / "in.csv", "text;price\n" + "".join(f"x;{p}\n" for p in prices))
    columns = [["v1.0"] * len(prices), [0.5] * len(prices)]
    add_fields(path, tmp_path / name, FIELDS, lambda _: columns, verbatim=verbatim)
    assert (tmp_path / name).read_text().splitlines()[1].endswith(prices[0] + added)


@pytest.mark.parametrize("last", [(10.0, "10"), (float("nan"), "")])
def test_numbers_in_csv_are_as_a_person_would_type_them(tmp_path, last):
    values = [1.0, 100, -0.25, 10**30, 1.05, last[0]]
    writer.write_table(tmp_path / "out.csv", {"n": values})
    assert first_cells(tmp_path / "out.csv") == ["1", "100", "-0.25", str(10**30), "1.05", last[1]]


def test_a_last_line_without_an_end_has_its_say_in_the_header(tmp_path):
    path = write(tmp_path / "in.jsonl", '{"text": "x"}\n{"text": "y", "id": 2}')
    assert predict(path, tmp_path / "out.csv").read_text().startswith("text,id,")


@pytest.mark.parametrize("metas", [[{"a": {}}], [{"a": 1}, {"a": "x"}]])
def test_objects_that_parquet_cannot_hold_are_refused(tmp_path, metas):
    path = write_table(tmp_path / "in.jsonl", ["text", "meta"], [("x", meta) for meta in metas])
    with pytest.raises(LexloomError, match="Write JSON Lines"):
        predict(path, tmp_path / "out.parquet", into="meta")


def test_parquet_keeps_its_types(tmp_path):
    table = pyarrow.table({"n": pyarrow.array([1], pyarrow.int8()), "text": [""], "l": [[1.5]]})
    pyarrow.parquet.write_table(table, tmp_path / "in.parquet")
    written = pyarrow.parquet.read_table(predict(tmp_path / "in.parquet", tmp_path / "o.parquet"))
    assert written.select(table.column_names) == table
    assert written.schema.field("predicted_label").type == pyarrow.string()


def test_text_in_a_spreadsheet_cell_stays_text(tmp_path):
    texts = ["=1+1", "007", "#N/A", "bell\x07 and _x0007_"]
    path = write_table(tmp_path / "in.csv", ["text"], [[text] for text in texts])
    output = predict(path, tmp_path / "out.xlsx")
    assert {cell.data_type for cell in openpyxl.load_workbook(output).active["A"]} == {"s"}
    assert read_dataset(output).texts == texts


def test_a_value_that_excel_would_change_becomes_text(tmp_path):
    day = datetime(2020, 1, 2)
    values = [day, True, 7, 0.5, 10**15, date(1899, 1, 2), day.replace(tzinfo=UTC), float("inf")]
    writer.write_table(tmp_path / "out.xlsx", {"v": values})
    _, *cells = (cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"])
    assert cells == [*values[:4], str(10**15), "1899-01-02", "2020-01-02 00:00:00+00:00", "inf"]


@pytest.mark.parametrize("suffix", TABLES)
def test_a_batch_can_be_sent_to_another_process(tmp_path, suffix):
    (batch,) = batches(write_table(tmp_path / f"in.{suffix}", ["text"], [["x"], ["y"]]))
    kept = pickle.loads(pickle.dumps(batch.select([False, True])))
    writer.write_records(tmp_path / "out.csv", kept.source, [(kept, [])], {})
    assert first_cells(tmp_path / "out.csv") == ["y"]


def test_json_records_that_are_filtered_out_have_their_say_in_the_header(tmp_path):
    (batch,) = batches(write(tmp_path / "in.jsonl", '{"text": "x", "id": 1}\n{"text": "y"}\n'))
    records = [(batch.select(keep), []) for keep in ([False, False], [False, True])]
    writer.write_records(tmp_path / "out.csv", batch.source, records, {})
    assert (tmp_path / "out.csv").read_text() == "text,id\ny,\n"


def test_a_text_too_long_for_a_cell_is_refused_not_cut(tmp_path):
    with pytest.raises(LexloomError, match="32,767"):
        predict(write(tmp_path / "in.txt", "x" * 40_000), tmp_path / "out.xlsx")


@pytest.mark.parametrize("suffix", TABLES)
def test_several_labels_read_back_as_they_were_written(tmp_path, suffix):
    output = tmp_path / f"out.{suffix}"
    add_fields(
        write(tmp_path / "in.txt", "x"), output, {"tags": list[str]}, lambda _: [[["a", "b"]]]
    )
    assert read_dataset(output).labels == [["a", "b"]]


@pytest.mark.parametrize("suffix", ["csv.gz", "jsonl.bz2", "tsv.xz", "csv.zst", "xlsx.gz"])
def test_output_is_compressed_by_its_extension(tmp_path, suffix):
    output = predict(write(tmp_path / "in.txt", "red"), tmp_path / f"out.{suffix}")
    with xopen(output, "rb", threads=0) as file:
        assert file.read() != output.read_bytes()
    assert read_dataset(output).texts == ["red"]


def test_a_clash_names_the_prefix_option(tmp_path):
    path = write(tmp_path / "in.csv", "text,probability\nx,1\n")
    with pytest.raises(LexloomError, match="--field-prefix"):
        predict(path, tmp_path / "out.csv")


@pytest.mark.parametrize("suffix", [*TABLES, "csv.gz"])
def test_a_bad_record_leaves_the_old_output_whole(tmp_path, suffix):
    path = write(tmp_path / "in.csv", "id,text\n" + f"1,{'x' * 200}\n" * 1000 + "1,x,y\n")
    output = write(tmp_path / f"out.{suffix}", "old")
    with pytest.raises(LexloomError, match="line 1002"):
        predict(path, output)
    assert output.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [path, output]


def test_several_inputs_can_go_to_one_table_if_their_columns_fit(tmp_path):
    wide = write(tmp_path / "a.csv", "id,text\n1,x\n")
    narrow = write(tmp_path / "b.txt", "y\n")
    assert predict([wide, narrow], tmp_path / "out.csv").read_text().endswith("\n,y,full,0.5\n")
    with pytest.raises(LexloomError, match="Write JSON Lines"):
        predict([narrow, wide], tmp_path / "out.csv")


FORMULAS = ["=1+1", "+A1", "-2+3", "@user hi", "\t=1", " =1", "＝1"]
HARMLESS = ["-1.5", "+7", "-1e-05", "a=b", "'tis", "'=1+1"]


def first_cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        return [row[0] for row in csv.reader(file, delimiter=",\t"[path.suffix == ".tsv"])][1:]


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_formulas_are_escaped_once_and_reading_changes_nothing(tmp_path, suffix):
    texts = FORMULAS + HARMLESS
    path = write_table(tmp_path / "in.jsonl", ["text"], [[text] for text in texts])
    once, twice, back = (tmp_path / name for name in (f"1.{suffix}", "2.csv", "3.jsonl"))
    assert add_fields(path, once, FIELDS, guess) == len(FORMULAS)
    assert add_fields(once, twice, {"n": int}, lambda _: [[-1] * len(texts)]) == 0
    assert first_cells(once) == first_cells(twice) == [f"'{text}" for text in FORMULAS] + HARMLESS
    add_fields(twice, back, {}, lambda _: [])
    assert read_dataset(once).texts == read_dataset(back).texts == first_cells(once)


def test_names_and_added_labels_are_escaped_too(tmp_path):
    path, output = write(tmp_path / "in.csv", "text,=A1\n=B1,x\n"), tmp_path / "out.csv"
    assert add_fields(path, output, {"label": str}, lambda _: [["@home"]]) == 3
    assert output.read_text() == "text,'=A1,label\n'=B1,x,'@home\n"
    assert read_dataset(output).labels == ["'@home"]


def test_verbatim_cells_and_copied_rows_stay_as_they_are(tmp_path):
    path, output = write(tmp_path / "in.csv", "text\n=1+1\n'=2\n"), tmp_path / "out.csv"
    assert add_fields(path, output, FIELDS, guess, verbatim=True) == 0
    assert first_cells(output) == ["=1+1", "'=2"]
    assert add_fields(path, output, {}, lambda _: []) == 0
    assert output.read_bytes() == path.read_bytes()


@pytest.mark.parametrize("suffix", [*TABLES, "txt"])
def test_a_table_of_plain_columns_reads_back(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    escaped = writer.write_table(path, {"text": ["=x", "y"], "label": [1, 2]})
    assert escaped == (suffix in ("csv", "tsv"))
    data = read_dataset(path)
    assert (data.texts, data.labels) == (["'" * escaped + "=x", "y"], ["1", "2"])


def records_in(path):
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    return list(map(json.loads, path.read_text().splitlines()))


@pytest.mark.parametrize("target", ["jsonl", "parquet"])
@pytest.mark.parametrize("source", ["jsonl", "parquet"])
def test_fields_go_into_an_object_which_is_made_if_missing(tmp_path, source, target):
    rows = [({"url": "u"}, "x", 1), (None, "y", 1)]
    path = write_table(tmp_path / f"in.{source}", ["meta", "text", "probability"], rows)
    output, new = tmp_path / f"out.{target}", {"predicted_label": "full", "probability": 0.5}
    first, second = records_in(predict(path, output, into="meta"))
    assert list(first.items()) == [("meta", {"url": "u"} | new), ("text", "x"), ("probability", 1)]
    assert second["meta"].items() >= new.items()
    assert records_in(predict(path, output, into="a.b"))[1]["a"] == {"b": new}
    assert records_in(predict(path, output, into="meta.b"))[0]["meta"] == {"url": "u", "b": new}
    with pytest.raises(LexloomError, match="'text' is not an object"):
        predict(path, output, into="text")
    with pytest.raises(LexloomError, match="--field-prefix"):
        predict(predict(path, output, into="meta"), tmp_path / f"again.{target}", into="meta")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_flat_table_gets_dotted_names_in_place_of_an_object(tmp_path, suffix):
    output = predict(write(tmp_path / "in.txt", "x"), tmp_path / f"out.{suffix}", into="meta")
    assert list(READ[suffix](output)) == ["text", "meta.predicted_label", "meta.probability"]


@pytest.mark.parametrize("suffix", TABLES)
def test_a_vector_is_one_field_with_the_digits_of_its_floats(tmp_path, suffix):
    matrix = np.asfortranarray([[0.1, -2.0], [1e-8, 3.5]], np.float32)
    output = tmp_path / f"out.{suffix}"
    add_fields(write(tmp_path / "in.txt", "x\ny\n"), output, {"v": Vector}, lambda _: [matrix])
    cells = records_in(output) if suffix == "jsonl" else READ[suffix](output).to_dict("records")
    vectors = [json.loads(v) if isinstance(v := cell["v"], str) else v for cell in cells]
    assert np.array_equal(np.array(vectors, np.float32), matrix)
    assert suffix == "parquet" or vectors[0] == [0.1, -2.0]


def test_documents_in_one_file_stay_apart(tmp_path):
    for label in "ab":
        write(tmp_path / f"in/{label}/1.txt", "two\nlines")
    add_fields(tmp_path / "in", tmp_path / "out", {}, lambda _: [])
    assert read_dataset(tmp_path / "out").texts == ["two\nlines"] * 2


def test_a_table_is_not_cut_down_to_join_plain_text(tmp_path):
    paths = [write(tmp_path / "a.txt", "x\n"), write(tmp_path / "b.csv", "id,text\n1,y\n")]
    with pytest.raises(LexloomError, match="Write JSON Lines"):
        add_fields(paths, tmp_path / "out", {}, lambda _: [])
