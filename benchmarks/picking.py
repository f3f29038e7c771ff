"""Picked labels beside random ones and tf-idf margin sampling. True labels stand in for a person.

python benchmarks/picking.py DATA [--only PART...] [--sets NAME...] [--draws N] [--pool N]
"""

import logging
import warnings

import numpy as np
from classifier import SETS, read
from few_labels import sample
from measuring import parse_arguments, print_table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import lexloom
from lexloom import TextClassifier

BATCHES = 200, 100, 100
LABELS = sum(BATCHES)


def at(values, rows):
    return [values[row] for row in rows]


def picked(texts, labels, seed):
    rows = []
    for size in BATCHES:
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


PARTS = {"banking": banking, "others": others}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS, sets=SETS, draws=5, pool=12_000)
    logging.getLogger("lexloom").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="sklearn")
    for part in arguments.only:
        PARTS[part](arguments)
