"""Picked labels beside random ones and tf-idf margin sampling. True labels stand in for a person.

python benchmarks/picking.py DATA [--only PART...] [--sets NAME...] [--draws N] [--pool N]
"""

import csv
import logging
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from classifier import SETS, read
from few_labels import sample
from measuring import LEXLOOM, data_file, parse_arguments, print_table, run_command
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import lexloom
from lexloom import TextClassifier

BATCHES = 200, 100, 100
LABELS = sum(BATCHES)


def at(values, rows):
    return [values[row] for row in rows]


def picked(texts, labels, seed, batches=BATCHES):
    rows = []
    for size in batches:
        picks = lexloom.pick(texts, size, (at(texts, rows), at(labels, rows)), seed=seed)
        rows += [one.index for one in picks]
    return rows


def at_random(texts, labels, seed, count=LABELS):
    return np.random.default_rng(seed).permutation(len(texts))[:count].tolist()


def more_at_random(texts, labels, seed):
    return at_random(texts, labels, seed, LABELS * 3 // 2)


def by_margin(texts, labels, seed):
    features = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(texts)
    rows = at_random(texts, labels, seed, BATCHES[0])
    for size in BATCHES[1:]:
        model = LogisticRegression(C=100).fit(features[rows], at(labels, rows))
        margins = np.ptp(np.sort(model.predict_proba(features))[:, -2:], axis=1)
        margins[rows] = np.inf
        rows += np.argsort(margins)[:size].tolist()
    return rows


def scores_of(model, test):
    scores = model.evaluate(*sample(test))
    return 100 * scores.precision_at_1, scores.calibration_error


def draws(options, name, choose):
    """The chosen texts with their labels, the pool, and the test data."""
    train, test = read(options.data, name)
    for seed in range(options.draws):
        pool = np.random.default_rng(seed).permutation(len(train))[: options.pool]
        texts, labels = at(train.texts, pool), at(train.labels, pool)
        rows = choose(texts, labels, seed)
        yield (at(texts, rows), at(labels, rows)), texts, test


def measure(options, name, choose):
    """Accuracy and calibration error alone, and then with the pool, as means of the draws."""
    results = [
        scores_of(TextClassifier().fit(*given, unlabelled=more), test)
        for given, texts, test in draws(options, name, choose)
        for more in (None, texts)
    ]
    return np.reshape(results, (-1, 4)).mean(axis=0)


def cells(scores):
    return [f"{accuracy:.1f} ({error:.3f})" for accuracy, error in np.reshape(scores, (-1, 2))]


def banking(options):
    ways = {"pick": picked, "Random": at_random, "tf-idf margin sampling": by_margin}
    print_table(
        f"Banking77 from {LABELS} labels: accuracy (calibration error)",
        ["Chosen by", "Alone", "With the pool"],
        ([name, *cells(measure(options, "banking77", way))] for name, way in ways.items()),
    )


def others(options):
    def rows():
        table = []
        for name in (name for name in options.sets if name != "banking77"):
            table.append(
                [measure(options, name, way) for way in (picked, at_random, more_at_random)]
            )
            yield [name, *cells(table[-1])]
        yield ["Mean", *cells(np.mean(table, axis=0))]

    ways = f"{LABELS} picked", f"{LABELS} random", f"{LABELS * 3 // 2} random"
    header = ["Set", *(cell for way in ways for cell in (way, "With the pool"))]
    print_table("Accuracy (calibration error)", header, rows())


def fill(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"label": row["pool_label"]} for row in csv.DictReader(file)]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


def commands(options):
    """The same loop through sheets, as a user runs it."""
    pool, results = data_file(options.data.resolve(), "banking77", "train"), []
    _, test = read(options.data, "banking77")
    for seed in range(options.draws):
        with tempfile.TemporaryDirectory() as folder:
            sheets = [Path(folder, f"{number}.csv") for number in range(len(BATCHES))]
            for number, size in enumerate(BATCHES):
                flags = ["-n", size, "--seed", seed, *(f"--labelled={x}" for x in sheets[:number])]
                run_command([LEXLOOM, "pick", pool, "-o", sheets[number], *flags], folder)
                fill(sheets[number])
            for more in [], ["--unlabelled", pool]:
                run_command([LEXLOOM, "train", "classifier", *sheets, *more, "-o", "model"], folder)
                results.append(scores_of(lexloom.load(Path(folder, "model")), test))
    means = np.reshape(results, (-1, 4)).mean(axis=0)
    print_table("Banking77 by the commands", ["Alone", "With the pool"], [cells(means)])


def promise(options):
    """A threshold that was saved from picks alone, with no random sample to validate on."""

    def row(name, batches):
        results = []
        for given, texts, test in draws(options, name, partial(picked, batches=batches)):
            for more in None, texts:
                model = TextClassifier(precision=0.95).fit(*given, unlabelled=more)
                scores = model.evaluate(*sample(test))
                results.append(
                    [scores.answered > 0, scores.answered and scores.micro_precision < 0.95]
                )
        return [name, sum(batches), *np.reshape(results, (-1, 4)).sum(axis=0, dtype=int)]

    header = ["Set", "Picks", "Draws that answer", "That fall short", "With the pool", "Short"]
    rows = (row(name, batches) for name in options.sets for batches in (BATCHES, [1500]))
    print_table(f"A saved threshold for 95%, in {options.draws} draws", header, rows)


def speed(options):
    pool = data_file(options.data.resolve(), "nsmc", "train")
    with tempfile.TemporaryDirectory() as folder:
        seconds, busy, peak = run_command([LEXLOOM, "pick", pool, "-o", "batch.csv"], folder)
    rows = [[f"{seconds:.1f}", f"{busy:.1f}", f"{peak / 1e6:.0f}"]]
    print_table("200 picks from nsmc's 431,356 texts", ["Seconds", "CPU seconds", "MB"], rows)


PARTS = {
    "speed": speed,
    "banking": banking,
    "commands": commands,
    "others": others,
    "promise": promise,
}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS, sets=SETS, draws=5, pool=12_000)
    logging.getLogger("lexloom").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="sklearn")
    for part in arguments.only:
        PARTS[part](arguments)
