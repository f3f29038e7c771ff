"""The language model's compiled training equals the float64 reference's."""

import numpy as np
import pytest
from corpora import CLASSIC_LANGUAGE_MODEL, sentences
from model_files import classes_of, layers_of
from numpy.testing import assert_allclose
from reference import ACTIVATIONS, NextWordNetwork, Optimizer, batches, log_softmax

from lexloom import LanguageModel
from lexloom.models.language_model import network as next_word
from lexloom.models.language_model.layers import Architecture, assemble, pools
from lexloom.models.language_model.windows import Targets

pytestmark = pytest.mark.usefixtures("constant_rate")

PLAIN = {"dropout": 0, "weight_decay": 0, "valid_fraction": 0, "optimizer": "sgd", "threads": 1}
CLASSIC = CLASSIC_LANGUAGE_MODEL | PLAIN | {"batch_size": 64, "epochs": 1}
NO_POOLS = np.zeros((0, 3))


def before_and_after(fit, **options):
    """The layers that training starts from, and the trained model."""
    unmoved = LanguageModel(**options | {"learning_rate": 1e-12, "epochs": 1})
    return layers_of(fit(unmoved)), fit(LanguageModel(**options))


def on_windows(inputs, targets, words):
    vocab = [f"w{word}" for word in range(words)]
    return lambda model: model.fit_windows(inputs, targets, vocab)


def random_windows(count, words):
    ids = np.random.default_rng(0).integers(words, size=(count, 4))
    return ids[:, :3], ids[:, 3]


def windows_of(lines, words, span):
    """Each token and line end as a target, after the words before it and the line's start."""
    contexts, targets = [], []
    for line in lines:
        ids = [words.index(word) for word in ["</s>", *line.split(), "</s>"]]
        for position in range(1, len(ids)):
            contexts.append((ids[:position][::-1] + [-1] * span)[:span])
            targets.append([ids[position]])
    return np.array(contexts), np.array(targets)


def assert_same_layers(model, expected, atol=2e-5):
    actual = layers_of(model)
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        assert_allclose(actual[name], values, rtol=1e-4, atol=atol, err_msg=name)


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
@pytest.mark.parametrize("threads", [1, 2])
def test_ten_steps_of_the_classic_network_equal_the_reference(activation, threads):
    inputs, targets = random_windows(640, 250)
    options = CLASSIC | {"activation": activation, "threads": threads, "learning_rate": 0.01}
    layers, model = before_and_after(on_windows(inputs, targets, 250), **options)
    network, sgd, total = NextWordNetwork(activation, NO_POOLS), Optimizer("sgd", 0.01), 0
    for batch in batches(640, 64, 1):
        loss, gradients = network.gradients(layers, inputs[batch, ::-1], targets[batch, None])
        sgd.step(layers, gradients)
        total += loss
    assert model.steps_ == sgd.steps == 10
    assert_same_layers(model, layers, atol=2e-6)
    assert model.history_[0]["loss"] == pytest.approx(total / 640, rel=1e-5)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("memory", [0, 0.6])
@pytest.mark.parametrize(("optimizer", "threads"), [("sgd", 2), ("adamw", 1), ("adamw", 2)])
def test_training_on_text_equals_the_reference(activation, tied, memory, optimizer, threads):
    lines = sentences(20)
    options = PLAIN | {"activation": activation, "tied": tied, "memory": memory, "min_count": 1}
    options |= {"context": 2, "dim": 5, "hidden": 19, "batch_size": 75, "epochs": 2}
    options |= {"optimizer": optimizer, "threads": threads, "weight_decay": 0.5}
    layers, model = before_and_after(lambda new: new.fit(lines), **options, learning_rate=0.005)
    network = NextWordNetwork(activation, pools(2, memory))
    contexts, targets = windows_of(lines, model.vocabulary_, network.pools.shape[1])
    assert len(targets) % 75, "The last batch should be a short one."
    steps = Optimizer(optimizer, 0.005, 0.5)
    for batch in batches(len(targets), 75, 2):
        steps.step(layers, network.gradients(layers, contexts[batch], targets[batch])[1])
    assert_same_layers(model, layers, atol=1e-4)

    logs = log_softmax(network.forward(layers_of(model), contexts)[-1])
    scores = [score for line in lines for _, score in model.log_probabilities(line)]
    assert_allclose(scores, np.take_along_axis(logs, targets, 1)[:, 0], atol=1e-5)


def test_equal_contexts_that_share_a_forward_pass_learn_as_separate_examples_would():
    inputs, targets = random_windows(200, 9)
    inputs = inputs[np.r_[np.zeros(60, int), np.arange(140) % 6]]
    options = PLAIN | {"optimizer": "adamw", "dim": 4, "hidden": 8, "activation": "tanh"}
    fit = on_windows(inputs, targets, 9)
    layers, model = before_and_after(fit, **options, epochs=5, learning_rate=0.01)
    network, adamw = NextWordNetwork("tanh", NO_POOLS), Optimizer("adamw", 0.01)
    for record in model.history_:
        loss, gradients = network.gradients(layers, inputs[:, ::-1], targets[:, None])
        adamw.step(layers, gradients)
        assert record["loss"] == pytest.approx(loss / 200, rel=1e-4)
    assert model.steps_ == 5
    assert_same_layers(model, layers, atol=1e-4)


@pytest.mark.parametrize("activation", ["relu", "squared_relu", "tanh"])
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(("optimizer", "threads"), [("sgd", 2), ("adamw", 1), ("adamw", 2)])
def test_training_with_classes_equals_the_reference(activation, tied, optimizer, threads):
    lines = sentences(20)
    options = PLAIN | {"activation": activation, "tied": tied, "memory": 0.6, "min_count": 1}
    options |= {"context": 2, "dim": 5, "hidden": 19, "batch_size": 75, "epochs": 2}
    options |= {"optimizer": optimizer, "threads": threads, "weight_decay": 0.5}
    options |= {"word_classes": 5, "sparsity": 0.02}
    layers, model = before_and_after(lambda new: new.fit(lines), **options, learning_rate=0.005)
    classes = classes_of(model)
    layers["table"] -= layers["class_rows"][classes] if tied else 0
    network = NextWordNetwork(activation, pools(2, 0.6), (1, 1), classes, tied, 0.02)
    contexts, targets = windows_of(lines, model.vocabulary_, network.pools.shape[1])
    steps = Optimizer(optimizer, 0.005, 0.5)
    for batch in batches(len(targets), 75, 2):
        steps.step(layers, network.gradients(layers, contexts[batch], targets[batch])[1])
    assert_same_layers(model, layers | {"table": network.vectors(layers)}, atol=1e-4)


def test_grouped_contexts_with_classes_learn_as_separate_examples_would():
    inputs, targets = random_windows(200, 9)
    inputs = inputs[np.r_[np.zeros(60, int), np.arange(140) % 6]]
    options = PLAIN | {"optimizer": "adamw", "dim": 4, "hidden": 8, "activation": "tanh"}
    options |= {"word_classes": 4, "tied": False, "epochs": 5, "learning_rate": 0.01}
    layers, model = before_and_after(on_windows(inputs, targets, 9), **options)
    network = NextWordNetwork("tanh", NO_POOLS, classes=classes_of(model))
    adamw = Optimizer("adamw", 0.01)
    for record in model.history_:
        loss, gradients = network.gradients(layers, inputs[:, ::-1], targets[:, None])
        adamw.step(layers, gradients)
        assert record["loss"] == pytest.approx(loss / 200, rel=1e-4)
    assert_same_layers(model, layers, atol=1e-4)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("tied", [False, True])
def test_dropout_hides_the_same_units_forward_and_backward(activation, tied):
    random, share, key = np.random.default_rng(0), np.float32(0.25), np.uint64(7)
    shapes = {"table": (40, 6), "hidden_weights": (18, 21), "hidden_bias": 21, "output_bias": 40}
    shapes |= {"projection": (21, 6)} if tied else {"output": (40, 21)}
    layers = {name: random.normal(0, 0.4, shape).astype("f") for name, shape in shapes.items()}
    design = Architecture(3, 0, 6, 21, tied, activation=activation)
    network = assemble(design, layers, np.zeros(40, np.int32))
    contexts = random.permutation(40)[:39].reshape(13, 3).astype(np.int32)
    targets, offsets = random.integers(40, size=26, dtype=np.int32), np.arange(0, 27, 2)
    activations, dactivations = (next_word.room_for_activations(network, 13) for _ in range(2))
    names = next_word.Gradients._fields
    d = next_word.Gradients(*(np.empty_like(getattr(network, name)) for name in names))
    doutput = next_word.Softmax(*map(np.empty_like, network.word_layer))
    logits, hits = np.empty((13, 40), np.float32), np.empty(26, bool)

    next_word.forward(network, contexts, share, key, activations)
    masks = [(values != 0) / 0.75 for values in (activations.x, activations.hidden)]
    total = next_word.loss(
        network.word_layer, activations.query, Targets(targets, offsets), logits, hits
    )
    next_word.loss_backward(
        network.word_layer, activations.query, logits, dactivations.query, doutput
    )
    next_word.backward(network, share, np.float32(0), key, activations, dactivations, d)

    exact = {name: values.astype(float) for name, values in layers.items()}
    reference = NextWordNetwork(activation, NO_POOLS, masks)
    loss, expected = reference.gradients(exact, contexts, targets.reshape(13, 2))
    dtable = doutput.rows.copy() if tied else np.zeros((40, 6))
    dtable[contexts.ravel()] += dactivations.x.reshape(39, 6)
    assert (masks[0] == 0).mean() == pytest.approx(0.25, abs=0.1)
    assert total == pytest.approx(loss, rel=1e-5)
    actual = d._asdict() | {"table": dtable, "output": doutput.rows, "output_bias": doutput.bias}
    for name, values in expected.items():
        assert_allclose(actual[name], values, rtol=1e-4, atol=1e-5, err_msg=name)


def test_softmax_is_normalised_over_each_row_and_not_over_the_batch():
    inputs, targets = random_windows(64, 12)
    model = on_windows(inputs, targets, 12)(LanguageModel(**CLASSIC, learning_rate=0.01))
    every_word = np.arange(12)
    alone = [model.evaluate_windows(inputs[:1], [word]).cross_entropy for word in every_word]
    together = model.evaluate_windows(inputs[[0] * 12], every_word).cross_entropy
    assert np.exp(-np.array(alone)).sum() == pytest.approx(1, abs=1e-5)
    assert together == pytest.approx(np.mean(alone), rel=1e-5)

    # In training too: the loss of a model that cannot move is the same at any batch size.
    for size in (1, 64):
        still = LanguageModel(**CLASSIC | {"batch_size": size}, learning_rate=1e-12)
        scores = on_windows(inputs, targets, 12)(still).evaluate_windows(inputs, targets)
        assert still.history_[0]["loss"] == pytest.approx(scores.cross_entropy, rel=1e-5)


def test_the_output_gradient_comes_from_probabilities_and_not_from_logits():
    inputs, targets = random_windows(64, 12)
    layers, model = before_and_after(on_windows(inputs, targets, 12), **CLASSIC, learning_rate=0.1)
    logits = NextWordNetwork("relu", NO_POOLS).forward(layers, inputs[:, ::-1])[-1]
    gradient = (layers["output_bias"] - layers_of(model)["output_bias"]) / 0.1
    expected = np.exp(log_softmax(logits)).sum(axis=0) - np.bincount(targets, minlength=12)
    assert_allclose(gradient, expected, atol=1e-4)
    assert gradient.sum() == pytest.approx(0, abs=1e-4)


def test_every_context_word_gets_its_gradient():
    fit = on_windows([[0, 1, 2], [3, 3, 3]], [4, 5], 6)
    layers, model = before_and_after(fit, **CLASSIC, learning_rate=0.1)
    moved = np.abs(layers_of(model)["table"] - layers["table"]).max(axis=1) > 1e-5
    assert moved.tolist() == [True, True, True, True, False, False]
    contexts = np.array([[2, 1, 0], [3, 3, 3]])
    gradients = NextWordNetwork("relu", NO_POOLS).gradients(layers, contexts, [[4], [5]])[1]
    assert_allclose(model.vectors.matrix, layers["table"] - 0.1 * gradients["table"], atol=1e-6)
