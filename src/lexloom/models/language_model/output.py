"""The output layer in training: p(word) = p(its class) · p(word | its class).

Both factors are the network's plain softmax, one over the classes and one over a class's words. A
batch's targets are sorted by class, so that each class is one product. With one class the first
factor is 1, and the second is the textbook's softmax over all words.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, int64

from lexloom.models.language_model.network import Softmax, WindowNetwork, loss, loss_backward
from lexloom.models.language_model.updates import Owner, SparseParameter, touch
from lexloom.models.language_model.windows import Targets
from lexloom.nn.softmax import CORRECT, LOSS, SEEN
from lexloom.runtime.intrinsics import as_matrix, index_each, use_widest_vectors
from lexloom.runtime.kernel import inline, kernel
from lexloom.runtime.vector import ONE, ZERO, add_scaled, copy, fill


class Buckets(NamedTuple):
    """Bucket k holds the items `order[starts[k] : starts[k + 1]]`."""

    starts: np.ndarray  # With a spare item at the end, which sorting uses.
    order: np.ndarray


class Group(NamedTuple):
    """The part of a batch that has targets in one class, and that class's rows."""

    examples: np.ndarray
    targets: Targets
    hits: np.ndarray
    query: np.ndarray
    dquery: np.ndarray
    layer: Softmax


class OutputWork(NamedTuple):
    classes: np.ndarray  # For each target.
    examples: np.ndarray
    hits: np.ndarray  # Whether its class was the likeliest.
    by_class: Buckets
    group: Group
    logits: np.ndarray
    dclasses: Softmax
    dwords: Softmax  # The rows of the batch's classes, one after another; every word's bias.
    dbias: np.ndarray  # Of one class.


def room_for_output(network: WindowNetwork, shards: int, examples: int, targets: int) -> OutputWork:
    def room(*shape: int, dtype: type = float32) -> np.ndarray:
        return np.zeros((shards, *shape), dtype)

    (classes, width), words = network.class_layer.rows.shape, len(network.word_layer.bias)
    largest = int(np.diff(network.classes.starts).max())
    group = Group(
        room(examples, dtype=int32),
        Targets(room(targets, dtype=int32), room(examples + 1, dtype=int64)),
        room(targets, dtype=np.bool_),
        room(examples, width),
        room(examples, width),
        Softmax(room(largest, width), room(largest)),
    )
    return OutputWork(
        room(targets, dtype=int32),
        room(targets, dtype=int32),
        room(targets, dtype=np.bool_),
        Buckets(room(classes + 2, dtype=int64), room(targets, dtype=int32)),
        group,
        room(examples * max(largest, classes)),
        Softmax(room(classes, width), room(classes)),
        Softmax(room(words, width), room(words)),
        room(largest),
    )


@inline
def sort_into(keys: np.ndarray, buckets: Buckets) -> None:
    """A stable counting sort."""
    starts = buckets.starts
    starts[:] = 0
    for key in keys:
        starts[key + 2] += 1
    for key in range(2, len(starts)):
        starts[key] += starts[key - 1]
    for item, key in enumerate(keys):
        buckets.order[starts[key + 1]] = item
        starts[key + 1] += 1


@kernel
def output_loss(
    network: WindowNetwork,
    query: np.ndarray,
    targets: Targets,
    work: OutputWork,
    dquery: np.ndarray,
    tally: np.ndarray,
) -> None:
    """Tally the loss, and find its gradient for the queries and for both layers."""
    use_widest_vectors()
    classes, layer, count = network.classes, network.class_layer, targets.offsets[len(query)]
    for example in range(len(query)):
        for target in range(targets.offsets[example], targets.offsets[example + 1]):
            work.classes[target] = classes.of_word[targets.ids[target]]
            work.examples[target], work.hits[target] = example, True
    if len(layer.bias) > 1:
        logits = as_matrix(work.logits, len(query), len(layer.bias))
        tally[LOSS] += loss(layer, query, Targets(work.classes, targets.offsets), logits, work.hits)
        loss_backward(layer, query, logits, dquery, work.dclasses)
    else:
        fill(as_matrix(dquery, 1, dquery.size)[0], ZERO)
    tally[SEEN] += count

    sort_into(work.classes[:count], work.by_class)
    fill(work.dwords.bias, ZERO)
    (bounds, order), used = work.by_class, 0
    for number in range(len(layer.bias)):
        if bounds[number] < bounds[number + 1]:
            words = classes.members[classes.starts[number] : classes.starts[number + 1]]
            chosen = order[bounds[number] : bounds[number + 1]]
            size = _gather(network, words, chosen, query, targets, work)
            dlayer = Softmax(work.dwords.rows[used : used + len(words)], work.dbias[: len(words)])
            _within_class(chosen, size, work, dlayer, dquery, tally)
            for row, word in enumerate(words):
                work.dwords.bias[word] = dlayer.bias[row]
            used += len(words)


@inline
def _gather(
    network: WindowNetwork,
    words: np.ndarray,
    chosen: np.ndarray,
    query: np.ndarray,
    targets: Targets,
    work: OutputWork,
) -> int:
    """Fill the group with a class's words and its chosen targets. Return how many examples."""
    group, size = work.group, 0
    for row, word in enumerate(words):
        copy(network.word_layer.rows[word], group.layer.rows[row])
        group.layer.bias[row] = network.word_layer.bias[word]
    for at, target in enumerate(chosen):
        if not size or group.examples[size - 1] != work.examples[target]:
            group.examples[size] = work.examples[target]
            copy(query[work.examples[target]], group.query[size])
            size += 1
        group.targets.ids[at] = network.classes.place[targets.ids[target]]
        group.targets.offsets[size] = at + 1
    return size


@inline
def _within_class(
    chosen: np.ndarray,
    size: int,
    work: OutputWork,
    dlayer: Softmax,
    dquery: np.ndarray,
    tally: np.ndarray,
) -> None:
    group, words = work.group, len(dlayer.bias)
    layer, logits = index_each(group.layer, slice(0, words)), as_matrix(work.logits, size, words)
    tally[LOSS] += loss(layer, group.query[:size], group.targets, logits, group.hits)
    loss_backward(layer, group.query[:size], logits, group.dquery[:size], dlayer)
    for at, target in enumerate(chosen):
        tally[CORRECT] += work.hits[target] & group.hits[at]
    for row in range(size):
        add_scaled(group.dquery[row], ONE, dquery[group.examples[row]])


@kernel
def add_output_gradients(
    network: WindowNetwork, work: OutputWork, table: SparseParameter, owner: Owner
) -> None:
    """Add one shard's gradient of the words' rows to those that the owner has."""
    use_widest_vectors()
    classes, used = network.classes, 0
    for number in range(len(classes.starts) - 1):
        if work.by_class.starts[number] < work.by_class.starts[number + 1]:
            words = classes.members[classes.starts[number] : classes.starts[number + 1]]
            for word in words:
                if touch(table, owner, word):
                    add_scaled(work.dwords.rows[used], ONE, table.rows.gradient[word])
                used += 1
