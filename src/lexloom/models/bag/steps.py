"""Training steps: forward, loss, backward, update. One thread takes them, so no updates race."""

from typing import NamedTuple

import numpy as np
from numpy import float32, float64

from lexloom.models.bag.losses import Loss
from lexloom.models.bag.network import Layers, backward, bag_of, forward
from lexloom.nn.optimizers import MOMENTUM, Rows, Step, factors, update, update_rare_row
from lexloom.nn.pooling import pool_backward
from lexloom.runtime.intrinsics import as_matrix, prefetch, use_widest_vectors
from lexloom.runtime.kernel import as_int64, inline, kernel, section
from lexloom.runtime.vector import ONE, ZERO, copy, dot
from lexloom.text.features import Bags


class Targets(NamedTuple):
    """Example i has the targets `values[offsets[i] : offsets[i + 1]]`, as its loss reads them."""

    values: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray
    true: int  # The examples from this one on have pseudo-labels, and stay out of the tally.


class StepSettings(NamedTuple):
    batch_size: int
    dropout: float32
    adaptive: bool
    weight_decay: float
    negligible: float32  # A logit's gradient counts as zero below this.
    layer_rate: float  # Of the output layer and the bias, beside the table's.
    row_rates: np.ndarray  # (F,)
    scales: np.ndarray  # Of each example's pooling.


class Workspace(NamedTuple):
    places: np.ndarray  # In the chunk, of the batch's examples that need an update.
    scales: np.ndarray
    dpooled: np.ndarray  # (batch, D)
    pooled: np.ndarray
    logits: np.ndarray
    # For these two layers, flat: AdamW's averages of the gradient and its square; the gradient.
    output: np.ndarray
    bias: np.ndarray
    spare: np.ndarray  # (D,)
    tallies: np.ndarray  # Of the true labels, and of the others.


@kernel
def run_steps(
    layers: Layers,
    bias: np.ndarray,
    loss: Loss,
    sums: Rows | None,
    settings: StepSettings,
    work: Workspace,
    targets: Targets,
    order: np.ndarray,
    chunk: Bags,
    first_step: int,
    rates: np.ndarray,
) -> None:
    """Take a step for each rate. The chunk has the rows of the examples in `order`."""
    use_widest_vectors()
    logits, doutput = work.logits, as_matrix(work.output[2], len(layers.output), len(bias))
    for offset in range(len(rates)):
        start, size = offset * settings.batch_size, as_int64(0)
        for place in range(start, min(start + settings.batch_size, len(order))):
            _prefetch_targets(targets, settings.scales, order, place)
            example = order[place]
            scale = settings.scales[example] / (ONE - settings.dropout)
            copy(bias, logits)
            forward(layers, bag_of(chunk, place), scale, work.pooled, logits)
            own = targets.values[targets.offsets[example] : targets.offsets[example + 1]]
            loss.differentiate(logits, own, work.tallies[int(example >= targets.true)])
            for unit in range(len(logits)):
                counts = abs(logits[unit]) >= settings.negligible
                logits[unit] *= targets.weights[example] if counts else ZERO
            if settings.negligible and not dot(logits, logits):
                continue
            backward(layers.output, work.pooled, logits, work.bias[2], doutput, work.dpooled[size])
            work.places[size], work.scales[size] = place, scale
            size += 1
        if size:
            number, decay = first_step + offset + 1, settings.weight_decay
            step = Step(settings.adaptive, number, rates[offset], decay)
            _update_rows(layers, sums, settings.row_rates, step, chunk, work, size)
            step = Step(settings.adaptive, number, rates[offset] * settings.layer_rate, decay)
            _update_layer(bias, work.bias, step, 0.0)
            if len(layers.output):
                output = as_matrix(layers.output, 1, layers.output.size)[0]
                _update_layer(output, work.output, step, decay)


@inline
def _update_rows(
    layers: Layers,
    sums: Rows | None,
    rates: np.ndarray,
    step: Step,
    chunk: Bags,
    work: Workspace,
    size: int,
) -> None:
    """Plain steps go straight into the rows. Others need each row's gradient in `sums` first."""
    for index in range(size):
        rows, scale = bag_of(chunk, work.places[index]), work.scales[index]
        if sums is None:
            layers.table.pool_backward(
                rows, rates, scale * float32(-step.rate), work.dpooled[index]
            )
        if sums is not None:
            pool_backward(rows, rates, scale, work.dpooled[index], sums.gradient)
    if sums is not None:
        for place in work.places[:size]:
            for row in bag_of(chunk, place):
                if sums.last_step[row] < step.number and rates[row] > ZERO:
                    update_rare_row(sums, row, step, work.spare)


@inline
def _update_layer(values: np.ndarray, moments: np.ndarray, step: Step, decay: float) -> None:
    by = factors(step, decay, as_int64(0), float64(MOMENTUM))
    update(values, moments[2], moments[0], moments[1], by)


@section
def _prefetch_targets(targets: Targets, scales: np.ndarray, order: np.ndarray, place: int) -> None:
    later = order[min(place + 8, len(order) - 1)]
    prefetch(targets.offsets, later)
    prefetch(scales, later)
    prefetch(targets.weights, later)
    prefetch(targets.values, targets.offsets[order[min(place + 4, len(order) - 1)]])
