"""Training steps of the classifier's network. One thread takes them all, so no updates race."""

from typing import NamedTuple

import numpy as np
from numpy import float32, float64, uint64

from lexloom.nn.bag_examples import Examples, gather
from lexloom.nn.bag_network import Network, forward
from lexloom.nn.optimizers import MOMENTUM, Rows, Step, factors, update, update_rare_row
from lexloom.nn.pooling import pool_backward
from lexloom.nn.sigmoid import apply_sigmoid, tally_sigmoid_loss
from lexloom.nn.softmax import softmax_loss
from lexloom.runtime.kernel import inline, kernel, whole
from lexloom.runtime.machine import as_matrix, use_widest_vectors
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
    negligible: float32  # An example with a smaller squared gradient is passed over.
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


@kernel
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


@inline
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


@inline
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
            by = factors(slower, decay, whole(0), float64(MOMENTUM))
            update(values, state[2], state[0], state[1], by)


@kernel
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
    """Take a step for each rate, over the `chosen` examples. `learning` is what is updated."""
    use_widest_vectors()
    steps_an_epoch = -(-len(chosen) // settings.batch_size)
    for offset in range(len(rates)):
        number = first_step + offset
        order = random_bits(uint64(settings.seed), number // steps_an_epoch)
        start, size = number % steps_an_epoch * settings.batch_size, 0
        for position in range(start, min(start + settings.batch_size, len(chosen))):
            example = chosen[shuffled(position, len(chosen), order)]
            rows = work.rows[work.ends[size] :]
            rows = rows[
                : gather(examples, example, settings.dropout, random_bits(order, position), rows)
            ]
            scale = examples.scales[example] / (ONE - settings.dropout)
            first, last = examples.target_offsets[example], examples.target_offsets[example + 1]
            dlogits = work.logits[0]
            forward(network, rows, scale, work.pooled, dlogits)
            _loss(network, settings, examples.targets[first:last], work)
            if dot(dlogits, dlogits) < settings.negligible:
                continue
            for unit in range(len(dlogits)):
                dlogits[unit] *= examples.weights[example]
            _backward(network, work, work.dpooled[size])
            work.ends[size + 1], work.scales[size] = work.ends[size] + len(rows), scale
            size += 1
        if size:
            step = Step(settings.adaptive, number + 1, rates[offset], settings.weight_decay)
            _update(network, learning, settings, step, work, size)
