"""Exact probabilities from the next-word network: of each given word, for many at once."""

import functools
from typing import Any

import numpy as np
from numpy import int32, uint64

from lexloom.models.language_model.dense import is_sparse
from lexloom.models.language_model.lexicon import EncodedTexts
from lexloom.models.language_model.network import (
    Softmax,
    WindowNetwork,
    forward,
    room_for_activations,
)
from lexloom.models.language_model.ngrams import NgramMixture, Ngrams, shares_above
from lexloom.models.language_model.scoring.first_layer import FirstLayer
from lexloom.models.language_model.scoring.tiles import UNITS, Queries, Tiles, log_softmax
from lexloom.models.language_model.windows import Windows, read_contexts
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

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.network, self.ngrams)

    @functools.cached_property
    def _first_layer(self) -> FirstLayer:
        return FirstLayer(self.network, TABLE_BYTES)

    @functools.cached_property
    def _class_layer(self) -> Softmax:
        return self._as_scored(self.network.class_layer)

    @functools.cached_property
    def _class_tiles(self) -> Tiles:
        return Tiles.of([self._class_layer], self._sparse)

    @functools.cached_property
    def _word_tiles(self) -> Tiles:
        classes, (rows, bias) = self.network.classes, self.network.word_layer
        members = np.split(classes.members, classes.starts[1:-1])
        layers = [self._as_scored(Softmax(rows[words], bias[words])) for words in members]
        return Tiles.of(layers, self._sparse)

    def _as_scored(self, layer: Softmax) -> Softmax:
        if self._folded:
            return Softmax(layer.rows @ self.network.projection.T, layer.bias)
        return layer

    def log_probabilities(
        self, texts: EncodedTexts, threads: int | None, hits: np.ndarray | None = None
    ) -> np.ndarray:
        """Of each target, or 0 if it is skipped. `hits` gets whether no other word is likelier."""
        windows, classes = texts.windows, self.network.classes
        scores = np.empty(windows.size)

        def score(span: tuple[int, int]) -> None:
            block, queries = slice(*span), self._queries(windows, *span)
            targets, examples = windows.targets[block].clip(0), np.arange(len(queries.values))
            own, places = classes.of_word.take(targets), classes.place.take(targets)
            within, best_within = log_softmax(self._word_tiles, queries, examples, own, places)
            of_class, _ = log_softmax(self._class_tiles, queries, examples, 0 * own, own)
            mixture = NgramMixture.of(self.ngrams, windows, *span)
            scores[block] = logs = mixture.mixed(of_class + within)
            if hits is not None:
                hits[block] = self._hits(queries, targets, mixture, logs, of_class, best_within)

        with single_threaded_blas():
            run_tasks(score, spans(windows.size, self._block_size()), threads)
        scores[texts.unseen] += texts.log_share
        scores[windows.targets < 0] = 0
        return scores

    def _block_size(self) -> int:
        operations = self._word_tiles.weights.size // len(self.network.class_layer.bias) + 1
        bytes_per_word = self.network.hidden_weights.nbytes // self.network.table.shape[1]
        quick = max(_BLOCK_OPERATIONS // operations, _SMALLEST_BLOCK)
        return min(quick, TABLE_BYTES // bytes_per_word + 1, _LARGEST_BLOCK)

    def _queries(self, windows: Windows, start: int, stop: int) -> Queries:
        if windows.is_text:
            hidden = self._first_layer.hidden(windows, start, stop)
        else:
            contexts = np.empty((stop - start, self.network.pools.shape[1]), int32)
            read_contexts(windows, np.arange(start, stop), contexts)
            _, values, _ = activations = room_for_activations(self.network, stop - start)
            forward(self.network, contexts, ZERO, uint64(0), activations)
            hidden = Queries(values, np.packbits(values > 0, 1, "little").view(np.int64))
        return Queries.around(hidden.values @ self.network.projection) if self._projects else hidden

    def _hits(
        self,
        queries: Queries,
        targets: np.ndarray,
        mixture: NgramMixture,
        scores: np.ndarray,
        of_class: np.ndarray,
        best_within: np.ndarray,
    ) -> np.ndarray:
        """No word is likelier than its class, so few besides the target need to be scored."""
        classes, (rows, bias) = self.network.classes, self._class_layer
        # A word is likelier than the target if the network gives it a log probability above this.
        cutoff = scores - np.log(mixture.backoff) + _TIE
        hits = of_class + best_within <= cutoff
        left = np.flatnonzero(hits)
        logs, own = queries.values[left] @ rows.T + bias, classes.of_word[targets[left]]
        logs += (of_class[left] - logs[np.arange(len(left)), own])[:, None]

        def rule_out(row: np.ndarray, group: np.ndarray) -> None:
            rival = (group != own[row]) & (logs[row, group] > cutoff[left[row]])
            examples, row, group = left[row[rival]], row[rival], group[rival].astype(int32)
            _, best = log_softmax(self._word_tiles, queries, examples, group, 0 * group)
            hits[examples[logs[row, group] + best > cutoff[examples]]] = False

        # The likeliest class settles most misses, and so spares them all the other classes.
        rule_out(np.arange(len(left)), logs.argmax(axis=1))
        logs, own, left = (values[hits[left]] for values in (logs, own, left))
        rule_out(*np.divmod(np.flatnonzero(logs > cutoff[left, None]), len(bias)))
        if not self.ngrams.lengths:
            return hits

        # A word that ends a counted n-gram also has that share, so it needs less from the network.
        logs, left = logs[hits[left]], left[hits[left]]
        to_beat, ceilings = np.exp(scores[left] + _TIE), mixture.backoff[left, None] * np.exp(logs)
        cutoffs = to_beat[:, None] - ceilings
        row, word, share = shares_above(self.ngrams, mixture, left, cutoffs, classes.of_word)
        examples, group = left[row], classes.of_word[word]
        within, _ = log_softmax(self._word_tiles, queries, examples, group, classes.place[word])
        likelier = share + ceilings[row, group] * np.exp(within) > to_beat[row]
        hits[examples[likelier & (word != targets[examples])]] = False
        return hits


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
