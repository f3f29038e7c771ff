import numpy as np
import pytest
from corpora import sentences
from model_files import classes_of
from scipy.special import xlogy

from lexloom import LanguageModel, LexloomError
from lexloom.models.language_model import classes, defaults
from lexloom.models.language_model.windows import Windows


def test_words_that_are_used_alike_share_a_class():
    model = LanguageModel(word_classes=12, epochs=1, dim=4, hidden=4).fit(sentences(300))
    of_word = dict(zip(model.vocabulary_, classes_of(model), strict=True))
    assert len({of_word[word] for word in ("two", "three", "four", "five")}) == 1
    assert of_word["he"] == of_word["she"] != of_word["two"]


def test_no_single_move_improves_the_classes_that_the_exchange_ends_with():
    stream = (np.random.default_rng(0).zipf(1.3, 400_000) % 30).astype(np.int32)
    stream[1::2] = (stream[::2] * 7 + stream[1::2]) % 30
    bigrams = np.zeros((30, 30))
    np.add.at(bigrams, (np.r_[0, stream[:-1]], stream), 1)
    np.fill_diagonal(bigrams, 0)

    def objective(of_word):
        membership = np.eye(4)[of_word]
        pairs = membership.T @ bigrams @ membership
        before, after = pairs.sum(axis=1), pairs.sum(axis=0)
        likelihood = (
            xlogy(pairs, pairs).sum() - xlogy(before, before).sum() - xlogy(after, after).sum()
        )
        return likelihood - 0.002 * after @ membership.sum(axis=0)

    found = classes.learn_classes(Windows.of_stream(stream, 0), np.bincount(stream), 4, 20, 0.002)
    movable = np.flatnonzero(np.bincount(found)[found] > 1)
    moves = [np.where(np.arange(30) == w, to, found) for w in movable for to in set(found[movable])]
    assert max(map(objective, moves)) == pytest.approx(objective(found), abs=0.1)


def test_a_word_that_is_commoner_than_an_average_class_has_one_to_itself():
    stream = (np.random.default_rng(0).zipf(1.2, 50_000) % 500).astype(np.int32)
    counts = np.bincount(stream)
    found = classes.learn_classes(Windows.of_stream(stream, 0), counts, 32, 4, 0.0)
    assert np.bincount(found)[found[counts > len(stream) / 32]].tolist() == [1] * 4


@pytest.mark.parametrize("words", [1000, 10_000, 50_000])
def test_the_rows_that_a_word_costs_grow_no_faster_than_the_root_of_the_vocabulary(words):
    weights = 1 / np.arange(1, words + 1)
    stream = np.random.default_rng(0).choice(words, 100_000, p=weights / weights.sum())
    counts, windows = np.bincount(stream, minlength=words), Windows.of_stream(stream.astype("i"), 0)
    count = defaults.word_classes(counts)
    found = classes.learn_classes(windows, counts, count, 1, 0.002)
    sizes = np.bincount(found, minlength=count)
    assert sizes.min() > 0
    assert count + sizes[found[stream]].mean() < 3 * words**0.5


def test_each_word_may_have_a_class_of_its_own_but_no_class_may_be_left_over():
    assert sorted(classes_of(LanguageModel(word_classes=4, epochs=1).fit(["a a b"]))) == [
        0,
        1,
        2,
        3,
    ]
    with pytest.raises(LexloomError, match="word_classes cannot be more than the 4 words"):
        LanguageModel(word_classes=5).fit(["a a b"])
