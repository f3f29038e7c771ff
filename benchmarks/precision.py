"""Whether a saved threshold keeps its promise on the test file, and how many texts it answers.

python benchmarks/precision.py DATA [--sets NAME...] [--sizes N...] [--precision P] [--draws N]

A draw is a sample of the training file and a seed. One that answers nothing keeps its promise, so
those are counted apart. The last column is what a threshold chosen on the test file would answer.
"""

import logging
import warnings

import numpy as np
from classifier import SETS, read
from measuring import parse_arguments, print_table

from lexloom import TextClassifier
from lexloom.models.labelling.labels import read_labels
from lexloom.models.labelling.thresholds import coverage_curve, possible_answers

MOST_TESTED = 10_000


def answered_in_hindsight(model, texts, labels, precision):
    probabilities = model.predict_proba(texts)
    truth = read_labels(labels, len(texts)).matched_to(model.classes_.tolist())
    given = truth.matrix(0, *probabilities.shape)
    confidence, right, highest = possible_answers(probabilities, given, model.multi_label_)
    curve = coverage_curve(confidence, right, np.ones(len(right), bool))
    return np.mean(highest >= curve.threshold[curve.precision >= precision].min(initial=np.inf))


def draw(train, tested, size, precision, seed):
    rows = np.random.default_rng(seed).permutation(len(train))[:size]
    model = TextClassifier(precision=precision, seed=seed, threads=1)
    model.fit([train.texts[row] for row in rows], [train.labels[row] for row in rows])
    scores = model.evaluate(*tested)
    return scores.micro_precision, scores.answered, answered_in_hindsight(model, *tested, precision)


def rows(data, names, sizes, precision, draws):
    for name in names:
        train, test = read(data, name)
        step = -(-len(test) // MOST_TESTED)
        tested = test.texts[::step], test.labels[::step]
        for size in sorted({min(int(size), len(train)) for size in sizes}):
            results = [draw(train, tested, size, precision, seed) for seed in range(draws)]
            right, answered, possible = np.transpose(results)
            right = right[answered > 0]
            yield [
                *(name, f"{size:,}", len(right), np.sum(right < precision)),
                f"{100 * right.mean():.1f}" if len(right) else "-",
                *(f"{100 * share.mean():.1f}" for share in (answered, possible)),
            ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    sizes = [500, 2500, 25_000]
    given = parse_arguments(__doc__, sets=SETS, sizes=sizes, precision=0.95, draws=10)
    print_table(
        f"A saved threshold for {100 * given.precision:g}%, in {given.draws} draws",
        ["Set", "Texts", "Draws that answer", "That fall short", "Right", "Answered", "At best"],
        rows(given.data, given.sets, given.sizes, given.precision, given.draws),
    )
