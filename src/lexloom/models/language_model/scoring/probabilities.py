"""Exact probabilities from the next-word network: of each given word, for many at once."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import int32, uint64

from lexloom.models.language_model.dense import is_sparse
from lexloom.models.language_model.network import (
    Activations,
    Softmax,
    WindowNetwork,
    forward,
    room_for_activations,
)
from lexloom.models.language_model.ngrams import NgramMixture, Ngrams, shares_above
from lexloom.models.language_model.scoring.first_layer import FirstLayer
from lexloom.models.language_model.scoring.tiles import UNITS, Queries, Tiles, log_softmax
from lexloom.models.language_model.windows import NO_WORD, Windows, read_contexts
from lexloom.runtime.blas import single_threaded_blas
from lexloom.runtime.threads import run_tasks, spans
from lexloom.runtime.vector import ZERO

# The cap on each of the two tables that are worked out for scoring and can outgrow the model.
TABLE_BYTES = 2**26
# Large blocks of examples reuse each class's rows. A block is smaller where its words' products
# could pass that cap, or where Ctrl-C would wait long for it.
_LARGEST_BLOCK, _SMALLEST_BLOCK, _BLOCK_OPERATIONS = 32768, 256, 2**30
_TIE = 1e-5  # Log probabilities this close differ only by rounding.


class Scorer:
    """Scores with a network that no longer changes. Its tables are made at their first use."""

    def __init__(self, network: WindowNetwork, ngrams: Ngrams) -> None:
        self.network, self.ngrams = _padded(network), ngrams
        hidden, width = self.network.projection.shape
        sparse = is_sparse(network.activation) and len(network.class_layer.bias) > 1
        # Folding the projection into the output rows lets scoring skip the hidden layer's zeros.
        fits = hidden <= width or 4 * len(network.word_layer.bias) * hidden <= TABLE_BYTES
        self._folded = network.tied and sparse and fits
        self._projects = network.tied and not self._folded
        self._sparse = sparse and not self._projects
        self._first_words: np.ndarray | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.network, self.ngrams)

    @functools.cached_property
    def _first_layer(self) -> FirstLayer:
        return FirstLayer(self.network, TABLE_BYTES)

    @functools.cached_property
    def _class_tiles(self) -> Tiles:
        of_word, layer = self.network.classes.of_word, self._as_scored(self.network.class_layer)
        return Tiles.of([layer], 0 * of_word, of_word, self._sparse)

    @functools.cached_property
    def _word_tiles(self) -> Tiles:
        classes, (rows, bias) = self.network.classes, self.network.word_layer
        members = np.split(classes.members, classes.starts[1:-1])
        layers = [self._as_scored(Softmax(rows[words], bias[words])) for words in members]
        return Tiles.of(layers, classes.of_word, classes.place, self._sparse)

    def _as_scored(self, layer: Softmax) -> Softmax:
        if self._folded:
            return Softmax(layer.rows @ self.network.projection.T, layer.bias)
        return layer

    def _as_first_word(self, line_end: int) -> np.ndarray:
        """Each word's log probability at the start of a line, where the context never differs."""
        if self._first_words is None:
            network, classes = self.network, self.network.classes
            query = self._queries(Windows.of_stream(np.zeros(1, int32), line_end), 0, 1).values[0]
            query = query @ network.projection if self._folded else query
            layers = network.word_layer, network.class_layer
            logits, of_class = ((rows @ query + bias).astype(float) for rows, bias in layers)
            totals = np.logaddexp.reduceat(logits[classes.members], classes.starts[:-1])
            self._first_words = logits + (_log_softmax(of_class) - totals)[classes.of_word]
        return self._first_words

    def log_probabilities(self, windows: Windows, threads: int | None) -> np.ndarray:
        """Of each target of running text. That of a negative one means nothing."""
        scores = np.empty(windows.size)
        begins_line = np.concatenate([[True], windows.stream == windows.line_end])

        def score(start: int, stop: int) -> None:
            queries, targets = self._queries(windows, start, stop), windows.targets[start:stop]
            examples, firsts = np.arange(stop - start), np.flatnonzero(begins_line[start:stop])
            others = targets.copy()
            others[firsts] = NO_WORD
            logs = log_softmax(self._word_tiles, queries, examples, others)[0]
            logs += log_softmax(self._class_tiles, queries, examples, others)[0]
            logs[firsts] = self._as_first_word(windows.line_end).take(targets[firsts], mode="clip")
            scores[start:stop] = logs
            if self.ngrams.lengths:
                mixture = NgramMixture.of(self.ngrams, windows, start, stop)
                scores[start:stop] = mixture.mixed(scores[start:stop])

        self._in_blocks(score, windows.size, threads)
        return scores

    def with_hits(self, windows: Windows, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The same, and whether no other word is likelier."""
        scores, hits = np.empty(windows.size), np.empty(windows.size, np.bool_)

        def score(start: int, stop: int) -> None:
            targets = np.maximum(windows.targets[start:stop], 0)
            queries = self._queries(windows, start, stop)
            mixture = NgramMixture.of(self.ngrams, windows, start, stop)
            scores[start:stop], hits[start:stop] = self._score_block(queries, targets, mixture)

        self._in_blocks(score, windows.size, threads)
        return scores, hits

    def _in_blocks(self, work: Callable[[int, int], None], size: int, threads: int | None) -> None:
        with single_threaded_blas():
            run_tasks(lambda span: work(*span), spans(size, self._block_size()), threads)

    def _block_size(self) -> int:
        operations = self._word_tiles.weights.size // len(self.network.class_layer.bias) + 1
        bytes_per_word = self.network.hidden_weights.nbytes // self.network.table.shape[1]
        quick = max(_BLOCK_OPERATIONS // operations, _SMALLEST_BLOCK)
        return min(quick, TABLE_BYTES // bytes_per_word + 1, _LARGEST_BLOCK)

    def _queries(self, windows: Windows, start: int, stop: int) -> Queries:
        if windows.is_text:
            hidden = self._first_layer.hidden(windows, start, stop)
        else:
            values = self._forward(windows, start, stop).hidden
            hidden = Queries(values, np.packbits(values > 0, 1, "little").view(np.int64))
        return Queries.around(hidden.values @ self.network.projection) if self._projects else hidden

    def _forward(self, windows: Windows, start: int, stop: int) -> Activations:
        contexts = np.empty((stop - start, self.network.pools.shape[1]), int32)
        activations = room_for_activations(self.network, stop - start)
        read_contexts(windows, np.arange(start, stop), contexts)
        forward(self.network, contexts, ZERO, uint64(0), activations)
        return activations

    def _score_block(
        self, queries: Queries, targets: np.ndarray, mixture: NgramMixture
    ) -> tuple[np.ndarray, np.ndarray]:
        """No word is likelier than its class, so few besides the target need to be scored."""
        classes, layer = self.network.classes, self._as_scored(self.network.class_layer)
        examples = np.arange(len(targets))
        within, best_within = log_softmax(self._word_tiles, queries, examples, targets)
        of_class, _ = log_softmax(self._class_tiles, queries, examples, targets)
        scores = mixture.mixed(of_class + within)
        # A word is likelier than the target if the network gives it a log probability above this.
        cutoff = scores - np.log(mixture.backoff) + _TIE
        hits = of_class + best_within <= cutoff

        left = np.flatnonzero(hits)
        logs = _log_softmax(queries.values[left] @ layer.rows.T + layer.bias)
        others = np.arange(len(layer.bias)) != classes.of_word[targets[left], None]
        row, group = np.nonzero(others & (logs > cutoff[left, None]))
        examples, any_member = left[row], classes.members[classes.starts[group]]
        best = logs[row, group] + log_softmax(self._word_tiles, queries, examples, any_member)[1]
        hits[examples[best > cutoff[examples]]] = False
        if not self.ngrams.lengths:
            return scores, hits

        # A word that ends a counted n-gram also has that share, so it needs less from the network.
        logs, left = logs[hits[left]], left[hits[left]]
        to_beat, ceilings = np.exp(scores[left] + _TIE), mixture.backoff[left, None] * np.exp(logs)
        cutoffs = to_beat[:, None] - ceilings
        row, word, share = shares_above(self.ngrams, mixture, left, cutoffs, classes.of_word)
        examples = left[row]
        in_class = np.exp(log_softmax(self._word_tiles, queries, examples, word)[0])
        likelier = share + ceilings[row, classes.of_word[word]] * in_class > to_beat[row]
        hits[examples[likelier & (word != targets[examples])]] = False
        return scores, hits


def _padded(network: WindowNetwork) -> WindowNetwork:
    """The same network, with idle hidden units added up to a multiple of UNITS."""
    idle = -len(network.hidden_bias) % UNITS
    if not idle:
        return network

    def widened(matrix: np.ndarray) -> np.ndarray:
        return np.pad(matrix, [(0, 0), (0, idle)])

    network = network._replace(
        hidden_weights=widened(network.hidden_weights),
        hidden_bias=np.pad(network.hidden_bias, (0, idle)),
    )
    if network.tied:
        return network._replace(projection=np.pad(network.projection, [(0, idle), (0, 0)]))
    words, classes = network.word_layer, network.class_layer
    return network._replace(
        word_layer=Softmax(widened(words.rows), words.bias),
        class_layer=Softmax(widened(classes.rows), classes.bias),
    )


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    """The log softmax of the last axis. Importing SciPy's would slow every start."""
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
