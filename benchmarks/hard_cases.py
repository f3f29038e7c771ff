"""The classifier on data that is small, repeated, odd or has thousands of labels.

python benchmarks/hard_cases.py DATA [--only PART...]
"""

import logging
import random
import string

import numpy as np
from classifier import draws, read
from measuring import in_new_process, parse_arguments, peak_bytes, print_table, timed

from lexloom import TextClassifier, WordVectors


def accuracy_and_confidence(model, test):
    scores = model.evaluate(test.texts, test.labels)
    claimed = sum(one["confidence"] * one["count"] for one in scores.calibration)
    return 100 * scores.precision_at_1, 100 * claimed / scores.examples


def validation_accuracy(model):
    return 100 * (model.history_[-1]["valid_accuracy"] or np.nan)


def small(data):
    def row(name, size):
        train, test = read(data, name)
        models = [TextClassifier().fit(*drawn) for drawn in draws(train, size)]
        accuracy, confidence = np.array([accuracy_and_confidence(m, test) for m in models]).T
        means = np.mean([list(map(validation_accuracy, models)), accuracy, confidence], axis=1)
        return [name, size, *(f"{x:.1f}" for x in (*means, abs(confidence - accuracy).max()))]

    header = ["Set", "Texts", "Validation", "Test", "Confidence", "Largest gap"]
    rows = (row(name, size) for name in ("sst2", "trec", "banking77") for size in (100, 1000))
    print_table("Small sets, mean of 5 draws", header, rows)


def multi_label(data):
    train, test = read(data, "cooking")
    models = (TextClassifier(seed=seed).fit(train.texts, train.labels) for seed in range(3))
    scores = (model.evaluate(test.texts, test.labels) for model in models)
    rows = (
        [
            seed,
            f"{100 * one.precision_at_1:.1f}",
            f"{one.micro_f1:.3f}",
            f"{one.calibration_error:.3f}",
        ]
        for seed, one in enumerate(scores)
    )
    print_table("cooking", ["Seed", "Precision at 1", "Micro F1", "Calibration error"], rows)


def near_copies(data):
    train, test = read(data, "sst2")

    def row(form, size):
        results = []
        for texts, labels in draws(train, size):
            model = TextClassifier().fit([*texts, *map(form.format, texts)], labels * 2)
            results.append([validation_accuracy(model), *accuracy_and_confidence(model, test)])
        return [f"`{form}`", size, *(f"{mean:.1f}" for mean in np.mean(results, axis=0))]

    forms = "{} !", "RT {}", "{} (via example.org)"
    header = ["Copy", "Texts", "Validation", "Test", "Confidence"]
    rows = (row(form, size) for form in forms for size in (1000, 3000))
    print_table("sst2 with a near copy of each text, mean of 5 draws", header, rows)


def fit_labels(count):
    """A text has two of its label's three own words, and four common ones."""
    chance = random.Random(0)

    def words(number):
        return ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(number)]

    own, common = [words(3) for _ in range(count)], words(200)

    def texts(labels):
        bags = (chance.sample(own[label], 2) + chance.sample(common, 4) for label in labels)
        return [" ".join(chance.sample(bag, 6)) for bag in bags]

    labels, asked = list(range(count)) * 5, chance.choices(range(count), k=2000)
    model, seconds = timed(TextClassifier().fit, texts(labels), labels)
    return 100 * model.score(texts(asked), asked), seconds, peak_bytes() / 1e6


def many_labels(data):
    rows = (
        [f"{count:,}", *(f"{figure:.1f}" for figure in in_new_process(fit_labels, count))]
        for count in (512, 513, 4097, 20_000)
    )
    print_table("Five texts a label", ["Labels", "Accuracy", "Seconds", "Peak MB"], rows)


def odd_row(data):
    train, test = read(data, "sst2")
    chance, label = random.Random(0), train.labels[0]
    words = " ".join(train.texts).split()
    odd = {
        "none": ("", label),
        "7 MB of words": (" ".join(chance.choices(words, k=1_300_000)), label),
        "7 MB of Chinese": ("".join(chance.choices("这个很好吃差了的不", k=2_300_000)), label),
        "a word of 7 MB": ("".join(chance.choices(string.ascii_letters, k=7_000_000)), label),
        "a third label": ("a film", "stray"),
    }

    def row(name, text, label):
        data = [*train.texts, text], [*train.labels, label]
        models = (TextClassifier(seed=seed).fit(*data) for seed in range(3))
        return [name, f"{100 * np.mean([m.score(test.texts, test.labels) for m in models]):.1f}"]

    rows = (row(name, *example) for name, example in odd.items())
    print_table("sst2 and one odd row, mean of 3 seeds", ["Odd row", "Accuracy"], rows)


def pretrained(data):
    glove = WordVectors.load(data / "vectors/glove.6B.50d.top20k.txt.gz")
    noise = WordVectors(glove.words, np.random.default_rng(0).normal(size=glove.matrix.shape))

    def row(name, size):
        train, test = read(data, name)
        asked = test.texts[:: len(test) // 5000 + 1], test.labels[:: len(test) // 5000 + 1]
        accuracies = [
            [
                TextClassifier(pretrained=start).fit(*drawn).score(*asked)
                for start in (None, glove, noise)
            ]
            for drawn in draws(train, size)
        ]
        return [name, size or "all", *(f"{100 * x:.1f}" for x in np.mean(accuracies, axis=0))]

    cases = [("imdb", 200), ("sst2", 200), ("sst2", None), ("trec", 200), ("banking77", 500)]
    header = ["Set", "Texts", "No vectors", "GloVe", "Random vectors"]
    print_table("Pretrained vectors, mean of 5 draws", header, (row(*case) for case in cases))


PARTS = {
    "small": small,
    "multi-label": multi_label,
    "copies": near_copies,
    "labels": many_labels,
    "odd-row": odd_row,
    "pretrained": pretrained,
}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS)
    logging.getLogger("lexloom").setLevel(logging.ERROR)
    for part in arguments.only:
        PARTS[part](arguments.data)
