"""The losses that a step can be given. Each has the one method `differentiate`."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from lexloom.nn.softmax import CORRECT, LOSS, LOWEST, SEEN, cross_entropy
from lexloom.runtime.intrinsics import larger, use_widest_vectors
from lexloom.runtime.kernel import kernel
from lexloom.runtime.methods import method
from lexloom.runtime.vector import ONE, ZERO, exp, largest, sigmoid


class CrossEntropy(NamedTuple):
    """Over a softmax, or over a sigmoid for each unit. Targets list the units that should be on."""

    sigmoids: bool
    margin: float32  # The gradient is taken as if the right answer led by this much less.
    gain: float32  # The tally ignores the margin, and scales the logits by this instead.
    scaled: np.ndarray  # Room for those.

    @method
    def differentiate(self, logits: np.ndarray, targets: np.ndarray, tally: np.ndarray) -> None:
        """Tally one example's loss, and turn its logits into their gradient."""
        use_widest_vectors()
        for unit in range(len(logits)):
            self.scaled[unit] = logits[unit] * self.gain
        if self.sigmoids:
            tally_sigmoid_loss(self.scaled, targets, tally)
            for unit in range(len(logits)):
                logits[unit] += self.margin
            for target in targets:
                logits[target] -= self.margin + self.margin
            apply_sigmoid(logits)
            for target in targets:
                logits[target] -= ONE
        else:
            top = largest(self.scaled)
            tally[CORRECT] += self.scaled[targets[0]] == top
            tally[LOSS] += cross_entropy(self.scaled, top, targets)
            tally[SEEN] += 1
            logits[targets[0]] -= self.margin
            cross_entropy(logits, largest(logits), targets)


class Huber(NamedTuple):
    """For one unit, whose target is a number. The tally has the plain squared error."""

    delta: float32  # Past this error, the loss grows only linearly.
    # Predictions are clipped to this range, so to overshoot a target at its end is no error.
    lowest: float32
    highest: float32

    @method
    def differentiate(self, logits: np.ndarray, targets: np.ndarray, tally: np.ndarray) -> None:
        error = min(max(logits[0], self.lowest), self.highest) - targets[0]
        tally[LOSS] += error * error
        tally[SEEN] += 1
        logits[0] = min(max(logits[0] - targets[0], -self.delta), self.delta) if error else ZERO


Loss = CrossEntropy | Huber


@kernel
def apply_sigmoid(logits: np.ndarray) -> None:
    use_widest_vectors()
    for unit in range(len(logits)):
        logits[unit] = sigmoid(logits[unit])


@kernel
def tally_sigmoid_loss(logits: np.ndarray, targets: np.ndarray, tally: np.ndarray) -> None:
    """Of several units, the top one is the answer."""
    use_widest_vectors()
    top, loss = LOWEST, 0.0
    for first in range(0, len(logits), 112):
        # One logarithm serves for a product of this many factors, each at most 2.
        block, product, positive = logits[first : first + 112], ONE, ZERO
        for unit in range(len(block)):
            product *= ONE + exp(-abs(block[unit]))
            positive += larger(block[unit], ZERO)
            top = larger(top, block[unit])
        loss += math.log(product) + float(positive)
    correct = (top > float32(0)) == (len(targets) > 0) and (len(logits) == 1 or not len(targets))
    for target in targets:
        loss -= logits[target]
        correct |= len(logits) > 1 and logits[target] == top
    tally[LOSS] += loss
    tally[CORRECT] += correct
    tally[SEEN] += 1
