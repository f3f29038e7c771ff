"""Unlabelled text, a teacher and the audit, beside scikit-learn.

python benchmarks/few_labels.py DATA [--only PART...] [--sets NAME...] [--draws N]
"""

import functools
import logging
import os
import warnings

import numpy as np
from classifier import SETS, read
from measuring import fastest, parse_arguments, print_table, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import SelfTrainingClassifier

from lexloom import TextClassifier, audit
from lexloom.models.classifier.unlabelled.encoder import SentenceEncoder

TEACHER = "Xenova/all-MiniLM-L6-v2"
MOST_TESTED = SKEWED_POOL = 5000


def drawn(train, size, seed):
    """Texts, labels and the other texts. A negative size is so many of each label."""
    order = np.random.default_rng(seed).permutation(len(train))
    chosen = order[:size]
    if size < 0:
        labels = np.array(train.labels)[order]
        chosen = np.concatenate([order[labels == one][:-size] for one in np.unique(labels)])
    rest = [train.texts[row] for row in np.setdiff1d(order, chosen)]
    return [train.texts[row] for row in chosen], [train.labels[row] for row in chosen], rest


def sample(test):
    step = -(-len(test) // MOST_TESTED)
    return test.texts[::step], test.labels[::step]


def tf_idf():
    return TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)


def self_trained(texts, labels, pool):
    rounds = {"criterion": "k_best", "k_best": len(pool) // 5, "max_iter": 4}
    model = SelfTrainingClassifier(LogisticRegression(C=100), **rounds)
    return make_pipeline(tf_idf(), model).fit(
        texts + pool, np.array(labels + [-1] * len(pool), object)
    )


def table(data, names, draws):
    encoder = SentenceEncoder(TEACHER, len(os.sched_getaffinity(0)))
    known = {}

    def remembered(texts):
        if new := [text for text in texts if text not in known]:
            known.update(zip(new, encoder(new), strict=True))
        return np.array([known[text] for text in texts])

    def rows(name, size):
        train, test = read(data, name)
        asked, results = sample(test), []
        for seed in range(draws):
            texts, labels, pool = drawn(train, size, seed)
            fits = [
                timed(TextClassifier().fit, texts, labels),
                timed(TextClassifier().fit, texts, labels, unlabelled=pool),
                timed(TextClassifier(teacher=remembered).fit, texts, labels, unlabelled=pool),
                timed(self_trained, texts, labels, pool),
            ]
            probe = LogisticRegression(C=100).fit(normalize(remembered(texts)), labels)
            scores = [model.score(*asked) for model, _ in fits]
            results.append([*scores, probe.score(normalize(remembered(asked[0])), asked[1])])
            if not seed:  # Later draws find most of the teacher's vectors ready.
                seconds = [f", {seconds:.1f} s" for _, seconds in fits] + [""]
        cells = [
            f"{100 * x:.1f}{time}" for x, time in zip(np.mean(results, 0), seconds, strict=True)
        ]
        ours = fastest([functools.partial(fits[2][0].predict, asked[0])], 5)[0] / len(asked[0])
        return [name, *cells, f"{timed(encoder, asked[0][:256])[1] / 256 / ours:,.0f}x"]

    header = ["Set", "Labels alone", "Unlabelled", "And the teacher", "SelfTrainingClassifier"]
    header += ["Regression on the encoder", "Predicts faster than the encoder"]
    cases = [case for case in (("banking77", -5), ("imdb", 200)) if case[0] in names]
    print_table(f"Few labels, mean of {draws} draws", header, (rows(*case) for case in cases))


def harm(data, names, draws):
    def gain(train, test, size, other=None):
        gains = []
        for seed in range(draws):
            texts, labels, pool = drawn(train, size, seed)
            plain, helped = (
                TextClassifier().fit(texts, labels, unlabelled=more).evaluate(*sample(test))
                for more in (None, other or pool)
            )
            gains.append(helped.precision_at_1 - plain.precision_at_1)
        return f"{100 * np.mean(gains):+.1f}"

    def row(name):
        train, test = read(data, name)
        other = next(read(data, "sst2" if name == "banking77" else "banking77")).texts
        own = (gain(train, test, size) for size in (100, 1000, len(train) // 2))
        return [name, *own, gain(train, test, 100, other)]

    header = ["Set", "100 labelled", "1,000", "Half", "100, and another set's texts"]
    print_table(f"Points that unlabelled text adds, mean of {draws} draws", header, map(row, names))


def skewed(data, names, draws):
    def gains(train, test, share, seed):
        texts, labels, _ = drawn(train, -100 if len(set(train.labels)) == 2 else -10, seed)
        random, used, all_labels = np.random.default_rng(seed), set(texts), np.array(train.labels)
        # One of the two commonest labels takes the share, by turns.
        classes, counts = np.unique(all_labels, return_counts=True)
        major = classes[np.argsort(-counts)[seed % 2]]
        rows = [row for row in random.permutation(len(train)) if train.texts[row] not in used]
        first = [row for row in rows if all_labels[row] == major][: int(SKEWED_POOL * share)]
        others = [row for row in rows if all_labels[row] != major]
        pool = [train.texts[row] for row in first + others[: int(len(first) * (1 / share - 1))]]
        asked, truth = sample(test)
        is_major, sizes = np.array(truth) == major, np.unique(truth, return_counts=True)
        alike = np.where(is_major, share / is_major.mean(), (1 - share) / (~is_major).mean())
        balanced = 1 / sizes[1][sizes[0].searchsorted(truth)]
        plain, helped = (
            TextClassifier().fit(texts, labels, unlabelled=more) for more in (None, pool)
        )
        return [
            helped.score(asked, truth, w) - plain.score(asked, truth, w) for w in (alike, balanced)
        ]

    def row(name):
        train, test = read(data, name)
        runs = ([gains(train, test, share, seed) for seed in range(draws)] for share in (0.8, 0.95))
        return [name, *(f"{100 * gain:+.1f}" for run in runs for gain in np.mean(run, axis=0))]

    header = ["Set", "80%: like the pool", "Balanced", "95%: like the pool", "Balanced"]
    sets = [name for name in ("nsmc", "imdb", "sst2", "trec") if name in names]
    print_table(f"Points that a skewed pool adds, mean of {draws} draws", header, map(row, sets))


def planted(data, names, draws):
    train, _ = read(data, "banking77")
    classes, true = np.unique(train.labels, return_inverse=True)
    count = len(true) // 20

    def by_regression(texts, labels):
        model, folds = (
            make_pipeline(tf_idf(), LogisticRegression(C=10)),
            StratifiedKFold(5, shuffle=True),
        )
        probabilities = cross_val_predict(model, texts, labels, cv=folds, method="predict_proba")
        return np.argsort(probabilities[np.arange(len(labels)), labels])

    def row(name, rank, tries):
        results = []
        for random in map(np.random.default_rng, range(tries)):
            labels, changed = true.copy(), random.choice(len(true), count, replace=False)
            labels[changed] = (true[changed] + random.integers(1, len(classes), count)) % len(
                classes
            )
            ranked, seconds = timed(rank, train.texts, labels)
            results.append([100 * np.isin(changed, ranked[:count]).mean(), seconds])
        return [name, f"{np.mean(results, 0)[0]:.1f}", f"{np.min(results, 0)[1]:.2f}"]

    rows = [
        row("lexloom.audit", lambda *given: [suspect.index for suspect in audit(*given)], draws),
        row("tf-idf and logistic regression, one draw", by_regression, 1),
    ]
    print_table(
        "5% of Banking77's labels changed", ["By", "Found in the first 5%", "Seconds"], rows
    )


PARTS = {"table": table, "harm": harm, "skewed": skewed, "audit": planted}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS, sets=SETS, draws=5)
    logging.getLogger("lexloom").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="sklearn")
    for part in arguments.only:
        PARTS[part](arguments.data, arguments.sets, arguments.draws)
