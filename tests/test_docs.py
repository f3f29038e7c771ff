"""The manual's examples run, its links lead somewhere, and it names what the code offers.

A page's `python` blocks, and the `lexloom` lines of its `sh` blocks, run in order in one folder of
small stand-ins for the files that they name. A `text` block straight after Python is its output.
"""

import csv
import json
import re
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np
import pytest
from click.testing import CliRunner
from corpora import rated, sentences, topics
from xopen import xopen

import lexloom
from lexloom.cli.main import main
from lexloom.kinds import KINDS
from lexloom.options import rules
from lexloom.text.tokenizer import Tokenizer
from lexloom.training.run import RunOptions

ROOT = Path(__file__).parents[1]
# The benchmarks' commands need the real data and the peers.
RUNNABLE = sorted({ROOT / "README.md", *ROOT.glob("docs/*.md")} - {ROOT / "docs/benchmarks.md"})
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


def read(page):
    return (ROOT / page).read_text("utf-8")


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def write_table(path, header, texts, labels):
    Path(path).parent.mkdir(exist_ok=True)
    with xopen(path, "wt", newline="") as file:
        csv.writer(file).writerows([header, *zip(texts, labels, strict=True)])


def write_lines(path, lines):
    Path(path).parent.mkdir(exist_ok=True)
    with xopen(path, "wt") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_windows(folder):
    lines = [line.split() for line in sentences(60)]
    words = sorted({word for line in lines for word in line})
    ids = [[words.index(word) for word in line] for line in lines]
    rows = np.array([line[at : at + 4] for line in ids for at in range(len(line) - 3)])
    folder.mkdir()
    np.save(folder / "vocab.npy", np.array(words))
    for index, part in enumerate(("train", "valid", "test")):
        np.save(folder / f"{part}_inputs.npy", rows[index::3, :3])
        np.save(folder / f"{part}_targets.npy", rows[index::3, 3])


@pytest.fixture
def stand_ins(tmp_path, monkeypatch, grammar_model):
    monkeypatch.chdir(tmp_path)
    texts, names = topics(40, labels=2)
    labels = ["positive" if name == "food" else "negative" for name in names]
    for path in ("reviews.csv", "reviews.csv.gz", "test.csv"):
        write_table(path, ("text", "label"), texts, labels)
    for seed, path in enumerate(("ratings.csv", "ratings-test.csv")):
        write_table(path, ("text", "score"), *rated(60, seed))
    for path in ("crawl.jsonl.zst", "crawl/0.jsonl", "crawl/1.jsonl"):
        write_lines(path, (json.dumps({"text": text}) for text in texts))
    write_lines("labelled.txt", map("__label__{} {}".format, labels, texts))
    for path in ("corpus.txt", "lines.txt"):
        write_lines(path, sentences(50))
    lexloom.TextClassifier().fit(texts, labels).save("reviews.lexloom")
    grammar_model.save("english.lexloom")

    for seed, part in enumerate(("train", "test")):
        write_table(f"banking77/{part}.csv", ("text", "category"), *topics(480, seed))
    write_windows(Path("toronto250"))
    penn = dict.fromkeys(("train", "valid", "test"), " <unk> \n ".join(sentences(30)))
    monkeypatch.setitem(sys.modules, "treebank", SimpleNamespace(penn=penn))


def commands(block):
    """The arguments of each `lexloom` line. tests/corpus runs those that need a cluster."""
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["lexloom"] and "--scheduler" not in words]


@each([page for page in RUNNABLE if re.search("^```(python|sh)", read(page), re.MULTILINE)])
def test_the_examples_run(page, stand_ins, capsys):
    names = {}
    for language, code, output in BLOCK.findall(read(page)):
        if language == "python":
            capsys.readouterr()
            exec(compile(code, page.name, "exec"), names)
            assert not output or capsys.readouterr().out == output
        for arguments in commands(code) if language == "sh" else []:
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert result.exit_code == 0, f"lexloom {shlex.join(arguments)}\n{result.output}"


def anchors(page):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', BLOCK.sub("", read(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.+?\]\((docs/.+?)\)", read("README.md"), re.MULTILINE))
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} <= listed


def parameters(command):
    yield from command.params
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from parameters(command.get_command(context, name))


def test_every_option_is_documented():
    options = {
        name for kind in KINDS.values() if kind.command for name in rules(kind.options_class())
    }
    listed = re.findall(r"`--([\w-]+)`", read("docs/training.md"))
    assert options <= {flag.replace("-", "_") for flag in listed}
    flags = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", "".join(map(read, RUNNABLE))))
    for parameter in parameters(main):
        if isinstance(parameter, click.Option):
            assert flags.intersection(parameter.opts), parameter.opts


def test_every_public_name_is_in_the_python_reference(grammar_model, topic_model):
    names = {*lexloom.__all__, *RunOptions.__annotations__}
    for model in (grammar_model, topic_model, lexloom.TextEmbedder(), lexloom.TextRegressor()):
        names |= {name for name in dir(model) if name[0] != "_"} - model.get_params().keys()
    assert names <= set(re.findall(r"`(\w+)", read("docs/python.md")))


def test_the_tokenizer_splits_as_its_rules_say():
    section = read("docs/model-file.md").partition("## Tokenizer rules")[2]
    examples = re.findall(r"\| `([^`]+)` \| (`.+`) \|$", section, re.MULTILINE)
    assert examples
    for text, tokens in examples:
        assert Tokenizer("unicode", True).split(text) == re.findall("`(.+?)`", tokens)
