"""Holds what the steps need between calls, and feeds them shuffled chunks of examples."""

from typing import Any

import numpy as np
from numpy import float32, uint64

from lexloom.models.bag.examples import Examples
from lexloom.models.bag.losses import Loss
from lexloom.models.bag.network import BagNetwork, all_scales
from lexloom.models.bag.steps import StepSettings, Targets, Workspace, run_steps
from lexloom.nn.optimizers import Rows
from lexloom.nn.pooling import folded
from lexloom.runtime.kernel import kernel
from lexloom.runtime.randomness import block_shuffled, random_bits
from lexloom.runtime.spill import BLOCK_ITEMS
from lexloom.runtime.threads import run_pipeline, spans
from lexloom.text.features import Bags
from lexloom.training.checks import check_size
from lexloom.training.run import GradientSettings, Run

# These two hold under the optimizer `auto`.
NEGLIGIBLE_GRADIENT = 0.02  # Skipping smaller ones saves most updates and costs no accuracy.
SLOW_LAYERS = 0.01  # Every text moves the output layer and the bias, so each moves them little.


class Optimizer:
    """Trains a network's layers and bias in place."""

    def __init__(
        self,
        network: BagNetwork,
        loss: Loss,
        examples: Examples,
        targets: Targets,
        descent: GradientSettings,
        run: Run[Any],
    ) -> None:
        (table, output), units, batch = network.layers, len(network.bias), descent.batch_size
        auto, adaptive = descent.optimizer == "auto", descent.optimizer == "adamw"
        self._examples, self._seed, self._spill = examples, run.options.seed, run.spill
        width = len(output) or units
        self._settings = StepSettings(
            batch,
            float32(descent.dropout),
            adaptive,
            descent.weight_decay,
            negligible=float32(NEGLIGIBLE_GRADIENT * auto),
            layer_rate=SLOW_LAYERS if auto else 1.0,
            row_rates=np.empty(len(network.squared_weights), float32),
            scales=np.empty(0, float32),
        )
        self._chunk_length, self._block = examples.chunk_length(), examples.block_length()
        check_size(batch * width)
        work = Workspace(
            places=np.empty(batch, np.int64),
            scales=np.empty(batch, float32),
            dpooled=np.empty((batch, width), float32),
            pooled=np.empty(width, float32),
            logits=np.empty(units, float32),
            output=np.zeros((3, output.size), float32),
            bias=np.zeros((3, units), float32),
            spare=np.zeros(width, float32),
            tallies=np.zeros((2, 3)),
        )
        sums = Rows.around(table.values, 0, adaptive) if adaptive or descent.weight_decay else None
        self._network, self._work = (network.layers, network.bias, loss, sums), (work, targets)
        self.weights = {"rows": table.values, "bias": network.bias}
        self.weights |= {"output": output} if len(output) else {}
        self.state = {"output/moments": work.output, "bias/moments": work.bias}
        self.state |= sums.state("rows") if sums else {}
        self.tally = work.tallies[:1]

    def use_weights(self, network: BagNetwork, frozen: np.ndarray) -> None:
        """Take up the features' weights. The `frozen` rows are never updated."""
        bags, subwords, offsets, _ = self._examples
        # A row is stored times its weight, so that a step on it is times its weight squared.
        self._settings.row_rates[:] = network.squared_weights
        self._settings.row_rates[frozen] = 0
        squares = folded(network.squared_weights[:, None], subwords, offsets)[:, 0]
        whole_words = network._replace(squared_weights=squares)

        def scales(span: tuple[int, int]) -> np.ndarray:
            out = np.empty(span[1] - span[0], float32)
            all_scales(whole_words, bags.between(*span), out)
            return out

        parts = map(scales, spans(len(bags.missing), BLOCK_ITEMS))
        self._settings = self._settings._replace(scales=self._spill.join(parts, float32))

    def take_steps(
        self, chosen: np.ndarray, first_step: int, rates: np.ndarray, threads: int
    ) -> None:
        """A step for each rate, within one epoch over the chosen examples.

        Other threads gather the examples ahead, so their number changes nothing that is learned.
        """
        batch = self._settings.batch_size

        def draw(span: tuple[int, int]) -> tuple[np.ndarray, Bags, int, np.ndarray]:
            step, own = first_step + span[0], rates[slice(*span)]
            epoch, done = divmod(step, -(-len(chosen) // batch))
            order = np.empty(min(len(own) * batch, len(chosen) - done * batch), np.int64)
            keys = np.empty(len(order), uint64)
            _shuffle(chosen, self._block, done * batch, self._seed, epoch, step, batch, order, keys)
            return order, self._examples.gather(order, self._settings.dropout, keys), step, own

        # With no steps, it still compiles.
        calls = spans(len(rates), self._chunk_length // batch + 1) or [(0, 0)]
        fixed = *self._network, self._settings, *self._work
        run_pipeline(draw, lambda drawn: run_steps(*fixed, *drawn), calls, threads)


@kernel
def _shuffle(
    chosen: np.ndarray,
    block: int,
    start: int,
    seed: int,
    epoch: int,
    first_step: int,
    batch_size: int,
    order: np.ndarray,
    keys: np.ndarray,
) -> None:
    """The epoch's examples from the place `start` on, and a random key for each."""
    key = random_bits(uint64(seed), epoch)
    for position in range(len(order)):
        order[position] = block_shuffled(start + position, len(chosen), block, key)
    for position in range(len(order)):
        order[position] = chosen[order[position]]
        step_key = random_bits(~uint64(seed), first_step + position // batch_size)
        keys[position] = random_bits(step_key, order[position])
