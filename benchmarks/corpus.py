"""Time `lexloom filter` on a large JSON Lines corpus, against fasttext-new.

    python benchmarks/corpus.py DATA [--megabytes 1000] [--sets imdb sst2] [--runs 3]

DATA holds imdb/ (long texts) and sst2/ (short ones). Both models learn from the training file, and
the test texts are repeated to make the corpus. Each figure is a whole process, start-up included.
The temporary folder needs room for three times the corpus.
"""

import itertools
import json
import multiprocessing
import os
import random
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measuring import LEXLOOM, parse_arguments, print_table, run_command

PEER = Path(__file__).with_name("corpus_peer.py")


def prepare(data: Path, work: Path, megabytes: int) -> None:
    import lexloom

    train, test = (lexloom.read_dataset(next(data.glob(f"{name}.*"))) for name in ("train", "test"))
    ours = lexloom.TextClassifier().fit(train.texts, train.labels)
    ours.save(work / "model.lexloom")
    (work / "label").write_text(str(ours.classes_[-1]))
    write_corpus(test.texts, work, megabytes * 10**6)
    print(f"{data.name}: accuracy {ours.score(test.texts, test.labels):.1%}", flush=True)
    train_peer(train, test, work)


def train_peer(train, test, work: Path) -> None:
    import fasttext_new
    from corpus_peer import normalise

    pairs = zip(train.labels, train.texts, strict=True)
    lines = [f"__label__{label} {normalise(text)}\n" for label, text in pairs]
    random.Random(0).shuffle(lines)
    (work / "train.txt").write_text("".join(lines), encoding="utf-8")
    peer = fasttext_new.train_supervised(
        str(work / "train.txt"), epoch=25, lr=0.5, wordNgrams=2, dim=16, thread=2, verbose=0
    )
    peer.save_model(str(work / "model.bin"))
    guesses, _ = peer.predict_batch(list(map(normalise, test.texts)))
    right = [best == [f"__label__{true}"] for best, true in zip(guesses, test.labels, strict=True)]
    print(f"  fasttext-new: accuracy {statistics.mean(right):.1%}", flush=True)


def write_corpus(texts: list[str], work: Path, size: int) -> None:
    spelled = [json.dumps(text, ensure_ascii=False).encode() for text in texts]
    random.Random(0).shuffle(spelled)

    def fill(path: Path, size: int) -> None:
        with path.open("wb") as file:
            for number, text in enumerate(itertools.cycle(spelled)):
                size -= file.write(
                    b'{"id": %d, "source": "reviews", "text": %s}\n' % (number, text)
                )
                if size <= 0:
                    return

    fill(work / "large.jsonl", size)
    fill(work / "tiny.jsonl", 10**4)


def measure(command: list[object], work: Path) -> tuple[float, float]:
    """Seconds, and peak memory in MB. The last output is deleted off the clock."""
    (work / "out.jsonl").unlink(missing_ok=True)
    seconds, _, peak = run_command(command, work)
    return seconds, peak / 1e6


def medians(commands: dict[str, list[object]], work: Path, runs: int) -> list[dict[str, float]]:
    """The seconds of each command, and then its memory. The commands take turns."""
    if hasattr(os, "sync"):
        os.sync()  # Or the first runs would share the disk with the corpus being written.
    rounds = [{name: measure(line, work) for name, line in commands.items()} for _ in range(runs)]
    return [
        {name: statistics.median(results[name][part] for results in rounds) for name in commands}
        for part in (0, 1)
    ]


def compare(work: Path, runs: int) -> None:
    label = (work / "label").read_text()

    def ours(job: str, source: str, *options: object) -> list[object]:
        return [LEXLOOM, job, "model.lexloom", source, "-o", "out.jsonl", *options]

    peer = [sys.executable, PEER.resolve(), "model.bin", "large.jsonl", "out.jsonl", label]
    commands = {
        "filter": ours("filter", "large.jsonl", "--label", label, "--threads", 2),
        "filter, on one core": ours("filter", "large.jsonl", "--label", label, "--threads", 1),
        "score": ours("score", "large.jsonl", "--threads", 2),
        **{f"fasttext-new, {plan}": [*peer, plan] for plan in ("split", "overlap")},
    }
    measure(ours("score", "tiny.jsonl"), work)  # Compiles the kernels.
    seconds, memory = medians(commands, work, runs)
    rows = ([name, f"{seconds[name]:.1f}", f"{memory[name]:.0f}"] for name in commands)
    print_table("Whole processes", ["", "Seconds", "Peak MB of one process"], rows)


def apart(function, *arguments) -> None:
    """Call it in a process of its own, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(function, *arguments).result()


def main() -> None:
    options = parse_arguments(__doc__, megabytes=1000, sets=["imdb", "sst2"], runs=3)
    for name in options.sets:
        with tempfile.TemporaryDirectory() as folder:
            apart(prepare, options.data / name, Path(folder), options.megabytes)
            compare(Path(folder), options.runs)


if __name__ == "__main__":
    main()
