import unicodedata

import numpy as np
import pytest

from lexloom.text.encoding import encode, encode_all
from lexloom.text.tokenizer import Tokenizer


class Forged(str):
    def encode(self, *_):
        return b"\xff"


@pytest.mark.parametrize("last", ["", "\ud83d", np.str_("sky"), Forged("sky")], ids=range(4))
def test_texts_are_composed_and_lie_end_to_end(last):
    korean = unicodedata.normalize("NFD", "한국")
    data, offsets = encode_all(["", "cafe", "\u0301\0", "e\u0301", korean, last])
    ending = str.encode(last, errors="surrogatepass")
    assert data.tobytes() == "cafe\u0301\0é한국".encode() + ending
    assert offsets.tolist() == [0, 0, 4, 7, 9, 15, 15 + len(ending)]


def test_no_texts_have_one_offset():
    assert [part.tolist() for part in encode_all([])] == [[], [0]]


@pytest.mark.parametrize("first", ["red", "\ud83d"])
@pytest.mark.parametrize("value", [None, 7, 1.5, b"\xf0", bytearray(b"a"), ["a"], {"a": "b"}])
def test_nothing_but_strings_reaches_a_kernel(first, value):
    with pytest.raises(TypeError):
        Tokenizer("unicode", True).split_all([first, value])
    with pytest.raises(TypeError):
        encode(value)
