"""The regressor's compiled training equals the float64 reference's."""

import numpy as np
import pytest
from corpora import rated
from model_files import layers_of
from numpy.testing import assert_allclose
from reference import Optimizer, bag_logits, batches, huber_loss, pooling_matrix

from lexloom import TextRegressor
from lexloom.models.bag.optimizer import NEGLIGIBLE_GRADIENT, SLOW_LAYERS
from lexloom.models.regressor.defaults import HUBER_DELTA


def test_the_references_gradient_is_that_of_its_loss():
    outputs, targets = np.linspace(-4.1, 4.1, 60), np.tile([-1, 0.2, 1], 20)
    above, below = (huber_loss(outputs + step, targets, 1.5, -1, 1)[0] for step in (1e-6, -1e-6))
    assert_allclose((above - below) / 2e-6, huber_loss(outputs, targets, 1.5, -1, 1)[1], atol=1e-6)


@pytest.mark.parametrize(
    ("optimizer", "batch_size", "rate", "decay"),
    [("auto", 1, 0.9, 0), ("sgd", 4, 0.1, 0), ("sgd", 18, 0.05, 0.5), ("adamw", 18, 0.05, 0.5)],
)
def test_training_and_prediction_equal_the_reference(
    optimizer, batch_size, rate, decay, constant_rate
):
    texts, scores = rated(18)
    scores = np.r_[8, np.round(scores[1:])]  # One far enough for the loss's linear part.
    weights = np.tile([0.6, 1.4], 9)
    options = {"optimizer": optimizer, "batch_size": batch_size, "weight_decay": decay}
    options |= {"learning_rate": rate, "epochs": 4, "ngrams": 1, "subwords": False}
    model = TextRegressor(**options, valid_fraction=0).fit(texts, scores, sample_weight=weights)
    actual, words = layers_of(model), model.vectors.words
    squares = actual["weights"] ** 2
    bags = [[words.index(word) for word in text.split()] for text in texts]
    pooling, mean = pooling_matrix(bags, "weighted", squares), np.average(scores, weights=weights)
    spread = np.average((scores - mean) ** 2, weights=weights) ** 0.5
    targets, auto = (scores - mean) / spread, optimizer == "auto"

    layers = {"evidence": np.zeros((len(words), 1)), "bias": np.zeros(1)}
    steps = Optimizer("sgd" if auto else optimizer, rate, decay, lazy=["evidence"])
    for batch in batches(18, batch_size, 4):
        outputs = bag_logits(layers, pooling[batch])[:, 0]
        _, slopes = huber_loss(outputs, targets[batch], HUBER_DELTA, targets.min(), targets.max())
        slopes = (slopes * (abs(slopes) >= NEGLIGIBLE_GRADIENT * auto) * weights[batch])[:, None]
        # Rows are stored times their weights, so a step on one is times its weight squared.
        rows = pooling[batch].T @ slopes * squares[:, None]
        steps.step(layers, {"evidence": rows, "bias": slopes.sum(0) * (SLOW_LAYERS if auto else 1)})
    for name, values in layers.items():  # A saved model keeps weights and evidence in 16 bits.
        assert_allclose(actual[name], values, atol=5e-3 * abs(values).max() + 1e-4)
    expected = mean + spread * bag_logits(actual, pooling)[:, 0]
    assert_allclose(model.predict(texts), expected.clip(scores.min(), 8), atol=1e-5)
