"""Every word's probability after one text, for `suggest`, `generate` and the export.

V: words, S: earlier words that count. A `line` holds the ids of the last S words, padded on the
left with line ends, and then a place for the next word.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint64

from lexloom.models.language_model.lexicon import (
    Lexicon,
    SpecialIds,
    replace_unknown,
    unless_marked,
)
from lexloom.models.language_model.network import (
    Activations,
    WindowNetwork,
    forward,
    room_for_activations,
)
from lexloom.models.language_model.ngrams import NgramMixture, Ngrams, add_shares, fill_backoff, mix
from lexloom.models.language_model.windows import Windows, read_contexts
from lexloom.nn.softmax import add_bias, exponentiate
from lexloom.nn.top_k import top_k
from lexloom.runtime.blas import matmul_bt
from lexloom.runtime.kernel import as_int64, inline, kernel
from lexloom.runtime.vector import ZERO, largest
from lexloom.text.encoding import encode_all, is_utf8
from lexloom.text.index import find
from lexloom.text.tokenizer import GAP, Tokens, split_into
from lexloom.text.vocabulary import UNKNOWN_SPELLINGS
from lexloom.wasm.program import (
    MAX_BYTES,
    NOT_UTF8,
    TOO_LONG,
    Buffers,
    Program,
    Step,
    accept_text,
    rank,
)

_LINE_FEED, _CARRIAGE_RETURN = b"\n\r"


class _Words(NamedTuple):
    table: np.ndarray  # Of characters.
    slots: np.ndarray
    marks: np.ndarray  # The slots of the unknown word's spellings.
    spellings: Tokens
    special: SpecialIds
    splits_lines: bool


class _Offer(NamedTuple):
    """What may be suggested."""

    withheld: np.ndarray  # (V,): rare words.
    never: np.ndarray  # The ids that stand for unknown words.
    rare_ngrams: bool


class _Scratch(NamedTuple):
    windows: Windows  # The line as the network reads it.
    flags: np.ndarray
    last: np.ndarray  # The one example: the next word's place.
    contexts: np.ndarray
    activations: Activations
    mixture: NgramMixture
    class_logits: np.ndarray
    word_logits: np.ndarray
    odds: np.ndarray  # (V,), in the order of the classes' members.


class NextWord:
    def __init__(
        self, lexicon: Lexicon, network: WindowNetwork, ngrams: Ngrams, shareable: np.ndarray | None
    ) -> None:
        self._lexicon, self._network, self._ngrams = lexicon, network, ngrams
        self._span = max(network.pools.shape[1], ngrams.lengths + 1)
        words = enumerate(lexicon.words[: lexicon.size])
        never = np.array([at for at, word in words if word in UNKNOWN_SPELLINGS], int32)
        self._all = self._common = _Offer(np.zeros(lexicon.size, bool), never, True)
        if shareable is not None:
            rare = ~shareable[: lexicon.size] & (np.arange(lexicon.size) != lexicon.line_end)
            self._common = _Offer(rare, never, False)

    @property
    def _words(self) -> _Words:
        """Made at each use, so that a pickled model does not carry the character table."""
        lexicon, vocabulary = self._lexicon, self._lexicon.vocabulary
        tables = lexicon.tokenizer.table, vocabulary.slots, lexicon.unknown_marks.slots
        return _Words(*tables, vocabulary.spellings, lexicon.special, lexicon.tokenizer.version > 1)

    def read(self, text: str) -> np.ndarray:
        """The `line` that ends the text."""
        (data, bounds), line = encode_all([text]), np.empty(self._span + 1, int32)
        _read_line(self._words, data, bounds, Tokens.room_for(len(data)), line)
        return line

    def probabilities(self, line: np.ndarray, rare_words: bool) -> np.ndarray:
        """Each word's probability, or -1 if it is not to be offered."""
        out = np.empty(self._lexicon.size)
        _predict(*self._arguments(self._all if rare_words else self._common), line, out)
        return out

    def keep_prefixed(self, prefix: str, probabilities: np.ndarray) -> None:
        data, _ = encode_all([prefix])
        _keep_prefixed(self._words, data, Tokens.room_for(len(data)), probabilities)

    def _arguments(
        self, offer: _Offer
    ) -> tuple[WindowNetwork, Ngrams, SpecialIds, _Offer, _Scratch]:
        network, size, words = self._network, self._span + 1, self._lexicon.size
        stream, targets = np.empty((2, size), int32)
        scratch = _Scratch(
            Windows(stream, 0, 1, self._lexicon.line_end, targets, size),
            np.empty(size, bool),
            np.empty(1, np.int64),
            np.empty((1, network.pools.shape[1]), int32),
            room_for_activations(network, 1),
            NgramMixture.room_for(size, self._ngrams.lengths),
            np.empty((1, len(network.class_layer.bias)), float32),
            np.empty((1, words), float32),
            np.empty(words, float32),
        )
        return network, self._ngrams, self._lexicon.special, offer, scratch

    def program(self) -> Program:
        lexicon, ngrams, words = self._lexicon, self._ngrams, self._words
        buffers, tokens = Buffers.room_for(lexicon.size), Tokens.room_for(MAX_BYTES)
        line, out = np.empty(self._span + 1, int32), np.empty(lexicon.size)
        suggest: list[Step] = [
            partial(accept_text, buffers),
            partial(_read_line, words, buffers.input, buffers.bounds, tokens, line),
            partial(_predict, *self._arguments(self._common), line, out),
            partial(_accept_prefix, words, buffers, tokens, out),
            partial(rank, out, buffers),
        ]
        stored, setup = lexicon.vocabulary.rebuilding()
        setup.append(partial(fill_backoff, ngrams))
        network = self._network._replace(classes=self._network.classes._replace(place=out[:0]))
        arrays = [stored, words.marks, network, ngrams._replace(backoff=out[:0]), self._common]
        info = {"words": lexicon.words[: lexicon.size]}
        return Program(info, buffers, arrays, setup, {"suggest": suggest})


def likeliest(probabilities: np.ndarray, k: int) -> np.ndarray:
    """The ids of up to `k` words that may be offered, likeliest first."""
    ids = np.empty(min(k, len(probabilities)), int32)
    return ids[: top_k(probabilities, ids)]


@kernel
def _read_line(
    words: _Words, data: np.ndarray, bounds: np.ndarray, tokens: Tokens, line: np.ndarray
) -> None:
    start = bounds[1] if words.splits_lines else 0
    while start and data[start - 1] != _LINE_FEED and data[start - 1] != _CARRIAGE_RETURN:
        start -= 1
    count = split_into(data, start, bounds[1], words.table, tokens, as_int64(0))
    for place in range(len(line)):
        line[place], token = words.special.line_end, count + 1 - len(line) + place
        if 0 <= token < count:
            key = tokens.keys[token]
            line[place] = unless_marked(find(words.slots, key), key, words.marks, words.special)


@kernel
def _predict(
    network: WindowNetwork,
    ngrams: Ngrams,
    special: SpecialIds,
    offer: _Offer,
    scratch: _Scratch,
    line: np.ndarray,
    out: np.ndarray,
) -> None:
    windows, last = scratch.windows, len(line) - 1
    for place, word in enumerate(line):
        # A rare word is read as unknown, or it would prompt the rest of its training text.
        rare = 0 <= word < len(out) and offer.withheld[word]
        windows.stream[place] = special.unknown if rare else word
    stream, flags, scratch.last[0] = windows.stream, scratch.flags, last
    replace_unknown(stream, special, stream, windows.targets, flags, flags)
    read_contexts(windows, scratch.last, scratch.contexts)
    forward(network, scratch.contexts, ZERO, uint64(0), scratch.activations)
    mix(ngrams, windows.targets, special.line_end, scratch.mixture)
    _softmax_by_class(network, scratch, scratch.mixture.backoff[last], out)
    add_shares(ngrams, scratch.mixture, last, offer.rare_ngrams, out)
    for word in range(len(out)):
        out[word] = -1 if offer.withheld[word] else out[word]
    for word in offer.never:
        out[word] = -1


@inline
def _exponentiate(logits: np.ndarray, top: float32) -> float:
    """With the sum in float64, so that probabilities add up to no more than 1."""
    exponentiate(logits, top)
    total = 0.0
    for at in range(len(logits)):
        total += logits[at]
    return total


@kernel
def _softmax_by_class(
    network: WindowNetwork, scratch: _Scratch, total: float, out: np.ndarray
) -> None:
    """p(word) = total * p(its class) * p(word | class)"""
    classes, query, of_class = network.classes, scratch.activations.query, scratch.class_logits[0]
    matmul_bt(query, network.class_layer.rows, scratch.class_logits)
    matmul_bt(query, network.word_layer.rows, scratch.word_logits)
    share = total / _exponentiate(of_class, add_bias(of_class, network.class_layer.bias))
    for at, word in enumerate(classes.members):
        scratch.odds[at] = scratch.word_logits[0, word] + network.word_layer.bias[word]
    for group in range(len(of_class)):
        start, stop = classes.starts[group], classes.starts[group + 1]
        odds = scratch.odds[start:stop]
        scale = share * of_class[group] / _exponentiate(odds, largest(odds))
        for at, word in enumerate(classes.members[start:stop]):
            out[word] = scale * odds[at]


@kernel
def _keep_prefixed(words: _Words, prefix: np.ndarray, tokens: Tokens, out: np.ndarray) -> None:
    """Set to -1 the line end, and each word that does not start with the prefix's tokens."""
    count, size = split_into(prefix, as_int64(0), len(prefix), words.table, tokens, as_int64(0)), 0
    wanted, (characters, starts, _) = tokens.characters, words.spellings
    for code in wanted[: tokens.starts[count]]:
        wanted[size] = code
        size += code != GAP
    for word in range(len(out)):
        first, same = starts[word] + 1, 0
        while (
            same < min(size, starts[word + 1] - first) and characters[first + same] == wanted[same]
        ):
            same += 1
        if same < size or word == words.special.line_end:
            out[word] = -1


@kernel
def _accept_prefix(
    words: _Words, buffers: Buffers, tokens: Tokens, out: np.ndarray, prefix_size: int
) -> int:
    """In an export's input, the prefix follows the text."""
    rest = buffers.input[buffers.bounds[1] :]
    if not 0 <= prefix_size <= len(rest):
        return TOO_LONG
    if not is_utf8(rest[:prefix_size]):
        return NOT_UTF8
    if prefix_size:
        _keep_prefixed(words, rest[:prefix_size], tokens, out)
    return 0
