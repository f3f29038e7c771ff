import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from corpora import sentences, tagged, topics
from joblib.externals.loky import get_reusable_executor
from model_files import saved_bytes
from scipy.sparse import csr_array
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

from lexloom import LanguageModel, LexloomError, TextClassifier, TextEmbedder, load, viz

TEXTS, LABELS = topics(90)


@pytest.mark.parametrize(
    "model", [TextClassifier(class_weight={"food": 2}, seed=4), LanguageModel(tied=False)], ids=repr
)
def test_a_clone_has_the_same_options(model):
    assert clone(model).get_params() == model.get_params()
    assert clone(model).set_params(dim=3).dim == 3
    with pytest.raises(LexloomError, match="no option dims"):
        model.set_params(dims=3)


def test_a_clone_is_untrained(topic_model):
    assert is_classifier(topic_model)
    assert not hasattr(clone(topic_model), "classes_")


def test_it_ends_a_pipeline():
    backwards = FunctionTransformer(lambda texts: [text[::-1] for text in texts])
    pipeline = make_pipeline(backwards, TextClassifier())
    pipeline.fit(TEXTS, LABELS, textclassifier__sample_weight=np.ones(90))
    assert pipeline.predict(["cheese", "rain"]).tolist() == ["food", "weather"]
    assert "eseehc" in pipeline[-1].vectors


@pytest.mark.parametrize("scoring", [None, "f1_macro", "roc_auc_ovr"])
def test_it_is_cross_validated(scoring):
    assert cross_val_score(TextClassifier(), TEXTS, LABELS, cv=3, scoring=scoring).min() > 0.9


def test_its_cross_validated_probabilities_line_up_with_the_labels():
    chances = cross_val_predict(TextClassifier(), TEXTS, LABELS, cv=3, method="predict_proba")
    assert (np.unique(LABELS)[chances.argmax(axis=1)] == LABELS).mean() > 0.9


def test_a_grid_search_runs_in_two_processes():
    search = GridSearchCV(TextClassifier(), {"max_tokens": [1, 20]}, cv=2, n_jobs=2)
    try:
        search.fit(np.array(TEXTS), np.array(LABELS))
    finally:
        get_reusable_executor().shutdown()
    assert search.best_params_ == {"max_tokens": 20}
    assert search.predict(["cheese"]).tolist() == ["food"]


def test_neither_importing_nor_training_imports_scikit_learn():
    code = """
import sys, lexloom
assert not {"numba", "sklearn"} & sys.modules.keys()
lexloom.LanguageModel, lexloom.WordVectors
lexloom.TextClassifier().fit(["x", "y"], ["a", "b"]).evaluate(["x"], ["a"])
assert "sklearn" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_score_takes_sample_weights():
    model = TextClassifier().fit(["red", "sky"], ["a", "b"])
    assert model.score(["red", "sky", "sky"], ["a", "b", "a"], sample_weight=[1, 2, 5]) == 3 / 8


def test_weights_are_routed_through_pipelines_and_searches_as_requested():
    texts, labels, weights = ["red"] * 40, ["a"] * 30 + ["b"] * 10, [1] * 30 + [30] * 10
    with sklearn.config_context(enable_metadata_routing=True):
        plain = make_pipeline(TextClassifier()).fit(texts, labels)
        assert plain.score(texts, labels) == 0.75
        with pytest.raises(UnsetMetadataPassedError):
            plain.fit(texts, labels, sample_weight=weights)
        asking = TextClassifier().set_fit_request(sample_weight=True)
        pipeline = make_pipeline(asking.set_score_request(sample_weight=True))
        scores = cross_val_score(
            pipeline, texts, labels, cv=2, error_score="raise", params={"sample_weight": weights}
        )
    assert scores.tolist() == pytest.approx([300 / 330] * 2)


@pytest.mark.parametrize(
    "class_weight", [{0.0: 1, 1.0: 30}, {np.float64(1): 30}, {0: 1, 1: 30, 2: 5}]
)
def test_class_weights_may_have_float_keys_and_a_class_that_a_fold_lacks(class_weight):
    model = TextClassifier(class_weight=class_weight).fit(["red"] * 40, [0.0] * 30 + [1.0] * 10)
    assert model.predict(["red"]).tolist() == [1]


def test_an_unfitted_model_has_no_learned_attributes():
    names = "classes_", "multi_label_", "threshold_", "floor_", "vectors"
    assert not any(hasattr(TextClassifier(), name) for name in names)


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, csr_array, pd.DataFrame])
def test_an_indicator_matrix_is_learned_and_predicted(form):
    texts, labels = tagged(200)
    matrix = MultiLabelBinarizer(classes=["food", "none has it", "sport", "weather"]).fit_transform(
        labels
    )
    model = load(saved_bytes(TextClassifier(class_weight="balanced").fit(texts, form(matrix))))
    assert model.predict_proba(texts).shape == matrix.shape
    assert (
        (model.predict(texts) == matrix).all(axis=1).mean()
        == model.score(texts, form(matrix))
        > 0.95
    )


def test_a_report_takes_an_indicator_matrix():
    texts, labels = tagged(100)
    matrix = MultiLabelBinarizer().fit_transform(labels)
    model, lists = TextClassifier().fit(texts, matrix), [np.flatnonzero(row) for row in matrix]
    assert viz.report_html(model, texts, matrix) == viz.report_html(model, texts, lists)


def test_an_indicator_matrix_is_cross_validated():
    texts, labels = tagged(200)
    matrix = MultiLabelBinarizer().fit_transform(labels)
    assert (
        cross_val_score(TextClassifier(), texts, matrix, cv=KFold(2), scoring="f1_micro").min()
        > 0.9
    )


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_an_embedder_gives_the_data_frame_that_a_pipeline_asks_for(kind):
    texts = pd.Series(sentences(100), index=range(5, 105))
    pipeline = clone(make_pipeline(TextEmbedder(dim=2, epochs=1)).set_output(transform=kind))
    frame = pipeline.fit_transform(texts)
    assert list(frame.columns) == ["textembedder0", "textembedder1"]
    assert type(frame).__module__.startswith(kind)
    assert np.array_equal(frame.to_numpy(), pipeline[0].embed(texts))
    assert kind == "polars" or frame.index[0] == 5


@pytest.mark.parametrize("call", [TextClassifier().predict, TextEmbedder().transform])
def test_an_untrained_model_raises_scikit_learns_error_too(call):
    with pytest.raises(NotFittedError) as caught:
        call(["a"])
    assert isinstance(caught.value, LexloomError)
