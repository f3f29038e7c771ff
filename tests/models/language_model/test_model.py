import math
import random
import re
import string
from pathlib import Path
from pydoc_data.topics import topics as python_topics

import numpy as np
import pytest
from corpora import CLASSIC_LANGUAGE_MODEL, sentences
from numpy.testing import assert_allclose

from lexloom import LanguageModel, LexloomError, load
from lexloom.text.vocabulary import UNKNOWN_SPELLINGS

SMALL = {"dim": 8, "hidden": 16, "epochs": 2, "threads": 1}
WINDOWS = [[0, 1], [1, 2], [2, 0]] * 20, [2, 0, 1] * 20, ["a", "b", "c"]
EAGER = SMALL | {"epochs": 60, "learning_rate": 0.03, "dropout": 0}


@pytest.fixture(scope="module")
def prose():
    """A model of Python's own documentation, and lines that it has not seen."""
    text = " ".join(" ".join(python_topics.values()).split())
    lines = sorted(set(re.findall(r"(?<=\. )[A-Z][A-Za-z ,]{30,150}\.", text)))
    random.Random(0).shuffle(lines)
    options = {"dim": 16, "hidden": 32, "epochs": 2, "batch_size": 64, "threads": 1}
    return LanguageModel(**options).fit(lines[100:]), lines[:100]


def test_the_classic_network_has_42522_parameters():
    ids, vocab = np.arange(1000).reshape(250, 4) % 250, [f"w{word}" for word in range(250)]
    model = LanguageModel(**CLASSIC_LANGUAGE_MODEL, epochs=1).fit_windows(
        ids[:, :3], ids[:, 3], vocab
    )
    assert (model.info()["parameters"], model.info()["vocabulary_size"]) == (42_522, 250)
    assert model.vectors.words == model.vocabulary_ == vocab


def test_it_learns_what_follows_and_which_words_are_alike(grammar_model):
    suggestions = grammar_model.suggest("in the City of new", k=3)
    chances = [chance for _, chance in suggestions]
    assert suggestions[0][0] == "york"
    assert len(chances) == 3 and chances == sorted(chances, reverse=True) and chances[0] > 0.5
    neighbours = {word for word, _ in grammar_model.vectors.most_similar("three", k=3)}
    assert neighbours == {"two", "four", "five"}
    assert "</s>" not in grammar_model.vectors


def test_scores_agree_with_each_other(grammar_model):
    texts = ["he may see two boats .", "she qqq will", "york"]
    logs = [[score for _, score in grammar_model.log_probabilities(text)] for text in texts]
    scores, entropy = grammar_model.evaluate(texts), -np.concatenate(logs).mean()
    assert (scores.tokens, scores.oov) == (13, 1)
    assert (scores.cross_entropy, scores.perplexity) == pytest.approx((entropy, math.exp(entropy)))
    without = -np.delete(np.concatenate(logs), 8).mean()
    assert scores.perplexity_without_oov == pytest.approx(math.exp(without))
    assert_allclose(grammar_model.perplexity(texts), [np.exp(-np.mean(one)) for one in logs], 1e-5)
    assert math.exp(logs[0][2]) == pytest.approx(dict(grammar_model.suggest("he may"))["see"], 1e-4)
    assert grammar_model.known_words([*texts, ""]).tolist() == [6, 2, 1, 0]


def test_accuracy_is_the_share_of_first_suggestions_that_are_right(grammar_model):
    lines = [[*line.split(), "</s>"] for line in sentences(10, seed=1)]
    right = [
        grammar_model.suggest(" ".join(line[:at]), k=1)[0][0] == word
        for line in lines
        for at, word in enumerate(line)
    ]
    assert grammar_model.evaluate(sentences(10, seed=1)).accuracy == pytest.approx(np.mean(right))


def test_each_text_starts_afresh_in_a_batch_of_any_size(grammar_model):
    texts = ["he may", "york " * 500, "", "he may", *sentences(100, seed=1), "he\tmay"]
    together = grammar_model.perplexity(texts)
    assert_allclose(together, [grammar_model.perplexity([text])[0] for text in texts], 1e-5)
    assert together[0] == pytest.approx(together[-1])
    assert grammar_model.perplexity([]).shape == (0,)


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\r", "\n \n\n"])
def test_a_document_scores_as_its_lines_do_together(grammar_model, gap):
    lines = sentences(10, seed=1)
    document, together = gap + gap.join(lines) + gap, grammar_model.evaluate(lines)
    assert grammar_model.evaluate([document]) == together
    assert grammar_model.perplexity(["", document])[1] == pytest.approx(together.perplexity)
    assert grammar_model.known_words([document]) == grammar_model.known_words(lines).sum()
    tokens, scores = zip(*grammar_model.log_probabilities(document), strict=True)
    assert list(tokens) == [token for line in lines for token in [*line.split(), "</s>"]]
    assert -np.mean(scores) == pytest.approx(together.cross_entropy)
    assert grammar_model.suggest(document + "he may") == grammar_model.suggest("he may")


def test_documents_train_as_their_lines_do():
    lines, valid = sentences(30), sentences(6, seed=1)
    whole = LanguageModel(**SMALL).fit(["\n".join(lines)], ["\r\n".join(valid)])
    assert whole.fingerprint() == LanguageModel(**SMALL).fit(lines, valid).fingerprint()


def test_a_format_1_model_keeps_a_document_whole():
    model = load(Path(__file__).parents[2] / "saved_models" / "language_model.lexloom")
    assert model.log_probabilities("warm\nbread") == model.log_probabilities("warm bread")


def test_training_says_when_it_did_no_better_than_the_words_frequencies(caplog):
    draw = random.Random(0)
    words = draw.choices(["a", "b", "c", "d", "e", "\n"], [8, 4, 2, 1, 1, 1], k=6000)
    LanguageModel(**SMALL).fit([" ".join(words)])
    assert "the words' frequencies alone give" in caplog.text
    caplog.clear()
    LanguageModel(**SMALL).fit(sentences(300), sentences(30, seed=1))
    assert not caplog.text


def test_an_unknown_word_is_counted_and_its_score_is_finite():
    model = LanguageModel().fit(["a b c"])
    scores = model.evaluate(["a q c"])
    assert (scores.tokens, scores.oov) == (4, 1)
    assert 1 < scores.perplexity < math.inf
    assert [token for token, _ in model.log_probabilities("a q c")] == ["a", "q", "c", "</s>"]


def test_two_short_lines_train_and_next_word_probabilities_sum_to_one():
    suggestions = dict(LanguageModel().fit(["a b", "b a"]).suggest("a", k=10))
    assert suggestions.keys() == {"a", "b", "</s>"}
    assert sum(suggestions.values()) == pytest.approx(1, abs=1e-6)


def test_a_text_is_embedded_by_the_words_that_are_known(grammar_model):
    rows = grammar_model.embed(["two three", "four five qqq", "he she", "qqq", ""])
    assert_allclose(np.linalg.norm(rows, axis=1), [1, 1, 1, 0, 0], atol=1e-6)
    assert rows[0] @ rows[1] > rows[0] @ rows[2]
    refitted = LanguageModel(**SMALL).fit(["a b c"])
    assert refitted.embed(["a"]).any()
    assert not refitted.fit(["d e f"]).embed(["a"]).any()


def test_random_letters_and_other_languages_score_worse_than_95_percent_of_real_lines(prose):
    model, held_out = prose
    chance = random.Random(0)
    gibberish = [
        " ".join("".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(words))
        for words in (3, 8, 30)
    ]
    foreign = [
        "Der schnelle braune Fuchs springt über den faulen Hund.",
        "Le chat dort sur la chaise près de la fenêtre.",
        "Сегодня очень хорошая погода для прогулки.",
        "今天天气很好，我们去公园散步。",
    ]
    assert model.perplexity(gibberish + foreign).min() > np.quantile(
        model.perplexity(held_out), 0.95
    )


def test_only_a_literal_unk_in_split_text_gets_the_whole_unknown_probability():
    model = LanguageModel(**EAGER, tokenizer="whitespace").fit(["a <unk> b"] * 20)
    literal, unseen = (model.log_probabilities(f"a {word} b") for word in ("<unk>", "qqq"))
    assert literal[1][1] > math.log(0.5) > math.log(0.01) > unseen[1][1]
    assert literal[2] == unseen[2]


@pytest.mark.parametrize("spelling", ["UNK", "<UNK>", "[UNK]", "<oov>"])
def test_every_mark_that_training_takes_for_the_unknown_word_scores_as_it(spelling):
    def perplexity(mark):
        lines = [line.replace("two", mark) for line in sentences(60)]
        model = LanguageModel(**SMALL, tokenizer="whitespace").fit(lines)
        return model.evaluate(lines).perplexity

    assert perplexity(spelling) == perplexity("<unk>")


@pytest.mark.parametrize("spelling", ["<unk>", "<UNK>", "UNK", "[UNK]", "<oov>"])
def test_the_unknown_word_is_never_offered(spelling):
    from_text = LanguageModel(**EAGER, tokenizer="whitespace").fit([f"a {spelling} b"] * 20)
    from_windows = LanguageModel(**EAGER).fit_windows([[0]] * 20, [1] * 20, ["a", spelling, "b"])
    for model in (from_text, from_windows):
        offered = {word for word, _ in model.suggest("a", k=10)}
        for temperature in (0, 1, 100):
            offered.update(model.generate("a", temperature=temperature, seed=0).split())
        assert offered and offered <= {"a", "b", "</s>"}
        assert model.suggest("a", prefix=spelling[0]) == []


def test_a_capped_vocabulary_keeps_the_commonest_words_and_hides_the_rest():
    model = LanguageModel(**SMALL, max_vocab=4).fit(["a b c d e f g", "a b"])
    assert len(model.vocabulary_) == 4
    assert model.vectors.words == ["a", "b"]
    assert UNKNOWN_SPELLINGS.isdisjoint(dict(model.suggest("a b")))


def test_a_vocabulary_with_nothing_to_offer_offers_nothing():
    model = LanguageModel(**SMALL).fit_windows([[0]], [0], ["<unk>"])
    assert model.suggest("x") == []
    assert model.generate("x") == "x"


def test_a_half_typed_word_is_completed(grammar_model):
    everything = grammar_model.suggest("he may see two", k=100)
    expected = [pair for pair in everything if pair[0].startswith("ho")]
    assert grammar_model.suggest("he may see two", prefix="Ho") == expected
    assert {word for word, _ in expected} == {"houses", "horses"}
    assert grammar_model.suggest("he", prefix="zz") == grammar_model.suggest("he", prefix="<") == []


def test_generation_follows_its_seed_and_keeps_the_prompt(grammar_model):
    texts = [grammar_model.generate("He may", seed=seed) for seed in range(10)]
    assert texts == [grammar_model.generate("He may", seed=seed) for seed in range(10)]
    assert len(set(texts)) > 3
    assert all(
        text.startswith("He may ") and " ." not in text and "<" not in text for text in texts
    )
    assert len(grammar_model.generate("he", max_words=2, temperature=0).split()) == 3


def test_text_generated_from_split_text_reads_back_as_its_tokens():
    model = LanguageModel(**EAGER, tokenizer="whitespace").fit(["he said , no ."] * 20)
    assert {model.generate(text, temperature=0) for text in ("", "he", "he ")} == {"he said , no ."}


def test_a_rate_that_leaves_the_model_far_worse_than_guessing_is_an_error():
    with pytest.raises(LexloomError, match="diverged: the learning rate 50"):
        LanguageModel(learning_rate=50, epochs=1).fit(sentences(300))


def test_top_k_top_p_and_temperature_narrow_the_choice(grammar_model):
    def drawn(**options):
        return {grammar_model.generate("he", 1, seed=seed, **options)[3:] for seed in range(60)}

    (first, chance), (second, _) = grammar_model.suggest("he", k=2)
    assert drawn(temperature=0) == drawn(top_k=1) == drawn(top_p=0) == {first}
    assert drawn(top_k=2) == drawn(top_p=chance + 0.01, temperature=1) == {first, second}
    assert len(drawn(temperature=50)) > 15


@pytest.mark.parametrize(
    "options",
    [{"max_words": 0}, {"temperature": -1}, {"top_k": 0}, {"top_p": 2}, {"seed": -1}, {"text": 5}],
    ids=str,
)
def test_a_wrong_argument_of_generate_is_named(grammar_model, options):
    with pytest.raises(LexloomError, match=next(iter(options))):
        grammar_model.generate(**options)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [([], {}, "empty"), (["", " \n"], {}, "empty"), (["a b"], {"min_count": 2}, "min_count")],
)
def test_data_with_nothing_to_learn_is_refused_with_the_reason(texts, options, message):
    with pytest.raises(LexloomError, match=message):
        LanguageModel(**options).fit(texts)


def test_empty_validation_and_evaluation_data_are_refused(grammar_model):
    with pytest.raises(LexloomError, match="empty"):
        grammar_model.evaluate([""])
    with pytest.raises(LexloomError, match="validation data is empty"):
        LanguageModel().fit(["a b"], valid=[])


def test_a_model_of_windows_skips_unknown_targets_and_predicts_no_line_end():
    model = LanguageModel(**EAGER).fit_windows(*WINDOWS)
    options = model.options_
    assert (options["context"], options["memory"], options["tokenizer"]) == (2, 0, "whitespace")
    assert model.evaluate_windows(*WINDOWS[:2]).accuracy == 1
    assert model.suggest("c c a b", k=1)[0][0] == "c"
    assert model.suggest("qqq b") == model.suggest("b")
    scores = model.evaluate(["a q c"])
    assert (scores.tokens, scores.oov) == (2, 1)
    assert model.generate("a b", max_words=4, temperature=0) == "a b c a b c"
    with pytest.raises(LexloomError, match="knows none"):
        model.evaluate(["q"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inputs": [[0, 3]], "targets": [0]}, r"inputs\[0, 1\] is 3"),
        ({"inputs": [[0, 1]], "targets": [-1]}, r"targets\[0\] is -1"),
        ({"inputs": [[0, 2**32]], "targets": [0]}, "4294967296"),
        ({"inputs": [[0.0, 1.0]], "targets": [0]}, "whole-number"),
        ({"inputs": [[0, 1], [0]], "targets": [0, 0]}, "same number"),
        ({"targets": [0]}, "shape"),
        ({"inputs": [], "targets": []}, "at least one"),
        ({"vocab": ["a", "b", "a"]}, "'a' twice"),
        ({"vocab": ["a", "b", None]}, r"vocab\[2\]"),
        ({"valid": ([[0, 1, 2]], [0])}, "3 words"),
        ({"valid": ([[0, 9]], [0])}, "is 9"),
        ({"valid": np.zeros((3, 2), int)}, "pair"),
    ],
    ids=str,
)
def test_wrong_windows_are_refused(change, message):
    arguments = dict(zip(("inputs", "targets", "vocab"), WINDOWS, strict=True))
    with pytest.raises(LexloomError, match=message):
        LanguageModel().fit_windows(**arguments | change)


@pytest.mark.parametrize(
    "options", [{"context": 3}, {"memory": 0.5}, {"ngrams": 2}, {"max_vocab": 2}], ids=str
)
def test_options_at_odds_with_windows_are_refused(options):
    with pytest.raises(LexloomError, match=next(iter(options))):
        LanguageModel(**options).fit_windows(*WINDOWS)


def test_windows_too_wide_for_a_model_file_are_refused_before_training():
    with pytest.raises(LexloomError, match="context"):
        LanguageModel(**SMALL).fit_windows(np.zeros((2, 3000), int), [0, 1], ["a", "b"])


def test_training_leaves_the_callers_arrays_alone(tmp_path):
    inputs, targets = (np.array(part, np.int32) for part in WINDOWS[:2])
    inputs.flags.writeable = targets.flags.writeable = False
    LanguageModel(**SMALL, valid_fraction=0.2).fit_windows(inputs, targets, WINDOWS[2]).save(
        tmp_path / "m"
    )
    assert (inputs.tolist(), targets.tolist()) == WINDOWS[:2]
    assert load(tmp_path / "m").history_[-1]["valid_loss"] > 0
