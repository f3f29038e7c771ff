import random
from collections import Counter
from itertools import chain, pairwise

import pytest
from text_reference import odd_text

from lexloom.text import corpus as corpus_module
from lexloom.text.corpus import read_corpus
from lexloom.text.tokenizer import Tokenizer

TOKENIZER = Tokenizer("unicode", True)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("max_tokens", [None, 2])
@pytest.mark.parametrize("line_end", [False, True])
def test_a_corpus_holds_every_text_as_ids_of_words_commonest_first(
    threads, max_tokens, line_end, monkeypatch
):
    monkeypatch.setattr(corpus_module, "_BATCH_CHARACTERS", 200)
    chance = random.Random(0)
    texts = [odd_text(chance) for _ in range(400)]
    corpus = read_corpus(iter(texts), TOKENIZER, threads, max_tokens=max_tokens, line_end=line_end)

    expected = [TOKENIZER.fold(TOKENIZER.split(text)[:max_tokens]) for text in texts]
    counts, folded = Counter(chain.from_iterable(expected)), TOKENIZER.fold(corpus.words)
    assert dict(zip(folded, corpus.counts, strict=True)) == counts
    assert corpus.counts.tolist() == sorted(counts.values(), reverse=True)
    if line_end:
        expected = [[*words, None] for words in expected if words]
    words = [[*folded, None][word] for word in corpus.ids]
    assert [words[start:stop] for start, stop in pairwise(corpus.offsets)] == expected
