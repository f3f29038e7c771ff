import numpy as np
import pytest
from reference import random_bits

from lexloom.models.language_model.dense import drop
from lexloom.runtime.randomness import BUFFER_BLOCKS, block_shuffled, shuffled


def order(length, seed):
    key = np.uint64(random_bits(seed, 0))
    return [shuffled(position, length, key) for position in range(length)]


@pytest.mark.parametrize("length", [*range(1, 10), 31, 32, 33, 1000, 4097])
def test_the_shuffle_is_a_permutation(length):
    for seed in range(3):
        assert sorted(order(length, seed)) == list(range(length))


def test_the_key_alone_decides_the_order():
    assert order(100, 1) == order(100, 1) != order(100, 2)


def test_the_shuffle_stays_in_range_past_32_bits():
    length = 2**40 + 3
    items = {shuffled(length - 1 - back, length, np.uint64(5)) for back in range(500)}
    assert len(items) == 500
    assert 0 <= min(items) < 2**36 < 2**39 < max(items) < length


def test_sorted_data_is_mixed_into_every_batch():
    second_half = np.reshape(order(6400, 0), (100, 64)) >= 3200
    assert second_half.mean(axis=1).std() == pytest.approx(0.5 / 8, rel=0.3)


def test_any_item_can_come_first():
    firsts = [shuffled(0, 10, np.uint64(random_bits(0, epoch))) for epoch in range(5000)]
    assert np.bincount(firsts) == pytest.approx([500] * 10, rel=0.25)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_dropout_hides_its_share_independently_and_keeps_the_mean(share):
    first, second = np.ones((2, 300, 200), np.float32)
    drop(first, np.float32(share), np.uint64(random_bits(0, 0)))
    drop(second, np.float32(share), np.uint64(random_bits(0, 1)))
    assert (first == 0).mean() == pytest.approx(share, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.05)
    for other in (second, np.roll(first, 1, axis=0), np.roll(first, 1, axis=1)):
        assert ((first == 0) & (other == 0)).mean() == pytest.approx(share**2, abs=0.01)


def block_order(length, block, seed=0):
    key = np.uint64(random_bits(seed, 0))
    return [block_shuffled(position, length, block, key) for position in range(length)]


@pytest.mark.parametrize("block", [1, 3, 8])
@pytest.mark.parametrize(("buffers", "more"), [(0, 1), (1, 0), (1, 1), (2, -1), (2, 0), (5, 7)])
def test_the_block_shuffle_is_a_permutation_and_the_plain_one_within_a_buffer(block, buffers, more):
    length = buffers * block * BUFFER_BLOCKS + more
    assert sorted(items := block_order(length, block)) == list(range(length))
    assert (items == order(length, 0)) == (length <= block * BUFFER_BLOCKS)


def test_a_buffer_reads_few_blocks_from_all_over_sorted_data():
    length = 5 * (8 * BUFFER_BLOCKS - 3)  # So buffers end within blocks.
    for buffer in np.reshape(block_order(length, 8), (5, -1)):
        assert len(set(buffer // 8)) <= BUFFER_BLOCKS + 2
        assert (buffer[:500] < length / 2).mean() == pytest.approx(0.5, abs=0.1)
