"""The scoring path, with its precomputed tables, gives the float64 reference's probabilities."""

import pickle
from collections import Counter, defaultdict

import numpy as np
import pytest
from model_files import classes_of, layers_of, put_together, saved_bytes, take_apart
from numpy.testing import assert_allclose, assert_array_equal
from reference import NextWordNetwork

from lexloom import LanguageModel, LexloomError, load
from lexloom.models.language_model import defaults, ngrams
from lexloom.models.language_model.layers import pools
from lexloom.models.language_model.scoring import probabilities
from lexloom.storage.model_file import read_model

QUICK = {"dim": 8, "hidden": 70, "epochs": 3, "learning_rate": 0.03, "threads": 1}
QUICK |= {"min_count": 1, "batch_size": 64, "valid_fraction": 0}
NETWORKS = {
    "narrow": {},
    "default": {"hidden": None},
    "n-grams": {"ngrams": 4},
    "n-grams and one class": {"ngrams": 3, "word_classes": 1, "memory": 0, "context": 1},
    "one class": {"word_classes": 1},
    "large classes": {"word_classes": 2, "activation": "relu", "hidden": 5},
    "many classes": {"word_classes": 200, "tied": False, "context": 1, "memory": 1},
    "dense": {"activation": "tanh", "context": 40},
    "no memory": {"memory": 0, "tied": False, "activation": "sigmoid"},
}


def zipf_lines(seed, lengths):
    """Each even word is followed by the next one."""
    random = np.random.default_rng(seed)
    rows = (2 * (random.zipf(1.1, length // 2 + 1) % 350) for length in lengths)
    return [" ".join(f"w{word} w{word + 1}" for word in row) for row in rows]


LINES = zipf_lines(0, [20] * 150)
SCORED_LINES = [*LINES[:3], *(" ".join(LINES[at : at + 5]) for at in (3, 8)), "w2"]


@pytest.fixture(scope="module", params=NETWORKS)
def model(request):
    return LanguageModel(**QUICK | NETWORKS[request.param]).fit(LINES)


def reference_logs(model, contexts):
    options = model.options_
    classes = classes_of(model) if options["word_classes"] > 1 else None
    weights = pools(options["context"], options["memory"])
    network = NextWordNetwork(options["activation"], weights, classes=classes)
    padded = [(context[::-1] + [-1] * weights.shape[1])[: weights.shape[1]] for context in contexts]
    logs = network.forward(layers_of(model), np.array(padded))[-1]
    return with_ngrams(logs, contexts, model) if options["ngrams"] > 1 else logs


def ids_of(lines, words):
    return [[*map(words.index, ["</s>", *line.split(), "</s>"])] for line in lines]


def with_ngrams(logs, contexts, model):
    following, result = defaultdict(Counter), np.exp(logs)
    for line in ids_of(LINES, model.vocabulary_):
        for stop in range(1, len(line)):
            for start in range(max(stop - model.options_["ngrams"] + 1, 0), stop):
                following[tuple(line[start:stop])][line[stop]] += 1
    for row, context in zip(result, contexts, strict=True):
        for length in range(1, len(context) + 1):
            counts, shares = following[tuple(context[-length:])], np.zeros(len(row))
            for word, count in counts.items():
                if length < 3 or count > 1:
                    shares[word] = np.floor(ngrams._share(count, counts.total()) * 2**20) / 2**20
            row[:] = shares + (1 - shares.sum()) * row
    return np.log(result)


@pytest.mark.parametrize("table_bytes", [2**26, 20_000])
def test_scores_and_accuracy_are_the_references_whatever_the_tables_hold(
    model, table_bytes, monkeypatch
):
    monkeypatch.setattr(probabilities, "TABLE_BYTES", table_bytes)
    model, lines = load(saved_bytes(model)), ids_of(SCORED_LINES, model.vocabulary_)
    logs = reference_logs(model, [line[:at] for line in lines for at in range(1, len(line))])
    targets = np.array([word for line in lines for word in line[1:]])
    scores = [score for _, score in model.log_probabilities("\n".join(SCORED_LINES))]
    assert_allclose(scores, logs[np.arange(len(logs)), targets], atol=5e-5)
    assert model.evaluate(SCORED_LINES).accuracy == np.mean(logs.argmax(axis=1) == targets) > 0


def test_first_words_have_probabilities_that_sum_to_one_and_are_those_that_suggest_gives(model):
    words = [word for word in model.vocabulary_ if word != "<unk>"]
    scored = np.exp([model.log_probabilities(word.replace("</s>", ""))[0][1] for word in words])
    assert scored.sum() == pytest.approx(1, abs=1e-5)
    suggested = dict(model.suggest("", k=len(words), rare_words=True))
    assert_allclose([suggested[word] for word in words[1:]], scored[1:], rtol=1e-4)


def test_a_short_line_scores_the_same_wherever_a_block_begins(monkeypatch):
    model, texts = LanguageModel(**QUICK).fit(LINES), ["", "new", *zipf_lines(1, [0, 2, 4] * 9)]
    whole = model.perplexity(texts)
    for size in (1, 2, 7):
        monkeypatch.setattr(probabilities, "_LARGEST_BLOCK", size)
        assert_array_equal(model.perplexity(texts), whole)


def test_probabilities_sum_to_one_and_are_those_that_suggest_gives(model):
    words = [word for word in model.vocabulary_ if word != "<unk>"]
    assert len(words) > 512
    texts = ["w2 w3 w4" if word == "</s>" else f"w2 w3 w4 {word}" for word in words]
    scored = np.exp([model.log_probabilities(text)[3][1] for text in texts])
    assert scored.sum() == pytest.approx(1, abs=1e-5)
    suggested = dict(model.suggest("w2 w3 w4", k=len(words)))
    assert_allclose([suggested[word] for word in words], scored, rtol=1e-4)


@pytest.mark.parametrize("context", [1, 2])
def test_ready_made_windows_with_classes_score_as_the_reference_does(context):
    ids = np.random.default_rng(0).zipf(1.2, (1500, context + 1)) % 700
    model = LanguageModel(**QUICK).fit_windows(ids[:, 1:], ids[:, 0], [f"w{n}" for n in range(700)])
    logs, scores = (
        reference_logs(model, ids[:, 1:].tolist()),
        model.evaluate_windows(ids[:, 1:], ids[:, 0]),
    )
    assert model.options_["word_classes"] > 1
    assert scores.cross_entropy == pytest.approx(-logs[np.arange(1500), ids[:, 0]].mean(), abs=1e-5)
    assert scores.accuracy == np.mean(logs.argmax(axis=1) == ids[:, 0])


def test_threads_change_no_score_and_the_tables_are_never_saved_or_pickled():
    model = LanguageModel(**QUICK).fit(LINES)
    sizes, texts = (len(saved_bytes(model)), len(pickle.dumps(model))), LINES * 20
    alone = model.perplexity(texts)
    assert len(saved_bytes(model)) == sizes[0] and len(pickle.dumps(model)) < 1.1 * sizes[1]
    assert_array_equal(model.set_params(threads=3).perplexity(iter(texts)), alone)


@pytest.mark.parametrize("value", [-1, 0, 3])
def test_a_file_with_a_word_in_no_class_or_a_class_with_no_word_is_refused(value):
    model = LanguageModel(**QUICK, word_classes=3).fit(["a b c d"])
    (header, arrays), classes = take_apart(saved_bytes(model)), classes_of(model)
    header["packed"].pop("word_classes", None)
    arrays["word_classes"] = np.where(classes == 2, value, classes).astype(np.int32)
    with pytest.raises(LexloomError, match="word_classes"):
        load(put_together(header, arrays))


@pytest.mark.parametrize(
    ("array", "value"), [("gaps", 0), ("gaps", 2**62), ("shares", -1), ("shares", 2**20)]
)
def test_a_file_whose_ngrams_are_out_of_range_is_refused(array, value):
    header, arrays = take_apart(saved_bytes(LanguageModel(**QUICK, ngrams=3).fit(["a b c d"])))
    header["packed"].pop(f"ngram_{array}", None)
    arrays[f"ngram_{array}"] = np.full(9, value)
    with pytest.raises(LexloomError, match="its n-grams"):
        load(put_together(header, arrays))


def test_a_long_text_keeps_only_its_commonest_ngrams_and_still_sums_to_one(monkeypatch):
    monkeypatch.setattr(ngrams, "_MOST_PER_LENGTH", 50)
    monkeypatch.setattr(defaults, "MOST_COUNTED_TOKENS", 2000)
    model = LanguageModel(**QUICK, ngrams=4).fit(LINES)
    with read_model(saved_bytes(model)) as file:
        assert 50 < len(file.array("ngram_gaps", np.int64, None)) <= 3 * 50
    suggested = dict(model.suggest("w2 w3", k=1000))
    assert np.log(suggested["w2"]) == pytest.approx(model.log_probabilities("w2 w3 w2")[2][1], 1e-4)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("offset", [-500, 60, 500])
def test_logits_that_exp_could_not_hold_give_the_same_probabilities(activation, offset):
    model = LanguageModel(**QUICK, activation=activation, word_classes=4).fit(LINES)
    header, arrays = take_apart(saved_bytes(model))
    for name in ("class_bias", "output_bias"):
        header["packed"].pop(name, None)
        arrays[name] = layers_of(model)[name].astype(np.float32) + offset
    moved = load(put_together(header, arrays))
    assert_allclose(moved.perplexity(SCORED_LINES), model.perplexity(SCORED_LINES), rtol=1e-3)


def test_a_word_that_is_all_but_certain_has_a_probability_of_at_most_one():
    lines = ["a b c d e f g h"] * 64
    model = LanguageModel(**QUICK | {"epochs": 100, "dropout": 0, "weight_decay": 0}).fit(lines)
    assert all(-1e-3 < score <= 0 for _, score in model.log_probabilities(lines[0]))
