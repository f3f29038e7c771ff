import pytest
from dataset_files import TABLES, refusal, write_table

from lexloom import read_dataset


@pytest.fixture
def cells(tmp_path):
    def table(cells, suffix="csv"):
        return write_table(tmp_path / f"a.{suffix}", ["text", "label"], [("x", c) for c in cells])

    return table


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_an_empty_list_is_kept_and_a_missing_one_is_not(cells, suffix):
    data = read_dataset(cells([["a"], [], None], suffix))
    assert (data.labels, data.skipped) == ([["a"], []], {"rows without a label": 1})


@pytest.mark.parametrize(
    "cell",
    [
        *("('a', 'é')", "{'a', 'é'}", 'c("a", "é")', '["a", "\\u00e9"]', "['a', '\\xe9']"),
        *('{"choices": ["a", "é"]}', "{'a': 1.0, 'b': 0.0, 'é': 1.0}", '{"a": true, "é": true}'),
    ],
)
def test_lists_as_other_tools_spell_them_are_several_labels(cells, cell):
    assert read_dataset(cells(["b", cell])).labels == [["b"], ["a", "é"]]


@pytest.mark.parametrize("name", ["(1)", "(0, 5]", "[misc]", "{x}", "c(t)", "[[wiki]]"])
def test_a_name_with_brackets_is_one_label(cells, name):
    assert read_dataset(cells([name])).labels == [name]


def test_a_list_without_quotes_needs_its_separator(cells):
    with pytest.warns(UserWarning, match="--label-separator"):
        read_dataset(cells(["[a, b]", "[a]"]))
    assert read_dataset(cells(["[a, b]", "{a}"]), label_separator=",").labels == [["a", "b"], ["a"]]


@pytest.mark.parametrize(
    ("suffix", "rows"),
    [
        ("csv", ["[0, 1, 0]", "[1, 0, 0]"]),
        ("csv", ["[0. 1. 0.]", "[1. 0. 0.]"]),
        ("csv", ["[False, True]", "[True, False]"]),
        ("jsonl", [[0, 1], [1, 0]]),
        ("parquet", [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]]),
    ],
)
def test_a_one_hot_list_is_the_label_at_its_place(cells, suffix, rows):
    data = read_dataset(cells(rows, suffix))
    assert data.labels == ["1", "0"]
    assert "by the place of each 1" in data.summary()


def test_lists_of_flags_are_told_from_lists_of_ids(cells):
    assert read_dataset(cells(["[1, 0, 1]", "[0, 0, 0]"])).labels == [["0", "2"], []]
    assert read_dataset(cells(["[0, 1]", "[27]"])).labels == [["0", "1"], ["27"]]


@pytest.mark.parametrize(
    "cell",
    [
        *("[0, 1, 0]", "[0.1, 0.9]", '[[0, 5, "PER"]]', '[{"label": "a"}]', "[(0, 5, 'PER')]"),
        *('{"label": "a", "score": 0.9}', '{"id": 1}'),
    ],
)
def test_other_structure_is_refused_with_its_line(cells, cell):
    assert "a.csv, line 3: the label" in refusal(cells(["a", cell]))


@pytest.mark.parametrize("suffix", TABLES)
def test_several_label_columns_are_one_multi_label_task(tmp_path, suffix):
    rows = [("x", 1, True), ("y", 0, False), ("z", None, True), ("w", None, None)]
    path = write_table(tmp_path / f"a.{suffix}", ["text", "rude", "spam"], rows)
    data = read_dataset(path, label_column=["rude", "spam"])
    assert data.labels == [["rude", "spam"], [], ["spam"]]
    assert data.skipped == {"rows without a label": 1}
    write_table(path, ["text", "rude", "spam"], [("x", 1, 0), ("y", 3, 1)])
    assert "'rude' holds '3'" in refusal(path, label_column=["rude", "spam"])


@pytest.mark.parametrize("joint", "#;|/+ ")
def test_joined_labels_get_a_hint(cells, joint):
    with pytest.warns(UserWarning, match="--label-separator"):
        summary = read_dataset(cells(["a", "b", f"a{joint}b"])).summary()
    assert f"--label-separator '{joint}'" in summary


def test_names_with_marks_in_them_get_no_hint(cells):
    labels = ["C", "C#", "C++", "toxic", "non-toxic", "very toxic", "1", "1.1"]
    assert "separator" not in read_dataset(cells(labels)).summary()
