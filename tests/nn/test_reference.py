"""The float64 reference's gradients are those that finite differences give."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import ACTIVATIONS, NextWordNetwork, bag_gradients, count_matrix, pooling_matrix


def assert_gradients_are_slopes(layers, loss_and_gradients, step=1e-6):
    gradients = loss_and_gradients()[1]
    assert gradients.keys() == layers.keys()
    for name, values in layers.items():
        slopes = np.empty_like(values)
        for place in np.ndindex(values.shape):
            middle, losses = values[place], []
            for value in (middle + step, middle - step):
                values[place] = value
                losses.append(loss_and_gradients()[0])
            values[place], slopes[place] = middle, (losses[0] - losses[1]) / (2 * step)
        assert np.abs(slopes).max() > 1e-3
        assert_allclose(gradients[name], slopes, rtol=1e-5, atol=1e-7, err_msg=name)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("memory_and_dropout", [False, True])
@pytest.mark.parametrize("classes", [None, np.array([0, 2, 1, 2, 0])], ids=["plain", "classes"])
def test_next_word_gradients(activation, tied, memory_and_dropout, classes):
    random = np.random.default_rng(0)
    pools = np.array([[0.8, 0.5, 0.3, 0.2]]) if memory_and_dropout else np.zeros((0, 2))
    inputs = 2 * (2 + len(pools))
    shapes = {"table": (5, 2), "hidden_weights": (inputs, 4), "hidden_bias": 4, "output_bias": 5}
    shapes |= {"projection": (4, 2)} if tied else {"output": (5, 4)}
    extras = {}
    if classes is not None:
        shapes |= {"class_rows": (3, 2 if tied else 4), "class_bias": 3}
        extras = {"classes": classes, "shared": tied, "sparsity": 0.1}
    layers = {name: random.normal(0, 0.7, shape) for name, shape in shapes.items()}
    masks = [random.choice([0, 1.5, 1.5], (4, width)) for width in (inputs, 4)]
    network = NextWordNetwork(activation, pools, masks if memory_and_dropout else (1, 1), **extras)
    contexts = np.array([[0, 1, 2, 3], [4, 4, 0, -1], [2, -1, -1, -1], [3, 0, 3, 1]])
    contexts, targets = contexts[:, : pools.shape[1]], [[1], [0, 0, 3], [4], [2, 1]]
    assert_gradients_are_slopes(layers, lambda: network.gradients(layers, contexts, targets))


@pytest.mark.parametrize("pooling", ["sum", "mean", "weighted"])
@pytest.mark.parametrize("output_layer", [False, True])
@pytest.mark.parametrize(
    ("units", "targets", "independent"),
    [(3, [[0], [2], [1]], False), (1, [[0], [], [0]], True), (3, [[0, 2], [], [1]], True)],
    ids=["softmax", "one sigmoid", "multi-label"],
)
def test_bag_gradients(pooling, output_layer, units, targets, independent):
    random = np.random.default_rng(0)
    shapes = {"table": (5, 2), "output": (2, units)} if output_layer else {"evidence": (5, units)}
    layers = {
        name: random.normal(0, 0.7, size) for name, size in (shapes | {"bias": units}).items()
    }
    matrix = pooling_matrix([[0, 1, 1], [2], [0, 3, 4]], pooling, random.uniform(1, 3, 5))
    truth, weights = count_matrix(targets, units), np.array([1, 0.5, 2])
    assert_gradients_are_slopes(
        layers, lambda: bag_gradients(layers, matrix, truth, independent, weights)
    )
