import gzip
import random
import struct
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from corpora import SCALE
from fasttext_files import WORDS, trained
from numpy.testing import assert_array_equal

import lexloom
from lexloom import LexloomError
from lexloom.storage import model_source

HEADER = "magic version dim ws epoch minCount neg wordNgrams loss model bucket minn maxn"
PLACES = {name: 4 * index for index, name in enumerate(HEADER.split())}
PLACES |= {"size": 64, "words": 68, "labels": 72, "kept": 84}


def changed(name, **fields):
    content = bytearray(trained(name)[1])
    for field, value in fields.items():
        struct.pack_into("<i", content, PLACES[field], value)
    return content


@pytest.mark.parametrize("name", ["softmax", "quantised output", "skip-gram"])
def test_a_file_that_is_cut_anywhere_or_runs_on_is_refused(name):
    content = trained(name)[1]
    for size in [*range(4, 120), *range(120, len(content), 97), len(content) - 1]:
        with pytest.raises(LexloomError, match=f"cut short at {size:,} bytes"):
            lexloom.load(content[:size])
    with pytest.raises(LexloomError, match="followed by other data"):
        lexloom.load(content + b"\0")


@pytest.mark.parametrize("value", [-2, 2**31 - 1, 29_000_000])
@pytest.mark.parametrize(
    "field", sorted(PLACES.keys() - {"magic", "ws", "epoch", "minCount", "neg"})
)
def test_an_impossible_number_is_refused_in_little_memory(field, value):
    content = changed("subwords", **{field: value})
    with pytest.raises(LexloomError):
        lexloom.load(content)
    tracemalloc.start()
    try:
        with pytest.raises(LexloomError, match="fastText model"):
            lexloom.load(content)
        assert tracemalloc.get_traced_memory()[1] < 10 * len(content)
    finally:
        tracemalloc.stop()


def test_n_grams_need_buckets():
    with pytest.raises(LexloomError, match="0 buckets"):
        lexloom.load(changed("softmax", wordNgrams=2))


@pytest.mark.parametrize("name", ["hierarchical", "one-vs-all", "pruned", "quantised output"])
def test_any_damage_gives_a_refusal_or_probabilities(name):
    chance, original, opened = random.Random(0), trained(name)[1], 0
    for _ in range(150 * SCALE):
        content = bytearray(original)
        for _ in range(chance.choice([1, 3])):
            place = chance.randrange(chance.choice([100, len(content)]))
            content[place] = chance.choice([0, 1, 127, 255, chance.randrange(256)])
        with suppress(LexloomError):
            probabilities = lexloom.load(content).predict_proba([" ".join(WORDS), "", "zz"])
            assert ((probabilities >= 0) & (probabilities <= 1.001)).all()
            opened += 1
    assert opened


def test_weights_that_are_not_numbers_are_refused():
    model = lexloom.load(trained("softmax")[1][:-4] + struct.pack("<f", np.nan))
    with pytest.raises(LexloomError, match="NaN or infinity"):
        model.predict(["a"])


def test_a_classifier_of_version_11_has_no_subwords():
    old, plain = changed("subwords", version=11), changed("subwords", maxn=0)
    assert_array_equal(*(lexloom.load(one).predict_proba(WORDS) for one in (old, plain)))


def test_a_word_that_is_not_utf_8_keeps_its_vector():
    content, word = trained("no subwords")[1], next(word for word in WORDS if len(word) == 20)
    vectors = lexloom.load(content.replace(word.encode(), word.encode() + b"\xe2")).vectors
    assert_array_equal(vectors[word + r"\xe2"], lexloom.load(content).vectors[word])


@pytest.mark.parametrize("most_copied", [0, 2**30])
def test_paths_and_open_files_give_the_same_model(tmp_path, monkeypatch, most_copied):
    monkeypatch.setattr(model_source, "_MOST_COPIED", most_copied)
    content = trained("subwords")[1]
    for name, data in {
        "plain": content,
        "later": b"xyz" + content,
        "gz": gzip.compress(content),
    }.items():
        (tmp_path / name).write_bytes(data)
    with (tmp_path / "later").open("rb") as later, gzip.open(tmp_path / "gz") as packed:
        later.read(3)
        models = [lexloom.load(source) for source in (tmp_path / "plain", later, packed)]
    for model in models:
        assert_array_equal(model.predict_proba(WORDS), lexloom.load(content).predict_proba(WORDS))


def test_a_large_file_is_not_read_whole(tmp_path):
    peer, path, buckets = trained("skip-gram")[0], tmp_path / "large.bin", 10**7
    content, words = changed("skip-gram", bucket=buckets), len(peer.words)
    before, found, after = content.partition(struct.pack("<2q", words + 500, 8))
    with path.open("wb") as file:
        file.write(before + struct.pack("<2q", words + buckets, 8) + after[: words * 32])
        file.seek(buckets * 32, 1)  # Leaves a hole, which reads as zeros.
        file.write(after[(words + 500) * 32 :])
    assert found
    assert lexloom.load(path).vectors["a"].any()
    tracemalloc.start()
    try:
        assert lexloom.load(path).vectors["a"].any()
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()
