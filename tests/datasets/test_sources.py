import pytest
from dataset_files import pairs, refusal, write

from lexloom import LexloomError, read_dataset
from lexloom.storage.model_file import check_model_name


@pytest.fixture
def reviews(tmp_path):
    write(tmp_path / "reviews/pos/2.txt", "lovely\n")
    write(tmp_path / "reviews/pos/1.txt", "good\nvery good\n")
    write(tmp_path / "reviews/neg/1", "bad")
    write(tmp_path / "reviews/neg/.DS_Store", b"\xff\x00")
    return tmp_path / "reviews"


def test_a_folder_for_each_label_gives_one_text_a_file(reviews):
    write(reviews / "README.md", "about")
    write(reviews / "urls.txt", "elsewhere")
    assert pairs(reviews) == [("bad", "neg"), ("good\nvery good", "pos"), ("lovely", "pos")]
    assert read_dataset(reviews).skipped == {
        "files of another kind": 1,
        "files outside the label folders": 1,
    }


def test_label_folders_can_be_read_by_line(reviews):
    assert read_dataset(reviews, input_format="text").labels == ["neg", "pos", "pos", "pos"]
    assert len(read_dataset(reviews, purpose="text")) == 4
    assert len(read_dataset(reviews, purpose="predict")) == 3


def test_a_folder_above_the_label_folders_is_refused(reviews):
    assert f"such as {reviews}" in refusal(reviews.parent)


def test_a_flat_folder_is_lines_unless_documents_are_asked_for(reviews):
    assert read_dataset(reviews / "pos").texts == ["good", "very good", "lovely"]
    assert len(read_dataset(reviews / "pos", input_format="documents")) == 2


def test_shards_and_several_files_are_read_in_order_each_in_its_format(tmp_path):
    second = write(tmp_path / "shards/2024/b.jsonl", '{"label": "b", "text": "y"}\n')
    first = write(tmp_path / "shards/2023/a.csv", "sentence,category\nx,a\n")
    assert pairs(tmp_path / "shards") == [("x", "a"), ("y", "b")]
    assert pairs([str(second), first]) == [("y", "b"), ("x", "a")]


def test_a_link_back_up_the_tree_is_not_followed(reviews):
    (reviews / "pos/again").symlink_to(reviews)
    assert len(read_dataset(reviews)) == 3


def test_wrong_paths_are_refused_by_name(tmp_path):
    assert "missing.csv: No such file" in refusal(tmp_path / "missing.csv")
    assert "holds no files" in refusal(tmp_path)
    assert "save it as CSV" in refusal(write(tmp_path / "old.xls", "x"))
    assert "No input" in refusal([])
    assert "must be a path" in refusal([None])
    assert "only once" in refusal(["-", "-"])


@pytest.mark.parametrize("suffix", [".gguf", ".PDF", ".parquet.zip", ".hdf5"])
def test_another_formats_name_is_neither_data_nor_a_model(tmp_path, suffix):
    assert "not read" in refusal(write(tmp_path / f"a{suffix}", "x"))
    with pytest.raises(LexloomError, match="would hold a lexloom model"):
        check_model_name(f"a{suffix}")


def test_a_language_code_is_no_format(tmp_path):
    assert read_dataset(write(tmp_path / "europarl.pt", "olá")).texts == ["olá"]


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/00001-5f.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Spark"),
    ],
)
def test_a_folder_whose_log_says_which_files_are_live_is_refused(tmp_path, log, kind):
    write(tmp_path / "lake/table" / log, "{}")
    write(tmp_path / "lake/table/year=1/a.csv", "text\nx\n")
    for folder in ("lake", "lake/table", "lake/table/year=1"):
        assert kind in refusal(tmp_path / folder)
        assert "export it" in refusal(tmp_path / folder)


def test_a_folder_from_save_to_disk_is_named_with_the_remedy(tmp_path):
    for name in ("state.json", "dataset_info.json", "data-00000-of-00001.arrow"):
        write(tmp_path / "train" / name, '{\n  "a": 1\n}')
    write(tmp_path / "dataset_dict.json", '{"splits": ["train"]}')
    assert "to_parquet" in refusal(tmp_path)
    assert "save_to_disk" in refusal(tmp_path / "train")
