"""Sampled softmax: each step scores its targets and a sample of the other words.

A word is in the sample with a chance that grows with its frequency, and the commonest always are.
Taking the log of that chance off its logit makes the sample stand in for the whole vocabulary.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from lexloom.runtime.kernel import kernel
from lexloom.runtime.randomness import random_share

# Flattens the frequencies, so that rare words are also pushed down now and then.
_POWER = 0.75


class Sampler(NamedTuple):
    certain: int  # The first this many words are in every sample.
    cumulative: np.ndarray  # The other words' chances, summed up.
    log_chance: np.ndarray  # Of being scored in a step, as a sample or as another's target.

    @classmethod
    def of_counts(cls, counts: np.ndarray, samples: int, targets_a_step: float) -> "Sampler":
        """With no more words than samples, the softmax is the full one."""
        if len(counts) <= samples:
            return cls(len(counts), np.zeros(0), np.zeros(len(counts), np.float32))
        weights = (counts + 1.0) ** _POWER
        chance = np.zeros(len(counts))
        for _ in range(20):  # Chances stop at 1, and what they cannot take goes to the others.
            free = chance < 1
            chance[free] = weights[free] * (samples - (~free).sum()) / weights[free].sum()
            chance = np.minimum(chance, 1)
        certain = int(np.argmax(chance < 1))
        absent = (1 - chance) * (1 - counts / counts.sum()) ** targets_a_step
        return cls(certain, chance[certain:].cumsum(), np.log1p(-absent).astype(np.float32))


@kernel
def choose_candidates(
    sampler: Sampler, key: uint64, targets: np.ndarray, column_of: np.ndarray, words: np.ndarray
) -> int:
    """Fill `words` with the step's candidates, and turn `targets` into columns of that list.

    `column_of` has an entry for each word, and may hold anything on entry.
    """
    for word in range(sampler.certain):
        words[word] = column_of[word] = word
    count, cumulative = sampler.certain, sampler.cumulative
    # Marks lie one apart along the summed chances: a word is drawn if a mark falls on its share.
    mark, low = float(random_share(key, 0)), 0
    while low < len(cumulative) and mark < cumulative[-1]:
        high = len(cumulative) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if cumulative[middle] <= mark else (low, middle)
        words[count], column_of[sampler.certain + low] = sampler.certain + low, count
        count, low, mark = count + 1, low + 1, mark + 1
    for index in range(len(targets)):
        word = targets[index]
        if column_of[word] >= count or words[column_of[word]] != word:
            words[count], column_of[word] = word, count
            count += 1
        targets[index] = column_of[word]
    return count
