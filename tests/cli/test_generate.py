import pytest

pytestmark = pytest.mark.usefixtures("models")


def test_a_seed_gives_the_lines_that_python_gives(run, grammar_model):
    lines = run("generate lm --text he --seed 5 --count 3").stdout.splitlines()
    assert lines == [grammar_model.generate("he", seed=seed) for seed in (5, 6, 7)]


@pytest.mark.parametrize("option", ["--temperature 0", "--top-k 1", "--top-p 0.01"])
def test_sampling_options_can_leave_only_the_likeliest_word(run, option):
    lines = run(f"generate lm -n 8 --max-words 3 {option}").stdout.splitlines()
    assert len(set(lines)) == 1 and len(lines[0].split()) == 3


def test_mistakes_are_refused(refused):
    assert "needs a language model" in refused("generate topics")
    assert "--top-p must be" in refused("generate lm --top-p 2")
