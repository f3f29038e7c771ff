import pytest
from dataset_files import refusal, write

from lexloom import LexloomError, read_dataset
from lexloom.datasets.writer import open_output

KINDS = ["gz", "bz2", "xz", "zst"]


def packed(path, text):
    with open_output(path) as file:
        file.write(text.encode())
    return path.read_bytes()


@pytest.mark.parametrize("suffix", KINDS)
def test_joined_streams_are_all_read(tmp_path, suffix):
    path = tmp_path / f"a.txt.{suffix}"
    write(path, packed(path, "red\n" * 50_000) + packed(path, "") + packed(path, "blue\n"))
    assert read_dataset(path).texts == ["red"] * 50_000 + ["blue"]


@pytest.mark.parametrize("padding", [4, 2**17])
def test_xz_streams_may_be_padded(tmp_path, padding):
    path = tmp_path / "a.txt.xz"
    write(path, (packed(path, "red\n") + bytes(padding)) * 2)
    assert read_dataset(path).texts == ["red", "red"]


@pytest.mark.parametrize("suffix", KINDS)
def test_a_cut_or_damaged_later_stream_is_never_passed_over(tmp_path, suffix):
    path = tmp_path / f"a.txt.{suffix}"
    first, second = packed(path, "red\n"), packed(path, "blue\n")
    for size in range(1, len(second)):
        assert "cut short" in refusal(write(path, first + second[:size]))
    for at in range(len(second)):
        damaged = second[:at] + bytes([second[at] ^ 0x41]) + second[at + 1 :]
        try:
            texts = read_dataset(write(path, first + damaged)).texts
        except LexloomError:
            continue
        assert texts == ["red", "blue"]  # The byte was a date, or the like.
