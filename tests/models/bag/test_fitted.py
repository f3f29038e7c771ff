import numpy as np

from lexloom.models.bag.fitted import rounded


def test_rounding_in_place_gives_numpys_float16():
    every = np.arange(0x7BFF, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (every[1:] + every[:-1]) / 2
    values = np.r_[every, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)]
    table = np.c_[values, -values]
    assert np.array_equal(rounded(table.copy()), table.astype(np.float16))


def test_values_beyond_float16_are_left_as_they_are():
    values = np.array([1e6, 0.1], np.float32)
    assert np.array_equal(rounded(values.copy()), values)
