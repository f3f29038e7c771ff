"""Training steps of the classifier's network. One thread takes them all, so no updates race."""

from typing import NamedTuple

import numpy as np
from numpy import float32, float64, int64, uint64

from lexloom.models.classifier.learning.examples import Chunk, LabelledBags
from lexloom.models.classifier.network import BagNetwork, Dense, forward
from lexloom.models.classifier.sigmoid import apply_sigmoid, tally_sigmoid_loss
from lexloom.models.classifier.sparse import SparseEvidence, pool_sparse_backward
from lexloom.nn.optimizers import MOMENTUM, Rows, Step, factors, update, update_rare_row
from lexloom.nn.pooling import pool_backward
from lexloom.nn.softmax import softmax_loss
from lexloom.runtime.intrinsics import as_matrix, prefetch, use_widest_vectors
from lexloom.runtime.kernel import as_int64, inline, kernel, section
from lexloom.runtime.randomness import random_bits, shuffled
from lexloom.runtime.vector import ONE, ZERO, add_scaled, copy, dot


class Settings(NamedTuple):
    seed: int
    batch_size: int
    dropout: float32
    adaptive: bool
    weight_decay: float
    margin: float32  # The loss is taken as if the true labels' logits were this much smaller.
    reported_gain: float32  # Logits are scaled by this for the tally, which ignores the margin.
    negligible: float32  # A logit's gradient counts as zero below this.
    layer_rate: float  # Of the output layer and the bias, beside the table's.
    row_rates: np.ndarray


class Moments(NamedTuple):
    """A small layer's gradient, and AdamW's averages of it and of its square. All are flat."""

    mean: np.ndarray
    square: np.ndarray
    gradient: np.ndarray


class Workspace(NamedTuple):
    places: np.ndarray  # In the chunk, of the batch's examples that need an update.
    scales: np.ndarray
    dpooled: np.ndarray  # (B, width of the rows that learn)
    pooled: np.ndarray
    logits: np.ndarray
    reported: np.ndarray  # The logits as the tally sees them.
    output: Moments
    bias: Moments
    no_bias: np.ndarray
    spare: np.ndarray
    tally: np.ndarray
    spare_tally: np.ndarray


@section
def _loss(network: BagNetwork, settings: Settings, targets: np.ndarray, work: Workspace) -> None:
    """Tally one example's loss, and turn `work.logits` into its gradient."""
    use_widest_vectors()
    logits, reported = work.logits, work.reported
    add_scaled(network.bias, ONE, logits)
    for unit in range(len(logits)):
        reported[unit] = logits[unit] * settings.reported_gain
    if network.independent:
        tally_sigmoid_loss(reported, targets, work.tally)
        for unit in range(len(logits)):
            logits[unit] += settings.margin
        for target in targets:
            logits[target] -= settings.margin + settings.margin
        apply_sigmoid(logits)
        for target in targets:
            logits[target] -= ONE
    else:
        softmax_loss(reported, work.no_bias, targets, work.tally)
        logits[targets[0]] -= settings.margin
        softmax_loss(logits, work.no_bias, targets, work.spare_tally)


@inline
def _backward(dense: Dense | None, work: Workspace, dpooled: np.ndarray) -> None:
    dlogits = work.logits
    add_scaled(dlogits, ONE, work.bias.gradient)
    if dense is None:
        copy(dlogits, dpooled)
    if dense is not None:
        doutput = as_matrix(work.output.gradient, len(dense.output), len(dlogits))
        for column in range(len(dense.output)):
            add_scaled(dlogits, work.pooled[column], doutput[column])
            dpooled[column] = dot(dense.output[column], dlogits)


@section
def _rows_at(chunk: Chunk, place: int) -> np.ndarray:
    return chunk.rows[chunk.offsets[place] : chunk.offsets[place + 1]]


@inline
def _update_rows(
    table: np.ndarray | None,
    sparse: SparseEvidence | None,
    sums: Rows | None,
    rates: np.ndarray,
    step: Step,
    chunk: Chunk,
    work: Workspace,
    size: int,
) -> None:
    """Plain steps go straight into the rows. Others need each row's gradient in `sums` first."""
    for index in range(size):
        rows, scale = _rows_at(chunk, work.places[index]), work.scales[index]
        dpooled, down = work.dpooled[index], scale * float32(-step.rate)
        if table is not None:
            pool_backward(rows, rates, down, dpooled, table)
        if sparse is not None:
            pool_sparse_backward(rows, rates, down, dpooled, sparse)
        if sums is not None:
            pool_backward(rows, rates, scale, dpooled, sums.gradient)
    if sums is not None:
        for place in work.places[:size]:
            for row in _rows_at(chunk, place):
                if sums.last_step[row] < step.number and rates[row] > ZERO:
                    update_rare_row(sums, row, step, work.spare)


@inline
def _update_layer(
    values: np.ndarray, moments: Moments, step: Step, rate: float, decay: float
) -> None:
    slower = Step(step.adaptive, step.number, step.rate * rate, decay)
    by = factors(slower, decay, as_int64(0), float64(MOMENTUM))
    update(values, moments.gradient, moments.mean, moments.square, by)


def visiting_order(
    chosen: np.ndarray, settings: Settings, first_step: int, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """The examples of these steps, and a random key for each.

    The steps lie within one epoch over the `chosen` examples.
    """
    epoch, step = divmod(first_step, -(-len(chosen) // settings.batch_size))
    start = step * settings.batch_size
    order = np.empty(min(steps * settings.batch_size, len(chosen) - start), int64)
    keys = np.empty(len(order), uint64)
    _shuffle(chosen, start, settings.seed, epoch, first_step, settings.batch_size, order, keys)
    return order, keys


@kernel
def _shuffle(
    chosen: np.ndarray,
    start: int,
    seed: int,
    epoch: int,
    first_step: int,
    batch_size: int,
    order: np.ndarray,
    keys: np.ndarray,
) -> None:
    key = random_bits(uint64(seed), epoch)
    for position in range(len(order)):
        order[position] = shuffled(start + position, len(chosen), key)
    for position in range(len(order)):
        order[position] = chosen[order[position]]
        step_key = random_bits(~uint64(seed), first_step + position // batch_size)
        keys[position] = random_bits(step_key, order[position])


@section
def _prefetch_targets(examples: LabelledBags, order: np.ndarray, position: int) -> None:
    later = order[min(position + 8, len(order) - 1)]
    prefetch(examples.target_offsets, later)
    prefetch(examples.scales, later)
    prefetch(examples.weights, later)
    prefetch(examples.targets, examples.target_offsets[order[min(position + 4, len(order) - 1)]])


@kernel
def run_steps(
    network: BagNetwork,
    dense: Dense | None,
    table: np.ndarray | None,
    sums: Rows | None,
    examples: LabelledBags,
    chunk: Chunk,
    settings: Settings,
    work: Workspace,
    first_step: int,
    rates: np.ndarray,
) -> None:
    """Take a step for each rate. `dense` is the network's, and plain steps go into `table`."""
    use_widest_vectors()
    for offset in range(len(rates)):
        start, size = offset * settings.batch_size, 0
        for position in range(start, min(start + settings.batch_size, len(chunk.order))):
            _prefetch_targets(examples, chunk.order, position)
            example, rows = chunk.order[position], _rows_at(chunk, position)
            scale = examples.scales[example] / (ONE - settings.dropout)
            first, last = examples.target_offsets[example], examples.target_offsets[example + 1]
            dlogits = work.logits
            forward(network.evidence, network.sparse, dense, rows, scale, work.pooled, dlogits)
            _loss(network, settings, examples.targets[first:last], work)
            for unit in range(len(dlogits)):
                counts = abs(dlogits[unit]) >= settings.negligible
                dlogits[unit] *= examples.weights[example] if counts else ZERO
            if settings.negligible and not dot(dlogits, dlogits):
                continue
            _backward(dense, work, work.dpooled[size])
            work.places[size], work.scales[size] = position, scale
            size += 1
        if size:
            number = first_step + offset + 1
            step = Step(settings.adaptive, number, rates[offset], settings.weight_decay)
            _update_rows(table, network.sparse, sums, settings.row_rates, step, chunk, work, size)
            _update_layer(network.bias, work.bias, step, settings.layer_rate, 0.0)
            if dense is not None:
                output = as_matrix(dense.output, 1, dense.output.size)[0]
                _update_layer(output, work.output, step, settings.layer_rate, step.weight_decay)
