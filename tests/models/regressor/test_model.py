import logging

import numpy as np
import pytest
from corpora import TOPICS, rated
from model_files import put_together, saved_bytes, take_apart
from numpy.testing import assert_allclose

from lexloom import LexloomError, TextClassifier, TextRegressor, load
from lexloom.models.regressor.scores import usual_range

TRAIN, TEST = rated(300), rated(200, seed=1)


def noisy(count, seed, signal=1.0):
    """Texts of many rare words, each of which moves the score a little."""
    random, effects = np.random.default_rng(seed), np.random.default_rng(0).normal(size=2000)
    words = random.integers(2000, size=(count, 10))
    scores = signal * effects[words].sum(axis=1) + random.normal(0, 2, count)
    return [" ".join(f"w{word}" for word in row) for row in words], scores


def test_the_figures_are_those_of_scipy_and_scikit_learn(rating_model):
    stats, metrics = map(pytest.importorskip, ("scipy.stats", "sklearn.metrics"))
    (texts, _), truth, weights = TEST, np.round(TEST[1]), np.arange(200) % 3
    scores, predicted = rating_model.evaluate(texts, truth), rating_model.predict(texts)
    assert scores.pearson == pytest.approx(stats.pearsonr(predicted, truth)[0])
    assert scores.pearson > 0.85
    assert scores.spearman == pytest.approx(stats.spearmanr(predicted, truth)[0])
    assert scores.rmse == pytest.approx(metrics.mean_squared_error(truth, predicted) ** 0.5)
    assert scores.mae == pytest.approx(metrics.mean_absolute_error(truth, predicted))
    expected = metrics.r2_score(truth, predicted, sample_weight=weights)
    assert rating_model.score(texts, truth, weights) == pytest.approx(expected)
    assert rating_model.evaluate(texts, [0.1] * 200).pearson is None


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (-1e20, 0), (1, 1.7e9)])
def test_the_scale_of_the_scores_does_not_matter(factor, offset, rating_model):
    model = TextRegressor().fit(TRAIN[0], np.array(TRAIN[1]) * factor + offset)
    found = (load(saved_bytes(model)).predict(TEST[0]) - offset) / factor
    assert_allclose(found, rating_model.predict(TEST[0]), atol=0.02)


@pytest.mark.parametrize("options", [{}, {"min_count": 2}], ids=str)
def test_the_truth_has_a_slope_near_one_on_new_texts(options):
    model, (texts, truth) = TextRegressor(**options).fit(*noisy(6000, 1)), noisy(6000, 2)
    assert np.polyfit(model.predict(texts), truth, 1)[0] == pytest.approx(1, abs=0.12)


def test_calibration_stretches_a_network_that_learned_too_slowly():
    texts, truth = noisy(6000, 2)
    models = (TextRegressor(learning_rate=0.12, valid_fraction=share) for share in (0, 0.1))
    raw, slope = (np.polyfit(m.fit(*noisy(6000, 1)).predict(texts), truth, 1)[0] for m in models)
    assert raw > 1.5 and slope == pytest.approx(1, abs=0.2)


def test_scores_that_the_text_cannot_tell_get_about_the_mean_and_a_warning(caplog):
    model = TextRegressor().fit(*noisy(3000, 1, signal=0))
    assert "which chance may give" in caplog.text
    assert model.score(*noisy(3000, 2, signal=0)) > -0.02


def test_two_texts_are_enough():
    low, high = TextRegressor().fit(["bad", "good"], [1, 5]).predict(["bad", "good"])
    assert 1 <= low < 2 < 4 < high <= 5


def test_predictions_stay_in_range_and_an_unknown_text_gets_the_mean(rating_model):
    texts = [" ".join(TOPICS["food"]), " ".join(TOPICS["weather"]), "", "猫"]
    scored = rating_model.score_texts(texts)
    mean = np.mean(TRAIN[1])
    assert_allclose(scored.scores, [max(TRAIN[1]), min(TRAIN[1]), mean, mean])
    assert scored.unclipped[0] > scored.scores[0] and scored.unclipped[1] < scored.scores[1]
    assert scored.has_features.tolist() == [True, True, False, False]
    assert scored.known_words.tolist() == [6, 6, 0, 0]
    assert len(rating_model.predict([])) == len(rating_model.score_texts([]).scores) == 0


@pytest.mark.parametrize("text", ["the soup in the rain", "cheeses", " ".join(TOPICS["food"])])
def test_the_shares_and_the_baseline_add_up_to_the_score(text, rating_model):
    shares = [share for _, share in rating_model.explain(text)]
    assert shares == sorted(shares, reverse=True) and shares[0] > 0
    assert sum(shares) + rating_model.baseline() == pytest.approx(rating_model.predict([text])[0])


def test_the_top_features_raise_and_lower_the_score(rating_model):
    raising, lowering = (dict(rating_model.top_features(6, sign)) for sign in (1, -1))
    assert (set(raising), set(lowering)) == (set(TOPICS["food"]), set(TOPICS["weather"]))
    assert max(lowering.values()) < 0 < min(raising.values())
    assert dict(rating_model.top_features(12)) == raising | lowering


@pytest.mark.parametrize("wild", [[9999], [-999, 99], [9999] * 12, [1e30]], ids=str)
def test_wild_scores_are_pointed_out_and_do_no_harm(wild, rating_model, caplog):
    model = TextRegressor().fit(TRAIN[0], wild + TRAIN[1][len(wild) :])
    assert (
        f"scores[0]: the score {wild[0]:g}" in caplog.text and f"{len(wild)} of 300" in caplog.text
    )
    assert model.score(*TEST) > rating_model.score(*TEST) - 0.03


@pytest.mark.parametrize("size", [*range(3, 42), 100])
def test_one_wild_score_is_found_among_any_number(size):
    for usual in [1, 5, 3, 4], [0, 1], [0] + [1] * size, [1] + [0] * size:
        scores = np.resize(usual, size - 1).astype(float)
        for wild in 9999, -9999:
            assert usual_range(np.r_[wild, scores]) == (scores.min(), scores.max())


@pytest.mark.parametrize("size", range(2, 25))
def test_any_small_set_is_learned_and_validated_on(size, caplog):
    texts, scores = (part[:size] for part in TRAIN)
    model = TextRegressor().fit(texts, scores, valid=(TEST[0][:size], TEST[1][:size]))
    assert model.evaluate(texts, scores).pearson > 0.5 and "far outside" not in caplog.text
    wild = TextRegressor().fit(["", "sun", *texts], [3, 1e6, *scores])
    assert wild.info()["score_range"] == [min(scores), max(scores)]
    assert "scores[1]: the score 1e+06" in caplog.text


def test_validation_and_test_scores_are_judged_by_the_training_range(rating_model, caplog):
    valid = TEST[0][:2], [TEST[1][0], 9999]
    assert TextRegressor().fit(*TRAIN, valid=valid).history_[-1]["valid_loss"] < 1
    assert "scores[1]: the score 9999" in caplog.text and "validation: 1 of 2" in caplog.text
    assert rating_model.evaluate(*valid).rmse > 1000 and "sway the figures" in caplog.text


def test_long_tails_and_rare_ratings_are_not_wild():
    tail, rare = np.random.default_rng(0).lognormal(0, 2, 2000), [0] * 96 + [1, 10, 20, 30]
    for scores in tail, rare, [0] * 99 + [1], [4, 5] * 50 + [1], [3, 3.1, 3.2, 1], [1, 9], [1]:
        assert usual_range(np.array(scores, float)) == (min(scores), max(scores))


def test_a_classifier_names_the_regressor_for_many_numbers(caplog):
    with pytest.raises(LexloomError, match="TextRegressor"):
        TextClassifier().fit(*TRAIN)
    TextClassifier(epochs=1).fit(TRAIN[0], np.arange(300) % 20)
    assert "TextRegressor" not in caplog.text
    TextClassifier(epochs=1).fit(TRAIN[0], np.round(TRAIN[1], 1) * 10 // 1)
    assert "TextRegressor" in caplog.text


def test_a_text_that_repeats_itself_does_not_upset_training(rating_model):
    model = TextRegressor().fit([*TRAIN[0], "soup" * 400], [*TRAIN[1], 2])
    assert model.score(*TEST) > rating_model.score(*TEST) - 0.05


def test_sample_weights_decide_between_texts_that_disagree():
    texts, scores = TRAIN[0] * 2, TRAIN[1] + [6 - score for score in TRAIN[1]]
    for light in 0, 0.05:
        model = TextRegressor().fit(texts, scores, sample_weight=[1] * 300 + [light] * 300)
        assert model.score(*TEST) > 0.75
    heavy = TextRegressor().fit(
        [*TRAIN[0], "rain"], [*TRAIN[1], 4], sample_weight=[1] * 300 + [300]
    )
    assert heavy.predict(["rain"])[0] == pytest.approx(4, abs=0.4)


def test_validation_data_is_scored_without_its_copies_of_training_texts(caplog):
    texts, scores = noisy(200, 2)
    train = noisy(2000, 1)
    with caplog.at_level(logging.INFO, "lexloom"):
        model = TextRegressor().fit(*train, valid=([*texts, train[0][0]], [*scores, 0]))
    assert "1 of the 201 validation texts" in caplog.text and "On 200 validation" in caplog.text
    record = model.history_[model.best_epoch_ - 1]
    assert 1 - record["valid_loss"] == pytest.approx(model.score(texts, scores), abs=0.002)
    assert record["accuracy"] is record["valid_accuracy"] is None


@pytest.mark.parametrize(
    ("scores", "arguments", "message"),
    [
        ([0.1, 0.1, 0.1], {}, "Every text has the score 0.1"),
        ([1, 1, 2], {"sample_weight": [1, 1, 0]}, "Every text has the score 1"),
        ([1, 2, 3], {"sample_weight": [0, 0, 0]}, "weight 0"),
        ([1, 2], {}, "3 texts but 2 scores"),
        ([1, 2, 3], {"valid": (["d"], [])}, "1 texts but 0 scores.*open it twice"),
        *(([1, bad, 3], {}, r"scores\[1\]") for bad in ("2", None, np.nan, np.inf, 10**400, [2])),
    ],
)
def test_what_cannot_be_learned_is_refused(scores, arguments, message):
    with pytest.raises(LexloomError, match=message):
        TextRegressor().fit(["a", "b", "c"], scores, **arguments)


@pytest.mark.parametrize("change", [{"gain": "1"}, {"mean": None}, {"parts": []}], ids=str)
def test_a_forged_file_is_refused(change, rating_model):
    header, arrays = take_apart(saved_bytes(rating_model))
    header["model"] |= change
    with pytest.raises(LexloomError):
        load(put_together(header, arrays))


def test_it_is_a_regressor_to_scikit_learn():
    sklearn = pytest.importorskip("sklearn")
    from sklearn.base import is_regressor
    from sklearn.model_selection import GridSearchCV, cross_val_score

    model = TextRegressor(threads=1)
    assert is_regressor(model)
    assert GridSearchCV(model, {"ngrams": [1, 2]}, cv=2).fit(*TRAIN).best_score_ > 0.7
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        weights = {"sample_weight": np.arange(300) % 4}
        assert cross_val_score(model, *TRAIN, cv=2, params=weights).min() > 0.7
