"""Independent sigmoid units, and the binary cross-entropy that they are trained with."""

import math

import numpy as np
from numpy import float32

from lexloom.nn.softmax import CORRECT, LOSS, LOWEST, SEEN
from lexloom.runtime.intrinsics import larger, use_widest_vectors
from lexloom.runtime.kernel import kernel
from lexloom.runtime.vector import ONE, ZERO, exp, sigmoid


@kernel
def apply_sigmoid(logits: np.ndarray) -> None:
    use_widest_vectors()
    for unit in range(len(logits)):
        logits[unit] = sigmoid(logits[unit])


@kernel
def tally_sigmoid_loss(logits: np.ndarray, targets: np.ndarray, tally: np.ndarray) -> None:
    """`targets` lists the units that should be on. Of several units, the top one is the answer."""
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
