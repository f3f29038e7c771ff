"""`pick` writes a sheet that a spreadsheet opens, and that trains as it comes back."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from corpora import TOPICS, tagged, topics

import lexloom


def write(path, rows, encoding="utf-8", **style):
    with Path(path).open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **style).writerows(rows)


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def labels_of(text):
    return [name for name, words in TOPICS.items() if set(words) & set(text.split())]


def fill(path, count=None, column="body", **style):
    rows = read(path)
    for row in rows[:count]:
        row["label"] = "|".join(labels_of(row[column]))
    write(path, [list(rows[0]), *(row.values() for row in rows)], **style)


@pytest.fixture(autouse=True)
def pool(folder):
    write(
        "pool.csv",
        [("id", "body"), *((f"{at:04}", text) for at, text in enumerate(topics(200)[0]))],
    )


def test_rows_keep_their_fields_and_gain_an_empty_label_a_size_and_keywords(run):
    assert "pick " in run("--help").stdout
    assert "Wrote 12 rows to batch.csv." in run("pick pool.csv -n 12 -o batch.csv").stderr
    rows, pool = read("batch.csv"), {row["id"]: row["body"] for row in read("pool.csv")}
    assert list(rows[0]) == ["id", "body", "label", "size", "keywords"]
    assert all(pool[row["id"]] == row["body"] and not row["label"] for row in rows)
    sizes = [int(row["size"]) for row in rows]
    assert sum(sizes) == 200 and sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize("style", [{}, {"delimiter": ";", "encoding": "utf-8-sig"}], ids=str)
def test_a_half_filled_sheet_trains_and_leads_to_the_next(run, style):
    run("pick pool.csv -n 60 -o first.csv")
    done = {row["id"] for row in read("first.csv")[:30]}
    fill("first.csv", 30, **style)
    notes = run("train classifier first.csv -o model").stderr
    assert "Read 30 rows with 3 labels" in notes and "--unlabelled" in notes
    assert (
        "as --unlabelled" not in run("train classifier first.csv -o m --unlabelled pool.csv").stderr
    )
    run("pick pool.csv -n 170 -o next.csv --labelled first.csv")
    assert not done & {row["id"] for row in read("next.csv")}


def test_a_suggestion_is_never_taken_for_a_label(run, refused):
    run("pick pool.csv -n 10 -o next.csv --labelled topics.csv")
    assert {row["suggested_label"] for row in read("next.csv")} <= set(TOPICS)
    assert "No text in next.csv has a label" in refused("train classifier next.csv -o model")
    fill("next.csv", 4)
    notes = run("train classifier topics.csv next.csv -o model").stderr
    assert "Read 64 rows" in notes and "--unlabelled" not in notes


def test_a_workbook_trains_and_its_formulas_stay_text(run):
    Path("pool.txt").write_text("\n".join(["=1+1 bread soup", *topics(20)[0]]))
    run("pick pool.txt -n 21 -o batch.xlsx")
    book = openpyxl.load_workbook("batch.xlsx")
    for text, label, *_ in book.active.iter_rows(min_row=2):
        assert text.data_type == "s"
        [label.value] = labels_of(text.value)
    book.save("batch.xlsx")
    assert "Read 21 rows with 3 labels" in run("train classifier batch.xlsx -o model").stderr


def test_formulas_are_escaped_in_csv_and_not_picked_again(run, refused):
    write("pool.csv", [("body", "note"), ("=soup", "@me"), ("+goal", "é"), ("@rain now", "")])
    assert "before 4 would-be formulas" in run("pick pool.csv -o batch.csv").stderr
    assert {row["body"] for row in read("batch.csv")} == {"'=soup", "'+goal", "'@rain now"}
    assert Path("batch.csv").read_text("utf-8").startswith("\ufeff")  # Or Excel misreads the é.
    write("done.csv", [("body", "label"), *((row["body"], "a") for row in read("batch.csv"))])
    assert "Nothing is left" in refused("pick pool.csv -o next.csv --labelled done.csv")


def test_a_sheet_is_read_beside_a_pool_in_another_encoding(run):
    Path("pool.txt").write_text("café crème\nthé glacé\n", "cp1252")
    Path("done.csv").write_text("text,label\ncafé crème,hot\n", "utf-8-sig")
    run("pick pool.txt -o next.csv --labelled done.csv --encoding cp1252")
    assert [row["text"] for row in read("next.csv")] == ["thé glacé"]


def test_several_labels_are_suggested_as_they_are_typed(run):
    write("pool.csv", [["body"], *zip(tagged(200)[0], strict=True)])
    run("pick pool.csv -n 80 -o first.csv")
    fill("first.csv")
    run("pick pool.csv -n 30 -o next.csv --labelled first.csv --label-separator |")
    suggested = [row["suggested_label"].split("|") for row in read("next.csv")]
    assert max(map(len, suggested)) > 1 and set().union(*suggested) <= set(TOPICS)
    fill("next.csv")
    run("train classifier first.csv next.csv -o model --label-separator |")
    assert lexloom.load("model").multi_label_


def test_the_pools_own_columns_are_not_mistaken_for_the_sheets(run):
    records = ({"doc": {"words": text}, "label": "old", "size": 7} for text in topics(30)[0])
    Path("pool.jsonl").write_text("\n".join(map(json.dumps, records)))
    run("pick pool.jsonl -n 9 -o batch.csv --text-column doc.words")
    assert {(row["pool_label"], row["pool_size"]) for row in read("batch.csv")} == {("old", "7")}
    fill("batch.csv", column="text")
    assert "Read 9 rows with 3 labels" in run("train classifier batch.csv -o model").stderr


def test_a_label_column_stays_empty_whatever_its_name(run):
    run("pick pool.csv -n 3 -o batch.csv --label-column size")
    assert all(not row["size"] and int(row["pick_size"]) for row in read("batch.csv"))


@pytest.mark.parametrize(
    "content",
    [
        b"text,label,keywords\nsoup,,a\ngoal,sport,b\n",
        b"text;label;keywords\ncaf\xe9;food;a\n",
        b"text,mine\nsoup,food\n",
        b"text,label,size,keywords,mine\nsoup,,1,a,food\n",
        b"text,label,suggested_label,size,keywords\nsoup,,food,1,a\n",
    ],
)
def test_a_filled_sheet_is_never_overwritten(run, refused, content):
    run("pick pool.csv -n 5 -o batch.csv")
    run("pick pool.csv -n 6 -o batch.csv")
    Path("batch.csv").write_bytes(content)
    assert "batch.csv may have labels" in refused("pick pool.csv -o batch.csv")
    assert Path("batch.csv").read_bytes() == content


def test_a_sheet_trains_beside_its_pool_under_the_pools_nested_text_column(run):
    rows = (json.dumps({"doc": {"text": text}}) for text in topics(60)[0])
    Path("nested.jsonl").write_text("\n".join(rows))
    run("pick nested.jsonl -n 4 -o batch.csv --text-column doc.text")
    rows = [row | {"label": "ab"[at % 2]} for at, row in enumerate(read("batch.csv"))]
    with Path("batch.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    for more in "", "--unlabelled nested.jsonl --text-column doc.text":
        assert "Read 4 rows" in run(f"train classifier batch.csv -o model {more}").stderr


def test_a_sheet_can_follow_what_standard_output_already_holds():
    Path("out").write_text("earlier\n")
    with Path("out").open("a") as out:
        command = [sys.executable, "-m", "lexloom", "pick", "pool.csv", "-n", "2", "-o", "-"]
        subprocess.run(command, stdout=out, check=True)
    lines = Path("out").read_text().splitlines()
    assert (lines[0], len(lines)) == ("earlier", 3)


def test_a_pool_that_is_empty_or_too_small_gets_a_clear_answer(run, refused):
    for content in "", "text\n", "text,id\n ,1\n":
        Path("empty.csv").write_text(content)
        assert "pool is empty" in refused("pick empty.csv -o batch.csv")
    assert not Path("batch.csv").exists()
    assert "Picked 1, not 200" in run("pick -o batch.csv", input="the same\n" * 50).stderr
    assert [(row["text"], row["size"]) for row in read("batch.csv")] == [("the same", "50")]
    assert "overwrite the input" in refused("pick pool.csv -o pool.csv")
