import numpy as np
import pytest

from lexloom import LexloomError
from lexloom.vectors.formats.print import printed_rows


def test_numbers_of_every_size_read_back_bit_for_bit():
    drawn = np.random.default_rng(0).integers(0, 2**32, 100_000, np.uint32).view(np.float32)
    powers = np.append(10.0 ** np.arange(-45, 39), 2.0 ** np.arange(-149, 128)).astype(np.float32)
    beside = [np.nextafter(powers, np.float32(end)) for end in (0, np.inf)]
    ends = np.float32([0, -0.0, np.finfo(np.float32).max])
    numbers = np.concatenate([drawn[np.isfinite(drawn)], powers, *beside, ends])
    read = np.float32([float(row) for row in printed_rows(numbers[:, None], " ")])
    assert read.tobytes() == numbers.tobytes()


def test_numbers_are_short_and_never_look_like_integers():
    rows = np.float32([[0.1, -2, 1500], [0.00025, 1e-7, -3.5e20]])
    assert list(printed_rows(rows, "\t")) == [b"0.1\t-2.0\t1500.0", b"0.00025\t1e-07\t-3.5e+20"]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_number_that_is_not_finite_is_refused(value):
    with pytest.raises(LexloomError, match="NaN or infinity"):
        list(printed_rows(np.float32([[value]]), " "))
