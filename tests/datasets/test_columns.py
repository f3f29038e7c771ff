import pytest
from dataset_files import TABLES, pairs, refusal, write, write_table

from lexloom import read_dataset
from lexloom.datasets.dataset import stream_dataset

NAMES = ["subject", "body", "label"]
ROWS = [("Hello", "see you", "a"), (None, "buy now", "b")]


@pytest.fixture(params=TABLES)
def mail(request, tmp_path):
    return write_table(tmp_path / f"mail.{request.param}", NAMES, ROWS)


def test_several_text_columns_are_joined_in_the_order_given(mail):
    assert read_dataset(mail, text_column=["subject", "body"]).texts == ["Hello see you", "buy now"]
    assert read_dataset(mail, text_column=(2, "subject")).texts[0] == "see you Hello"
    assert "same column" in refusal(mail, text_column=["body", 2])


def test_texts_know_their_columns(mail):
    assert read_dataset(mail, text_column=[1, 2]).texts.text_columns == ["subject", "body"]
    texts = stream_dataset(mail, purpose="text").texts
    assert (list(texts), texts.text_columns) == (["see you", "buy now"], ["body"])


def test_preferred_columns_are_read_where_all_are_there_and_none_is_chosen(mail):
    def first(**options):
        return read_dataset(mail, **options).texts[0]

    assert first(preferred_columns=["Subject"]) == "Hello"
    assert first(preferred_columns=["subject", "footer"]) == "see you"
    assert first(preferred_columns=["subject"], text_column="body") == "see you"


def test_preferred_columns_show_the_header_and_do_not_bind_plain_text(tmp_path):
    table, lines = write(tmp_path / "a.csv", "Nr,Satz\nx,rot\n"), write(tmp_path / "b.txt", "blau")
    assert read_dataset([table, lines], preferred_columns=["Satz"]).texts == ["rot", "blau"]


def test_a_remembered_number_gives_way_to_what_the_cells_show(tmp_path):
    path = write(tmp_path / "a.csv", "red apple,a\nblue sky,a\n")
    assert pairs(path, preferred_columns=["column_2"])[0] == ("red apple", "a")
    write(path, "1,red apple,a\n2,blue sky,a\n")
    assert read_dataset(path, preferred_columns=["column_2"]).texts[0] == "red apple"


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_dotted_name_is_a_nested_field_unless_a_field_has_it(tmp_path, suffix):
    rows = [({"text": "x", "meta": {"tags": ["a"]}}, 1), (None, 2)] * 20_000
    path = write_table(tmp_path / f"a.{suffix}", ["doc", "id"], rows)
    data = read_dataset(path, text_column="doc.text", label_column="doc.meta.tags")
    assert (data.texts, data.labels) == (["x"] * 20_000, ["a"] * 20_000)
    assert read_dataset(path, preferred_columns=["doc.text"], purpose="predict").texts[-1] == ""
    assert "'doc.text'" in refusal(path)
    write_table(path, ["doc", "doc.text"], [({"text": "inner"}, "outer")])
    assert read_dataset(path, text_column="doc.text").texts == ["outer"]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_path_may_pass_through_lists(tmp_path, suffix):
    def result(*choices):
        return [{"result": [{"value": {"choices": [choice]}} for choice in choices]}]

    rows = [(["x", "y"], result("a", "c")), (["z"], result("b")), (["v"], result()), (["w"], [])]
    path = write_table(tmp_path / f"a.{suffix}", ["turns", "annotations"], rows)
    label = "annotations.0.result.{}.value.choices".format
    assert pairs(path, text_column="turns.0", label_column=label(0)) == [("x", "a"), ("z", "b")]
    assert pairs(path, text_column="turns.1", label_column=label(1)) == [("y", "c")]
    assert "matches no column" in refusal(path, text_column="annotations.0.typo")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("chosen", [None, "labels"])
def test_repeated_label_columns_are_one_list(tmp_path, suffix, chosen):
    rows = [("x", "a", "b", "c"), ("y", "b", None, None), ("z", None, None, None)]
    path = write_table(tmp_path / f"a.{suffix}", ["Description", *["Labels"] * 3], rows)
    assert pairs(path, label_column=chosen) == [("x", ["a", "b", "c"]), ("y", ["b"])]
    assert "labels from 'Labels')" in read_dataset(path).summary()
