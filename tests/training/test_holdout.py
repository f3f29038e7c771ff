import numpy as np
import pytest
from corpora import sentences

from lexloom.text.corpus import read_corpus
from lexloom.text.tokenizer import Tokenizer
from lexloom.training.holdout import hold_out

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
