"""The output layer in training, a sampled softmax: each step scores its targets and some others.

A word is in the sample the more often the commoner it is, and the commonest always are.
Taking the log of that probability off its logit makes the sample stand in for the whole vocabulary.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint64

from lexloom.models.language_model.network import Softmax, loss, loss_backward
from lexloom.models.language_model.updates import Owner, Table, touch
from lexloom.models.language_model.windows import Targets
from lexloom.runtime.intrinsics import as_matrix, index_each, use_widest_vectors
from lexloom.runtime.kernel import kernel
from lexloom.runtime.randomness import random_share
from lexloom.runtime.vector import ONE, ZERO, add_scaled, copy, fill

# Flattens the frequencies, so that rare words are also pushed down now and then.
_POWER = 0.75


class Sampler(NamedTuple):
    certain: int  # The first this many words are in every sample.
    cumulative: np.ndarray  # The other words' probabilities, summed up.
    log_probability: np.ndarray  # Of being scored in a step, as a sample or as another's target.

    @classmethod
    def of_counts(cls, counts: np.ndarray, samples: int, targets_a_step: float) -> "Sampler":
        """With no more words than samples, the softmax is the full one."""
        if len(counts) <= samples:
            return cls(len(counts), np.zeros(0), np.zeros(len(counts), np.float32))
        weights = (counts + 1.0) ** _POWER
        probability = np.zeros(len(counts))
        for _ in range(
            20
        ):  # Probabilities stop at 1, and what they cannot take goes to the others.
            free = probability < 1
            probability[free] = weights[free] * (samples - (~free).sum()) / weights[free].sum()
            probability = np.minimum(probability, 1)
        certain = int(np.argmax(probability < 1))
        absent = (1 - probability) * (1 - counts / counts.sum()) ** targets_a_step
        return cls(certain, probability[certain:].cumsum(), np.log1p(-absent).astype(np.float32))


@kernel
def choose_candidates(
    sampler: Sampler, key: uint64, targets: np.ndarray, column_of: np.ndarray, words: np.ndarray
) -> int:
    """Fill `words` with the step's candidates, and turn `targets` into columns of that list.

    `column_of` has an entry for each word, and may hold anything on entry.
    """
    for word in range(sampler.certain):
        words[word] = column_of[word] = word
    count, cumulative = sampler.certain, sampler.cumulative
    # Marks lie one apart along the summed probabilities: each draws the word it falls on.
    mark, low = float(random_share(key, 0)), 0
    while low < len(cumulative) and mark < cumulative[-1]:
        high = len(cumulative) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if cumulative[middle] <= mark else (low, middle)
        words[count], column_of[sampler.certain + low] = sampler.certain + low, count
        count, low, mark = count + 1, low + 1, mark + 1
    for index in range(len(targets)):
        word = targets[index]
        if column_of[word] >= count or words[column_of[word]] != word:
            words[count], column_of[word] = word, count
            count += 1
        targets[index] = column_of[word]
    return count


class OutputWork(NamedTuple):
    used: np.ndarray  # The number of candidates.
    words: np.ndarray
    column_of: np.ndarray
    layer: Softmax  # The candidates' rows.
    dlayer: Softmax
    logits: np.ndarray
    dbias: np.ndarray  # For the whole vocabulary.


def room_for_output(
    layer: Softmax, sampler: Sampler, shards: int, examples: int, targets: int
) -> OutputWork:
    vocabulary, width = layer.rows.shape
    words = min(vocabulary, sampler.certain + int(sampler.cumulative.max(initial=0)) + 1 + targets)
    shapes = (shards, words, width), (shards, words)
    used, chosen, column_of = (np.zeros((shards, n), int32) for n in (32, words, vocabulary))
    layer, dlayer = (Softmax._make(np.zeros(shape, float32) for shape in shapes) for _ in range(2))
    logits, dbias = (np.zeros((shards, n), float32) for n in (examples * words, vocabulary))
    return OutputWork(used, chosen, column_of, layer, dlayer, logits, dbias)


@kernel
def output_loss(
    whole: Softmax,
    sampler: Sampler,
    key: uint64,
    query: np.ndarray,
    targets: Targets,
    work: OutputWork,
    dquery: np.ndarray,
    tally: np.ndarray,
) -> None:
    """Tally the loss, and find its gradient for the queries and the layer."""
    wanted = targets.ids[: targets.offsets[len(query)]]
    count = work.used[0] = choose_candidates(sampler, key, wanted, work.column_of, work.words)
    words, layer = work.words[:count], index_each(work.layer, slice(0, count))
    for column, word in enumerate(words):
        layer.bias[column] = whole.bias[word] - sampler.log_probability[word]
        copy(whole.rows[word], layer.rows[column])
    logits, dlayer = (
        as_matrix(work.logits, len(query), count),
        index_each(work.dlayer, slice(0, count)),
    )
    loss(layer, query, targets, logits, tally)
    loss_backward(layer, query, logits, dquery, dlayer)
    fill(work.dbias, ZERO)
    for column, word in enumerate(words):
        work.dbias[word] = dlayer.bias[column]


@kernel
def add_output_gradients(work: OutputWork, table: Table, owner: Owner) -> None:
    use_widest_vectors()
    for column, word in enumerate(work.words[: work.used[0]]):
        if touch(table, owner, word):
            add_scaled(work.dlayer.rows[column], ONE, table.rows.gradient[word])
