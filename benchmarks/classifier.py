"""The classifier on default settings, beside tuned fastText and tf-idf SVMs.

python benchmarks/classifier.py DATA [--only PART...] [--sets NAME...]
"""

import statistics
import tempfile
import warnings
from pathlib import Path

import numpy as np
from measuring import (
    data_file,
    fastest,
    parse_arguments,
    print_table,
    timed,
)

import lexloom
from lexloom import TextClassifier, read_dataset

SETS = ["sst2", "trec", "banking77", "waimai", "r52", "imdb", "langid", "nsmc", "cooking"]
PREDICTION_SETS = ("sst2", "banking77", "imdb")
SEEDS = 3


def read(data, name):
    return (read_dataset(data_file(data, name, split)) for split in ("train", "test"))


def measure_set(data, name, folder):
    import classifier_peers as peers

    train, test = read(data, name)
    fits = [
        timed(TextClassifier(seed=seed).fit, train.texts, train.labels) for seed in range(SEEDS)
    ]
    scores = [model.evaluate(test.texts, test.labels) for model, _ in fits]
    model = fits[0][0]
    model.save(folder / "default")
    model.save(folder / "small", quantize=True)
    small = lexloom.load(folder / "small").evaluate(test.texts, test.labels)
    peer, peer_seconds = peers.fit_fasttext(name, train, folder)
    peer.save_model(str(folder / "peer"))
    result = {
        "accuracy": 100 * np.mean([score.precision_at_1 for score in scores]),
        "calibration": np.mean([score.calibration_error for score in scores]),
        "seconds": statistics.median(seconds for _, seconds in fits),
        "small loses": 100 * (scores[0].precision_at_1 - small.precision_at_1),
        "peer accuracy": peers.fasttext_accuracy(peer, test),
        "peer seconds": peer_seconds,
    } | {kind: (folder / kind).stat().st_size / 1e6 for kind in ("default", "small", "peer")}
    if name in PREDICTION_SETS:
        result["prediction"] = time_prediction(model, peer, folder / "peer", test.texts)
    return result


def time_prediction(model, peer, peer_path, texts):
    import classifier_peers as peers
    import fasttext_new

    batch_peer, ready = fasttext_new.load_model(str(peer_path)), list(map(peers.normalise, texts))
    batches = [lambda: model.predict(texts), lambda: batch_peer.predict_batch(ready)]
    ours, theirs = fastest(batches, 10, in_a_row=max(2, 50_000 // len(texts)))
    few = texts[:2000]
    calls = [
        lambda: [model.classify(text) for text in few],
        lambda: [peer.predict(peers.normalise(text)) for text in few],
    ]
    one, peer_one = (1e6 * seconds / len(few) for seconds in fastest(calls, 7))
    rates = (f"{len(texts) / seconds / 1000:,.0f}k" for seconds in (ours, theirs))
    return [*rates, f"{theirs / ours:.1f}x", f"{one:.1f}", f"{peer_one:.1f}"]


def against_fasttext(data, names):
    with tempfile.TemporaryDirectory() as folder:
        results = {name: measure_set(data, name, Path(folder)) for name in names}
    print_table(
        "Accuracy and time to fit",
        ["Set", "Accuracy", "fastText", "Calibration error", "Seconds", "fastText", "Faster by"],
        (
            [
                name,
                *(f"{result[key]:.1f}" for key in ("accuracy", "peer accuracy")),
                f"{result['calibration']:.3f}",
                *(f"{result[key]:.2f}" for key in ("seconds", "peer seconds")),
                f"{result['peer seconds'] / result['seconds']:.1f}x",
            ]
            for name, result in results.items()
        ),
    )
    ratios = [result["peer seconds"] / result["seconds"] for result in results.values()]
    print(f"\nFaster by {statistics.geometric_mean(ratios):.1f}x as a geometric mean.")
    print_table(
        "File size in MB",
        ["Set", "Default", "8-bit", "fastText", "Points that 8 bits lose"],
        (
            [name, *(f"{result[key]:.2f}" for key in ("default", "small", "peer", "small loses"))]
            for name, result in results.items()
        ),
    )
    print_table(
        "Prediction",
        ["Set", "Texts a second", "fasttext-new", "Faster by", "µs a call", "fasttext-community"],
        (
            [name, *result["prediction"]]
            for name, result in results.items()
            if "prediction" in result
        ),
    )


def against_svms(data, names):
    import classifier_peers as peers

    def row(name):
        train, test = read(data, name)
        cells = [name]
        for characters in (False, True):
            accuracy, seconds = timed(
                peers.svm_accuracy, train.texts, train.labels, test, characters
            )
            cells.append(f"{accuracy:.1f}, {seconds:.1f} s")
        return cells

    print_table("SVM accuracy", ["Set", "Words", "Words and characters"], map(row, names))


PARTS = {"fasttext": against_fasttext, "svm": against_svms}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS, sets=SETS)
    warnings.filterwarnings("ignore", module="sklearn")
    for part in arguments.only:
        PARTS[part](arguments.data, arguments.sets)
