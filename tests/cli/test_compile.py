import json
import subprocess
import sys
from pathlib import Path

from corpora import tagged
from fasttext_files import labelled, trained

# Lists each kernel that a command still asks the cache for, and so might have had to compile.
PROGRAM = """
import shlex, sys
from click.testing import CliRunner
from lexloom.cli.main import main
from lexloom.runtime.intrinsics import DiskCache

def run(line):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, (line, result.output)

def load_overload(self, signature, context, load=DiskCache.load_overload):
    print(f"{line}: {self._name(signature)}", file=sys.__stdout__)
    return load(self, signature, context)

run("compile")
DiskCache.load_overload = load_overload
for line in sys.stdin.read().splitlines():
    run(line)
"""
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
    "vectors": ["many.jsonl --epochs 1", "many.jsonl --epochs 1 --no-subwords --quantize"],
}
ANY = ["info M", "export M -o v.txt", "embed M lines.txt -o v.npy"]
PREDICTING = ["predict M --text 'a b'", "predict M lines.txt -k 2", "score M lines.txt -o s.jsonl"]
USES = {
    "classifier": [*ANY, *PREDICTING, "explain M --text 'the rain'", "explain M"],
    "lm": [*ANY, *PREDICTING, "generate M", "eval M lines.txt", "similar M the"],
    "vectors": [*ANY, "similar M the"],
}
SAVED = Path(__file__).parents[1] / "saved_models"


def command_lines(windows):
    for command, trainings in TRAINING.items():
        for number, arguments in enumerate(trainings):
            yield f"train {command} {arguments} -o {command}{number}"
            yield from (line.replace("M", f"{command}{number}") for line in USES[command])
    yield from (f"train lm {windows} --epochs 1 -o windows", f"eval windows {windows}")
    for model in [*Path().glob("*.ftz"), *SAVED.glob("*.lexloom")]:
        yield from (line.replace("M", f"'{model}'") for line in [*ANY, *PREDICTING])
    yield from ("eval classifier0 topics.csv --precision 0.9", "audit topics.csv")
    yield "pick lines.txt -n 5 -o batch.csv --labelled topics.csv"
    yield "filter classifier0 lines.txt -o f.txt --label food --keep-top 10%"
    yield "filter lm0 lines.txt -o f.txt --max-perplexity 50"
    yield "report classifier0 topics.csv -o r.html"
    yield "report lm0 lines.txt -o r.html"


def test_after_compile_no_command_needs_another_kernel(write_windows):
    Path("words.bin").write_bytes(trained("skip-gram")[1])
    for number, name in enumerate(["hierarchical", "one-vs-all", "pruned", "quantised output"]):
        Path(f"{number}.ftz").write_bytes(trained(name)[1])
    texts, labels = labelled(3000)[0], [f"n{row % 600}" for row in range(3000)]
    sets = {"tags": tagged(60), "many": ([f"the {text}" for text in texts], labels)}
    for name, columns in sets.items():
        rows = ({"text": text, "label": label} for text, label in zip(*columns, strict=True))
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    lines = "\n".join(command_lines(write_windows("ready", list("abcd"))))
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM], input=lines, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert not result.stdout, f"Add to a samples.py what these need:\n{result.stdout}"


def test_compile_refuses_to_work_for_nothing(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "lines.txt/cache")  # A file stops even root.
    result = subprocess.run(
        [sys.executable, "-m", "lexloom", "compile"], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "NUMBA_CACHE_DIR" in result.stderr


def test_the_notice_says_when_compiling_will_recur(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "lines.txt/cache")
    Path("words.bin").write_bytes(trained("skip-gram")[1])
    command = [sys.executable, "-m", "lexloom", "export", "words.bin", "-o", "words.txt"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "each time" in result.stderr
    assert "first time" not in result.stderr


def test_a_disabled_compiler_is_not_blamed_on_the_model(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    command = [sys.executable, "-m", "lexloom", "generate", SAVED / "language_model.lexloom"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stderr.startswith("Error: lexloom cannot run without Numba's compiler.")
