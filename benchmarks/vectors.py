"""Time loading, writing, searching and scoring a large text vector file, against gensim.

    python benchmarks/vectors.py DATA

DATA holds similarity/questions-words.txt and vectors/glove.6B.50d.top20k.txt.gz. The latter's
lines are repeated under new words to reach the size of the whole GloVe 6B table, so the numbers
are printed as the real tool prints them.
"""

import argparse
import gzip
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from timeit import timeit

import numpy as np
from gensim.models import KeyedVectors

from lexloom import WordVectors

# Each load runs in a new process.
LOADERS = {
    "lexloom": "from lexloom import WordVectors; load = WordVectors.load",
    "gensim": "from gensim.models import KeyedVectors; load = KeyedVectors.load_word2vec_format",
}
TIMED_LOAD = (
    "import sys, time; {}; start = time.perf_counter(); load(sys.argv[1]); "
    "print(time.perf_counter() - start)"
)
QUERIES = 200


def write_large_file(sample: Path, path: Path, words: int) -> None:
    lines = gzip.decompress(sample.read_bytes()).splitlines(keepends=True)
    with path.open("wb") as file:
        file.write(b"%d %d\n" % (words, len(lines[0].split()) - 1))
        for row, line in enumerate(itertools.islice(itertools.cycle(lines), words)):
            file.write(line if row < len(lines) else b"%d_%s" % (row // len(lines), line))


def load_seconds(setup: str, path: Path) -> float:
    command = [sys.executable, "-c", TIMED_LOAD.format(setup), str(path)]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def query_milliseconds(vectors: WordVectors, keyed: KeyedVectors) -> dict[str, float]:
    times: dict[str, list[float]] = {"lexloom": [], "gensim": []}
    for word in np.random.default_rng(0).choice(vectors.words[:20_000], QUERIES).tolist():
        for name, table in (("lexloom", vectors), ("gensim", keyed)):
            start = time.perf_counter()
            table.most_similar(word)
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--words", type=int, default=400_000)
    parser.add_argument("--repeats", type=int, default=3, help="loads to take the median of")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "vectors.txt"
        write_large_file(options.data / "vectors/glove.6B.50d.top20k.txt.gz", path, options.words)
        vectors = WordVectors.load(path)  # Also fills the disk's cache.
        keyed = KeyedVectors(vectors.dim)
        keyed.add_vectors(vectors.words, vectors.matrix)
        loads = {
            name: statistics.median(load_seconds(setup, path) for _ in range(options.repeats))
            for name, setup in LOADERS.items()
        }
        writes = {
            "lexloom": timeit(lambda: vectors.save(path), number=1),
            "gensim": timeit(lambda: keyed.save_word2vec_format(str(path)), number=1),
        }
    questions = options.data / "similarity/questions-words.txt"
    analogies = {
        "lexloom": timeit(lambda: vectors.evaluate(questions), number=1),
        "gensim": timeit(lambda: keyed.evaluate_word_analogies(questions, 30_000), number=1),
    }
    rows = {"Load, s": loads, "Write, s": writes, "Analogy questions, s": analogies}
    rows["`most_similar`, ms"] = query_milliseconds(vectors, keyed)
    print(f"{len(vectors):,} words of {vectors.dim} numbers\n")
    print("| | lexloom | gensim | Speed-up |\n|---|---|---|---|")
    for title, row in rows.items():
        ours, theirs = row["lexloom"], row["gensim"]
        print(f"| {title} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}x |")


if __name__ == "__main__":
    main()
