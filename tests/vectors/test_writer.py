import numpy as np
import pytest
from gensim.models import KeyedVectors

from lexloom import LexloomError, WordVectors

GENSIM_OPTIONS = {"word2vec": {}, "word2vec-binary": {"binary": True}, "glove": {"no_header": True}}
WORDS = ["2", "the", "猫", "</script>", "\u00a0"]


def table(words=WORDS, dim=4):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(len(words), dim)) * 10.0 ** rng.integers(-9, 9, (len(words), dim))
    matrix[0] = 1  # With the word "2" and one column, this line resembles a header.
    return WordVectors(words, matrix)


@pytest.mark.parametrize("format", GENSIM_OPTIONS)
@pytest.mark.parametrize("name", ["vectors", "vectors.gz", "vectors.bz2"])
@pytest.mark.parametrize("dim", [1, 4])
def test_gensim_and_we_read_back_the_same_numbers(tmp_path, format, name, dim):
    vectors = table(dim=dim)
    vectors.save(tmp_path / name, format=format)
    theirs = KeyedVectors.load_word2vec_format(str(tmp_path / name), **GENSIM_OPTIONS[format])
    ours = WordVectors.load(tmp_path / name)
    assert theirs.index_to_key == ours.words == WORDS
    assert np.array_equal(theirs.vectors, vectors.matrix)
    assert np.array_equal(ours.matrix, vectors.matrix)


@pytest.mark.parametrize("name", ["vectors.gz", "vectors.xz", "vectors.zst"])
def test_compressed_files_repeat_byte_for_byte(tmp_path, name):
    table().save(tmp_path / name)
    first = (tmp_path / name).read_bytes()
    table().save(tmp_path / name)
    assert (tmp_path / name).read_bytes() == first
    assert not first.startswith(b"5 4")
    assert WordVectors.load(tmp_path / name).words == WORDS


@pytest.mark.parametrize("format", GENSIM_OPTIONS)
def test_white_space_in_words_is_replaced_without_collisions(tmp_path, format):
    with pytest.warns(UserWarning, match="Words renamed: 3"):
        table(["new york", "new_york", "a\nb", ""]).save(tmp_path / "out", format=format)
    theirs = KeyedVectors.load_word2vec_format(str(tmp_path / "out"), **GENSIM_OPTIONS[format])
    assert theirs.index_to_key == ["new_york_", "new_york", "a_b", "_"]


def test_projector_rows_stay_aligned_and_have_no_header(tmp_path):
    vectors = table(["a\tb", "\u00a0", " ", "", "\ufeff", "c\nd", "new york", "猫"])
    vectors.save(tmp_path / "out", format="projector")
    labels = (tmp_path / "out/metadata.tsv").read_text("utf-8").splitlines()
    assert labels == [r"a\tb", r"\xa0", r"\x20", '""', r"\ufeff", r"c\nd", "new york", "猫"]
    values = np.loadtxt(tmp_path / "out/vectors.tsv", np.float32, delimiter="\t")
    assert np.array_equal(values, vectors.matrix)
    assert "metadata.tsv" in (tmp_path / "out/projector_config.pbtxt").read_text()


def test_the_projector_gets_two_columns_at_least(tmp_path):
    table(dim=1).save(tmp_path, format="projector")
    assert np.loadtxt(tmp_path / "vectors.tsv").shape == (len(WORDS), 2)


@pytest.mark.parametrize(
    ("name", "format", "message"),
    [
        ("old", "csv", "Choose from word2vec"),
        ("old", "projector", "Cannot make the folder"),
        ("missing/out", "glove", "Cannot write"),
    ],
)
def test_a_failed_save_changes_nothing(tmp_path, name, format, message):
    (tmp_path / "old").write_text("old")
    with pytest.raises(LexloomError, match=message):
        table().save(tmp_path / name, format=format)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_numbers_of_every_size_read_back_bit_for_bit(tmp_path):
    drawn = np.random.default_rng(0).integers(0, 2**32, 90_000, np.uint32).view(np.float32)
    powers = np.append(10.0 ** np.arange(-45, 39), 2.0 ** np.arange(-149, 128)).astype(np.float32)
    beside = [np.nextafter(powers, np.float32(end)) for end in (0, np.inf)]
    ends = np.float32([0, -0.0, np.finfo(np.float32).max])
    numbers = np.concatenate([drawn[np.isfinite(drawn)], powers, *beside, ends])
    WordVectors(["all"], numbers[None]).save(tmp_path / "out")
    assert WordVectors.load(tmp_path / "out").matrix.tobytes() == numbers.tobytes()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_number_that_is_not_finite_is_refused(tmp_path, value):
    vectors = table()
    vectors.matrix[1, 1] = value
    with pytest.raises(LexloomError, match="NaN or infinity"):
        vectors.save(tmp_path / "out")
