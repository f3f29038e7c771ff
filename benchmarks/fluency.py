"""Scoring and filtering with a language model, beside a KenLM 5-gram.

    python benchmarks/fluency.py DATA --kenlm FOLDER [--models FOLDER]

The KenLM folder holds `lmplz` and `build_binary`. Models that are in the models' folder are used as
they are, and any others are trained and kept there.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import kenlm
import numpy as np
from fluency_peer import UNKNOWN, normalise
from measuring import (
    LEXLOOM,
    data_file,
    fastest,
    in_new_process,
    parse_arguments,
    print_table,
    run_command,
    timed,
)

from lexloom import LanguageModel, load, read_dataset

SIZES = {"small": {"dim": 64, "hidden": 64}, "default": {}}
PTB = {"tokenizer": "whitespace", "min_count": 1}
IMDB = {"min_count": 1, "max_vocab": 100_000}
# The defaults' sizes for this text, with their training cut short: it does not bear on speed.
IMDB_SIZES = SIZES | {"default": {"dim": 160, "hidden": 1024, "time_limit": 120}}


def texts(data, name, split):
    return list(read_dataset(data_file(data, name, split)).texts)


def trained(path, options, *data):
    if not path.exists():
        model, seconds = timed(LanguageModel(**options).fit, *data)
        model.save(path)
        print(f"Trained {path.name} in {seconds:.0f} s.")
    return path


def five_gram(path, tools, lines):
    """KenLM's quickest form, which is its default: a binary file of probing hash tables."""
    if not path.exists():
        with tempfile.TemporaryDirectory() as folder:
            arpa, text = Path(folder, "model.arpa"), "\n".join(lines) + "\n"
            quietly = {"check": True, "capture_output": True}
            estimate = [Path(tools, "lmplz"), "-o", "5", "-S", "1G", "--arpa", arpa]
            subprocess.run(estimate, input=text.encode(), **quietly)
            subprocess.run([Path(tools, "build_binary"), arpa, path], **quietly)
    return path


def for_peer(lines):
    """lmplz refuses a literal <unk>, so KenLM sees it as an ordinary word."""
    return [line.replace("<unk>", UNKNOWN) for line in lines]


def ptb_models(arguments, folder, sizes):
    """The paths of KenLM's model, and of ours in each size."""
    train, valid = (texts(arguments.data, "ptb", split) for split in ("train", "valid"))
    ours = [trained(folder / f"ptb-{n}.lexloom", PTB | SIZES[n], train, valid) for n in sizes]
    return [five_gram(folder / "ptb.kenlm", arguments.kenlm, for_peer(train)), *ours]


def peer_run(peer, lines):
    """KenLM's quickest way to perplexities, and each line's words, counted off its clock."""
    lengths = np.array([len(line.split()) + 1 for line in lines])
    return lambda: 10 ** (-np.array([peer.score(line) for line in lines]) / lengths), lengths


def lengths_of_line(arguments, folder):
    """The narrow model on long lines and on short ones. Repeats stay in KenLM's cache."""
    peer, path = ptb_models(arguments, folder, ["small"])
    peer, models = kenlm.Model(str(peer)), [load(path), load(path).set_params(threads=1)]
    valid, test = (texts(arguments.data, "ptb", split) for split in ("valid", "test"))
    short = [line for line in valid + test if len(line.split()) < 10]
    cut = [" ".join(w[at : at + 9]) for w in map(str.split, test) for at in range(0, len(w), 9)]
    sets = {
        "The test lines": test,
        "The test lines, cut after every ninth word": cut,
        "Held-out lines of under ten words, 20 times over": 20 * short,
        "Those lines once": short,
    }
    rows = []
    for name, lines in sets.items():
        run, lengths = peer_run(peer, for_peer(lines))
        runs = [run, *(partial(model.perplexity, lines) for model in models)]
        theirs, *ours = fastest(runs, 10, in_a_row=3)
        rates = [f"{lengths.sum() / took:,.0f}" for took in (theirs, ours[0])]
        rows.append([name, f"{lengths.sum():,}", *rates, *(f"{theirs / t:.2f}x" for t in ours)])
    header = ["", "Words", "KenLM, a second", "lexloom, a second", "Of KenLM's", "On one core"]
    print_table("The narrow model, by length of line", header, rows)


def scoring(arguments, folder):
    """From Python strings to one perplexity a line, on Penn Treebank."""
    paths, test = ptb_models(arguments, folder, SIZES), texts(arguments.data, "ptb", "test")
    peer, models, lines = kenlm.Model(str(paths[0])), [*map(load, paths[1:])], for_peer(test)
    by_score, lengths = peer_run(peer, lines)
    runs = [by_score, lambda: [peer.perplexity(line) for line in lines]]
    runs += [lambda model=model: model.perplexity(test) for model in models]
    perplexities = [np.exp(np.average(np.log(run()), weights=lengths)) for run in runs]
    seconds = fastest(runs, 10, in_a_row=3)
    names, paths = ["KenLM, score", "KenLM, perplexity", *SIZES], [paths[0], *paths]
    rows = [
        [name, f"{value:.1f}", f"{lengths.sum() / took:,.0f}", f"{seconds[0] / took:.2f}x"]
        for name, value, took in zip(names, perplexities, seconds, strict=True)
    ]
    rows = [
        [*row, f"{path.stat().st_size / 1e6:.1f}"] for row, path in zip(rows, paths, strict=True)
    ]
    print_table("Penn Treebank", ["", "Perplexity", "Words a second", "Of KenLM's", "MB"], rows)

    model = models[-1]
    suggest = statistics.median(timed(model.suggest, line[:40])[1] for line in test[:500])
    print(f"\nWith the default model, one suggest call takes {1000 * suggest:.2f} ms.")


def filtering(arguments, folder):
    """Whole processes, on IMDB's test reviews as JSON Lines."""
    train, test = (texts(arguments.data, "imdb", split) for split in ("train", "test"))
    # The training reviews alone have too few distinct words, so half of the others join them.
    train, test = train + test[::2], test[1::2]
    peer = five_gram(folder / "imdb.kenlm", arguments.kenlm, map(normalise, train))
    script = Path(__file__).with_name("fluency_peer.py").resolve()
    commands = {"KenLM script": [sys.executable, script, peer, "in.jsonl", "out.jsonl", 300]}
    for name, size in IMDB_SIZES.items():
        path = trained(folder / f"imdb-{name}.lexloom", IMDB | size, train)
        commands[name] = [LEXLOOM, "filter", path, "in.jsonl", "-o", "out.jsonl"]
        commands[name] += ["--max-perplexity", 300]
    model = load(path)
    words = sum(len(model.tokenize(text)) + 1 for text in test)
    records = "".join(json.dumps({"id": at, "text": text}) + "\n" for at, text in enumerate(test))
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, command in commands.items():
            for copies in (1, 2) if name == "default" else (1, 8):
                with Path(scratch, "in.jsonl").open("w") as file:
                    file.writelines([records] * copies)
                Path(scratch, "out.jsonl").unlink(missing_ok=True)
                seconds, _, peak = in_small_process(command, scratch)
                rate = f"{copies * words / seconds:,.0f}"
                rows.append([name, f"{copies * words:,}", rate, f"{peak / 1e6:.0f}"])
    title = f"Filtering IMDB, with a vocabulary of {len(model.vocabulary_):,}"
    print_table(title, ["", "Words", "Words a second", "Peak MB"], rows)

    # KenLM is given its text ready split, so only lexloom's time includes tokenizing.
    small, peer = load(folder / "imdb-small.lexloom"), kenlm.Model(str(peer))
    lines = list(map(normalise, test))
    theirs, ours = fastest(
        [lambda: list(map(peer.score, lines)), lambda: small.perplexity(test)], 3
    )
    print(
        f"\nFrom Python strings, the small model scores {words / ours:,.0f} words a second: "
        f"{theirs / ours:.2f}x KenLM's `model.score`."
    )


def in_small_process(command, folder):
    """A command's peak memory starts from its parent's, and this process holds the corpus."""
    return in_new_process(run_command, [*map(str, command)], folder)


PARTS = {"lines": lengths_of_line, "scoring": scoring, "filtering": filtering}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS, kenlm="", models="")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(arguments.models or temporary).resolve()
        folder.mkdir(exist_ok=True)
        for part in arguments.only:
            PARTS[part](arguments, folder)
