"""The language model on real vocabularies: Penn Treebank and the IMDB reviews.

    python benchmarks/language_model.py DATA [--only PART...]

Compiling is left out of everyone's time.
"""

import itertools
import os
import statistics
import tempfile
from pathlib import Path

import numpy as np
from measuring import (
    data_file,
    fastest,
    in_new_process,
    parse_arguments,
    peak_bytes,
    print_table,
    timed,
)

from lexloom import LanguageModel, WordVectors, read_dataset
from lexloom.datasets.dataset import stream_dataset
from lexloom.models.language_model.defaults import SAMPLES
from lexloom.models.language_model.output import Sampler
from lexloom.text.tokenizer import Tokenizer

PTB = {"tokenizer": "whitespace", "min_count": 1}
GOAL = 115
THREADS = len(os.sched_getaffinity(0))


def ptb(data, split):
    return read_dataset(data_file(data, "ptb", split)).texts


def compile_kernels():
    model = LanguageModel(epochs=1).fit(["a b c"], valid=["a b"])
    model.suggest("a")


def product_rate():
    """Operations a second in large float32 matrix products, on all cores."""
    from scipy.linalg.blas import sgemm

    square = np.ones((3072, 3072), np.float32, order="F")
    return 2 * len(square) ** 3 / fastest([lambda: sgemm(1, square, square)], 7)[0]


def forward_operations(options, scored_words):
    inputs = options["dim"] * (options["context"] + 2)
    return 2 * ((inputs + options["dim"]) * options["hidden"] + options["dim"] * scored_words)


def scored_in_training(model, lines):
    """The expected number of words that one thread scores at a step."""
    ids = {word: number for number, word in enumerate(model.vocabulary_)}
    counts = np.bincount([ids[word] for line in lines for word in [*line.split(), "</s>"]])
    targets = model.options_["batch_size"] / THREADS
    return np.exp(Sampler.of_counts(counts, SAMPLES, targets).log_probability).sum(), counts.sum()


def quality(data):
    train, valid, test = (ptb(data, split) for split in ("train", "valid", "test"))
    model, seconds = timed(LanguageModel(**PTB).fit, train, valid)
    scores, options, rate = model.evaluate(test), model.options_, product_rate()
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        size = Path(folder, "model").stat().st_size
    scored, tokens = scored_in_training(model, train)
    training = 3 * forward_operations(options, scored) * tokens * len(model.history_) / seconds
    [scoring_seconds] = fastest([lambda: model.evaluate(test)], 3)
    scoring = forward_operations(options, len(model.vocabulary_)) * scores.tokens / scoring_seconds
    suggest = statistics.median(timed(model.suggest, line[:40])[1] for line in test[:500])
    quick, quick_seconds = timed(LanguageModel(**PTB, time_limit=30).fit, train, valid)
    rows = [
        ["Test perplexity", f"{scores.perplexity:.1f} over {scores.tokens:,} tokens"],
        ["Vocabulary", f"{len(model.vocabulary_):,}"],
        ["Time to train", f"{seconds:.0f} s"],
        ["File", f"{size / 1e6:.1f} MB"],
        ["With a 30 s limit", f"{quick.evaluate(test).perplexity:.1f}, in {quick_seconds:.1f} s"],
        ["One suggest call", f"{1000 * suggest:.2f} ms"],
        ["Matrix-product rate", f"{rate / 1e9:.0f} GFLOP/s"],
        [
            "Scoring",
            f"{scores.tokens / scoring_seconds:,.0f} words a second, {scoring / rate:.0%} of it",
        ],
        ["Training", f"{training / rate:.0%} of it"],
    ]
    print_table("Penn Treebank", ["", "Measured"], rows)


def race(data):
    import language_model_peer as peer

    train, valid = ptb(data, "train"), ptb(data, "valid")
    rows, times = {}, {}
    for epochs in range(2, 6):  # The shortest schedule that ends at the goal, for each.
        if "lexloom" not in rows:
            model, seconds = timed(LanguageModel(**PTB, epochs=epochs).fit, train, valid)
            results = {"lexloom": (np.exp(model.history_[-1]["valid_loss"]), seconds)}
        if "PyTorch" not in rows:
            options = model.options_ | {"epochs": epochs}
            results["PyTorch"] = peer.validation_perplexity(
                train, valid, model.vocabulary_, options
            )
        for name, (perplexity, seconds) in results.items():
            if perplexity <= GOAL and name not in rows:
                rows[name], times[name] = (
                    [name, epochs, f"{perplexity:.1f}", f"{seconds:.0f}"],
                    seconds,
                )
    header = ["", "Epochs", "Perplexity", "Seconds"]
    print_table(f"Time to validation perplexity {GOAL}", header, rows.values())
    print(f"\nFaster by {times['PyTorch'] / times['lexloom']:.1f}x.")


def reviews(data, copies):
    """A stream of the training texts. Later copies are marked, so that no line repeats."""
    for copy in range(copies):
        texts = stream_dataset(data_file(data, "imdb", "train"), purpose="text").texts
        yield from (f"{copy} {text}" if copy else text for text in texts)


def train_on_reviews(data, copies, words):
    compile_kernels()
    updates = []
    model = LanguageModel(time_limit=60, max_vocab=words)
    _, seconds = timed(model.fit, reviews(data, copies), progress=updates.append)
    peak, tokenizer = peak_bytes(), Tokenizer("unicode", True)
    tokens = copies * sum(len(tokenizer.split(text)) + 1 for text in reviews(data, 1))
    speed = statistics.median(update.examples_per_second for update in updates)
    return tokens, peak, speed, seconds, similarity(data, model.vectors)


def similarity(data, vectors):
    """Spearman's correlation with WordSim-353 over the pairs that are known, and their number."""
    from scipy.stats import spearmanr

    lines = Path(data, "similarity/wordsim353.tsv").read_text().lower().splitlines()
    pairs = [line.split("\t") for line in lines if not line.startswith("#")]
    pairs = [(a, b, float(score)) for a, b, score in pairs if a in vectors and b in vectors]
    ours = [vectors.similarity(a, b) for a, b, _ in pairs]
    return f"{spearmanr(ours, [score for *_, score in pairs]).statistic:.2f} ({len(pairs)} pairs)"


def word2vec(data):
    from gensim.models import Word2Vec

    texts = list(map(Tokenizer("unicode", True).split, reviews(data, 1)))
    options = {"sg": 1, "min_count": 2, "max_final_vocab": 50_000, "workers": THREADS}
    _, epoch = timed(Word2Vec, texts, epochs=1, **options)
    model, seconds = timed(Word2Vec, texts, epochs=max(1, round(60 / epoch)), **options)
    return seconds, similarity(data, WordVectors(model.wv.index_to_key, model.wv.vectors))


def scale(data):
    runs = [(1, 10_000), (1, 50_000), (10, 50_000)]
    results = list(
        itertools.starmap(
            lambda *run: in_new_process(train_on_reviews, str(data.resolve()), *run), runs
        )
    )
    rows = [
        [f"{tokens:,}", f"{words:,}", f"{speed:,.0f}", f"{peak / 1e6:.0f}", f"{seconds:.0f}", fit]
        for (_, words), (tokens, peak, speed, seconds, fit) in zip(runs, results, strict=True)
    ]
    header = ["Tokens", "Vocabulary", "Words a second", "Peak MB", "Seconds", "WordSim-353"]
    print_table("IMDB with a 60 s limit", header, rows)
    (small, small_peak, *_), (large, large_peak, *_) = results[1:]
    print(f"\nEach further token costs {(large_peak - small_peak) / (large - small):.1f} bytes.")
    print("gensim's skip-gram, in {:.0f} s: {}.".format(*word2vec(data)))


PARTS = {"quality": quality, "race": race, "scale": scale}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS)
    compile_kernels()
    for part in arguments.only:
        PARTS[part](arguments.data)
