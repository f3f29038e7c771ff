import random

import numpy as np
import pytest
from corpora import BASE, CLASSIC_CLASSIFIER, PHRASES, SCALE, TOPICS, tagged, topics
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from text_reference import odd_text

from lexloom import LexloomError, TextClassifier, load

CLASSIC = CLASSIC_CLASSIFIER | {"optimizer": "sgd", "learning_rate": 0.01, "epochs": 400}


@pytest.fixture(scope="module")
def base():
    return TextClassifier().fit(*BASE)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("options", [{}, CLASSIC], ids=["default", "classic"])
def test_all_ten_phrases_are_learned(options, seed):
    model = TextClassifier(**options, seed=seed).fit(*PHRASES)
    assert model.predict(PHRASES[0]).tolist() == PHRASES[1]


def test_the_classic_network_is_a_table_and_one_sigmoid_over_four_words():
    model = TextClassifier(**CLASSIC | {"epochs": 5}).fit(*PHRASES)
    assert model.info()["parameters"] == 14 * 8 + 8 + 1
    vectors = model.vectors
    assert_allclose(model.embed(["good good work"])[0], 2 * vectors["good"] + vectors["work"], 1e-5)
    assert model.classify("good work well done poor weak") == model.classify("good work well done")


@pytest.mark.parametrize("pooling", ["weighted", "mean", "sum"])
@pytest.mark.parametrize("optimizer", ["auto", "adamw", "sgd"])
@pytest.mark.parametrize("labels", [2, 3])
def test_each_pooling_and_optimizer_learns_on_its_defaults(pooling, optimizer, labels):
    model = TextClassifier(pooling=pooling, optimizer=optimizer).fit(*topics(120, labels=labels))
    assert model.score(*topics(60, seed=1, labels=labels)) >= 0.9


def test_predict_classify_and_predict_proba_agree(topic_model):
    texts = [*topics(20, seed=1)[0], "", "cheeses", "rain " * 3000]
    chances = topic_model.predict_proba(texts)
    assert topic_model.classes_.tolist() == ["food", "sport", "weather"]
    assert_array_equal(topic_model.predict(texts), topic_model.classes_[chances.argmax(axis=1)])
    for text, row in zip(texts, chances, strict=True):
        ranked = sorted(zip(topic_model.classes_, row, strict=True), key=lambda pair: -pair[1])
        assert topic_model.classify(text, k=9) == ranked
        assert topic_model.classify(text) == ranked[:1]


def test_no_texts_give_no_results(topic_model, tag_model):
    assert topic_model.predict([]).tolist() == tag_model.predict([]) == []
    assert topic_model.predict_proba([]).shape == (0, 3)
    assert topic_model.embed([]).shape == (0, topic_model.vectors.dim)


def test_a_line_break_is_a_space(base):
    assert base.classify("red\napple", k=2) == base.classify("red apple", k=2)
    assert len(base.predict(["red\napple"])) == 1


def test_a_text_gets_the_same_result_alone_and_in_any_batch(base):
    texts = ["blue sky " * 250, "red"] * 50
    assert_array_equal(base.predict_proba(texts)[1::2], base.predict_proba(["red"])[[0] * 50])


@pytest.mark.parametrize("text", ["", "zzz"])
def test_a_text_with_no_known_word_gets_the_label_frequencies_and_a_flag(base, text):
    assert_allclose(base.predict_proba([text]), [[0.5, 0.5]], atol=0.1)
    assert base.known_words([text, "red zzz apple"]).tolist() == [0, 2]
    assert np.isfinite(base.embed([text])).all()
    skewed = TextClassifier().fit(["red apple"] * 30 + ["blue sky"] * 10, ["a"] * 30 + ["b"] * 10)
    assert_allclose(skewed.predict_proba([text]), [[0.75, 0.25]], atol=0.1)


def test_a_byte_order_mark_is_no_part_of_a_word():
    model = TextClassifier().fit(["\ufeffred apple", "blue sky"], ["a", "b"])
    assert sorted(model.vectors.words) == ["apple", "blue", "red", "sky"]


@pytest.mark.parametrize("data", [BASE, topics(12)], ids=["two labels", "three"])
def test_probabilities_stay_probabilities_after_500_epochs(data):
    chances = TextClassifier(epochs=500).fit(*data).predict_proba([*data[0], "", "red " * 999])
    assert ((chances >= 0) & (chances <= 1)).all()
    assert_allclose(chances.sum(axis=1, dtype=float), 1, atol=1e-6)


def test_probabilities_come_true_when_a_third_of_the_labels_are_noise():
    def noisy(seed):
        texts, labels = topics(3000, seed)
        chance = random.Random(seed + 9)
        return texts, [chance.choice(labels) if chance.random() < 1 / 3 else one for one in labels]

    # Each fit calibrates on only 300 texts, so several are pooled.
    models = [TextClassifier(seed=seed).fit(*noisy(seed)) for seed in range(5)]
    confidence = np.array([model.predict_proba(noisy(9)[0]).max(axis=1) for model in models])
    # A redrawn label is right one time in three, so the best guess is right seven times in nine.
    assert confidence.mean() == pytest.approx(7 / 9, abs=0.06)
    assert confidence.max() < 0.99


def test_unspaced_chinese_needs_no_help():
    model = TextClassifier().fit(["这个很好", "这个很差"], ["p", "n"])
    assert model.predict(["很好", "很差"]).tolist() == ["p", "n"]


def test_phrases_tell_word_order_and_subwords_reach_unseen_words(topic_model):
    texts = ["dog bites man", "man bites dog"]
    assert TextClassifier(ngrams=2).fit(texts * 5, [0, 1] * 5).predict(texts).tolist() == [0, 1]
    assert topic_model.predict(["cheeses", "referees", "thundery"]).tolist() == list(TOPICS)


@pytest.mark.parametrize("others", [40, 600])
def test_a_label_with_a_single_example_can_be_predicted(others):
    texts, labels = topics(others)
    model = TextClassifier().fit([*texts, "violin concerto"], [*labels, "music"])
    assert model.predict(["violin concerto"]).tolist() == ["music"]


def test_rows_held_out_for_validation_are_learned_from_in_the_end():
    texts, labels = [f"w{row}" for row in range(400)], random.Random(0).choices("ab", k=400)
    model = TextClassifier(subwords=False, valid_fraction=0.2).fit(texts, labels)
    assert model.history_[0]["valid_loss"] is not None
    assert model.score(texts, labels) > 0.98


@pytest.mark.parametrize(
    "labels",
    [
        ["Home Office", "007", "NA", "null", "None"],
        ["猫", " a", "a", "a\0", "__label__a"],
        [10, 2, -1, 0, 7],
        [2**63 + 1, -1, 0, 1, 2],
        [True, False, True, False, True],
    ],
    ids=ascii,
)
def test_labels_come_back_as_given_also_after_saving(labels, tmp_path):
    texts = ["None", "red", "sky", "milk", "grows"]
    model = TextClassifier().fit(texts * 4, labels * 4)
    model.save(tmp_path / "model.lexloom")
    for one in (model, load(tmp_path / "model.lexloom")):
        assert repr(one.predict(texts).tolist()) == repr(labels)
        assert repr([one.classify(text)[0][0] for text in texts]) == repr(labels)
        assert one.score(texts, list(map(str, labels))) == 1


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ([], [], "empty"),
        (["", " "], ["a", "b"], "every text is empty"),
        (["x", "y"], ["a", "a"], "only the label 'a'"),
        (["x", "y"], [[], []], "no label"),
        (["x", "y"], ["a"], "2 texts but 1 label"),
        (["x", "y"], "ab", "one str"),
        (["x", "y"], None, "labels"),
        (["x", "y"], ["a", None], r"labels\[1\] is missing"),
        (["x", "y"], [1.0, np.nan], r"labels\[1\] is missing"),
        (["x", "y"], [["a"], ["b", ""]], r"labels\[1\] is missing"),
        (["x", "y"], [0.5, 1], r"labels\[0\] is 0.5"),
        (["x", "y"], [1, "a"], "mix int and str"),
        (["x", "y"], 2 * np.eye(2, dtype=int), "no indicator matrix"),
        (["x", "y"], np.array([["a"], ["b"]]), "single brackets"),
    ],
    ids=repr,
)
def test_data_that_cannot_be_learned_is_refused_with_the_reason(texts, labels, message):
    with pytest.raises(LexloomError, match=message):
        TextClassifier().fit(texts, labels)


def test_a_min_count_above_every_word_is_refused():
    with pytest.raises(LexloomError, match="min_count"):
        TextClassifier(min_count=21).fit(*BASE)


@pytest.mark.parametrize(
    ("valid", "message"),
    [(["x", "y"], "pair"), (([], []), "empty"), ((["x"], ["z"]), "nothing in common")],
)
def test_unusable_validation_data_is_refused(valid, message):
    with pytest.raises(LexloomError, match=message):
        TextClassifier().fit(*BASE, valid=valid)


def test_predict_abstains_below_the_threshold(base):
    assert base.predict(["red apple", "zzz"], threshold=0.7).tolist() == ["a", None]
    assert base.predict(["red", "zzz"], threshold=0).tolist() == ["a", None]
    with pytest.raises(LexloomError, match="threshold"):
        base.predict(["red"], threshold=70)


@pytest.mark.parametrize("optimizer", ["auto", "adamw", "sgd"])
def test_weights_decide_between_labels_of_the_same_text(optimizer):
    texts, labels = ["red"] * 40, ["a"] * 30 + ["b"] * 10

    def chance_of_b(sample_weight=None, **options):
        model = TextClassifier(optimizer=optimizer, **options)
        return model.fit(texts, labels, sample_weight=sample_weight).predict_proba(["red"])[0, 1]

    by_class = chance_of_b(class_weight={"b": 30})
    assert chance_of_b() < 0.5 < by_class == chance_of_b([1] * 30 + [30] * 10)
    assert chance_of_b(class_weight="balanced") == pytest.approx(chance_of_b([1] * 30 + [3] * 10))


def test_rows_of_weight_zero_teach_nothing():
    texts, labels = BASE
    model = TextClassifier().fit(texts * 4, labels + labels[::-1] * 3, None, [1] * 40 + [0] * 120)
    assert model.predict(texts).tolist() == labels


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "message"),
    [
        ("equal", None, "balanced"),
        ({"c": 1}, None, "'c'"),
        ({"a": -1}, None, r"class_weight\['a'\]"),
        (None, [1], "40 texts but 1"),
        (None, [1] * 39 + [np.nan], r"sample_weight\[39\]"),
        (None, [0] * 40, "weight 0"),
    ],
)
def test_wrong_weights_are_refused(class_weight, sample_weight, message):
    with pytest.raises(LexloomError, match=message):
        TextClassifier(class_weight=class_weight).fit(*BASE, sample_weight=sample_weight)


def test_lists_of_labels_get_independent_probabilities_and_lists_back(tag_model):
    texts, labels = tagged(60, seed=1)
    assert tag_model.multi_label_
    assert list(map(sorted, tag_model.predict(texts))) == labels
    assert tag_model.predict_proba(["bread cheese goal racket"]).sum() > 1.5
    scores = tag_model.evaluate(texts, labels)
    assert (scores.precision_at_1, scores.micro_f1) == (1, 1)


def test_a_threshold_chooses_any_number_of_labels_likeliest_first(tag_model):
    text = "bread cheese soup goal"
    assert tag_model.predict([text], threshold=0) == [list(dict(tag_model.classify(text, k=3)))]
    assert tag_model.predict(["zzz"], threshold=0.99) == [[]]


def test_two_listed_labels_can_both_hold_or_neither():
    texts, labels = ["red", "sky", "red sky", "other"], [["a"], ["b"], ["a", "b", "a"], []]
    model = TextClassifier().fit(texts * 10, labels * 10)
    assert list(map(sorted, model.predict(texts, threshold=0.5))) == [["a"], ["b"], ["a", "b"], []]


def test_a_label_that_is_never_predicted_scores_zero_and_not_nan(base):
    scores = base.evaluate(["red"] * 3, ["a", "a", "b"])
    assert scores.per_label == {
        "a": pytest.approx({"precision": 2 / 3, "recall": 1, "f1": 0.8, "support": 2}),
        "b": {"precision": 0, "recall": 0, "f1": 0, "support": 1},
    }
    assert scores.most_confused == [{"label": "b", "predicted": "a", "count": 1}]


def test_an_unseen_label_counts_as_wrong_and_is_reported(base):
    scores = base.evaluate(["red", "red"], ["a", "c"])
    assert (scores.examples, scores.accuracy, scores.unseen_labels) == (2, 0.5, {"c": 1})
    with pytest.raises(LexloomError, match="nothing in common"):
        base.evaluate(["red"], ["c"])


def test_scores_equal_scikit_learns(topic_model, tag_model):
    texts, lists = tagged(200, seed=1)
    labels = [some[-1] for some in lists]
    scores, predicted = topic_model.evaluate(texts, labels), topic_model.predict(texts)
    chances = topic_model.predict_proba(texts)
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(labels, predicted))
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(labels, predicted, average="macro"))
    own = chances[np.arange(200), topic_model.classes_.searchsorted(labels)]
    assert scores.log_loss == pytest.approx(-np.log(own).mean(), rel=1e-4)

    lists = lists[:100] + lists[:99:-1]
    truth, chosen = (
        [[label in some for label in TOPICS] for some in rows]
        for rows in (lists, tag_model.predict(texts))
    )
    scores = tag_model.evaluate(texts, lists)
    assert scores.micro_f1 == pytest.approx(metrics.f1_score(truth, chosen, average="micro"))
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, chosen))


def label_scores(model, text):
    """What each label's shares should add up to, from the probabilities alone."""
    chances = model.predict_proba([text])[0].astype(float)
    if model.multi_label_:
        return np.log(chances / (1 - chances))
    logs = np.log(chances)
    return logs - logs[::-1] if len(logs) == 2 else logs - logs.mean()


@pytest.mark.parametrize(
    "options",
    [{}, {"dim": 5, "ngrams": 3}, {"pooling": "mean", "max_tokens": 4}, {"pooling": "sum"}],
    ids=str,
)
@pytest.mark.parametrize(
    "data", [topics(40, labels=2), topics(40), tagged(40)], ids=["two", "three", "multi-label"]
)
def test_shares_and_the_baseline_add_up_to_the_decision(options, data):
    model = TextClassifier(**options, subwords=True, epochs=1).fit(*data)
    for text in ["Cheeses, the cheeses and the the rain", "zzz goal", data[0][0]]:
        for label, score in zip(model.classes_, label_scores(model, text), strict=True):
            shares = [share for _, share in model.explain(text, label)]
            assert shares == sorted(shares, reverse=True)
            assert sum(shares) + model.baseline(label) == pytest.approx(score, rel=2e-3, abs=2e-3)


def test_shares_are_exact_for_any_text():
    chance = random.Random(0)
    texts = [odd_text(chance) for _ in range(300)]
    model = TextClassifier(subwords=True).fit(
        texts, chance.choices("abc", k=300), valid=(["a"], ["a"])
    )
    for text in (f"ab {odd_text(chance)}" for _ in range(300 * SCALE)):
        total = sum(share for _, share in model.explain(text, "a")) + model.baseline("a")
        assert total == pytest.approx(label_scores(model, text)[0], rel=1e-3, abs=1e-4), ascii(text)


def test_explanations_are_readable_words_and_phrases(base, topic_model):
    assert dict(base.explain("Red apple zzz")).keys() == {"red", "apple", "red apple"}
    assert base.explain("") == []
    assert topic_model.explain("the cheeses")[0][0] == "cheeses"
    assert {word for word, _ in topic_model.top_features("food", k=3)} <= set(TOPICS["food"])
    with pytest.raises(LexloomError, match="no label 'c'"):
        base.explain("red", "c")


@pytest.mark.parametrize("labels", [2, 3])
def test_a_words_neighbours_favour_the_same_label(labels):
    vectors = TextClassifier().fit(*topics(300, labels=labels)).vectors
    neighbours = dict(vectors.most_similar("cheese", k=3))
    assert neighbours.keys() <= set(TOPICS["food"])
    assert len(set(neighbours.values())) == 3


def test_more_labels_than_columns_go_through_an_output_layer():
    texts, labels = [f"w{label} w{label}x" for label in range(1100)], list(range(1100))
    model = TextClassifier(subwords=False, dim=48, valid_fraction=0, epochs=3).fit(texts, labels)
    assert model.vectors.dim == 48
    assert model.score(texts, labels) > 0.9


def test_multi_label_shares_add_up_to_the_log_odds_after_calibration():
    texts, labels = topics(1200)
    pairs = range(0, len(texts), 2)
    model = TextClassifier().fit(
        [f"{texts[at]} {texts[at + 1]}" for at in pairs],
        [[labels[at], labels[at + 1 - 2 * (at % 10 == 0)]] for at in pairs],
    )
    for label, chance in model.classify(texts[0], k=3):
        total = model.baseline(label) + sum(share for _, share in model.explain(texts[0], label))
        assert 1 / (1 + np.exp(-total)) == pytest.approx(chance, abs=1e-4)


def test_a_loaded_model_works_its_settings_out_afresh_for_new_data(tmp_path):
    TextClassifier(ngrams=1).fit(*topics(60)).save(tmp_path / "model.lexloom")
    again = load(tmp_path / "model.lexloom").fit(["red", "blue"], ["a", "b"])
    assert again.options_ == TextClassifier(ngrams=1).fit(["red", "blue"], ["a", "b"]).options_


def test_chinese_phrases_are_explained_as_they_are_written():
    model = TextClassifier().fit(["这个很好", "这个很差"], ["p", "n"])
    assert "很好" in dict(model.explain("这个很好"))


def test_a_misspelt_label_is_answered_with_close_ones():
    names = ["card_arrival", "refund", "top_up", "pin", "fees", "transfer"]
    with pytest.raises(LexloomError, match="Close to it: 'card_arrival'"):
        TextClassifier().fit(names, names).top_features("card_arival")


@pytest.mark.parametrize("word", [123, None, b"bread", ["bread"]])
def test_looking_up_what_is_no_string_is_refused(topic_model, word):
    with pytest.raises(LexloomError, match="not a str"):
        topic_model.vectors.lookup([word])
