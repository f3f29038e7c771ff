import subprocess
import sys

import numpy as np
import pytest
from corpora import topics
from joblib.externals.loky import get_reusable_executor
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from lexloom import LanguageModel, LexloomError, TextClassifier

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
