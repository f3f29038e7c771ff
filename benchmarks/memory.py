"""Trains each kind of model on ever larger files, and gives the time and the peak of memory.

The files are IMDB's reviews or their sentences, over and over and sorted by label. In each copy a
tenth of the words are replaced, some by made-up ones, so that new words and phrases keep coming as
in real text (Heaps' law, with an exponent of 0.55). The peak is of anonymous memory, since the
system takes a mapped file's pages back when it needs them. Linux only.
"""

import re
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import numpy as np
from measuring import LEXLOOM, data_file, parse_arguments, print_table

from lexloom import read_dataset

COMMANDS = {
    "classifier": ["classifier"],
    "regressor": ["regressor", "--label-column", "label"],
    "vectors": ["vectors"],
    "phrases": ["vectors", "--phrases"],
    "lm": ["lm", "--hidden", "64", "--dim", "32", "--epochs", "1"],
}
SYLLABLES = [first + second for first in "bcdfghklmnprstvwz" for second in "aeiou"]


def made_up(rank):
    rest, last = divmod(rank, len(SYLLABLES))
    return (made_up(rest) if rest else "") + SYLLABLES[last]


def varied_copies(texts, random):
    words = np.array(" \n ".join(texts).split(" "), object)
    inner = np.flatnonzero(words != "\n")
    for _ in count():
        copy, places = words.copy(), random.choice(inner, len(inner) // 10)
        copy[places] = words[random.choice(inner, len(places))]
        ranks = 40_000 * (1 + random.pareto(0.8, len(places) // 8))
        copy[places[: len(ranks)]] = [made_up(int(rank)) for rank in ranks]
        yield from " ".join(copy).split(" \n ")


def write_corpus(data, path, shape, megabytes):
    reviews = read_dataset([data_file(data, "imdb", split) for split in ("train", "test")])
    with path.open("w", encoding="utf-8") as file:
        size = file.write("text\tlabel\n")
        for number, label in enumerate(sorted(set(reviews.labels))):
            pairs = zip(reviews.texts, reviews.labels, strict=True)
            texts = [
                " ".join(text.replace('"', " ").split()) for text, own in pairs if own == label
            ]
            if shape == "sentences":
                texts = [one for text in texts for one in re.split(r"(?<=[.!?]) ", text)]
            for text in varied_copies(texts, np.random.default_rng(number)):
                size += file.write(f"{text}\t{number}\n")
                if size > (number + 1) * megabytes * 500_000:
                    break


def measure(command):
    """The seconds that it takes, and its peak in MB."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
            time.sleep(0.02)
        if process.returncode:
            sys.exit(process.stderr.read().decode())
    return time.perf_counter() - start, peak * 1024 / 1e6


def rows(arguments, shape):
    paths = [Path(arguments.folder, f"{shape}-{size}.tsv") for size in arguments.megabytes]
    for path, size in zip(paths, arguments.megabytes, strict=True):
        if not path.exists():
            write_corpus(arguments.data, path, shape, int(size))
    for name in arguments.only:
        output = ["-o", Path(arguments.folder, "model.lexloom"), "--restart"]
        results = (measure([LEXLOOM, "train", *COMMANDS[name], path, *output]) for path in paths)
        yield [name, *(f"{seconds:,.1f} s, {peak:,.0f} MB" for seconds, peak in results)]


if __name__ == "__main__":
    sizes, shapes = ["100", "1000"], ["reviews", "sentences"]
    given = parse_arguments(__doc__, COMMANDS, folder=".", megabytes=sizes, shapes=shapes)
    for one in given.shapes:
        print_table(one, ["Model", *(f"{size} MB" for size in given.megabytes)], rows(given, one))
