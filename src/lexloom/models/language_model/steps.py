"""Training steps of the next-word network, split over threads.

A step has two phases. First each shard runs its part of the batch forward and backward. Then each
shard gathers all gradients for its part of the parameters, in a fixed order, and updates them.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, int64, uint64

from lexloom.models.language_model import network as next_word
from lexloom.models.language_model.network import (
    Activations,
    Gradients,
    Network,
    context_span,
    room_for_activations,
)
from lexloom.models.language_model.sampling import Sampler, choose_candidates
from lexloom.models.language_model.windows import (
    Owner,
    Windows,
    embed_backward,
    read_contexts,
    targets_of,
    touch,
)
from lexloom.nn.optimizers import MOMENTUM, Factors, Rows, Step, factors, update, update_rare_row
from lexloom.runtime.intrinsics import as_matrix, use_widest_vectors
from lexloom.runtime.kernel import as_int64, kernel, section
from lexloom.runtime.phases import claim, finish
from lexloom.runtime.randomness import random_bits, shuffled
from lexloom.runtime.vector import ONE, add_scaled, copy


class Settings(NamedTuple):
    seed: int
    batch_size: int
    dropout: float32
    adaptive: bool
    weight_decay: float
    frozen: np.ndarray  # For each row of the table, whether it stays as it is.


class Batches(NamedTuple):
    """Each shard's part of a batch. The first axis of every array here and below is the shard."""

    sizes: np.ndarray  # The number of examples, and of candidate words.
    examples: np.ndarray
    contexts: np.ndarray
    targets: np.ndarray
    offsets: np.ndarray
    words: np.ndarray
    column_of: np.ndarray


class Workspace(NamedTuple):
    activations: Activations
    dactivations: Activations
    output: np.ndarray
    bias: np.ndarray
    logits: np.ndarray
    gradients: Gradients
    touched: np.ndarray
    spare: np.ndarray
    tally: np.ndarray


class Moments(NamedTuple):
    """AdamW's running mean and square, and the gradient, as the three rows of each array."""

    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    projection: np.ndarray
    output_bias: np.ndarray


def allocate(
    network: Network, windows: Windows, sampler: Sampler, batch_size: int, shards: int
) -> tuple[Batches, Workspace, Moments]:
    size = -(-batch_size // shards)
    targets = size * int(np.diff(windows.groups).max(initial=1))
    vocabulary, width = network.output.shape
    words = min(vocabulary, sampler.certain + int(sampler.cumulative.max(initial=0)) + 1 + targets)

    def room(*shape: int, dtype: type = float32) -> np.ndarray:
        return np.zeros((shards, *shape), dtype)

    dense = [network.hidden_weights, network.hidden_bias, network.projection]
    batches = Batches(
        room(16, dtype=int64),
        room(size, dtype=int64),
        room(size, context_span(network), dtype=int32),
        room(targets, dtype=int32),
        room(size + 1, dtype=int64),
        room(words, dtype=int32),
        room(vocabulary, dtype=int32),
    )
    workspace = Workspace(
        room_for_activations(network, shards, size),
        room_for_activations(network, shards, size),
        room(words, width),
        room(words),
        room(size * words),
        Gradients._make(
            room(*shape) for shape in [*(d.shape for d in dense), (words, width), (words,)]
        ),
        room(2, vocabulary, dtype=np.bool_),
        room(max(width, network.table.shape[1])),
        room(16, dtype=np.float64),
    )
    moments = (np.zeros((3, layer.size), float32) for layer in [*dense, network.output_bias])
    return batches, workspace, Moments(*moments)


@kernel
def _draw_batch(
    windows: Windows, start: int, stop: int, total: int, order: uint64, batch: Batches, shard: int
) -> int:
    """Take examples `start` to `stop` of the epoch's order. Return the number of targets."""
    examples, count = batch.examples[shard, : stop - start], 0
    for row in range(len(examples)):
        examples[row] = shuffled(start + row, total, order)
    for row in range(len(examples)):
        first, last = targets_of(windows, examples[row])
        for index in range(first, last):
            batch.targets[shard, count] = windows.targets[index]
            count += 1
        batch.offsets[shard, row + 1] = count
    read_contexts(windows, examples, batch.contexts[shard])
    return count


@section
def _activations_of(activations: Activations, shard: int, size: int) -> Activations:
    x, hidden, query = activations
    return Activations(x[shard][:size], hidden[shard][:size], query[shard][:size])


@section
def _find_gradients(
    network: Network,
    sampler: Sampler,
    dropout: float32,
    key: uint64,
    batch: Batches,
    work: Workspace,
    shard: int,
) -> None:
    size, count = batch.sizes[shard, 0], batch.sizes[shard, 1]
    output, bias = work.output[shard][:count], work.bias[shard][:count]
    for column in range(count):
        word = batch.words[shard, column]
        bias[column] = network.output_bias[word] - sampler.log_chance[word]
        if len(sampler.cumulative):
            copy(network.output[word], output[column])
    if not len(sampler.cumulative):
        output = network.output
    activations = _activations_of(work.activations, shard, size)
    dactivations = _activations_of(work.dactivations, shard, size)
    logits = as_matrix(work.logits[shard], size, count)
    d = work.gradients
    gradients = Gradients(
        d.hidden_weights[shard],
        d.hidden_bias[shard],
        d.projection[shard],
        d.output[shard][:count],
        d.output_bias[shard][:count],
    )
    targets, offsets = batch.targets[shard], batch.offsets[shard]
    next_word.forward(network, batch.contexts[shard][:size], dropout, key, activations)
    next_word.loss(activations.query, output, bias, targets, offsets, logits, work.tally[shard])
    next_word.backward(network, output, dropout, key, activations, logits, dactivations, gradients)


@kernel
def _update_dense(
    values: np.ndarray, parts: np.ndarray, moments: np.ndarray, by: Factors, shard: int, shards: int
) -> None:
    """Update the shard's slice of `values`, by the sum of the rows of `parts`."""
    use_widest_vectors()
    start, stop = len(values) * shard // shards, len(values) * (shard + 1) // shards
    for first in range(start, stop, 2048):  # In pieces that stay in the nearest cache.
        last = min(first + 2048, stop)
        gradient = parts[0][first:last]
        for part in range(1, len(parts)):
            add_scaled(parts[part][first:last], ONE, gradient)
        update(values[first:last], gradient, moments[0][first:last], moments[1][first:last], by)


@kernel
def _update_rows(
    rows: Rows, owner: Owner, frozen: np.ndarray, step: Step, spare: np.ndarray
) -> None:
    by = factors(step, step.weight_decay, as_int64(0), float(MOMENTUM))
    for row in range(owner.shard, len(rows.values), owner.shards):
        if row < len(frozen) and frozen[row]:
            continue
        if row < len(rows.mean):
            update(rows.values[row], rows.gradient[row], rows.mean[row], rows.square[row], by)
        elif owner.touched[row]:
            update_rare_row(rows, row, step, spare)
        owner.touched[row] = False


@kernel
def _add_candidates(
    words: np.ndarray, doutput: np.ndarray, gradient: np.ndarray, owner: Owner
) -> None:
    use_widest_vectors()
    for column in range(len(words)):
        if touch(owner, words[column]):
            add_scaled(doutput[column], ONE, gradient[words[column]])


@section
def _apply_gradients(
    network: Network,
    table: Rows,
    output: Rows,
    moments: Moments,
    frozen: np.ndarray,
    step: Step,
    batch: Batches,
    work: Workspace,
    busy: int,
    shard: int,
) -> None:
    shards, tied, d = len(batch.sizes), len(network.projection) > 0, work.gradients
    inputs = Owner(shard, shards, work.touched[shard][0])
    outputs = inputs if tied else Owner(shard, shards, work.touched[shard][1])
    words = len(network.output_bias)
    for part in range(busy):
        size, count = batch.sizes[part, 0], batch.sizes[part, 1]
        contexts, dx = batch.contexts[part][:size], work.dactivations.x[part]
        embed_backward(contexts, network.pools, dx, table.gradient, inputs)
        _add_candidates(batch.words[part][:count], d.output[part], output.gradient, outputs)
        for column in range(count):
            word = batch.words[part, column]
            if words * shard // shards <= word < words * (shard + 1) // shards:
                moments.output_bias[2, word] += d.output_bias[part, column]
    _update_rows(table, inputs, frozen, step, work.spare[shard])
    if not tied:
        _update_rows(output, outputs, frozen[:0], step, work.spare[shard])
    decayed = factors(step, step.weight_decay, as_int64(0), float(MOMENTUM))
    plain = factors(step, 0.0, as_int64(0), float(MOMENTUM))
    for weights, dweights, state in (
        (network.hidden_weights, d.hidden_weights, moments.hidden_weights),
        (network.projection, d.projection, moments.projection),
    ):
        values, parts = as_matrix(weights, 1, weights.size), as_matrix(dweights, busy, weights.size)
        _update_dense(values[0], parts, state, decayed, shard, shards)
    for bias, dbias, state in (
        (network.hidden_bias, d.hidden_bias[:busy], moments.hidden_bias),
        (network.output_bias, moments.output_bias[2:], moments.output_bias),
    ):
        _update_dense(bias, dbias, state, plain, shard, shards)


@kernel
def run_steps(
    network: Network,
    table: Rows,
    output: Rows,
    moments: Moments,
    windows: Windows,
    total: int,
    sampler: Sampler,
    settings: Settings,
    batch: Batches,
    work: Workspace,
    first_step: int,
    rates: np.ndarray,
    board: np.ndarray,
    thread: int,
) -> None:
    """Take a step for each rate, over `total` examples. Each thread calls this with one board."""
    shards, steps_an_epoch = len(batch.sizes), -(-total // settings.batch_size)
    share = batch.examples.shape[1]
    while True:
        phase, shard = claim(board, thread, 2 * len(rates))
        if phase == 2 * len(rates):
            return
        number = first_step + phase // 2
        start = number % steps_an_epoch * settings.batch_size
        stop = min(start + settings.batch_size, total)
        busy = min(-(-(stop - start) // share), shards)
        if phase % 2:
            step = Step(settings.adaptive, number + 1, rates[phase // 2], settings.weight_decay)
            frozen = settings.frozen
            _apply_gradients(
                network, table, output, moments, frozen, step, batch, work, busy, shard
            )
        elif shard < busy:
            order = random_bits(uint64(settings.seed), number // steps_an_epoch)
            key = random_bits(order, number)
            start += shard * share
            stop = min(start + share, stop)
            targets = batch.targets[shard][
                : _draw_batch(windows, start, stop, total, order, batch, shard)
            ]
            words, columns = batch.words[shard], batch.column_of[shard]
            batch.sizes[shard, 0] = stop - start
            batch.sizes[shard, 1] = choose_candidates(sampler, key, targets, columns, words)
            key = random_bits(key, shard)
            _find_gradients(network, sampler, settings.dropout, key, batch, work, shard)
        finish(board)
