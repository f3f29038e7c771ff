import pytest

from lexloom.text.paragraphs import LONG_TEXT, paragraphs


def test_a_text_of_ordinary_length_is_one_piece():
    text = "word " * (LONG_TEXT // 5)
    assert paragraphs(text) == [text]


@pytest.mark.parametrize("unit", ["a few words ", "tabbed\t", "床前明月光。", "x"])
def test_a_long_text_is_cut_between_words_and_loses_nothing(unit):
    pieces = paragraphs(text := unit * 110_000)
    assert "".join(pieces) == text
    assert all(900 < len(piece) <= 1001 and piece[-1] == unit[-1] for piece in pieces[:-1])
