from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from text_reference import ngrams

from lexloom.text import ngrams as ngrams_module
from lexloom.text.ngrams import Sequences, count_ngrams


@pytest.mark.parametrize(("shortest", "longest", "min_count"), [(2, 2, 1), (1, 4, 1), (3, 8, 4)])
def test_counts_equal_a_plain_count_for_any_number_of_threads(
    shortest, longest, min_count, monkeypatch
):
    monkeypatch.setattr(ngrams_module, "_PART_SIZE", 2**11)
    random = np.random.default_rng(0)
    offsets = np.r_[0, random.integers(0, 20, 300).cumsum()]
    symbols = random.integers(6, size=offsets[-1], dtype=np.int32)
    sequences = Sequences(symbols, offsets, weights=random.integers(1, 4, 300))
    expected = Counter()
    for start, stop, weight in zip(offsets[:-1], offsets[1:], sequences.weights, strict=True):
        expected.update(ngrams(tuple(symbols[start:stop].tolist()), shortest, longest) * weight)

    rows, counts = count_ngrams(sequences, shortest, longest, min_count, 1)
    found = [tuple(symbol for symbol in row if symbol >= 0) for row in rows.tolist()]
    assert sorted(zip(found, counts.tolist(), strict=True)) == sorted(
        item for item in expected.items() if item[1] >= min_count
    )
    for threads in (2, 5):
        others = count_ngrams(sequences, shortest, longest, min_count, threads)
        assert_array_equal(others[0], rows)
        assert_array_equal(others[1], counts)


def test_counts_stay_right_while_the_table_grows():
    symbols = np.random.default_rng(0).integers(400, size=200_000, dtype=np.int32)
    rows, counts = count_ngrams(Sequences(symbols, np.arange(0, 200_001, 2)), 2, 2, 1, 1)
    expected = np.bincount(symbols.reshape(-1, 2) @ [400, 1])
    assert_array_equal(np.bincount(rows @ [400, 1], counts), expected)
    assert len(rows) == np.count_nonzero(expected)


def test_a_lossy_count_keeps_the_commonest_ngrams_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(ngrams_module, "_PART_SIZE", 2**11)
    monkeypatch.setattr(ngrams_module, "_MOST_NGRAMS", 2**9)
    symbols = (np.random.default_rng(0).zipf(1.3, 400_000) % 3000).astype(np.int32)
    sequences = Sequences(symbols, np.arange(0, 400_001, 20))
    rows, counts = count_ngrams(sequences, 2, 2, 1, 1)
    exact = dict(zip(map(tuple, rows.tolist()), counts.tolist(), strict=True))

    rows, counts = count_ngrams(sequences, 2, 2, 1, 1, most=1000)
    lossy = dict(zip(map(tuple, rows.tolist()), counts.tolist(), strict=True))
    assert len(lossy) <= 1000 < len(exact) / 50
    assert all(count <= exact[ngram] for ngram, count in lossy.items())
    assert all(lossy[ngram] == exact[ngram] for ngram, _ in Counter(exact).most_common(200))
    assert_array_equal(count_ngrams(sequences, 2, 2, 1, 3, most=1000)[0], rows)
