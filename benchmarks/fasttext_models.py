"""Predict with fastText's own models, beside fastText and the Rust package `fasttext-new`.

    python benchmarks/fasttext_models.py DATA [--lid lid.176.ftz] [--only sst2 imdb ...]

Each classifier is trained here by fastText. Agreement is with `fasttext-community`, over every
test text and label. Speed is for each text's likeliest label, on all cores.
"""

import tempfile
from pathlib import Path

import fasttext
import fasttext_new
import numpy as np
from classifier_peers import THREADS, fit_fasttext, normalise
from measuring import data_file, fastest, parse_arguments, print_table, timed

import lexloom

# A data set, and what differs from its tuned settings.
MODELS = {
    "sst2": ("sst2", {}),
    "sst2-defaults": ("sst2", {"dim": 100, "wordNgrams": 1, "epoch": 5}),
    "sst2-subwords": ("sst2", {"minn": 3, "maxn": 6, "epoch": 5}),
    "banking77": ("banking77", {}),
    "banking77-hs": ("banking77", {"loss": "hs"}),
    "banking77-ns": ("banking77", {"loss": "ns"}),
    "banking77-ova": ("banking77", {"loss": "ova"}),
    "imdb": ("imdb", {"epoch": 3}),
    "imdb-quantised": ("imdb", {"epoch": 3}),
}
FEWEST_CHARACTERS = 4_000_000  # Test texts are repeated up to this, so that a call can be timed.
AGREEMENT_TEXTS = 15_000


def agreement(model, path, texts):
    """The share of equal top labels, and the largest gaps in a probability and in a vector."""
    peer = fasttext.load_model(str(path))
    columns = {f"__label__{label}": column for column, label in enumerate(model.classes_)}
    ours = model.predict_proba(texts)
    tops = [columns[peer.predict(text)[0][0]] for text in texts]
    gap = max(
        abs(row[[columns[label] for label in labels]] - theirs).max()
        for row, (labels, theirs) in zip(ours, (peer.predict(t, k=-1) for t in texts), strict=True)
    )
    words = sorted({word for text in texts[:500] for word in model.tokenize(text)})
    # `fasttext-community` scales word vectors to length 1, which fastText itself does not.
    vectors = np.array([*map(fasttext_new.load_model(str(path)).get_word_vector, words)])
    # Where fastText has no vector, lexloom tries the word in lower case.
    vector_gap = abs(model.vectors.lookup(words) - vectors)[vectors.any(axis=1)].max()
    return f"{np.mean(ours.argmax(axis=1) == tops):.2%}", f"{gap:.0e}", f"{vector_gap:.0e}"


def compare(name, path, texts):
    model, peer = lexloom.load(path), fasttext_new.load_model(str(path))
    same = agreement(model, path, texts[:AGREEMENT_TEXTS])
    texts = texts * -(-FEWEST_CHARACTERS // sum(map(len, texts)))
    calls = lambda: model.predict(texts), lambda: peer.predict_batch(texts, threads=THREADS)
    ours, theirs = fastest(calls, rounds=3, in_a_row=2)
    rates = (f"{len(texts) / seconds / 1e3:,.0f}k" for seconds in (ours, theirs))
    return name, *same, *rates, f"{theirs / ours:.1f}x", f"{timed(lexloom.load, path)[1]:.2f}"


def trained(name, data, folder):
    data_set, options = MODELS[name]
    train, test = (lexloom.read_dataset(data_file(data, data_set, s)) for s in ("train", "test"))
    model, _ = fit_fasttext(data_set, train, folder, **options)
    if name.endswith("quantised"):
        model.quantize(cutoff=50_000, qnorm=True)
    model.save_model(str(folder / "model"))
    return folder / "model", list(map(normalise, test.texts))


def rows(arguments, folder):
    if arguments.lid:
        for name in ("langid", "imdb"):
            test = lexloom.read_dataset(data_file(arguments.data, name, "test"))
            texts = [text.replace("\n", " ") for text in test.texts[:: 5 if name == "imdb" else 1]]
            yield compare(f"lid.176 on {name}", arguments.lid, texts)
    for name in arguments.only:
        yield compare(name, *trained(name, arguments.data, folder))


def main():
    arguments = parse_arguments(__doc__, MODELS, lid="")
    agree = ["Same top label", "Probability gap", "Vector gap"]
    header = ["Model", *agree, "lexloom, texts/s", "`fasttext-new`", "Ratio", "Load, s"]
    with tempfile.TemporaryDirectory() as folder:
        print_table("fastText's models", header, rows(arguments, Path(folder)))


if __name__ == "__main__":
    main()
