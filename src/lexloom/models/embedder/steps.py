"""Training steps of the skip-gram network, split over threads.

The corpus is cut into segments, which an epoch takes in a random order. A step has two phases.
First each shard finds the gradients of its own segments, while nobody changes the table. Then each
shard applies all gradients of its own words, in a fixed order. So no update races with another.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint64

from lexloom.models.embedder import network
from lexloom.runtime.intrinsics import as_matrix, index_each, prefetch, use_widest_vectors
from lexloom.runtime.kernel import as_int64, inline, kernel, section
from lexloom.runtime.phases import claim, finish
from lexloom.runtime.randomness import BLOCK_IDS, block_shuffled, random_bits, random_share
from lexloom.runtime.vector import ONE, ZERO, add_scaled, copy, fill

CENTRES = 32  # That share their noise words, and so one product.
_CACHE_LINE = 16  # In float32s.
_NEIGHBOURS_WEIGHT = float32(6)  # Of a full window of any width, so that one rate suits all.
_MOST_STEPS = float32(2)  # Caps the summed rate of a word that comes many times in one step.


class Stream(NamedTuple):
    """A negative id ends a line. Ids from `len(keep)` up are words too rare to learn."""

    ids: np.ndarray
    keep: np.ndarray  # Each word's probability of surviving subsampling.
    segment_length: int
    segments: int


class SkipGramSettings(NamedTuple):
    seed: int
    segments_per_shard: int
    window: int
    noise_words: int
    noise_weight: float32
    word_rates: np.ndarray


class Shards(NamedTuple):
    """Each shard's buffers. The first axis of every array is the shard."""

    size: np.ndarray  # How many tokens it drew.
    words: np.ndarray
    lines: np.ndarray  # Tokens are neighbours only where these are equal.
    gradients: np.ndarray
    candidate_words: np.ndarray
    centres: np.ndarray
    candidates: np.ndarray
    scores: np.ndarray
    weights: np.ndarray
    owned: np.ndarray  # The tokens of one shard whose words belong to this one.
    repeats: np.ndarray  # Of each word in the step. All zero between steps.
    tally: np.ndarray

    @classmethod
    def allocate(
        cls, table: np.ndarray, stream: Stream, settings: SkipGramSettings, shards: int
    ) -> "Shards":
        def room(*shape: int, dtype: type = float32) -> np.ndarray:
            return np.zeros((shards, *shape), dtype)

        tokens, width = settings.segments_per_shard * stream.segment_length + 1, table.shape[1]
        candidates = CENTRES + 2 * settings.window + settings.noise_words
        return cls(
            size=room(_CACHE_LINE, dtype=np.int64),
            words=room(tokens, dtype=int32),
            lines=room(tokens, dtype=int32),
            gradients=room(tokens, width),
            candidate_words=room(candidates + _CACHE_LINE, dtype=int32),
            centres=room(CENTRES, width),
            candidates=room(candidates, width),
            scores=room(CENTRES * candidates),
            weights=room(CENTRES * candidates),
            owned=room(shards * tokens, dtype=np.int64),
            repeats=room(len(table), dtype=int32),
            tally=room(_CACHE_LINE, dtype=np.float64),
        )


@inline
def _prefetch_row(table: np.ndarray, row: int) -> None:
    for column in range(0, table.shape[1] + _CACHE_LINE - 1, _CACHE_LINE):
        prefetch(table, row * table.shape[1] + column)


@section
def _draw_tokens(stream: Stream, first: int, last: int, epoch_key: uint64, own: Shards) -> int:
    """Subsample segments `first` to `last` of the epoch's order. Return the number of tokens."""
    # Each epoch cuts the segments at other places, and so splits other pairs.
    shift = as_int64(epoch_key % uint64(stream.segment_length))
    block = BLOCK_IDS // stream.segment_length
    size = line = 0
    for place in range(first, min(last, stream.segments)):
        segment = block_shuffled(place, stream.segments, block, epoch_key)
        start = segment * stream.segment_length - shift
        key, line = random_bits(epoch_key, place), line + 1
        for position in range(max(start, 0), min(start + stream.segment_length, len(stream.ids))):
            word = stream.ids[position]
            line += word < 0
            if 0 <= word < len(stream.keep):
                own.words[size], own.lines[size] = word, line
                size += random_share(key, position) < stream.keep[word]
    return size


@section
def _weigh_pairs(
    own: Shards, centres: range, near: range, settings: SkipGramSettings, weights: np.ndarray
) -> None:
    """Nearer neighbours weigh more, as they do on average in word2vec's random windows.

    The total is of integers. A sum of floats would round by where the arrays lie in memory, since
    LLVM adds a scalar copy of this loop for arrays that might overlap.
    """
    window, noise = settings.window, own.candidate_words[len(near) : weights.shape[1]]
    unit = _NEIGHBOURS_WEIGHT / float32(window * (window + 1))
    for token in centres:
        row, word, total = weights[token - centres.start], own.words[token], 0
        for other in range(max(token - window, near.start), min(token + window + 1, near.stop)):
            counts = (own.lines[other] == own.lines[token]) & (own.words[other] != word)
            nearness = counts * (window + 1 - abs(token - other))
            row[other - near.start], total = float32(nearness) * unit, total + nearness
        weight = -float32(total) * unit * settings.noise_weight / float32(len(noise))
        row = row[len(near) :]
        for column in range(len(noise)):
            row[column] = weight if noise[column] != word else ZERO


@section
def _find_gradients(
    table: np.ndarray, settings: SkipGramSettings, key: uint64, own: Shards, size: int
) -> None:
    for start in range(0, size, CENTRES):
        stop = min(start + CENTRES, size)
        near = range(max(start - settings.window, 0), min(stop + settings.window, size))
        count = len(near) + settings.noise_words
        for column in range(count):
            # The step's own tokens are a sample of the text, and their rows are at hand.
            drawn = as_int64(random_share(key, start * count + column) * float32(size))
            token = near.start + column if column < len(near) else min(drawn, size - 1)
            own.candidate_words[column] = own.words[token]
            network.as_candidate(table[own.words[token]], own.candidates[column])
        for token in range(start, stop):
            copy(table[own.words[token]], own.centres[token - start])
        scores = as_matrix(own.scores, stop - start, count)
        weights = as_matrix(own.weights, stop - start, count)
        fill(own.weights, ZERO)
        _weigh_pairs(own, range(start, stop), near, settings, weights)
        for token in range(near.stop, min(near.stop + CENTRES, size)):
            _prefetch_row(table, own.words[token])

        network.forward(own.centres[: stop - start], own.candidates[:count], scores)
        if not start:  # A sample is enough for the curves, and logarithms are slow.
            network.loss(scores, weights, -np.log(settings.noise_weight), own.tally)
        network.backward(own.candidates[:count], scores, weights, own.gradients[start:stop])


@section
def _apply_gradients(
    table: np.ndarray, word_rates: np.ndarray, rate: float32, work: Shards, shard: int
) -> None:
    shards, room = work.words.shape
    owned, repeats, count = work.owned[shard], work.repeats[shard], 0
    for part in range(shards):
        for token in range(work.size[part, 0]):
            word = work.words[part, token]
            # Rows come in runs, so that two shards seldom write to one cache line.
            mine = np.uint32(word >> 2) % np.uint32(shards) == shard
            owned[count] = part * room + token
            count, repeats[word] = count + mine, repeats[word] + mine
    words = as_matrix(work.words, 1, shards * room)[0]
    gradients = as_matrix(work.gradients, shards * room, table.shape[1])
    for index in range(count):
        later = owned[min(index + 6, count - 1)]
        _prefetch_row(table, words[later])
        _prefetch_row(gradients, later)
        word = words[owned[index]]
        step = rate * min(word_rates[word], _MOST_STEPS / float32(repeats[word]), ONE)
        add_scaled(gradients[owned[index]], -step, table[word])
        table[word, -1] = network.BIAS_SCALE
    for index in range(count):
        repeats[words[owned[index]]] = 0


@kernel
def run_steps(
    table: np.ndarray,
    stream: Stream,
    settings: SkipGramSettings,
    work: Shards,
    first_step: int,
    rates: np.ndarray,
    board: np.ndarray,
    thread: int,
) -> None:
    """Take a step for each rate. Each thread calls this with one board."""
    use_widest_vectors()
    shards, share = len(work.size), settings.segments_per_shard
    steps_per_epoch = -(-stream.segments // (shards * share))
    while True:
        phase, shard = claim(board, thread, 2 * len(rates))
        if phase == 2 * len(rates):
            return
        if phase % 2:
            _apply_gradients(table, settings.word_rates, float32(rates[phase // 2]), work, shard)
        else:
            epoch, step = divmod(first_step + phase // 2, steps_per_epoch)
            epoch_key, first = random_bits(uint64(settings.seed), epoch), step * shards + shard
            own = index_each(work, shard)
            own.size[0] = _draw_tokens(stream, first * share, (first + 1) * share, epoch_key, own)
            _find_gradients(table, settings, random_bits(~epoch_key, first), own, own.size[0])
        finish(board)
