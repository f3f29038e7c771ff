"""Random options on odd texts give a working model or our own error, and nothing else.

Kernels check no bounds, so now and then run this for longer with Numba's checks on:

    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) LEXLOOM_FUZZ=50 pytest -k test_fuzz
"""

import random

import numpy as np
import pytest
from corpora import SCALE
from numpy.testing import assert_allclose, assert_array_equal
from text_reference import odd_text

from lexloom import LanguageModel, LexloomError, TextClassifier, WordVectors, load

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHARED = {
    "dim": [1, 2, 3, 17],
    "batch_size": [1, 2, 7, 65, 100, 5000],
    "learning_rate": [1e-12, 0.01, 0.01, 1, 1e3, 1e6, 1e12],
    "optimizer": ["adamw", "sgd"],
    "weight_decay": [0, 0.1, 100],
    "dropout": [0, 0.5, 0.95],
    "valid_fraction": [0, 0.3, 0.9],
    "tokenizer": ["whitespace"],
    "lowercase": [False, True],
    "threads": [1, 2, 3],
    "seed": [1, 2**63 - 1],
}
VOCABULARY = {"min_count": [1, 2, 5], "max_vocab": [1, 3, 20]}
WINDOWS = SHARED | {"activation": ["relu", "sigmoid", "tanh"], "tied": [False]}
WINDOWS |= {"word_classes": [2, 2, 3, 7], "sparsity": [0, 1]}
LANGUAGE_MODEL = WINDOWS | VOCABULARY | {"context": [1, 2, 70], "memory": [0, 1e-9, 0.5, 1]}
LANGUAGE_MODEL |= {"ngrams": [2, 8]}
CLASSIFIER = SHARED | VOCABULARY | {"ngrams": [1, 3, 8], "subwords": [False, True]}
CLASSIFIER |= {"pooling": ["mean", "sum"], "max_tokens": [1, 3], "class_weight": ["balanced"]}


def some_texts(chance):
    count, longest = chance.choice([1, 2, 5, 30, 120]), chance.choice([2, 12, 40])
    texts = [odd_text(chance, longest) for _ in range(count)]
    return chance.choices(texts, k=count) if chance.random() < 0.3 else texts


def some_options(chance, choices, texts):
    options = {
        name: chance.choice(some) for name, some in choices.items() if chance.random() < 0.35
    }
    if chance.random() < 0.25:
        words = sorted({*" ".join([*texts[:5], odd_text(chance), "ab z"]).split()})
        matrix = np.random.default_rng(0).normal(size=(len(words), options.get("dim", 4)))
        vectors = WordVectors(words, matrix * chance.choice([0, 1e-3, 1, 1, 100]))
        options |= {"pretrained": vectors, "freeze": chance.random() < 0.5}
    return options | {"epochs": chance.randint(1, 3)}


def fit_classifier(chance):
    def labelled():
        texts = some_texts(chance)
        if listed:
            return texts, [chance.sample(names, chance.randint(0, 2)) for _ in texts]
        return texts, chance.choices(names, k=len(texts))

    names, listed = list("abcdefghijklmnopq"[: chance.choice([2, 3, 17])]), chance.random() < 0.3
    texts, labels = labelled()
    valid = labelled() if chance.random() < 0.3 else None
    weights = chance.choices([0, 1, 1, 1000], k=len(texts)) if chance.random() < 0.2 else None
    return TextClassifier(**some_options(chance, CLASSIFIER, texts)).fit(
        texts, labels, valid, weights
    )


def fit_language_model(chance):
    texts, valid = some_texts(chance), some_texts(chance) if chance.random() < 0.3 else None
    options = some_options(chance, LANGUAGE_MODEL, texts)
    return LanguageModel(**options, hidden=chance.choice([1, 5, 33])).fit(texts, valid)


def fit_windows(chance):
    vocab = list(dict.fromkeys(some_texts(chance)))
    shape = chance.choice([1, 3, 400]), chance.randint(2, 4)
    ids = np.random.default_rng(chance.getrandbits(32)).zipf(1.3, shape) % len(vocab)
    model = LanguageModel(**some_options(chance, WINDOWS, vocab), hidden=chance.choice([1, 33]))
    return model.fit_windows(ids[:, 1:], ids[:, 0], vocab)


def check_classifier(model, texts):
    chances = model.predict_proba(texts)
    assert ((chances >= 0) & (chances <= 1)).all()
    if not model.multi_label_:
        assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
    assert len(model.predict(texts)) == len(model.predict(texts, threshold=0.5)) == len(texts)
    assert model.classify(texts[0])[0][1] == chances[0].max()
    assert np.isfinite(model.embed(texts)).all()
    shares = model.explain(texts[0]) + model.top_features(model.classes_[0])
    assert np.isfinite([share for _, share in shares]).all()
    assert np.isfinite(model.evaluate(texts, [model.classes_[0]] * len(texts)).log_loss)
    return chances


def check_language_model(model, texts):
    perplexities = model.perplexity(texts)
    assert (perplexities >= 1).all()
    assert 0 <= sum(chance for _, chance in model.suggest(texts[0], k=1000)) <= 1 + 1e-9
    assert len(model.suggest(texts[0], k=2, prefix=texts[-1][:1])) <= 2
    assert model.generate(texts[0], max_words=3, top_p=0.9, seed=0).startswith(
        texts[0][:-1].rstrip()
    )
    assert all(-np.inf < score <= 0 for _, score in model.log_probabilities(texts[0]))
    assert (model.known_words(texts) >= 0).all()
    return perplexities


@pytest.mark.parametrize("fit", [fit_classifier, fit_language_model, fit_windows])
@pytest.mark.parametrize("batch", range(SCALE))
def test_random_options_on_odd_texts(fit, batch, tmp_path):
    check = check_classifier if fit is fit_classifier else check_language_model
    path, trained = tmp_path / "model.lexloom", 0
    for seed in range(40 * batch, 40 * (batch + 1)):
        print("seed", seed)
        chance = random.Random(seed)
        try:
            model = fit(chance)
        except LexloomError:
            continue
        texts, trained = some_texts(chance), trained + 1
        model.save(path)
        assert_array_equal(check(model, texts), check(load(path), texts))
        assert np.isfinite(model.vectors.matrix).all()
        model.save(path, quantize=True)
        check(load(path), texts)
    print("trained", trained)
    assert trained >= 10
