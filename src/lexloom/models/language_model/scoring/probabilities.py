"""Exact probabilities from the next-word network: of given words, or of the whole vocabulary."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy import float32, int32, uint64

from lexloom.models.language_model.dense import is_sparse
from lexloom.models.language_model.network import (
    Activations,
    Softmax,
    WindowNetwork,
    forward,
    room_for_activations,
)
from lexloom.models.language_model.ngrams import Ngrams, Recall, add_shares, recalled_above
from lexloom.models.language_model.scoring.first_layer import FirstLayer
from lexloom.models.language_model.scoring.tiles import Choices, Queries, Tiles, log_softmax
from lexloom.models.language_model.windows import Windows, read_contexts
from lexloom.runtime.blas import matmul_bt, single_threaded_blas
from lexloom.runtime.threads import run_tasks, spans
from lexloom.runtime.vector import ZERO

Result = TypeVar("Result")

# The cap on each of the two tables that are worked out for scoring and can outgrow the model.
TABLE_BYTES = 2**26
# A block of examples is large enough that each class's rows serve many. It is kept smaller where
# the products of its words, should all be rare, would pass the cap, or Ctrl-C would wait long.
_LARGEST_BLOCK, _SMALLEST_BLOCK, _BLOCK_OPERATIONS = 16384, 256, 2**30
_TIE = 1e-5  # Log probabilities this close differ only by rounding.


class Scorer:
    """Scores with a network that no longer changes. Its tables are made at their first use."""

    def __init__(self, network: WindowNetwork, ngrams: Ngrams) -> None:
        self.ngrams = ngrams
        self.network, (hidden, width) = network, network.projection.shape
        sparse = is_sparse(network.activation) and len(network.class_layer.bias) > 1
        # With the projection multiplied into them, the output rows meet the hidden layer's zeros.
        fits = hidden <= width or 4 * len(network.word_layer.bias) * hidden <= TABLE_BYTES
        self._folded = network.tied and sparse and fits
        self._projects = network.tied and not self._folded
        self._sparse = sparse and not self._projects

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.network, self.ngrams)

    @functools.cached_property
    def _first_layer(self) -> FirstLayer:
        return FirstLayer(self.network, TABLE_BYTES)

    @functools.cached_property
    def _tiles(self) -> Tiles:
        """Each class's softmax, and last the one over the classes."""
        classes, (rows, bias) = self.network.classes, self.network.word_layer
        members = np.split(classes.members, classes.starts[1:-1])
        layers = [self._as_scored(Softmax(rows[words], bias[words])) for words in members]
        return Tiles.of([*layers, self._as_scored(self.network.class_layer)], self._sparse)

    def _as_scored(self, layer: Softmax) -> Softmax:
        if self._folded:
            return Softmax(layer.rows @ self.network.projection.T, layer.bias)
        return layer

    def log_probabilities(self, windows: Windows, threads: int | None) -> np.ndarray:
        """Of each example's target."""

        def score(queries: Queries, targets: np.ndarray, recall: Recall) -> np.ndarray:
            within, _ = self._within_class(queries, targets)
            return recall.mixed(within + self._of_class(queries, targets))

        return np.concatenate([np.zeros(0), *self._map(score, windows, threads)])

    def with_hits(self, windows: Windows, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The same, and whether no other word is likelier."""
        parts = [(np.zeros(0), np.zeros(0, np.bool_)), *self._map(self._judge, windows, threads)]
        scores, hits = map(np.concatenate, zip(*parts, strict=True))
        return scores, hits

    def _map(
        self,
        use: Callable[[Queries, np.ndarray, Recall], Result],
        windows: Windows,
        threads: int | None,
    ) -> list[Result]:
        def score(span: tuple[int, int]) -> Result:
            targets = np.maximum(windows.targets[slice(*span)], 0)  # A skipped one may be any word.
            recall = Recall.of(self.ngrams, windows, *span)
            return use(self._queries(windows, *span), targets, recall)

        with single_threaded_blas():
            return run_tasks(score, spans(windows.size, self._block_size()), threads)

    def _block_size(self) -> int:
        operations = self._tiles.weights.size // len(self.network.class_layer.bias) + 1
        bytes_a_word = self.network.hidden_weights.nbytes // self.network.table.shape[1]
        quick = max(_BLOCK_OPERATIONS // operations, _SMALLEST_BLOCK)
        return min(quick, TABLE_BYTES // bytes_a_word + 1, _LARGEST_BLOCK)

    def _queries(self, windows: Windows, start: int, stop: int) -> Queries:
        if not windows.is_text:
            activations = self._forward(windows, start, stop)
            return Queries.of(activations.query if self._projects else activations.hidden)
        hidden = self._first_layer.hidden(windows, start, stop)
        return Queries.of(hidden @ self.network.projection if self._projects else hidden)

    def _forward(self, windows: Windows, start: int, stop: int) -> Activations:
        contexts = np.empty((stop - start, self.network.pools.shape[1]), int32)
        activations = room_for_activations(self.network, stop - start)
        read_contexts(windows, np.arange(start, stop), contexts)
        forward(self.network, contexts, ZERO, uint64(0), activations)
        return activations

    def _of_class(self, queries: Queries, targets: np.ndarray) -> np.ndarray:
        classes, examples = self.network.classes, np.arange(len(targets), dtype=int32)
        last = np.full(len(targets), len(classes.starts) - 1, int32)
        choices = Choices(examples, last, classes.of_word.take(targets))
        return log_softmax(self._tiles, queries, choices)[0]

    def _within_class(self, queries: Queries, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        classes, examples = self.network.classes, np.arange(len(targets), dtype=int32)
        choices = Choices(examples, classes.of_word.take(targets), classes.place.take(targets))
        return log_softmax(self._tiles, queries, choices)

    def _judge(
        self, queries: Queries, targets: np.ndarray, recall: Recall
    ) -> tuple[np.ndarray, np.ndarray]:
        """No word is likelier than its class, so few rivals of a target need to be scored."""
        classes, layer = self.network.classes, self._as_scored(self.network.class_layer)
        within, best_within = self._within_class(queries, targets)
        of_class = self._of_class(queries, targets)
        scores = recall.mixed(of_class + within)
        # A rival must pass this, in the network's own log probabilities.
        bar = scores - np.log(recall.rest) + _TIE
        hits = of_class + best_within <= bar

        left = np.flatnonzero(hits).astype(int32)
        logs = _normalised(queries.values[left] @ layer.rows.T + layer.bias)
        others = np.arange(len(layer.bias)) != classes.of_word[targets[left], None]
        row, group = np.nonzero(others & (logs > bar[left, None]))
        rivals = Choices(left[row], group.astype(int32), np.zeros(len(row), int32))
        best = logs[row, group] + log_softmax(self._tiles, queries, rivals)[1]
        hits[rivals.examples[best > bar[rivals.examples]]] = False

        # A recalled word also has its own share, so it needs less from the network.
        logs, left = logs[hits[left]], left[hits[left]]
        wanted, ceilings = np.exp(scores[left] + _TIE), recall.rest[left, None] * np.exp(logs)
        bars = wanted[:, None] - ceilings
        row, word, share = recalled_above(self.ngrams, recall, left, bars, classes.of_word)
        rivals = Choices(left[row], classes.of_word[word], classes.place[word])
        of_word = np.exp(log_softmax(self._tiles, queries, rivals)[0])
        likelier = share + ceilings[row, rivals.softmaxes] * of_word > wanted[row]
        hits[rivals.examples[likelier & (word != targets[rivals.examples])]] = False
        return scores, hits

    def last_word(self, text: Windows) -> np.ndarray:
        """Every word's probability in the last place. One example is not worth the tables."""
        network, classes, span = self.network, self.network.classes, (text.size - 1, text.size)
        query = self._forward(text, *span).query
        of_class = np.exp(_normalised(_logits(network.class_layer, query).astype(float)))
        logits, starts = _logits(network.word_layer, query), classes.starts[:-1]
        tops = np.maximum.reduceat(logits.take(classes.members), starts)
        odds = np.exp(logits - tops.take(classes.of_word)).astype(float)
        recall = Recall.of(self.ngrams, text, *span)
        scales = recall.rest * of_class / np.add.reduceat(odds.take(classes.members), starts)
        probabilities = odds * scales.take(classes.of_word)
        add_shares(self.ngrams, recall, 0, probabilities)
        return probabilities


def _normalised(logits: np.ndarray) -> np.ndarray:
    """The log softmax of the last axis. Importing SciPy's would slow every start."""
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def _logits(layer: Softmax, query: np.ndarray) -> np.ndarray:
    logits = np.empty((1, len(layer.bias)), float32)
    matmul_bt(query, layer.rows, logits)
    return logits[0] + layer.bias
