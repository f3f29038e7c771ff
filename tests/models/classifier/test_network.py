"""The classifier's compiled training equals the float64 reference's."""

import numpy as np
import pytest
from corpora import CLASSIC_CLASSIFIER, PHRASES, tagged, topics
from model_files import layers_of
from numpy.testing import assert_allclose
from reference import (
    Optimizer,
    bag_gradients,
    bag_logits,
    batches,
    log_softmax,
    pooling_matrix,
    sigmoid,
)

from lexloom import TextClassifier
from lexloom.models.bag.optimizer import NEGLIGIBLE_GRADIENT, SLOW_LAYERS
from lexloom.models.classifier import defaults

pytestmark = pytest.mark.usefixtures("constant_rate")

PLAIN = {"ngrams": 1, "subwords": False, "dropout": 0, "weight_decay": 0, "valid_fraction": 0}
TASKS = {"softmax": topics(18), "one sigmoid": topics(18, labels=2), "multi-label": tagged(18)}


class Comparison:
    """A trained classifier, and the reference at the point where its training began."""

    def __init__(self, texts, labels, sample_weight=None, **options):
        unmoved, self.model = (
            TextClassifier(**options | change).fit(texts, labels, sample_weight=sample_weight)
            for change in ({"learning_rate": 1e-12, "epochs": 1}, {})
        )
        self.layers = layers_of(unmoved)
        self.squared_weights = self.layers.pop("weights") ** 2
        del self.layers["prior"]
        words, classes = self.model.vectors.words, self.model.classes_.tolist()
        bags = [[words.index(word) for word in text.split()] for text in texts]
        self.pooling = pooling_matrix(bags, options["pooling"], self.squared_weights)
        lists = labels if self.model.multi_label_ else [[label] for label in labels]
        truth = np.array([[name in some for name in classes] for some in lists], float)
        self.truth = truth[:, -len(self.layers["bias"]) :]
        self.independent = self.model.multi_label_ or len(classes) == 2

    def step(self, optimizer, batch, weights=1, slow=1, **loss):
        loss, gradients = bag_gradients(
            self.layers, self.pooling[batch], self.truth[batch], self.independent, weights, **loss
        )
        # Rows are stored times their weights, so a step on one is times its weight squared.
        rows = "evidence" if "evidence" in gradients else "table"
        gradients[rows] *= self.squared_weights[:, None]
        for name in gradients.keys() - {rows}:
            gradients[name] *= slow
        optimizer.step(self.layers, gradients)
        return loss

    def assert_same_layers(self, tolerance):
        actual = layers_of(self.model)
        for name, values in self.layers.items():
            gap = np.linalg.norm(actual[name] - values)
            assert gap < tolerance * np.linalg.norm(values) + 1e-7, name


@pytest.mark.parametrize(("batch_size", "epochs"), [(1, 1), (10, 10)])
def test_ten_steps_of_the_classic_network_equal_the_reference(batch_size, epochs):
    options = {"optimizer": "sgd", "learning_rate": 0.01, "batch_size": batch_size}
    both = Comparison(*PHRASES, **CLASSIC_CLASSIFIER, **options, epochs=epochs)
    sgd = Optimizer("sgd", 0.01)
    losses = [both.step(sgd, batch) for batch in batches(10, batch_size, epochs)]
    assert both.model.steps_ == sgd.steps == 10
    both.assert_same_layers(1e-5)
    reported = [record["loss"] for record in both.model.history_]
    assert_allclose(reported, np.reshape(losses, (epochs, -1)).sum(axis=1) / 10, rtol=1e-5)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "network",
    [
        {"pooling": "sum", "dim": 19},
        {"pooling": "mean", "dim": 1},
        {"pooling": "weighted", "dim": 7},
        {"pooling": "weighted"},
    ],
    ids=["sum", "mean", "weighted", "weighted with no output layer"],
)
@pytest.mark.parametrize(
    ("optimizer", "batch_size", "decay"), [("sgd", 4, 0), ("sgd", 18, 0.5), ("adamw", 18, 0.5)]
)
def test_training_and_prediction_equal_the_reference(task, network, optimizer, batch_size, decay):
    texts, labels = TASKS[task]
    texts = [f"{text} {text.split()[0]}" for text in texts]  # Each has a word twice.
    # Uneven, so that no gradient is zero: AdamW would blow its rounding error up to a whole step.
    weights = 18 * np.random.default_rng(0).dirichlet([4] * 18)
    options = {"optimizer": optimizer, "batch_size": batch_size, "weight_decay": decay}
    options |= {"epochs": 4, "learning_rate": 0.02}
    both = Comparison(texts, labels, weights, **PLAIN | network | options)
    assert ("evidence" in both.layers) == ("dim" not in network)
    steps = Optimizer(optimizer, 0.02, decay, lazy=("table", "evidence"))
    for batch in batches(18, batch_size, 4):
        both.step(steps, batch, weights[batch])
    # A saved model keeps feature weights and evidence in 16 bits.
    both.assert_same_layers(5e-3 if network["pooling"] == "weighted" else 1e-4)

    logits = bag_logits(layers_of(both.model), both.pooling)
    expected = sigmoid(logits) if both.independent else np.exp(log_softmax(logits))
    assert_allclose(both.model.predict_proba(texts)[:, -logits.shape[1] :], expected, atol=1e-5)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("network", [{}, {"dim": 7}], ids=["evidence", "dense"])
def test_the_default_update_with_its_margin_and_skipping_equals_the_reference(task, network):
    def trained_beside_reference(**loss):
        options = PLAIN | network | {"pooling": "weighted", "epochs": 20, "learning_rate": 3}
        both, sgd = Comparison(*TASKS[task], **options), Optimizer("sgd", 3)
        for batch in batches(18, 1, 20):
            both.step(sgd, batch, slow=SLOW_LAYERS, **loss)
        return both

    loss = {"margin": defaults.MARGIN, "negligible": NEGLIGIBLE_GRADIENT}
    trained_beside_reference(**loss).assert_same_layers(2e-3)
    for part in loss:  # The comparison is close enough to notice either one's absence.
        with pytest.raises(AssertionError):
            trained_beside_reference(**loss | {part: 0}).assert_same_layers(2e-3)


@pytest.mark.parametrize("task", ["softmax", "multi-label"])
@pytest.mark.parametrize("batch_size", [1, 4])
def test_sparse_evidence_equals_the_reference_where_it_has_a_place(task, batch_size, monkeypatch):
    monkeypatch.setattr(defaults, "WIDEST_EVIDENCE", 2)
    options = {"pooling": "weighted", "optimizer": "sgd", "learning_rate": 0.05, "epochs": 4}
    both = Comparison(*TASKS[task], **PLAIN | options, batch_size=batch_size)
    met = both.pooling.T @ both.truth > 0
    assert "sparse_values" in both.layers and not met.all()
    del both.layers["sparse_values"]
    both.layers["evidence"], sgd = np.zeros(met.shape), Optimizer("sgd", 0.05)
    for batch in batches(18, batch_size, 4):
        both.step(sgd, batch)
        both.layers["evidence"] *= met
    saved = layers_of(both.model)
    assert_allclose(saved["sparse_values"], both.layers["evidence"][met], rtol=5e-3, atol=1e-3)
    assert_allclose(saved["bias"], both.layers["bias"], atol=1e-3)
    logits = bag_logits(both.layers, both.pooling)
    expected = sigmoid(logits) if both.independent else np.exp(log_softmax(logits))
    assert_allclose(both.model.predict_proba(TASKS[task][0]), expected, atol=2e-3)


def test_dropout_hides_the_same_words_forward_and_backward():
    texts = [" ".join(f"w{text}x{word}" for word in range(40)) for text in range(6)]
    options = {"optimizer": "sgd", "learning_rate": 0.1, "batch_size": 6, "epochs": 1}
    both = Comparison(texts, list("abcabc"), **PLAIN | options | {"dropout": 0.25}, pooling="mean")
    kept = np.abs(layers_of(both.model)["table"] - both.layers["table"]).max(axis=1) > 1e-7
    assert kept.mean() == pytest.approx(0.75, abs=0.1)
    both.pooling = both.pooling * kept / 0.75
    loss = both.step(Optimizer("sgd", 0.1), slice(None))
    both.assert_same_layers(1e-5)
    assert both.model.history_[0]["loss"] == pytest.approx(loss / 6, rel=1e-5)


@pytest.mark.parametrize("pooling", ["sum", "mean", "weighted"])
@pytest.mark.parametrize("task", TASKS)
def test_folding_subwords_into_words_leaves_the_validation_loss_as_it_was(pooling, task):
    texts, labels = TASKS[task]
    valid = [f"{text} cheeses rainy zzz".replace(" ", " zz ") for text in texts], labels
    model = TextClassifier(pooling=pooling, subwords=True, ngrams=2, epochs=2)
    model.fit(texts, labels, valid=valid)
    record, scores = model.history_[model.best_epoch_ - 1], model.evaluate(*valid)
    assert scores.log_loss == pytest.approx(record["valid_loss"], rel=0.01)
    assert scores.precision_at_1 == pytest.approx(record["valid_accuracy"])
