"""The classic network on toronto250, beside PyTorch and JAX.

    python benchmarks/classic_network.py DATA

Compiling is left out of everyone's time.
"""

from functools import partial

import numpy as np
from classic_peers import jax_seconds, train_torch
from measuring import fastest, parse_arguments, print_table

from lexloom import LanguageModel

CLASSIC = {"context": 3, "dim": 16, "hidden": 128, "tied": False, "memory": 0}
RATE, ROUNDS = 0.003, 2


def read(data, split):
    return tuple(np.load(f"{data}/toronto250/{split}_{part}.npy") for part in ("inputs", "targets"))


def main(data):
    train, valid = read(data, "train"), read(data, "valid")
    words = np.load(f"{data}/toronto250/vocab.npy")

    def row(batch):
        # With a batch size given, equal contexts are not grouped: each example is a whole pass.
        model = LanguageModel(**CLASSIC, batch_size=batch, valid_fraction=0, epochs=1)
        runs = [partial(model.fit_windows, *train, words)]
        runs += [partial(train_torch, *train, batch, RATE, 1, threads) for threads in (1, None)]
        ours, *torch = fastest(runs, ROUNDS)
        jax = min(jax_seconds(train, batch, RATE, 1) for _ in range(ROUNDS))
        return [batch, *(f"{len(train[0]) / s / 1000:.0f}k" for s in (ours, min(torch), jax))]

    model = LanguageModel(**CLASSIC).fit_windows(*train, words, valid)
    scores = model.evaluate_windows(*read(data, "test"))
    print(f"Test accuracy {scores.accuracy:.1%}, cross-entropy {scores.cross_entropy:.3f}.")
    print_table("Examples a second", ["Batch", "lexloom", "PyTorch", "JAX"], map(row, (64, 256)))


if __name__ == "__main__":
    main(parse_arguments(__doc__).data)
