import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lexloom import LanguageModel, LexloomError
from lexloom.datasets.windows import is_windows_path, read_windows

INPUTS, TARGETS = np.array([[0, 1], [1, 2], [2, 0]]), np.array([2, 0, 1])


@pytest.fixture
def path(tmp_path):
    np.save(tmp_path / "train_inputs.npy", INPUTS)
    np.save(tmp_path / "train_targets.npy", TARGETS)
    np.save(tmp_path / "vocab.npy", ["a", "b", "café"])
    return tmp_path / "train_inputs.npy"


def test_the_inputs_file_brings_its_targets_and_vocabulary(path):
    inputs, targets, vocab = read_windows(path)
    assert_array_equal(inputs, INPUTS)
    assert_array_equal(targets, TARGETS)
    assert vocab.tolist() == ["a", "b", "café"]
    assert is_windows_path(path) and not is_windows_path("inputs.txt")


def test_other_byte_orders_layouts_and_byte_strings_train_the_same(path):
    expected = LanguageModel(epochs=1).fit_windows(*read_windows(path))
    np.save(path, np.asfortranarray(INPUTS.astype(">u2")))
    np.save(path.with_name("train_targets.npy"), TARGETS[:, None].astype(np.int8))
    np.save(path.with_name("vocab.npy"), [b"a", b"b", "café".encode()])
    assert LanguageModel(epochs=1).fit_windows(*read_windows(path)).suggest("a b") == (
        expected.suggest("a b")
    )


def test_another_file_of_the_three_is_refused_with_the_right_name(path):
    with pytest.raises(LexloomError, match=r"_inputs\.npy"):
        read_windows(path.with_name("vocab.npy"))


@pytest.mark.parametrize("name", ["train_inputs.npy", "train_targets.npy", "vocab.npy"])
def test_a_missing_file_is_named(path, name):
    path.with_name(name).unlink()
    with pytest.raises(LexloomError, match=name):
        read_windows(path)


def test_a_file_cut_short_anywhere_is_refused(path):
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(LexloomError, match="train_inputs"):
            read_windows(path)


def test_a_claim_of_2_to_the_40_rows_is_refused(path):
    with path.open("wb") as file:
        header = {"descr": "<i8", "fortran_order": False, "shape": (2**40, 3)}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(bytes(48))
    with pytest.raises(LexloomError, match="train_inputs"):
        read_windows(path)


def test_a_pickled_array_is_never_opened(path):
    np.save(path.with_name("vocab.npy"), np.array(["a", "b", "c"], object))
    with pytest.raises(LexloomError, match=r"vocab\.npy is not"):
        read_windows(path)
