import errno
import json
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

import lexloom
from lexloom.cli.main import COMMANDS, main
from lexloom.cli.terminal import printable, to_json

EVERY_COMMAND = [*COMMANDS, "train lm", "train classifier"]


def imported_by(*lines):
    program = (
        "import sys\nfrom lexloom.cli.main import main\n"
        "for line in sys.argv[1:]: main.main(line.split(), standalone_mode=False)\n"
        "print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program, *lines], text=True)
    return set(output.splitlines()[-1].split())


def test_help_imports_neither_numpy_nor_numba():
    modules = imported_by("--help", *(f"{name} --help" for name in EVERY_COMMAND))
    assert not modules & {"numpy", "numba"}


def test_a_classifier_answers_a_text_without_the_slow_imports(models):
    imported_by("predict topics --text rain")  # Compiling needs them.
    modules = imported_by("predict topics --text rain")
    assert not modules & {"scipy.linalg", "lexloom.corpus.shards"}


def test_info_imports_no_numba(models):
    assert "numba" not in imported_by("info lm", "info topics --json")


def test_predict_imports_nothing_that_draws(models):
    assert not imported_by("predict topics --text rain") & {"matplotlib", "jinja2", "rich"}


def test_python_m_lexloom_is_the_command():
    output = subprocess.check_output([sys.executable, "-m", "lexloom", "--version"], text=True)
    assert output.startswith("lexloom, version ")


@pytest.mark.parametrize("name", EVERY_COMMAND)
def test_the_reference_names_every_option(name):
    command = main
    for word in name.split():
        command = command.get_command(None, word)
    documented = " ".join(page.read_text() for page in Path(__file__).parents[2].glob("docs/*.md"))
    flags = {option.opts[-1] for option in command.params if isinstance(option, click.Option)}
    assert f"lexloom {name}" in documented
    # Model options are listed once, in a table of their Python names.
    keywords = re.findall(r"^\| `([a-z_]+)` \|", documented, re.MULTILINE)
    listed = {f"--{keyword.replace('_', '-')}" for keyword in keywords}
    assert not flags - {"--output"} - listed - set(re.findall(r"--?[a-z][a-z-]*", documented))


@pytest.mark.parametrize(
    "line",
    ["info {}", "eval {} base.txt", "predict {} --text a", "similar {} a", "curves {} -o c.png"],
)
def test_a_missing_file_or_a_web_page_is_refused_by_name(refused, line):
    Path("page.html").write_text("<!DOCTYPE html>\n<html><body>Not found</body></html>\n")
    assert "No such file" in refused(line.format("missing"))
    assert re.search(r"page\.html.* not ", refused(line.format("page.html")))


def test_a_model_cut_short_is_refused(models, refused):
    Path("cut").write_bytes(Path("lm").read_bytes()[:-10])
    assert "cut short" in refused("generate cut")


@pytest.mark.parametrize(
    ("error", "message"),
    [(MemoryError(), "not enough memory"), (OSError(errno.EIO, "I/O error", "m"), "m: I/O error")],
)
def test_failures_of_the_machine_are_messages(refused, monkeypatch, error, message):
    def fail(path):
        raise error

    monkeypatch.setattr(lexloom, "load", fail)
    assert message in refused("generate m")


def test_a_closed_pipe_ends_quietly(models, start):
    Path("many.txt").write_text("rain today\n" * 100_000)
    process = start("predict topics many.txt --threads 1")
    assert process.stdout.readline().startswith("weather")
    process.stdout.close()
    assert process.wait() == 141
    assert "Error" not in process.stderr.read()


def test_users_text_stays_text(run, refused):
    hostile = "[bold]\x1b[2J\x9b\u202e"
    rows = [{"text": "red apple", "label": hostile}, {"text": "blue sky", "label": "b"}]
    Path("data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    run("train classifier data.jsonl -o m")
    for line in ("info m", "eval m data.jsonl", "predict m --text red", "explain m"):
        assert r"[bold]\x1b[2J\x9b\u202e" in run(line).stdout
    assert r"\x1b[2J" in refused("info", hostile)
    assert r"\x1b[2J" in refused("info m", hostile)


def test_ordinary_text_in_any_script_is_left_alone():
    text = "猫 café हिन्दी 👩\u200d💻 a\\b"
    assert printable(text) == text
    assert printable("a\tb\n\ud800") == r"a\tb\n\ud800"


def test_json_has_no_nan_or_infinity():
    assert to_json({True: [float("nan"), (float("inf"), 1.5)]}) == '{"True": [null, [null, 1.5]]}'


def test_compiling_is_announced_once_and_only_when_it_happens(models, start, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "kernels")
    notes = [start("predict topics --text rain").communicate()[1] for _ in range(2)]
    assert notes[0].count("Compiling") == 1
    assert notes[1] == ""


def test_closed_standard_streams_are_no_failure(models, start):
    process = start("predict topics", "import sys; sys.stdin = sys.stdout = None")
    assert process.wait() == 0


def test_a_subpackage_is_an_attribute_of_the_package():
    program = "import lexloom; lexloom.viz.save_map; assert not hasattr(lexloom, '__main__')"
    subprocess.run([sys.executable, "-c", program], check=True)
    assert not hasattr(lexloom, "missing")


def test_a_repeated_option_takes_its_last_value_unless_it_takes_several(run):
    twice = "--epochs 9 --epochs 2 --valid topics.csv --valid base.txt"
    assert "For validation: 100 rows" in run(f"train classifier topics.csv -o m {twice}").stderr
    assert lexloom.load("m").options_["epochs"] == 2
