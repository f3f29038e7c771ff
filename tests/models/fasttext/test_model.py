import gc
import pickle

import numpy as np
import pytest
from fasttext_files import SUPERVISED, UNSEEN, UNSUPERVISED, WORDS, labelled, texts_to_try, trained
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import get_scorer

import lexloom
from lexloom import LexloomError, TextClassifier, WordVectors
from lexloom.models.fasttext import input_layer
from lexloom.models.protocols import Labeller


def load(name, **options):
    return lexloom.load(trained(name, **options)[1])


def assert_predicts_as_fasttext(name):
    peer, model, texts = trained(name)[0], load(name), texts_to_try()
    columns = {f"__label__{label}": column for column, label in enumerate(model.classes_)}
    probabilities = model.predict_proba(texts)
    expected = np.zeros_like(probabilities)
    for row, text in zip(expected, texts, strict=True):
        labels, values = peer.predict(text, k=-1)
        row[[columns[label] for label in labels]] = values
    # Rounding may put a logit on the other side of a step in fastText's table of sigmoids.
    assert (abs(probabilities - expected) > 2e-4).sum() <= 2
    assert_allclose(probabilities, expected, atol=0.008)
    assert probabilities.argmax(axis=1).tolist() == [columns[peer.predict(t)[0][0]] for t in texts]


@pytest.mark.parametrize("name", SUPERVISED)
def test_labels_and_probabilities_are_fasttexts(name):
    assert_predicts_as_fasttext(name)


def log_odds(model, texts):
    return np.concatenate(model.map_verdicts(texts, lambda block: block.log_odds()))


@pytest.mark.parametrize("name", SUPERVISED)
def test_log_odds_are_those_of_the_probabilities(name):
    model, texts = load(name), texts_to_try()
    gap = 0.008 if name in ("one-vs-all", "negative sampling") else 1e-5  # The table's steps.
    assert_allclose(expit(log_odds(model, texts)), model.predict_proba(texts), atol=gap)


@pytest.mark.parametrize("name", ["softmax", "hierarchical", "one-vs-all", "negative sampling"])
def test_log_odds_rank_texts_whose_probabilities_round_to_one(name):
    content, size = trained(name)[1], 7 * 8 * 4  # The output matrix ends the file.
    model = lexloom.load(content[:-size] + (np.frombuffer(content[-size:], "<f4") * 500).tobytes())
    texts = sorted({" ".join(sorted(text.split())) for text in labelled(300, seed=2)[0]})
    sure = model.predict_proba(texts)[:, 0] >= 0.9999999
    odds = log_odds(model, texts)
    assert np.isfinite(odds).all()
    assert len(set(odds[sure, 0])) == sure.sum() > 50
    assert odds[sure, 0].min() > odds[~sure, 0].max()


@pytest.mark.parametrize("name", ["subwords", "quantised", "pruned"])
def test_a_model_too_large_to_prepare_predicts_the_same(name, monkeypatch):
    monkeypatch.setattr(input_layer, "_MOST_DECODED", 0)
    monkeypatch.setattr(input_layer, "_MOST_SUMMED", 80)
    assert_predicts_as_fasttext(name)


@pytest.mark.parametrize("name", [*UNSUPERVISED, "softmax", "subwords", "pruned"])
def test_a_words_vector_is_the_mean_of_the_rows_that_fasttext_names(name):
    peer, vectors = trained(name)[0], load(name).vectors
    assert vectors.words == peer.words
    words = [*peer.words, *UNSEEN]
    expected = np.zeros((len(words), vectors.dim))
    for row, word in zip(expected, words, strict=True):
        # A pruned model's `get_subwords` lists only the rows that it kept.
        if len(rows := peer.get_subwords(word)[1]):
            row[:] = np.mean([peer.get_input_vector(index) for index in rows], axis=0)
    has_rows = expected.any(axis=1)
    assert_allclose(vectors.lookup(words)[has_rows], expected[has_rows], atol=1e-5)
    assert_allclose(vectors.matrix, expected[: len(vectors)], atol=1e-5)


@pytest.mark.parametrize("name", ["skip-gram", "no subwords", "subwords", "pruned"])
def test_text_vectors_are_fasttexts(name):
    texts = [text for text in texts_to_try() if "\0" not in text]
    expected = list(map(trained(name)[0].get_sentence_vector, texts))
    assert_allclose(load(name).embed(texts), expected, atol=1e-3)


def test_an_unseen_word_has_a_vector_only_if_there_are_subwords():
    with_subwords, without = load("skip-gram").vectors, load("no subwords").vectors
    assert "abcabc" not in with_subwords
    assert len(with_subwords.most_similar("abcabc", k=3)) == 3
    assert_array_equal(without["A"], without["a"])
    assert not np.allclose(with_subwords["A"], with_subwords["a"])
    with pytest.raises(LexloomError, match="not in the vocabulary"):
        without["abcabc"]


def test_a_line_end_is_a_space_and_half_a_character_is_no_error():
    model, (first, second) = load("subwords"), WORDS[:2]
    assert_array_equal(*model.predict_proba([f"{first}\n{second}\r\n", f"{first} {second}"]))
    assert model.predict_proba(["\ud800 a"]).sum() == pytest.approx(1)
    assert model.tokenize("Don't\ngo! __label__x\xa0y now </s> later") == ["Don't", "go!", "now"]


def test_a_text_with_no_evidence_passes_no_threshold():
    texts = ["", "zzz ?", WORDS[0]]
    assert load("softmax").known_words(texts).tolist() == [0, 0, 1]
    assert load("subwords").known_words(texts).tolist() == [0, 2, 1]
    assert load("softmax").predict(texts, threshold=0).tolist() == [None, None, "0"]
    assert [label is None for label in load("subwords").predict(["?!", "zz"], 0)] == [True, False]


@pytest.mark.parametrize("prefix", ["__label__", "__lab__-", "#topic_", "__", "label:"])
@pytest.mark.parametrize("start", ["", "__label__"])
def test_labels_lose_only_the_usual_prefix(start, prefix):
    expected = [f"{start}{prefix}{label}".removeprefix("__label__") for label in range(7)]
    assert load("softmax", prefix=start + prefix).classes_.tolist() == expected


def test_only_one_vs_all_is_multi_label_and_only_supervised_models_label():
    texts, labels = labelled(100)
    both = " ".join(WORDS[0:70:7] + WORDS[1:70:7])
    theirs, _ = trained("one-vs-all")[0].predict(both, k=-1, threshold=0.5)
    assert load("one-vs-all").predict([both]) == [[label[-1] for label in theirs]]
    assert load("negative sampling").evaluate(texts, labels).accuracy > 0.5
    assert not isinstance(load("skip-gram"), Labeller)


def test_the_results_are_the_same_in_any_batch_on_any_threads():
    model, texts = load("pruned"), texts_to_try()
    one_by_one = np.concatenate([model.predict_proba([text]) for text in texts])
    assert_array_equal(model.predict_proba(texts * 30), np.tile(one_by_one, (30, 1)))
    assert model.predict([]).shape == (0,)
    assert model.embed([]).shape == (0, 8)


def test_a_pickle_holds_the_file_once_and_predicts_the_same():
    model, texts = load("subwords").set_params(threads=1), texts_to_try()
    expected, vector = model.predict_proba(texts), model.vectors["abcabc"]
    pickled = pickle.dumps(model)
    assert len(pickled) < len(trained("subwords")[1]) + 1000
    copy = pickle.loads(pickled)
    assert (copy.threads, copy.fingerprint()) == (1, model.fingerprint())
    assert copy.fingerprint() != load("softmax").fingerprint()
    assert_array_equal(copy.predict_proba(texts), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model.vectors))["abcabc"], vector)


def test_a_file_serves_as_word_vectors_and_as_pretrained(tmp_path):
    (path := tmp_path / "words.bin").write_bytes(trained("skip-gram")[1])
    few = WordVectors.load(path, limit=5)
    assert_array_equal(few.matrix, load("skip-gram").vectors.matrix[:5])
    assert_array_equal(few["abcabc"], WordVectors.load(path)["abcabc"])
    options = {"pretrained": path, "freeze": True, "tokenizer": "whitespace", "epochs": 1}
    assert TextClassifier(**options).fit(*labelled(100)).vectors.dim == 8


def test_listing_labels_never_switches_the_garbage_collector(monkeypatch):
    (model := load("one-vs-all")).predict(WORDS)  # Importing and compiling may switch it.
    for switch in ("disable", "enable"):
        monkeypatch.setattr(gc, switch, lambda: pytest.fail("The collector was switched."))
    assert all(model.predict(WORDS * 100))


@pytest.mark.parametrize("scoring", ["accuracy", "f1_macro", "roc_auc_ovr"])
def test_a_scikit_learn_scorer_takes_it(scoring):
    model, texts = load("softmax"), texts_to_try()
    assert get_scorer(scoring)(model, texts, model.predict(texts)) > 0.9
