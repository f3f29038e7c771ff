"""Commands that between them call every kernel with every set of types that it can get."""

import csv
import json
import os
import shlex
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from corpora import sentences, tagged, topics
from fasttext_files import labelled, trained

from lexloom.cli.main import main

SAVED = Path(__file__).with_name("saved_models")
# What most first runs are like. `precompile.expect` knows them by these names.
TASKS = {
    "train embedder": ["train vectors many.jsonl --epochs 1 -o vectors"],
    "train language_model": ["train lm many.jsonl --epochs 1 --word-classes 8 -o lm"],
    "use language_model": ["predict lm lines.txt"],
    "train classifier": ["train classifier two.jsonl --valid-fraction 0.1 -o classifier"],
    "use classifier": ["predict classifier lines.txt"],
    "train regressor": ["train regressor rated.jsonl -o regressor"],
    "use regressor": ["predict regressor lines.txt"],
}
TRAINING = {
    "classifier": [
        "topics.csv",
        "base.txt --quantize --optimizer sgd --class-weight balanced --tokenizer whitespace",
        "tags.jsonl --valid tags.jsonl --no-subwords --ngrams 1",
        "topics.csv --dim 8 --pooling mean --max-tokens 4 --optimizer adamw",
        "topics.csv --pretrained words.bin --freeze --valid-fraction 0.2",
        "tags.jsonl --pretrained words.bin",
        "topics.csv --pretrained words.bin --optimizer adamw",
        "topics.csv --unlabelled many.jsonl",
        "many.jsonl --epochs 1",
        "many.jsonl --epochs 1 --optimizer sgd --quantize",
        "many.jsonl --epochs 1 --pretrained words.bin",
    ],
    "lm": [
        "lines.txt --epochs 1",
        "many.jsonl --epochs 1 --word-classes 1 --ngrams 3",
        "many.jsonl --epochs 1 --word-classes 8 --quantize --no-tied --memory 0 --optimizer sgd",
        "lines.txt --epochs 1 --pretrained words.bin --freeze --activation tanh --threads 1",
    ],
    "regressor": [
        "rated.jsonl --valid-fraction 0.1 --quantize --optimizer sgd",
        "rated.jsonl --valid rated.jsonl --no-subwords --ngrams 1 --optimizer adamw",
    ],
    "vectors": [
        "many.jsonl --epochs 1 --phrases",
        "many.jsonl --epochs 1 --no-subwords --quantize",
        "many.jsonl --epochs 1 --pretrained vectors0 --phrases",
    ],
}
ANY = ["info M", "export M -o v.txt", "embed M lines.txt -o v.npy"]
PREDICTING = ["predict M --text 'a b'", "predict M lines.txt -k 2", "score M lines.txt -o s.jsonl"]
USES = {
    "classifier": [*ANY, *PREDICTING, "explain M --text 'the rain'", "explain M"],
    "regressor": ["predict M --text 'a b'", "explain M --text 'the'", "eval M rated.jsonl"],
    "lm": [
        *ANY,
        *PREDICTING,
        "generate M",
        "predict M --text 'a' --prefix t",
        "eval M lines.txt",
        "similar M the",
    ],
    "vectors": [*ANY, "similar M the"],
}


def write_files():
    Path("base.txt").write_text("__label__a red apple\n__label__b blue sky\n" * 20)
    Path("lines.txt").write_text("\n".join(sentences(100)) + "\n")
    with Path("topics.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(*topics(60, seed=1), strict=True)])
    Path("words.bin").write_bytes(trained("skip-gram")[1])
    for number, name in enumerate(["hierarchical", "one-vs-all", "pruned", "quantised output"]):
        Path(f"{number}.ftz").write_bytes(trained(name)[1])
    texts = [f"the {text}" for text in labelled(3000)[0]]
    sets = {"tags": tagged(60)} | {
        name: (texts, [f"n{row % count}" for row in range(3000)])
        for name, count in [("two", 2), ("many", 600)]
    }
    sets["rated"] = texts, [len(text) / 10 for text in texts]
    for name, columns in sets.items():
        rows = ({"text": text, "label": label} for text, label in zip(*columns, strict=True))
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    ids = np.arange(120) % 4
    np.save("x_inputs.npy", np.c_[ids[:-2], ids[1:-1]])
    np.save("x_targets.npy", ids[2:])
    np.save("vocab.npy", np.array(list("abcd")))


def other_lines():
    for command, trainings in TRAINING.items():
        for number, arguments in enumerate(trainings):
            yield f"train {command} {arguments} -o {command}{number}"
            yield from (line.replace("M", f"{command}{number}") for line in USES[command])
    yield from ("train lm x_inputs.npy --epochs 1 -o windows", "eval windows x_inputs.npy")
    for model in [*sorted(Path().glob("*.ftz")), *sorted(SAVED.glob("*.lexloom"))]:
        yield from (line.replace("M", f"'{model}'") for line in [*ANY, *PREDICTING])
    yield from ("eval classifier0 topics.csv --precision 0.9", "audit topics.csv")
    yield "compare classifier0 classifier3 topics.csv"
    yield f"pick many.jsonl -n 5 -o {os.devnull}"
    yield f"pick lines.txt --labelled topics.csv -o {os.devnull}"
    yield "filter classifier0 lines.txt -o f.txt --label food --keep-top 10%"
    yield "filter lm0 lines.txt -o f.txt --max-perplexity 50"
    yield "report classifier0 topics.csv -o r.html"
    yield "report lm0 lines.txt -o r.html"


def run(line):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, (line, result.output)
