"""The optimizer's step, split so that each parameter is written by one shard alone."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint32, uint64

from lexloom.nn.optimizers import MOMENTUM, Rows, Step, factors, update, update_rare_row
from lexloom.runtime.intrinsics import use_widest_vectors
from lexloom.runtime.kernel import as_int64, inline, kernel
from lexloom.runtime.vector import ONE, add_scaled

_RUN = 64  # A shard owns this many consecutive rows, which avoids false sharing.


class Owner(NamedTuple):
    """A shard owns every `shards`-th run of a table's rows, and one slice of a dense layer."""

    shard: int
    shards: int


class SparseParameter(NamedTuple):
    """A table, of which a step updates only some rows."""

    rows: Rows
    frozen: np.ndarray  # For each row, whether it stays as it is.
    touched: np.ndarray  # For each shard and row, whether this step has a gradient for it.
    spare: np.ndarray  # A row for each shard.

    @classmethod
    def around(
        cls, values: np.ndarray, steady: int, adaptive: bool, shards: int
    ) -> "SparseParameter":
        count, width = values.shape
        rows, spare = Rows.around(values, steady, adaptive), np.zeros((shards, width), float32)
        return cls(rows, np.zeros(count, np.bool_), np.zeros((shards, count), np.bool_), spare)


class DenseParameter(NamedTuple):
    values: np.ndarray  # Flattened.
    gradients: np.ndarray  # A row for each shard.
    moments: np.ndarray  # AdamW's running mean and square.
    decays: bool

    @classmethod
    def around(cls, values: np.ndarray, gradients: np.ndarray) -> "DenseParameter":
        flat, moments = gradients.reshape(len(gradients), -1), np.zeros((2, values.size), float32)
        return cls(values.reshape(-1), flat, moments, decays=values.ndim > 1)


@inline
def touch(table: SparseParameter, owner: Owner, row: int) -> bool:
    """Note the row if it is the owner's, and say whether it is."""
    owned = uint32(row // _RUN) % uint32(owner.shards) == owner.shard
    table.touched[uint64(owner.shard), uint64(row)] = owned
    return bool(owned)


@kernel
def update_rows(table: SparseParameter, step: Step, owner: Owner) -> None:
    rows, touched = table.rows, table.touched[owner.shard]
    by = factors(step, step.weight_decay, as_int64(0), float(MOMENTUM))
    without_momentum = factors(step, step.weight_decay, as_int64(0), np.float64(0))
    spare = table.spare[owner.shard]
    for first in range(owner.shard * _RUN, len(rows.values), owner.shards * _RUN):
        for row in range(first, min(first + _RUN, len(rows.values))):
            if table.frozen[row]:
                continue
            values, gradient, square = rows.values[row], rows.gradient[row], rows.square[row]
            if row < len(rows.mean):
                update(values, gradient, rows.mean[row], square, by)
            elif touched[row] and rows.last_step[row] == step.number - 1:
                update(values, gradient, spare, square, without_momentum)
                rows.last_step[row] = step.number
            elif touched[row]:
                update_rare_row(rows, row, step, spare)
            touched[row] = False


@kernel
def update_dense(layer: DenseParameter, parts: int, step: Step, owner: Owner) -> None:
    """Update the owner's slice by the sum of the first `parts` shards' gradients."""
    use_widest_vectors()
    by = factors(step, step.weight_decay * layer.decays, as_int64(0), float(MOMENTUM))
    values, mean, square = layer.values, layer.moments[0], layer.moments[1]
    stop = len(values) * (owner.shard + 1) // owner.shards
    for first in range(len(values) * owner.shard // owner.shards, stop, 2048):
        piece = slice(first, min(first + 2048, stop))  # It stays in the L1 cache.
        gradient = layer.gradients[0][piece]
        for part in range(1, parts):
            add_scaled(layer.gradients[part][piece], ONE, gradient)
        update(values[piece], gradient, mean[piece], square[piece], by)
