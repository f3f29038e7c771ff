"""Training steps of the classifier's network. One thread takes them all, so no updates race."""

from typing import NamedTuple

import numpy as np
from numpy import float32, float64, int64, uint64

from lexloom.models.classifier.examples import Examples, gather, prefetch_examples
from lexloom.models.classifier.network import Network, forward
from lexloom.models.classifier.sigmoid import apply_sigmoid, tally_sigmoid_loss
from lexloom.nn.optimizers import MOMENTUM, Rows, Step, factors, update, update_rare_row
from lexloom.nn.pooling import pool_backward
from lexloom.nn.softmax import softmax_loss
from lexloom.runtime.intrinsics import as_matrix, use_widest_vectors
from lexloom.runtime.kernel import as_int64, kernel, section
from lexloom.runtime.randomness import random_bits, shuffled
from lexloom.runtime.vector import ONE, ZERO, add_scaled, copy, dot


class Settings(NamedTuple):
    seed: int
    batch_size: int
    dropout: float32
    adaptive: bool
    weight_decay: float
    margin: float32  # How far the true labels' logits must lead before the loss lets go.
    reported_gain: float32  # Logits are scaled by this for the tally, which ignores the margin.
    negligible: float32  # A logit's gradient counts as zero below this.
    output_rate: float  # Of the output layer and the bias, beside the table's.
    bias_rate: float
    row_rates: np.ndarray


class Workspace(NamedTuple):
    rows: np.ndarray  # Those of the batch's examples that need an update, end to end.
    ends: np.ndarray
    scales: np.ndarray
    dpooled: np.ndarray  # (B, width of the rows that learn)
    pooled: np.ndarray
    logits: np.ndarray  # (2, K): for training, and for the tally
    output: np.ndarray  # (3, D * K): AdamW's mean and square, and the gradient
    bias: np.ndarray  # (3, K)
    no_bias: np.ndarray
    spare: np.ndarray
    tally: np.ndarray
    spare_tally: np.ndarray


@section
def _loss(network: Network, settings: Settings, targets: np.ndarray, work: Workspace) -> None:
    """Tally one example's loss, and turn `work.logits[0]` into its gradient."""
    use_widest_vectors()
    logits, reported = work.logits[0], work.logits[1]
    add_scaled(network.bias, ONE, logits)
    for unit in range(len(logits)):
        reported[unit] = logits[unit] * settings.reported_gain
    if network.independent:
        tally_sigmoid_loss(reported, targets, work.tally[0])
        for unit in range(len(logits)):
            logits[unit] += settings.margin
        for target in targets:
            logits[target] -= settings.margin + settings.margin
        apply_sigmoid(logits)
        for target in targets:
            logits[target] -= ONE
    else:
        softmax_loss(reported, work.no_bias, targets, work.tally[0])
        logits[targets[0]] -= settings.margin
        softmax_loss(logits, work.no_bias, targets, work.spare_tally)


@section
def _backward(network: Network, work: Workspace, dpooled: np.ndarray) -> None:
    dlogits = work.logits[0]
    add_scaled(dlogits, ONE, work.bias[2])
    doutput = as_matrix(work.output[2], len(network.output), len(dlogits))
    for column in range(len(network.output)):
        add_scaled(dlogits, work.pooled[column], doutput[column])
    if len(network.evidence):
        copy(dlogits, dpooled)
    else:
        for column in range(len(network.output)):
            dpooled[column] = dot(network.output[column], dlogits)


@section
def _update(
    network: Network, learning: Rows, settings: Settings, step: Step, work: Workspace, size: int
) -> None:
    # Plain steps go straight into the rows. Others need each row's gradient summed up first.
    direct = not len(learning.gradient)
    for index in range(size):
        rows, scale = work.rows[work.ends[index] : work.ends[index + 1]], work.scales[index]
        scale *= float32(-step.rate) if direct else ONE
        out = learning.values if direct else learning.gradient
        pool_backward(rows, settings.row_rates, scale, work.dpooled[index], out)
    if not direct:
        for row in work.rows[: work.ends[size]]:
            if learning.last_step[row] < step.number and settings.row_rates[row] > ZERO:
                update_rare_row(learning, row, step, work.spare)
    for values, state, rate, decay in (
        (
            as_matrix(network.output, 1, network.output.size)[0],
            work.output,
            settings.output_rate,
            step.weight_decay,
        ),
        (network.bias, work.bias, settings.bias_rate, 0.0),
    ):
        if len(values):
            slower = Step(step.adaptive, step.number, step.rate * rate, decay)
            by = factors(slower, decay, as_int64(0), float64(MOMENTUM))
            update(values, state[2], state[0], state[1], by)


def run_steps(
    network: Network,
    learning: Rows,
    examples: Examples,
    chosen: np.ndarray,
    settings: Settings,
    work: Workspace,
    first_step: int,
    rates: np.ndarray,
) -> None:
    """Take a step for each rate, within one epoch over the `chosen` examples.

    `learning` is the table that is updated.
    """
    epoch, step = divmod(first_step, -(-len(chosen) // settings.batch_size))
    start = step * settings.batch_size
    order = np.empty(min(len(rates) * settings.batch_size, len(chosen) - start), int64)
    _shuffle(chosen, start, settings.seed, epoch, order)
    _run_steps(network, learning, examples, order, settings, work, first_step, rates)


@kernel
def _shuffle(chosen: np.ndarray, start: int, seed: int, epoch: int, order: np.ndarray) -> None:
    key = random_bits(uint64(seed), epoch)
    for position in range(len(order)):
        order[position] = shuffled(start + position, len(chosen), key)
    for position in range(len(order)):
        order[position] = chosen[order[position]]


@kernel
def _run_steps(
    network: Network,
    learning: Rows,
    examples: Examples,
    order: np.ndarray,
    settings: Settings,
    work: Workspace,
    first_step: int,
    rates: np.ndarray,
) -> None:
    use_widest_vectors()
    for offset in range(len(rates)):
        key = random_bits(~uint64(settings.seed), first_step + offset)
        start, size = offset * settings.batch_size, 0
        for position in range(start, min(start + settings.batch_size, len(order))):
            prefetch_examples(examples, order, position)
            example, rows = order[position], work.rows[work.ends[size] :]
            count = gather(examples, example, settings.dropout, random_bits(key, example), rows)
            scale = examples.scales[example] / (ONE - settings.dropout)
            first, last = examples.target_offsets[example], examples.target_offsets[example + 1]
            dlogits = work.logits[0]
            forward(network, rows[:count], scale, work.pooled, dlogits)
            _loss(network, settings, examples.targets[first:last], work)
            for unit in range(len(dlogits)):
                counts = abs(dlogits[unit]) >= settings.negligible
                dlogits[unit] *= examples.weights[example] if counts else ZERO
            if settings.negligible and not dot(dlogits, dlogits):
                continue
            _backward(network, work, work.dpooled[size])
            work.ends[size + 1], work.scales[size] = work.ends[size] + count, scale
            size += 1
        if size:
            number = first_step + offset + 1
            step = Step(settings.adaptive, number, rates[offset], settings.weight_decay)
            _update(network, learning, settings, step, work, size)
