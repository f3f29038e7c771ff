import gzip
import random
import struct
import tracemalloc

import numpy as np
import pytest
from gensim.models import KeyedVectors
from xopen import xopen

from lexloom import LexloomError, WordVectors

WORDS = ["the", "猫", "a<b&c", "\u00a0", "\u0085", "1", "nan", "</s>"]
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS), 5)).astype(np.float32)


@pytest.fixture
def load(tmp_path):
    """Loads bytes as a file."""

    def load(content, name="vectors", **options):
        (tmp_path / name).write_bytes(content)
        return WordVectors.load(tmp_path / name, **options)

    return load


def from_gensim(folder, **options):
    keyed = KeyedVectors(MATRIX.shape[1])
    keyed.add_vectors(WORDS, MATRIX)
    for rank, word in enumerate(WORDS):
        keyed.set_vecattr(word, "count", 100 - rank)
    keyed.save_word2vec_format(str(folder / "gensim"), **options)
    return (folder / "gensim").read_bytes()


GENSIM_FORMATS = [{}, {"binary": True}, {"write_header": False}]


@pytest.mark.parametrize("options", GENSIM_FORMATS)
@pytest.mark.parametrize("block_size", [150, 151, 2**20])
def test_it_reads_what_gensim_writes(load, tmp_path, monkeypatch, options, block_size):
    monkeypatch.setattr("lexloom.vectors.reader.BLOCK_SIZE", block_size)
    vectors = load(from_gensim(tmp_path, **options))
    assert vectors.words == WORDS
    assert np.array_equal(vectors.matrix, MATRIX)


@pytest.mark.parametrize("options", GENSIM_FORMATS)
def test_a_limit_reads_the_first_words(load, tmp_path, options):
    content = from_gensim(tmp_path, **options)
    assert load(content[:-9], limit=3).words == WORDS[:3]
    assert load(content, limit=1000).words == WORDS


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz", "zst"])
def test_compression_is_recognised_by_name_or_content(load, tmp_path, compression):
    path = tmp_path / f"packed.{compression}"
    with xopen(path, "wb", threads=0) as file:
        file.write(from_gensim(tmp_path, binary=True))
    assert WordVectors.load(path).words == load(path.read_bytes()).words == WORDS
    with pytest.raises(LexloomError):
        load(path.read_bytes()[:-12], name=f"cut.{compression}")


@pytest.mark.parametrize(
    "content",
    [
        b"a 1 2\nb 3 4\n",
        b"a 1 2\nb 3 4",
        b"2 2\ra 1 2\rb 3 4\r",
        b"a 1 2\rb 3 4\r",
        b"2 2\na 1 2 \nb 3 4 ",
        b"2 2\na 1 2 \nb 3 4 \n",
        b"\xef\xbb\xbf2 2\r\na 1 2\r\nb 3 4\r\n",
        b"\xef\xbb\xbfa\t1\t2\n\n  \nb  3   4\n\n",
        b"a +1. .2e1\nb 30E-1 0.04e+2\n",
        b"2 2\na " + struct.pack("<2f", 1, 2) + b"\nb " + struct.pack("<2f", 3, 4) + b"\n",
    ],
)
def test_layouts_that_tools_write(load, content):
    vectors = load(content)
    assert (vectors.words, vectors.matrix.tolist()) == (["a", "b"], [[1, 2], [3, 4]])


def test_words_may_hold_spaces_or_be_empty(load):
    vectors = load(b"a 1 2\n. . . 3 4\nat name@domain.com 5 6\n 7 8\nz 9 10\n")
    assert vectors.words == ["a", ". . .", "at name@domain.com", "", "z"]
    assert vectors.matrix.ravel().tolist() == list(range(1, 11))


def test_a_repeated_word_keeps_its_first_vector(load):
    with pytest.warns(UserWarning, match="repeats words, such as 'a'"):
        vectors = load(b"3 1\na 1\na 2\nb 3\n")
    assert (vectors.words, vectors.matrix.tolist()) == (["a", "b"], [[1], [3]])


def test_words_cut_in_mid_character_stay_distinct(load):
    with pytest.warns(UserWarning, match="not UTF-8"):
        assert load(b"2 1\nx\xd0 1\nx\xd1 2\n").words == [r"x\xd0", r"x\xd1"]


@pytest.mark.parametrize("style", ["%.9g", "%.18e", "%.5f", "%.100f"])
def test_numbers_of_every_size_read_as_python_reads_them(load, style):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=5000) * 10 ** rng.uniform(-46, 37, 5000)).astype(np.float32)
    fields = [style % value for value in values]
    vectors = load("".join(f"w{row} {field}\n" for row, field in enumerate(fields)).encode())
    assert np.array_equal(vectors.matrix[:, 0], np.float32([float(field) for field in fields]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"0 5\n", "no vectors"),
        (b"\n<!DOCTYPE html>\n<html><body>404</body></html>", "not a vector file.*web page"),
        (b"<html> error 404", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"PK\x03\x04rest", "zip"),
        (struct.pack("<2i", 793712314, 12), "fastText model"),
        (b"text,label\ngood,1\n", "not a vector file"),
        (b"it was the year 1984\n", "not a vector file"),
        (b"a 1 2\n\nb 3\n", "line 3: expected a word and 2 numbers, found 2"),
        (b"a 1 2\nb 3 4 5\n", "line 2: expected a word and 2 numbers, found 4"),
        (b"2 2\na 1,5 2\nb 3 4\n", "line 2: '1,5' is not a number"),
        (b"a 1 2\nb 3 4e\n", "line 2: '4e' is not a number"),
        (b"a 1 2\nb 3 -\n", "line 2: '-' is not a number"),
        (b"a 1 2\nb 3 nan\n", "vectors: The vector of 'b' holds NaN"),
        (b"a 1 2\nb 3 1e39\n", "'b' holds NaN or infinity"),
        (b"3 1\na 1\nb 2\n", "promises 3 words, but it holds 2"),
        (b"1 1\na 1\nb 2\n", "promises 1 words, but it holds 2"),
        (b"1 0\na\n", "0 wide"),
    ],
)
def test_a_bad_file_is_refused_with_the_reason(load, content, message):
    with pytest.raises(LexloomError, match=message):
        load(content)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path / "missing", tmp_path):
        with pytest.raises(LexloomError, match="Cannot read"):
            WordVectors.load(path)


@pytest.mark.parametrize("header", [b"2 2\n", b""])
def test_a_text_file_cut_inside_its_last_number_is_refused(load, header):
    content = header + b"a 0.50 1.00\nb 0.75 -1.25\n"
    for cut in range(2, 6):
        with pytest.raises(LexloomError, match="cut short"):
            load(content[:-cut])
    assert load(content[:-3], limit=1).words == ["a"]


def test_a_binary_file_cut_anywhere_is_refused(load, tmp_path):
    content = from_gensim(tmp_path, binary=True)
    for end in [*range(2), *range(4, len(content))]:
        with pytest.raises(LexloomError):
            load(content[:end])


@pytest.mark.parametrize(
    ("start", "filler"),
    [
        (b"1099511627776 300\n", b"\0"),
        (b"1 1099511627776\n", b"\0"),
        (b"a 1 2\n", b"x"),
        (b"", b"1 "),
    ],
)
def test_lying_headers_and_endless_lines_cost_little_memory(tmp_path, start, filler):
    path = tmp_path / "vectors.gz"
    path.write_bytes(gzip.compress(start) + gzip.compress(filler * 2**20) * 500)
    tracemalloc.start()
    try:
        with pytest.raises(LexloomError):
            WordVectors.load(path)
        assert tracemalloc.get_traced_memory()[1] < 100 * 2**20
    finally:
        tracemalloc.stop()


def test_a_table_past_the_size_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr("lexloom.limits.MAX_PARAMETERS", 3)
    with pytest.raises(LexloomError, match="limit=N"):
        load(b"a 1 2\nb 3 4\n")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("options", GENSIM_FORMATS)
def test_mutated_files_load_or_are_refused(load, tmp_path, options):
    original, rng, refused = from_gensim(tmp_path, **options), random.Random(0), 0
    for _ in range(300):
        content = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            insertion = rng.choices(b" \t\r\n\0\xff-+.e09x", k=rng.randrange(3))
            content[at : at + rng.choice([0, 1, 1, 20])] = insertion
        try:
            assert np.isfinite(load(content).matrix).all()
        except LexloomError:
            refused += 1
    assert 0 < refused < 300
