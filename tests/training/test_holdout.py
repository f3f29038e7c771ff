import random

import numpy as np
import pytest
from corpora import sentences

from lexloom.text.corpus import read_corpus
from lexloom.text.tokenizer import Tokenizer
from lexloom.training.holdout import also_in, deal_folds, hold_out

LINES = sentences(300) * 2 + ["very common"] * 400
CORPUS = read_corpus(LINES, Tokenizer("unicode", True), 1)
SIZES = np.diff(CORPUS.offsets)


@pytest.mark.parametrize("fraction", [0.05, 0.2])
def test_no_copy_of_a_held_out_line_stays_in_training(fraction):
    distinct, copies = hold_out(CORPUS, SIZES, fraction, 0)
    held_out = {LINES[line] for line in distinct}
    assert len(held_out) == len(distinct)
    assert copies.tolist() == [at for at, line in enumerate(LINES) if line in held_out]
    assert fraction / 2 < SIZES[copies].sum() / SIZES.sum() <= fraction
    assert "very common" not in held_out


def test_the_seed_decides_which_lines():
    first, again, other = (hold_out(CORPUS, SIZES, 0.1, seed)[0].tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_kept_lines_and_their_copies_stay():
    copies = hold_out(CORPUS, SIZES, 0.2, 0, keep=np.arange(150))[1]
    assert len(copies) and {LINES[line] for line in copies}.isdisjoint(LINES[:150])


def corpus_of(texts):
    return read_corpus(texts, Tokenizer("unicode", True), 1)


def random_lines(count, length, seed=0):
    chance = random.Random(seed)
    return [" ".join(f"w{chance.randrange(5000)}" for _ in range(length)) for _ in range(count)]


@pytest.mark.parametrize("length", [6, 40, 400])
@pytest.mark.parametrize("form", ["{} !", "RT {}", "@someone: {} (sent from my phone)"])
def test_a_line_and_its_near_copy_fall_on_one_side(length, form):
    lines = random_lines(300, length)
    corpus = corpus_of([*lines, *map(form.format, lines)])
    distinct, copies = hold_out(corpus, np.ones(600), 0.2, 0)
    assert len(distinct) > 50 and len(set(copies % 300)) <= 0.55 * len(copies)
    folds, scored = deal_folds(corpus, np.arange(600), np.zeros(600), 5, 0)
    assert np.mean(folds[:300] == folds[300:]) > 0.93 and 300 <= scored.sum() < 330


def test_a_long_footer_that_all_texts_share_makes_no_copies():
    footer = random_lines(1, 60, seed=1)[0]
    corpus = corpus_of([f"{line} {footer}" for line in random_lines(300, 5)])
    assert deal_folds(corpus, np.arange(300), np.zeros(300), 5, 0)[1].all()


def test_folds_share_out_each_label_evenly():
    strata = np.arange(100) // 10
    folds, _ = deal_folds(corpus_of(random_lines(100, 8)), np.arange(100), strata, 5, 0)
    assert set(np.bincount(strata * 5 + folds)) == {2}


def test_other_texts_are_found_in_training_by_their_words():
    lines = random_lines(100, 12)
    other = [*random_lines(3, 12, seed=1), lines[5], f"RT {lines[6].upper()}", lines[5]]
    assert also_in(corpus_of(lines), corpus_of(other)).tolist() == [False] * 3 + [True] * 3
