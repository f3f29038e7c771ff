"""Training steps of the next-word network, split over threads.

A step has two phases. First each shard runs its part of the batch forward and backward. Then each
shard gathers all gradients for its part of the parameters, in a fixed order, and updates them.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, int64, uint64

from lexloom.models.language_model.network import (
    Activations,
    Gradients,
    WindowNetwork,
    backward,
    forward,
    room_for_activations,
)
from lexloom.models.language_model.output import (
    OutputWork,
    add_output_gradients,
    output_loss,
    room_for_output,
)
from lexloom.models.language_model.updates import (
    DenseParameter,
    Owner,
    SparseParameter,
    update_dense,
    update_rows,
)
from lexloom.models.language_model.windows import (
    Targets,
    Windows,
    embed_backward,
    embed_classes_backward,
    read_contexts,
    read_targets,
)
from lexloom.nn.optimizers import Step
from lexloom.runtime.intrinsics import index_each
from lexloom.runtime.kernel import as_int64, inline, kernel, section
from lexloom.runtime.phases import claim, finish
from lexloom.runtime.randomness import BLOCK_IDS, block_shuffled, random_bits


class StepSettings(NamedTuple):
    seed: int
    batch_size: int
    dropout: float32
    sparsity: float32
    adaptive: bool
    weight_decay: float


class Workspace(NamedTuple):
    """Each shard's part of a batch. The first axis of every array is the shard."""

    examples: np.ndarray
    contexts: np.ndarray
    targets: Targets
    activations: Activations
    dactivations: Activations
    gradients: Gradients
    output: OutputWork
    tally: np.ndarray


class Training(NamedTuple):
    network: WindowNetwork
    windows: Windows
    settings: StepSettings
    table: SparseParameter
    output: SparseParameter  # The table again, if the network is tied.
    dense: tuple[DenseParameter, ...]
    work: Workspace


def allocate(network: WindowNetwork, windows: Windows, batch_size: int, shards: int) -> Workspace:
    size = -(-batch_size // shards)
    targets = size * int(np.diff(windows.groups).max())
    layers = (getattr(network, name) for name in Gradients._fields)
    return Workspace(
        np.zeros((shards, size), int64),
        np.zeros((shards, size, network.pools.shape[1]), int32),
        Targets(np.zeros((shards, targets), int32), np.zeros((shards, size + 1), int64)),
        room_for_activations(network, shards, size),
        room_for_activations(network, shards, size),
        Gradients._make(np.zeros((shards, *layer.shape), float32) for layer in layers),
        room_for_output(network, shards, size, targets),
        np.zeros((shards, 16)),  # Wide enough that no two shards share a cache line.
    )


@inline
def _part(training: Training, number: int, shard: int) -> tuple[int, int]:
    """Where in its epoch's order a shard's part of step `number` starts, and its size."""
    total, batch_size = training.windows.size, training.settings.batch_size
    first, share = number % -(-total // batch_size) * batch_size, training.work.examples.shape[1]
    start = first + shard * share
    return start, min(share, min(first + batch_size, total) - start)


@section
def _find_gradients(training: Training, number: int, shard: int) -> None:
    network, windows, settings = training.network, training.windows, training.settings
    start, size = _part(training, number, shard)
    if size <= 0:
        return
    order = random_bits(uint64(settings.seed), number // -(-windows.size // settings.batch_size))
    work = index_each(training.work, shard)
    examples, contexts = work.examples[:size], work.contexts[:size]
    for row in range(size):
        examples[row] = block_shuffled(start + row, windows.size, as_int64(BLOCK_IDS), order)
    read_targets(windows, examples, work.targets)
    read_contexts(windows, examples, contexts)

    values = index_each(work.activations, slice(0, size))
    dvalues = index_each(work.dactivations, slice(0, size))
    key = random_bits(random_bits(order, number), shard)
    forward(network, contexts, settings.dropout, key, values)
    output_loss(network, values.query, work.targets, work.output, dvalues.query, work.tally)
    backward(network, settings.dropout, settings.sparsity, key, values, dvalues, work.gradients)
    if network.shared:
        of_word, drows = network.classes.of_word, work.output.dclasses.rows
        embed_classes_backward(of_word, contexts, network.pools, dvalues.x, drows)


@section
def _apply_gradients(training: Training, number: int, rate: float, shard: int) -> None:
    settings, table, output = training.settings, training.table, training.output
    owner, busy = Owner(shard, len(training.work.tally)), as_int64(0)
    for part in range(owner.shards):
        size, work = _part(training, number, part)[1], index_each(training.work, part)
        if size <= 0:  # An epoch's last batch may be short.
            break
        contexts, dx = work.contexts[:size], work.dactivations.x
        embed_backward(contexts, training.network.pools, dx, table, owner)
        add_output_gradients(training.network, work.output, output, owner)
        busy += 1
    step = Step(settings.adaptive, number + 1, rate, settings.weight_decay)
    update_rows(table, step, owner)
    if not training.network.tied:
        update_rows(output, step, owner)
    for layer in training.dense:
        update_dense(layer, busy, step, owner)


@kernel
def run_steps(
    training: Training, first_step: int, rates: np.ndarray, board: np.ndarray, thread: int
) -> None:
    """Take a step for each rate. Each thread calls this with the same board."""
    while True:
        phase, shard = claim(board, thread, 2 * len(rates))
        if phase == 2 * len(rates):
            return
        if phase % 2:
            _apply_gradients(training, first_step + phase // 2, rates[phase // 2], shard)
        else:
            _find_gradients(training, first_step + phase // 2, shard)
        finish(board)
