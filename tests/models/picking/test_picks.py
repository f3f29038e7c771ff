"""Picks cover the pool, or what a model is unsure of, and repeat nothing."""

import random
from collections import Counter

import numpy as np
import pytest
from corpora import TOPICS, tagged, topics

from lexloom import LexloomError, pick


def subjects(sizes, seed=0):
    """Each subject has that many texts, and 20 words of its own."""
    chance = random.Random(seed)
    labels = [label for label, size in enumerate(sizes) for _ in range(size)]
    words = ([f"{'abcdefghij'[label] * 3}{n}" for n in range(20)] for label in labels)
    return [" ".join(chance.sample(own, 8)) for own in words], labels


@pytest.mark.parametrize("scale", [1, 10], ids=["by words", "by word vectors"])
def test_each_subject_gets_a_pick_with_its_size_and_keywords_largest_first(scale):
    sizes = [scale * size for size in (100, 80, 60, 40)]
    texts, labels = subjects(sizes)
    picks = pick(iter(texts), 4)
    assert [labels[one.index] for one in picks] == [0, 1, 2, 3]
    assert [one.size for one in picks] == pytest.approx(sizes, rel=0.1)
    assert [{word[0] for word in one.keywords} for one in picks] == [{"a"}, {"b"}, {"c"}, {"d"}]
    assert {one.suggested_label for one in picks} == {None}


def test_the_seed_decides_the_picks_and_the_threads_do_not():
    texts, _ = subjects([1500, 1500])
    assert pick(texts, 20, threads=1) == pick(texts, 20, threads=2) != pick(texts, 20, seed=1)


def test_with_labels_it_picks_what_the_model_is_unsure_of_and_suggests_a_label():
    texts, labels = subjects([200, 200, 60])
    picks = pick(texts, 2, labelled=subjects([20, 20], seed=1))
    assert [labels[one.index] for one in picks] == [2, 2]
    picks = pick(texts[:400], 10, labelled=subjects([20, 20], seed=1))
    assert [one.suggested_label for one in picks] == [labels[one.index] for one in picks]


def test_several_labels_are_suggested_as_a_list():
    picks = pick(tagged(100, 1)[0], 5, labelled=tagged(100))
    assert all(one.suggested_label and set(one.suggested_label) <= set(TOPICS) for one in picks)


def test_labelled_texts_and_their_near_copies_are_never_picked():
    done, labels = subjects([10, 10])
    copies = [*done, *(f"{text.upper()}!" for text in done), *(f"{text} thanks" for text in done)]
    picks = pick([*copies, "something new"], 10, labelled=(done, labels))
    assert [one.index for one in picks] == [len(copies)]


def test_one_known_label_suggests_nothing():
    picks = pick(topics(30)[0], 3, labelled=(["bread soup", "cheese"], ["food", "food"]))
    assert [one.suggested_label for one in picks] == [None] * 3


def test_copies_count_in_the_size_and_are_picked_once(caplog):
    texts = ["red apple"] * 50 + ["", " "] + ["Blue sky.", "blue sky"]
    picks = pick(texts, 10)
    assert [(texts[one.index].lower()[:3], one.size) for one in picks] == [("red", 50), ("blu", 2)]
    assert "Picked 2, not 10" in caplog.text
    assert [one.size for one in pick(["the same"] * 100, 5)] == [100]


def test_texts_beyond_the_sample_count_in_the_sizes(monkeypatch):
    monkeypatch.setattr("lexloom.models.picking.picks._SAMPLE_TEXTS", 50)
    sizes = [one.size for one in pick(subjects([200, 100])[0], 2)]
    assert sum(sizes) == 300 and sizes == pytest.approx([200, 100], abs=20)


def test_texts_with_the_same_words_in_another_order_are_all_picked():
    picks = pick(["a b c", "c b a", "b a c", "x y"], 4)
    assert Counter((one.index, one.size) for one in picks) == {(at, 1): 1 for at in range(4)}


def test_keywords_hold_no_word_of_a_single_text():
    texts = [f"{text} secret{at}" for at, text in enumerate(subjects([1500, 1500])[0])]
    keywords = [word for one in pick(texts, 300) for word in one.keywords]
    assert keywords and not any(word.startswith("secret") for word in keywords)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], 5), "pool is empty"),
        ((["", " "], 5), "pool is empty"),
        (("one text", 5), "one str"),
        ((["a", None], 5), r"texts\[1\]"),
        ((["a"], 0), "n must be"),
        ((["a"], 1, ["b", "c"]), "must be a pair"),
        ((["a"], 1, (["b", np.nan], ["x", "y"])), r"labelled\[0\]\[1\]"),
        ((["a"], 1, (["b", "c"], ["x"])), "2 texts"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(LexloomError, match=message):
        pick(*arguments)
