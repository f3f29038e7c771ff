from types import SimpleNamespace

import pytest

from lexloom.text.tokenizer import Tokenizer
from lexloom.viz.report.sample import Row, take_sample
from lexloom.viz.report.shading import excerpt, pieces_of, with_attributions, with_scores

MODEL = SimpleNamespace(tokenize=Tokenizer("unicode", True).split)


@pytest.mark.parametrize(
    "text", ["Don’t  STOP, (ever)!", "这个很好，OK", "cafe\u0301 a\u00adb", ""]
)
def test_pieces_are_the_models_tokens(text):
    assert [piece.token for piece in pieces_of(MODEL, text)] == MODEL.tokenize(text)


@pytest.mark.parametrize("text", ["Don’t STOP, (ever)!", "这个很好，OK"])
def test_pieces_keep_case_and_spacing(text):
    words = excerpt(pieces_of(MODEL, text))["words"]
    assert "".join(" " * word["spaced"] + word["text"] for word in words) == text


def test_an_attribution_is_divided_among_its_words_and_their_repeats():
    pieces = with_attributions(
        pieces_of(MODEL, "not good, good"), [("good", 2), ("not good", -6)], 2
    )
    assert [piece.value for piece in pieces] == [-3, -2, 0, 1]


def test_a_phrase_written_without_spaces_is_shaded():
    pieces = with_attributions(
        pieces_of(MODEL, "不好吃"), [("不好吃", 3), ("不好", 4), ("吃", 1)], 3
    )
    assert [piece.value for piece in pieces] == [3, 3, 2]


def test_the_shading_adds_up_to_the_explanation(topic_model):
    text = "Rain, rainy rain and the cheeses"
    shares = topic_model.explain(text)
    shaded = sum(piece.value for piece in with_attributions(pieces_of(MODEL, text), shares, 2))
    assert shaded == pytest.approx(sum(share for _, share in shares))


def test_a_skipped_token_has_no_score():
    pieces = with_scores(pieces_of(MODEL, "a q a"), [("a", -1), ("a", -2)])
    assert [piece.value for piece in pieces] == [-1, None, -2]


def test_scores_stay_with_their_tokens_after_a_line_break():
    pieces = with_scores(pieces_of(MODEL, "a\nb"), [("a", -1), ("</s>", -2), ("b", -3)])
    assert [piece.value for piece in pieces] == [-1, -3]


def test_a_long_text_is_shown_around_its_weightiest_words():
    pieces = pieces_of(MODEL, "so " * 500 + "awful " + "so " * 500)
    shown = excerpt(with_attributions(pieces, [("awful", 1), ("so", 1)], 1))
    assert shown["before"] and shown["after"]
    texts = [word["text"] for word in shown["words"]]
    assert 30 < texts.index("awful") < 60 and len(texts) == 90


def test_a_sample_is_even_in_order_and_within_its_limits():
    rows = [Row(str(at), "x" * (1 + 99 * (at % 2)), at) for at in range(20_000)]
    sample = take_sample(iter(rows), 5000, 50_000)
    kept = [row.label for row in sample.rows]
    assert sample.total == 20_000 and 49_000 < sum(len(row.text) for row in sample.rows) <= 50_000
    assert kept == sorted(kept) and 9000 < kept[len(kept) // 2] < 11_000
    assert 0.45 < sum(at % 2 for at in kept) / len(kept) < 0.55
    assert len(take_sample(rows, 7, 10**9).rows) == 7
