"""From a text's vector to its labels' probabilities, for each of fastText's losses."""

import math

import numpy as np
from numpy import float32, uint64

from lexloom.models.fasttext.file import FastTextFile, check_finite
from lexloom.models.fasttext.matrices import decoded
from lexloom.models.labelling.log_odds import softmax_log_odds
from lexloom.nn.softmax import exponentiate
from lexloom.runtime.intrinsics import use_widest_vectors
from lexloom.runtime.kernel import kernel
from lexloom.runtime.lanes import LANES, load, multiply_add, repeat, store
from lexloom.runtime.vector import ONE, ZERO, copy, largest, sigmoid

# fastText looks its sigmoid up in a coarse table, and adds 1e-5. This does the same, to agree.
_MAX_LOGIT, _STEPS_PER_UNIT = float32(8), float32(32)
_STEPS = 1 / (1 + np.exp(-np.arange(-_MAX_LOGIT, _MAX_LOGIT, 1 / _STEPS_PER_UNIT)))
_SIGMOIDS = np.array([1e-5, *(_STEPS + 1e-5), 1], float32)
_JUST_UNDER_ONE = np.nextafter(ONE, ZERO)


class OutputLayer:
    def __init__(self, file: FastTextFile, columns: np.ndarray) -> None:
        """The file's label i gets the column `columns[i]`."""
        self._name, self._columns, self._loss = file.name, columns, file.args.loss
        rows = decoded(file.output)
        if self._loss == "hs":  # Its rows are for the inner nodes, and not for the labels.
            self._tree = _huffman_tree(file.label_counts, columns)
        else:
            rows = rows[columns.argsort()]
        self._weights = np.pad(rows, [(0, -len(columns) % LANES), (0, 0)]).T.copy()

    def _logits(self, vectors: np.ndarray) -> np.ndarray:
        logits = np.empty((len(vectors), len(self._columns)), float32)
        _multiply(vectors, self._weights, logits)
        check_finite(self._name, logits)
        return logits

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        out = self._logits(vectors)
        if self._loss == "hs":
            _walk_tree(self._tree, out, np.empty(2 * len(self._columns), float32))
        elif self._loss == "softmax":
            _softmax(out)
        else:
            _sigmoids(out, self._columns)
        return out

    def log_odds(self, vectors: np.ndarray) -> np.ndarray:
        logits = self._logits(vectors)
        if self._loss == "hs":
            logits = _leaf_log_probabilities(self._tree, logits)
        return softmax_log_odds(logits) if self._loss in ("softmax", "hs") else logits


def _leaf_log_probabilities(children: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """`_walk_tree` in logs."""
    labels, by_node = logits.shape[1], logits.T.copy()
    softplus = np.log1p(np.exp(-np.abs(by_node)))  # Several times as fast as np.logaddexp.
    turns = np.minimum(-by_node, 0) - softplus, np.minimum(by_node, 0) - softplus
    paths = np.zeros((2 * labels - 1, len(logits)), float32)
    for node in reversed(range(labels - 1)):
        for child, turn in zip(children[node].tolist(), turns, strict=True):
            paths[child] = paths[labels + node] + turn[node]
    return paths[:labels].T.copy()


def _huffman_tree(label_counts: list[int], columns: np.ndarray) -> np.ndarray:
    """The two children of each inner node. Those are numbered after the columns, the root last."""
    counts, children = list(label_counts), []
    leaf, inner = len(counts) - 1, len(counts)
    for _ in range(2 * len(label_counts) - 2):
        if leaf >= 0 and (inner == len(counts) or counts[leaf] < counts[inner]):
            children.append(leaf)
            leaf -= 1
        else:
            children.append(inner)
            inner += 1
        if len(children) % 2 == 0:
            counts.append(counts[children[-1]] + counts[children[-2]])
    numbers = np.r_[columns, len(columns) : len(counts)]
    return numbers[children].astype(np.uint32).reshape(-1, 2)


@kernel
def _multiply(vectors: np.ndarray, weights: np.ndarray, logits: np.ndarray) -> None:
    """No fused multiply-add, as in fastText: rounding can pick a table entry."""
    use_widest_vectors()
    (dim, width), labels = weights.shape, logits.shape[1]
    for first in range(0, labels, LANES):
        for text in range(len(vectors)):
            total = repeat(ZERO)
            for row in range(dim):
                values = load(weights, row * width + first, LANES)
                products = multiply_add(values, repeat(vectors[text, row]), repeat(ZERO))
                total = multiply_add(products, repeat(ONE), total)
            store(logits, text * labels + first, labels - first, total)


# Each of these turns logits into probabilities, in place.


@kernel
def _softmax(logits: np.ndarray) -> None:
    for text in range(len(logits)):
        row = logits[text]
        scale = ONE / exponentiate(row, largest(row))
        for column in range(len(row)):
            row[column] *= scale


@kernel
def _sigmoids(logits: np.ndarray, columns: np.ndarray) -> None:
    for text in range(len(logits)):
        row = logits[text]
        for column in range(len(row)):
            steps = max((row[column] + _MAX_LOGIT) * _STEPS_PER_UNIT, -ONE)
            row[column] = _SIGMOIDS[uint64(math.floor(min(steps, float32(len(_STEPS)))) + 1)]
        # The table makes ties common. fastText picks the last label, so the others lose an ulp.
        top, scale = largest(row), ONE
        for column in columns[::-1]:
            if row[column] == top:
                row[column], scale = top * scale, _JUST_UNDER_ONE


@kernel
def _walk_tree(children: np.ndarray, logits: np.ndarray, nodes: np.ndarray) -> None:
    """An inner node's logit is for its second child. `nodes` gets each node's probability."""
    use_widest_vectors()
    labels = logits.shape[1]
    for text in range(len(logits)):
        row = logits[text]
        for node in range(labels):
            row[node] = sigmoid(row[node])
        nodes[2 * labels - 2] = ONE
        for node in range(labels - 2, -1, -1):
            here, second = nodes[uint64(labels + node)], row[uint64(node)]
            nodes[children[uint64(node), 0]] = here * (ONE - second)
            nodes[children[uint64(node), 1]] = here * second
        copy(nodes, row)
