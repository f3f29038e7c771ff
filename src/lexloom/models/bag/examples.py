"""Training examples, and the chunks of them that steps read."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from lexloom.models.bag.network import bag_of
from lexloom.runtime.intrinsics import BLOCK, copy_block, prefetch
from lexloom.runtime.kernel import kernel, section
from lexloom.runtime.randomness import BLOCK_IDS, BUFFER_BLOCKS, random_bits, random_share
from lexloom.runtime.spill import BLOCK_ITEMS, Spill, blocks
from lexloom.runtime.threads import spans
from lexloom.runtime.vector import ZERO, copy
from lexloom.text.features import Bags, Features
from lexloom.text.ragged import pick

_CHUNK_ROWS = 2**17
_CHUNK_EXAMPLES = 2000  # Few enough that Ctrl-C need not wait, however many labels there are.


class Examples(NamedTuple):
    """In training a word's subwords have rows of their own, which its row brings along."""

    bags: Bags
    subwords: np.ndarray
    subword_offsets: np.ndarray
    sizes: np.ndarray  # Each example's rows, with its words' subwords.

    @classmethod
    def of(cls, bags: Bags, features: Features, spill: Spill) -> "Examples":
        subwords = features.subwords_of(features.vocabulary.spellings)

        def sizes(span: tuple[int, int]) -> np.ndarray:
            part = cls(own := bags.between(*span), *subwords, np.diff(own.offsets))
            if len(part.subwords):
                _count_subwords(part)
            return part.sizes

        parts = map(sizes, spans(len(bags.missing), BLOCK_ITEMS))
        return cls(bags, *subwords, spill.join(parts, int))

    def select(self, chosen: np.ndarray) -> "Examples":
        rows, offsets, known_words, missing = self.bags
        bags = Bags(*pick(rows, offsets, chosen), known_words[chosen], missing[chosen])
        return self._replace(bags=bags, sizes=self.sizes[chosen])

    def chunk_length(self) -> int:
        """Examples enough to outweigh a call, whose rows still fit in cache."""
        return int(min(_CHUNK_ROWS / (self.sizes.mean() + 1) + 1, _CHUNK_EXAMPLES))

    def block_length(self) -> int:
        """Examples that are read from a disk together. Empty ones take room in other arrays."""
        return int(BLOCK_IDS // max(len(self.bags.rows) / len(self.sizes), 32)) or 1

    def buffers(self, chosen: np.ndarray) -> Iterator[np.ndarray]:
        """The chosen examples, in runs that can be read in any order without thrashing."""
        return blocks(chosen, self.block_length() * BUFFER_BLOCKS)

    def gather(
        self, order: np.ndarray, dropout: float32 = ZERO, keys: np.ndarray | None = None
    ) -> Bags:
        """These examples with their subwords, less what dropout hides by each one's random key."""
        rows = np.empty(self.sizes[order].sum() + BLOCK, np.int32)
        offsets = np.zeros(len(order) + 1, np.int64)
        chunk = Bags(rows, offsets, self.bags.known_words[order], self.bags.missing[order])
        _gather(self, order, dropout, offsets.view(uint64) if keys is None else keys, chunk)
        return chunk


@kernel
def _count_subwords(examples: Examples) -> None:
    starts = examples.subword_offsets
    for example in range(len(examples.sizes)):
        for row in bag_of(examples.bags, example):
            if row < len(starts) - 1:
                examples.sizes[example] += starts[row + 1] - starts[row]


@kernel
def _gather(
    examples: Examples, order: np.ndarray, dropout: float32, keys: np.ndarray, chunk: Bags
) -> None:
    """Subwords are copied a BLOCK at a time, so both arrays have that much room to spare."""
    words = len(examples.subword_offsets) - 1
    for position, example in enumerate(order):
        _prefetch_examples(examples, order, position)
        bag, out = bag_of(examples.bags, example), chunk.rows[chunk.offsets[position] :]
        count, key = len(bag), keys[position]
        copy(bag, out[:count])
        for row in bag if len(examples.subwords) else bag[:0]:
            if row < words:
                start = examples.subword_offsets[uint64(row)]
                size = examples.subword_offsets[uint64(row + 1)] - start
                for offset in range(0, size, BLOCK):
                    copy_block(examples.subwords, start + offset, out, count + offset)
                count += size
        # Drawing the few rows to hide is quicker than a draw for each row.
        hidden = min(int(float32(count) * dropout + random_share(key, 0)), count) if dropout else 0
        for draw in range(hidden):
            place = (random_bits(key, draw) >> uint64(32)) * uint64(count) >> uint64(32)
            count -= 1
            out[place] = out[uint64(count)]
        chunk.offsets[position + 1] = chunk.offsets[position] + count


@section
def _prefetch_examples(examples: Examples, order: np.ndarray, position: int) -> None:
    """Start fetching what the next examples need: the processor cannot foresee a shuffle."""
    bags, last, words = examples.bags, len(order) - 1, len(examples.subword_offsets) - 1
    prefetch(bags.offsets, order[min(position + 8, last)])
    for ahead in range(0, 64, 16):
        prefetch(bags.rows, bags.offsets[order[min(position + 4, last)]] + ahead)
    if len(examples.subwords):
        for row in bag_of(bags, order[min(position + 1, last)]):
            prefetch(examples.subwords, examples.subword_offsets[uint64(min(row, words))])
