"""JSON Lines, Parquet and xlsx, whose cells are not all strings."""

from zipfile import ZipFile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from dataset_files import pairs, refusal, write, write_table
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from lexloom import read_dataset

NAMES = ["text", "label"]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize(
    ("cells", "labels"),
    [([1, 0], ["1", "0"]), ([1.0, 2.5], ["1", "2.5"]), ([True, False], ["True", "False"])],
)
def test_numbers_and_booleans_read_as_a_person_would_type_them(tmp_path, suffix, cells, labels):
    path = write_table(tmp_path / f"data.{suffix}", NAMES, [(cell, cell) for cell in cells])
    assert pairs(path) == list(zip(labels, labels, strict=True))


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_lists_are_several_labels_and_nan_is_none(tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    write_table(path, NAMES, [("x", [1, 2]), ("y", [3]), ("z", [])])
    assert pairs(path) == [("x", ["1", "2"]), ("y", ["3"]), ("z", [])]
    write_table(path, NAMES, [("x", 1.0), ("y", float("nan"))])
    assert pairs(path) == [("x", "1")]


@pytest.mark.parametrize(("suffix", "place"), [("jsonl", "line 1"), ("parquet", "row 1")])
def test_a_structure_is_neither_a_text_nor_a_label(tmp_path, suffix, place):
    path = tmp_path / f"data.{suffix}"
    assert f"{place}: the text is a list" in refusal(write_table(path, NAMES, [(["x"], "a")]))
    assert "--label-column" in refusal(write_table(path, NAMES, [("x", {"name": "a"})]))


@pytest.mark.parametrize("bad", ['{"text": "y"', '{"text": "y"},{"text": "z"}', "3", "[" * 10**5])
def test_a_bad_json_line_is_refused_with_its_number(tmp_path, bad):
    path = write(tmp_path / "data.jsonl", f'{{"text": "x"}}\n\n{bad}\n{{"text": "x"}}\n')
    assert "data.jsonl, line 3:" in refusal(path)


def test_a_json_array_is_read(tmp_path):
    path = write(tmp_path / "data.json", '\n[\n {"text": "x",\n  "label": "a"}\n]')
    assert pairs(path) == [("x", "a")]


def test_a_json_label_that_first_comes_late_is_found(tmp_path):
    content = '{"text": "unlabelled"}\n' * 20_000 + '{"text": "x", "label": "a"}\n'
    assert pairs(write(tmp_path / "data.jsonl", content)) == [("x", "a")]


def test_half_an_emoji_becomes_the_replacement_character(tmp_path):
    path = write(tmp_path / "data.jsonl", r'{"text": "cut \ud83d"}')
    assert read_dataset(path).texts == ["cut \ufffd"]


def test_parquet_bytes_and_categories_are_strings(tmp_path):
    table = pyarrow.table({"label": pyarrow.array(["a"]).dictionary_encode(), "text": [b"x"]})
    pyarrow.parquet.write_table(table, tmp_path / "data.parquet")
    assert pairs(tmp_path / "data.parquet") == [("x", "a")]


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_a_web_page_is_not_a_table(tmp_path, suffix):
    assert "or is not" in refusal(write(tmp_path / f"data.{suffix}", "<html>Not found</html>"))


def test_the_table_is_found_behind_a_notes_sheet_a_title_and_a_margin(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Data")
    for row in [[], ["March"], [None, *NAMES], [None, "x_x000D_\ny", 7], [None, "z", "#N/A"]]:
        sheet.append(row)
    sheet["C4"].number_format = "000"
    sheet["B90"].number_format = "0.0"
    book.save(path := tmp_path / "data.xlsx")
    data = read_dataset(path)
    assert (data.texts, data.labels) == (["x\r\ny"], ["007"])
    assert data.skipped == {
        "other sheets": 1,
        "rows above the header": 1,
        "rows without a label": 1,
    }
    assert "sheet 'Data'" in data.summary()


def test_a_shared_string_is_unescaped_once(tmp_path):
    """Excel keeps its strings in one shared part, which openpyxl does not write."""
    plain = write_table(tmp_path / "plain.xlsx", ["text"], [[12345]])
    strings = f'<sst xmlns="{SHEET_MAIN_NS}"><si><t>a_x005F_x000D_b_x000D_x005F_</t></si></sst>'
    part = f'<Override PartName="/xl/strings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
    with ZipFile(plain) as old, ZipFile(tmp_path / "a.xlsx", "w") as new:
        new.writestr("xl/strings.xml", strings)
        for name in old.namelist():
            content = old.read(name).decode().replace('t="n"><v>12345', 't="s"><v>0')
            new.writestr(name, content.replace("</Types>", part))
    assert read_dataset(tmp_path / "a.xlsx").texts == ["a_x000D_b\rx005F_"]
