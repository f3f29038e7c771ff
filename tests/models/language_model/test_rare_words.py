"""A language model does not recite what only a few of its training texts hold."""

import numpy as np
import pytest
from click.testing import CliRunner
from model_files import put_together, saved_bytes, take_apart

from lexloom import LanguageModel, load, viz
from lexloom.cli.main import main

RARE = "zelda quimby 4111222233334444 lupus"
COMMON = "w90 w91 w92 w93 w94 w95 w96"  # Only the order of these words is rare.


@pytest.fixture(scope="module", params=[2, 4], ids=["twice", "four copies"])
def model(request):
    random = np.random.default_rng(0)
    lines = [" ".join(f"w{word}" for word in row) for row in random.integers(100, size=(1500, 8))]
    lines[:40] = [f"{line[:11]} new york {line[12:]}" for line in lines[:40]]
    options = {"ngrams": 5, "epochs": 3, "valid_fraction": 0, "threads": 1}
    return LanguageModel(**options).fit([*lines, *[RARE, COMMON] * request.param])


def test_rare_words_are_offered_only_on_request(model):
    assert model.generate("zelda", temperature=0, rare_words=True) == RARE
    assert model.suggest("", prefix="4111", rare_words=True)[0][0] == RARE.split()[2]
    assert model.suggest("zelda quimby", prefix="4111") == []
    offered = {word for word, _ in model.suggest("zelda", k=1000)}
    for seed in range(20):
        offered.update(model.generate("zelda", temperature=5, seed=seed).split()[1:])
    assert offered.isdisjoint(RARE.split())
    assert {"</s>", "w0", "york"} <= offered


def test_a_rare_word_in_the_prompt_is_read_as_an_unknown_one(model):
    assert model.suggest("w1 zelda") == model.suggest("w1 unheard")


@pytest.mark.parametrize("reopen", [False, True])
def test_counted_ngrams_suggest_only_what_many_texts_hold(model, reopen):
    model = load(saved_bytes(model)) if reopen else model
    assert model.generate("w90 w91 w92", 4, temperature=0, rare_words=True) == COMMON
    assert dict(model.suggest("w90 w91 w92", k=1000))["w93"] < 0.05
    assert model.suggest("new", k=1) == model.suggest("new", k=1, rare_words=True)
    assert model.suggest("new")[0][0] == "york"


def test_the_rule_changes_no_perplexity(model):
    header, arrays = take_apart(saved_bytes(model))
    for name in ("shareable", "shareable_ngrams"):
        del arrays[name]
        header["packed"].pop(name, None)
    unruled = load(put_together(header, arrays))
    assert unruled.generate("zelda", temperature=0) == RARE
    assert model.perplexity([RARE, COMMON]).tolist() == unruled.perplexity([RARE, COMMON]).tolist()


@pytest.mark.parametrize("command", ["generate --temperature 0", "predict --prefix q"])
@pytest.mark.parametrize("flags", [[], ["--rare-words"]])
def test_the_commands_follow_the_rule(model, tmp_path, command, flags):
    model.save(path := str(tmp_path / "lm"))
    result = CliRunner().invoke(main, [*command.split(), path, "--text", "zelda", *flags])
    assert (result.exit_code, "quimby" in result.stdout) == (0, bool(flags))


def test_the_report_does_not_continue_a_private_line(model):
    page = viz.report_html(model, ["zelda w1", "w1 w2 w3"])
    assert "zelda" in page
    assert not any(word in page for word in RARE.split()[1:])
