import numpy as np
import pytest

from lexloom.text.index import build_slots, find_all

NUMBERS = np.arange(4000, dtype=np.uint64)
KEYS = {
    "small": NUMBERS,
    "largest": ~NUMBERS,
    "upper bits": NUMBERS << np.uint64(52),
    "middle bits": NUMBERS << np.uint64(28),
    "random": np.random.default_rng(0).integers(2**64, size=4000, dtype=np.uint64),
}


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize("added", [0, 1, 5, 2000])
def test_a_key_is_found_under_its_id_if_and_only_if_it_was_added(keys, added):
    ids = np.empty(len(keys), np.int32)
    find_all(build_slots(keys[:added]), keys, ids)
    assert ids.tolist() == [*range(added), *[-1] * (len(keys) - added)]
