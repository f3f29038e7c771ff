"""The hidden layer in scoring, with no product for each example.

The layer is linear in the table, so a word's product with it is made once for each place where the
word can stand. An example is then a sum of rows, and a decayed pool is a running sum.
P: places, which are the concatenated words and then the pools. H: hidden units.
"""

from typing import NamedTuple

import numpy as np

from lexloom.models.language_model.dense import activate
from lexloom.models.language_model.network import WindowNetwork
from lexloom.models.language_model.scoring.tiles import aligned
from lexloom.models.language_model.windows import Windows
from lexloom.runtime.intrinsics import as_matrix, prefetch, use_widest_vectors
from lexloom.runtime.kernel import kernel, section
from lexloom.runtime.lanes import LANES
from lexloom.runtime.vector import ONE, ZERO, add_scaled, fill

_AHEAD = 4  # Words. Their rows are on their way from memory while this one's are summed.


class Products(NamedTuple):
    """The word at position i has row `rows[i]` of `common` and `rare` together. -1 is none."""

    rows: np.ndarray
    common: np.ndarray  # (words, P * H)
    rare: np.ndarray


class FirstLayer:
    """Keeps the products of the commonest words, in at most `most_bytes`."""

    def __init__(self, network: WindowNetwork, most_bytes: int) -> None:
        self._network, pools, width = network, network.pools, network.table.shape[1]
        by_place = network.hidden_weights.reshape(-1, width, len(network.hidden_bias)).copy()
        by_place[len(by_place) - len(pools) :] *= pools[:, :1, None]  # The nearest word's weight.
        self._weights = by_place.transpose(1, 0, 2).reshape(width, -1)
        self._common = self._products(network.table[: most_bytes // self._weights[0].nbytes])

    def _products(self, vectors: np.ndarray) -> np.ndarray:
        return np.matmul(vectors, self._weights, out=aligned(len(vectors), self._weights.shape[1]))

    def hidden(self, text: Windows, start: int, stop: int) -> np.ndarray:
        """The activations of these examples of running text."""
        network, common = self._network, len(self._common)
        earliest = start - network.pools.shape[1]
        opening = np.full(int(earliest < 0), text.line_end, np.int32)
        words = np.concatenate([opening, text.stream[max(earliest, 0) : stop - 1]])
        rows, outside = words.copy(), np.flatnonzero(words >= common)
        rare, numbers = np.unique(words[outside], return_inverse=True)
        rows[outside] = common + numbers
        products = Products(rows, self._common, self._products(network.table[rare]))
        units = len(network.hidden_bias)
        sums = aligned(len(words) + self._weights.shape[1] // units, units)
        pooled = aligned(len(network.pools), units)
        _sum_rows(network, products, words == text.line_end, pooled, sums)
        return sums[len(words) - (stop - start) : len(words)]


@section
def _of(products: Products, position: int) -> np.ndarray:
    row, common = products.rows[position], len(products.common)
    return products.common[row] if row < common else products.rare[row - common]


@kernel
def _sum_rows(
    network: WindowNetwork,
    products: Products,
    line_ends: np.ndarray,
    pooled: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Row i of `sums` becomes the activations that follow word i.

    A word's products for the concatenated places go, in one run, to its own row and the next few.
    """
    use_widest_vectors()
    rows, pools, units, size = products.rows, network.pools, sums.shape[1], products.rare.shape[1]
    reach, span, line_start = size - pooled.size, pools.shape[1], 0
    for position in range(len(rows)):
        coming = rows[min(position + _AHEAD, len(rows) - 1)] * size
        for offset in range(0, size, LANES):
            prefetch(products.common, coming + offset)
        ahead = as_matrix(sums[position:], 1, reach)[0]
        if line_ends[position] or not position:
            line_start = position
            fill(ahead, ZERO)
            fill(as_matrix(pooled, 1, pooled.size)[0], ZERO)
        else:
            fill(ahead[reach - units :], ZERO)
        if rows[position] >= 0:
            add_scaled(_of(products, position), ONE, ahead)
        for pool in range(len(pools)):
            total, decay, at = pooled[pool], pools[pool, 1] / pools[pool, 0], reach + pool * units
            if position - span >= line_start:
                weight = pools[pool, span - 1] / pools[pool, 0]
                add_scaled(_of(products, position - span)[at:], -weight, total)
            newest = _of(products, position)[at:]
            for unit in range(units):
                total[unit] = decay * total[unit] + newest[unit]
                ahead[unit] += total[unit]
        activate(sums[position : position + 1], network.hidden_bias, network.activation)
