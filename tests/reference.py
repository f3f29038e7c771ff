"""The networks in plain float64 NumPy. Losses are summed over the batch.

Layers are dictionaries of arrays, under the names that the model file gives them.
"""

import numpy as np

from lexloom.nn.optimizers import EPSILON, MOMENTUM, SMOOTHING
from lexloom.runtime.randomness import shuffled

# Each activation, and its slope in terms of its output.
ACTIVATIONS = {
    "relu": (lambda z: np.maximum(z, 0), lambda y: y > 0),
    "squared_relu": (lambda z: np.maximum(z, 0) ** 2, lambda y: 2 * np.sqrt(y)),
    "sigmoid": (lambda z: np.exp(-np.logaddexp(0, -z)), lambda y: y * (1 - y)),
    "tanh": (np.tanh, lambda y: 1 - y**2),
}
sigmoid = ACTIVATIONS["sigmoid"][0]


def log_softmax(logits):
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def softmax_loss(logits, counts):
    """The loss and its gradient. `counts[i, j]` is how often j is a target of example i."""
    logs = log_softmax(logits)
    return -(counts * logs).sum(), np.exp(logs) * counts.sum(axis=1, keepdims=True) - counts


def sigmoid_loss(logits, truth):
    return (np.logaddexp(0, logits) - truth * logits).sum(), sigmoid(logits) - truth


def count_matrix(lists, columns):
    return np.array([np.bincount(np.array(ids, int), minlength=columns) for ids in lists], float)


class NextWordNetwork:
    """Contexts list the nearest word first, with -1 for none. `masks` are dropout's factors.

    `classes` has each word's class. If they are `shared`, a class's row adds to its words' vectors.
    """

    def __init__(self, activation, pools, masks=(1, 1), classes=None, shared=False, sparsity=0):
        self.activate, self.slope = ACTIVATIONS[activation]
        self.pools, self.masks = np.asarray(pools, float), masks
        self.classes, self.shared = classes, shared
        self.sparsity, self.root = (
            sparsity * ("relu" in activation),
            0.5 + (activation == "relu") / 2,
        )

    def _mixing(self, layers):
        """How much of each context word goes into each stretch of the hidden layer's input."""
        stretches = len(layers["hidden_weights"]) // layers["table"].shape[1]
        return np.vstack([np.eye(stretches - len(self.pools), self.pools.shape[1]), self.pools])

    def vectors(self, layers):
        return layers["table"] + (layers["class_rows"][self.classes] if self.shared else 0)

    def forward(self, layers, contexts):
        """Each layer's values. The last are the logs of p(class) and p(word | class), summed."""
        vectors = self.vectors(layers)[contexts] * (contexts >= 0)[..., None]
        x = (self._mixing(layers) @ vectors).reshape(len(contexts), -1) * self.masks[0]
        active = self.activate(x @ layers["hidden_weights"] + layers["hidden_bias"])
        hidden = active * self.masks[1]
        query = hidden @ layers["projection"] if "projection" in layers else hidden
        logits = query @ layers.get("output", layers["table"]).T + layers["output_bias"]
        if self.classes is None:
            return x, active, hidden, query, log_softmax(logits)
        of_class = log_softmax(query @ layers["class_rows"].T + layers["class_bias"])
        for group in set(self.classes):
            words = self.classes == group
            logits[:, words] = of_class[:, [group]] + log_softmax(logits[:, words])
        return x, active, hidden, query, logits

    def gradients(self, layers, contexts, targets):
        """The loss and each layer's gradient. `targets` has a list for each context."""
        x, active, hidden, query, logs = self.forward(layers, contexts)
        counts = count_matrix(targets, logs.shape[1])
        classes = np.zeros(logs.shape[1], int) if self.classes is None else self.classes
        membership = np.eye(classes.max() + 1)[classes]
        of_class, class_counts = np.exp(logs) @ membership, counts @ membership
        dlogits = np.exp(logs) * (class_counts / of_class)[:, classes] - counts
        d = {"table": np.zeros_like(layers["table"]), "output_bias": dlogits.sum(axis=0)}
        rows = "output" if "output" in layers else "table"
        d[rows], dquery = dlogits.T @ query, dlogits @ layers[rows]
        if self.classes is not None:
            dclasses = of_class * counts.sum(axis=1, keepdims=True) - class_counts
            d["class_rows"], d["class_bias"] = dclasses.T @ query, dclasses.sum(axis=0)
            dquery += dclasses @ layers["class_rows"]
        dhidden = dquery
        if "projection" in layers:
            d["projection"], dhidden = hidden.T @ dquery, dquery @ layers["projection"].T
        penalty = self.sparsity * (hidden > 0)
        dhidden = dhidden * self.masks[1] * self.slope(active) + penalty
        d["hidden_weights"], d["hidden_bias"] = x.T @ dhidden, dhidden.sum(axis=0)
        dx = dhidden @ layers["hidden_weights"].T * self.masks[0]
        dvectors = self._mixing(layers).T @ dx.reshape(len(x), -1, layers["table"].shape[1])
        words, dvectors = contexts[contexts >= 0], dvectors[contexts >= 0]
        np.add.at(d["table"], words, dvectors)
        if self.shared:
            np.add.at(d["class_rows"], classes[words], dvectors)
        return (penalty * np.abs(active) ** self.root).sum() - (counts * logs).sum(), d


def pooling_matrix(bags, pooling, squared_weights):
    """Row i, times a table, is the vector of the text that has the rows `bags[i]`."""
    counts = count_matrix(bags, len(squared_weights))
    if pooling == "weighted":
        times = np.where(counts > 0, 1 + np.floor(np.log2(np.clip(counts, 1, 128))), 0)
        return times / np.sqrt(times @ squared_weights)[:, None]
    return counts / counts.sum(axis=1, keepdims=True) if pooling == "mean" else counts


def bag_logits(layers, pooling):
    if "evidence" in layers:
        return pooling @ layers["evidence"] + layers["bias"]
    return pooling @ layers["table"] @ layers["output"] + layers["bias"]


def bag_gradients(layers, pooling, truth, independent, weights=1, margin=0, negligible=0):
    """The loss and each layer's gradient. `truth` has a column for each output unit."""
    logits, weights = bag_logits(layers, pooling), np.broadcast_to(weights, len(truth))
    logits = logits - margin * (2 * truth - 1 if independent else truth)
    criterion = sigmoid_loss if independent else softmax_loss
    losses = [criterion(logits[[row]], truth[[row]])[0] for row in range(len(truth))]
    dlogits = criterion(logits, truth)[1]
    dlogits *= (abs(dlogits) >= negligible) * weights[:, None]
    d = {"bias": dlogits.sum(axis=0)}
    if "evidence" in layers:
        d["evidence"] = pooling.T @ dlogits
    else:
        d["output"] = (pooling @ layers["table"]).T @ dlogits
        d["table"] = pooling.T @ dlogits @ layers["output"].T
    return weights @ losses, d


def huber_loss(outputs, targets, delta, lowest, highest):
    """Each text's loss and its derivative. To overshoot a target at an end of the range is free."""
    errors = outputs - targets
    errors *= ~((targets >= highest) & (errors > 0) | (targets <= lowest) & (errors < 0))
    slopes = errors.clip(-delta, delta)
    return slopes * (errors - slopes / 2), slopes


class Optimizer:
    """Plain SGD or AdamW. Biases never decay, and the `lazy` layers have no momentum."""

    def __init__(self, name, rate, decay=0.0, lazy=()):
        self.name, self.rate, self.decay, self.lazy = name, rate, decay, lazy
        self.steps, self.means, self.squares = 0, {}, {}

    def step(self, layers, gradients):
        self.steps += 1
        for name, change in gradients.items():
            if self.name == "adamw":
                momentum = 0 if name in self.lazy else MOMENTUM
                mean = momentum * self.means.get(name, 0) + (1 - momentum) * change
                square = SMOOTHING * self.squares.get(name, 0) + (1 - SMOOTHING) * change**2
                self.means[name], self.squares[name] = mean, square
                spread = np.sqrt(square / (1 - SMOOTHING**self.steps))
                change = mean / (1 - momentum**self.steps) / (spread + EPSILON)
            shrink = 1 if name.endswith("bias") else 1 - self.rate * self.decay
            layers[name] = layers[name] * shrink - self.rate * change


def random_bits(key, counter):
    """SplitMix64."""
    bits = (key + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def batches(examples, size, epochs, seed=0):
    """Each step's examples, in the order that training visits them."""
    for epoch in range(epochs):
        key = np.uint64(random_bits(seed, epoch))
        order = np.array([shuffled(position, examples, key) for position in range(examples)])
        yield from np.split(order, range(size, examples, size))


def skip_gram(centres, partners, weights):
    """The loss, and its gradient for the centres. Each row is a vector and then its bias.

    `weights` are positive for neighbours and negative for noise words.
    """
    scores = centres[:, :-1] @ partners[:, :-1].T + centres[:, -1:] + partners[:, -1]
    dscores = np.abs(weights) * (sigmoid(scores) - (weights > 0))
    loss = (np.abs(weights) * np.logaddexp(0, -np.sign(weights) * scores)).sum()
    return loss, np.column_stack([dscores @ partners[:, :-1], dscores.sum(axis=1)])
