"""Softmax over one example's logits, and the cross-entropy that it is trained with."""

import math

import numpy as np
from numpy import float32

from lexloom.runtime.intrinsics import larger, use_widest_vectors
from lexloom.runtime.kernel import kernel
from lexloom.runtime.vector import ONE, ZERO, exp

LOWEST = float32(-3e38)
# Places in a tally, which is float64 so that sums over billions of examples stay exact.
LOSS, CORRECT, SEEN = range(3)


@kernel
def add_bias(logits: np.ndarray, bias: np.ndarray) -> float32:
    """Add in place, and return the largest logit."""
    use_widest_vectors()
    top = LOWEST
    for column in range(len(logits)):
        logits[column] += bias[column]
        top = larger(top, logits[column])
    return top


@kernel
def exponentiate(logits: np.ndarray, top: float32) -> float32:
    """Each logit becomes exp(logit - top). Returns their sum."""
    use_widest_vectors()
    total = ZERO
    for column in range(len(logits)):
        logits[column] = exp(logits[column] - top)
        total += logits[column]
    return total


@kernel
def cross_entropy(logits: np.ndarray, top: float32, targets: np.ndarray) -> float:
    """The loss of one example with one or more targets. Its logits become its gradient."""
    use_widest_vectors()
    loss = 0.0
    for target in targets:
        loss += top - logits[target]
    total = exponentiate(logits, top)
    scale = float32(len(targets)) / total
    for column in range(len(logits)):
        logits[column] *= scale
    for target in targets:
        logits[target] -= ONE
    return loss + len(targets) * math.log(total)
