"""The language model on real vocabularies: Penn Treebank and the IMDB reviews.

    python benchmarks/language_model.py DATA [--only PART...] [--models FOLDER]

Compiling is left out of everyone's time. `quality` keeps its default model in the models' folder,
where fluency.py finds it.
"""

import os
import statistics
from functools import partial
from pathlib import Path

import numpy as np
from measuring import (
    data_file,
    in_new_process,
    parse_arguments,
    peak_bytes,
    print_table,
    timed,
)

from lexloom import LanguageModel, WordVectors, read_dataset
from lexloom.datasets.dataset import stream_dataset
from lexloom.text.tokenizer import Tokenizer

PTB = {"tokenizer": "whitespace", "min_count": 1}
GOAL = 115
THREADS = len(os.sched_getaffinity(0))


def ptb(data, split):
    return read_dataset(data_file(data, "ptb", split)).texts


def compile_kernels():
    model = LanguageModel(epochs=1, word_classes=2, ngrams=2).fit(["a b c"], valid=["a b"])
    model.suggest("a")


def quality(data, models):
    train, valid, test = (ptb(data, split) for split in ("train", "valid", "test"))
    rows = []
    for name, limit in (("Defaults", None), ("With a 30 s limit", 30)):
        model, seconds = timed(LanguageModel(**PTB, time_limit=limit).fit, train, valid)
        rows.append([name, f"{model.evaluate(test).perplexity:.1f}", f"{seconds:.0f}"])
        if models and not limit:
            model.save(Path(models, "ptb-default.lexloom"))
    print_table("Penn Treebank", ["", "Test perplexity", "Seconds to train"], rows)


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
    results = [in_new_process(train_on_reviews, str(data.resolve()), *run) for run in runs]
    rows = [
        [f"{tokens:,}", f"{words:,}", f"{speed:,.0f}", f"{peak / 1e6:.0f}", f"{seconds:.0f}", fit]
        for (_, words), (tokens, peak, speed, seconds, fit) in zip(runs, results, strict=True)
    ]
    header = ["Tokens", "Vocabulary", "Words a second", "Peak MB", "Seconds", "WordSim-353"]
    print_table("IMDB with a 60 s limit", header, rows)
    (small, small_peak, *_), (large, large_peak, *_) = results[1:]
    print(f"\nEach further token costs {(large_peak - small_peak) / (large - small):.1f} bytes.")
    print("gensim's skip-gram, in {:.0f} s: {}.".format(*word2vec(data)))


if __name__ == "__main__":
    arguments = parse_arguments(__doc__, ["quality", "race", "scale"], models="")
    parts = {"quality": partial(quality, models=arguments.models), "race": race, "scale": scale}
    compile_kernels()
    for part in arguments.only:
        parts[part](arguments.data)
