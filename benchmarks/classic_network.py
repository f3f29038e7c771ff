"""The classic network on toronto250, beside PyTorch and JAX.

    python benchmarks/classic_network.py DATA [--only PART...]

Compiling is left out of everyone's time.
"""

import itertools

import numpy as np
from measuring import fastest, in_new_process, parse_arguments, print_table, timed

from lexloom import LanguageModel

CLASSIC = {"context": 3, "dim": 16, "hidden": 128, "tied": False, "memory": 0}
GOAL = 2.62
# Everyone may use each of these, and is timed on the one that reaches the goal soonest.
BATCHES_AND_RATES = [(256, 0.02), (512, 0.03), (1024, 0.03), (1024, 0.05)]
DECAY = 0.03


def read(data, split):
    return tuple(np.load(f"{data}/toronto250/{split}_{part}.npy") for part in ("inputs", "targets"))


def fit(data, **options):
    valid = None if options.get("valid_fraction") == 0 else read(data, "valid")
    arguments = *read(data, "train"), np.load(f"{data}/toronto250/vocab.npy"), valid
    return timed(LanguageModel(**options).fit_windows, *arguments)


def variants(data):
    def row(name, **options):
        model, seconds = fit(data, **options)
        scores = model.evaluate_windows(*read(data, "test"))
        size, first = model.info()["parameters"], model.suggest("city of new")[0][0]
        figures = f"{scores.accuracy:.1%}", f"{scores.cross_entropy:.3f}", f"{seconds:.1f}"
        return [name, f"{size:,}", *figures, first]

    fit(data, **CLASSIC, epochs=1)
    rows = [
        row("classic", **CLASSIC),
        row("classic, sigmoid", **CLASSIC, activation="sigmoid"),
        row("classic, plain SGD, batch 64", **CLASSIC, optimizer="sgd", batch_size=64),
        row("default"),
    ]
    header = ["Network", "Parameters", "Test accuracy", "Cross-entropy", "Seconds", "city of new"]
    print_table("Variants", header, rows)


def throughput(data):
    import classic_peers

    (inputs, targets), words = read(data, "train"), np.load(f"{data}/toronto250/vocab.npy")

    def row(optimizer, batch):
        # With a batch size given, equal contexts are not grouped: each example is a whole pass.
        options = {"optimizer": optimizer, "batch_size": batch, "valid_fraction": 0, "epochs": 2}
        runs = [lambda: LanguageModel(**CLASSIC, **options).fit_windows(inputs, targets, words)]
        runs += [
            lambda threads=threads: classic_peers.train_torch(
                inputs, targets, batch, 0.003, 2, optimizer, threads
            )
            for threads in (1, None)
        ]
        ours, *theirs = (2 * len(inputs) / seconds for seconds in fastest(runs, 3))
        rates = f"{ours / 1000:.0f}k", f"{max(theirs) / 1000:.0f}k"
        return [optimizer, batch, *rates, f"{ours / max(theirs):.1f}x"]

    rows = itertools.starmap(row, itertools.product(["adamw", "sgd"], [64, 256]))
    print_table(
        "Examples a second", ["Optimizer", "Batch", "lexloom", "PyTorch", "Faster by"], rows
    )


def soonest(data, who):
    """The shortest run that ends at the goal, as [seconds, settings]."""

    def run(settings, epochs):
        if who.startswith("lexloom"):
            batch, rate = settings
            options = {"batch_size": batch, "learning_rate": rate, "weight_decay": DECAY}
            # Like the peers, it validates once, after the clock has stopped.
            model, seconds = fit(data, **CLASSIC, **options, epochs=epochs, valid_fraction=0)
            return model.evaluate_windows(*read(data, "valid")).cross_entropy, seconds
        import classic_peers

        peer = classic_peers.torch_run if who == "PyTorch" else classic_peers.jax_run
        return peer(read(data, "train"), read(data, "valid"), *settings, epochs)

    choices = [(None, 0.03), (None, 0.05)] if who == "lexloom" else BATCHES_AND_RATES
    run(choices[0], 1)
    best = [np.inf, "not reached"]
    for settings in choices:
        for epochs in range(3, 16):
            loss, seconds = run(settings, epochs)
            if loss <= GOAL:
                seconds = min(seconds, run(settings, epochs)[1])
                batch = settings[0] or "default"
                best = min(best, [seconds, f"batch {batch}, rate {settings[1]}, {epochs} epochs"])
            if loss <= GOAL or seconds > best[0]:
                break
    return best


def race(data):
    names = ["lexloom", "lexloom, contexts not grouped", "JAX", "PyTorch"]
    results = [in_new_process(soonest, str(data.resolve()), name) for name in names]
    rows = (
        [name, f"{seconds:.2f}", f"{seconds / results[0][0]:.1f}x", settings]
        for name, (seconds, settings) in zip(names, results, strict=True)
    )
    header = ["", "Seconds", "Times ours", "Best settings"]
    print_table(f"Time to validation cross-entropy {GOAL}", header, rows)


PARTS = {"variants": variants, "throughput": throughput, "race": race}

if __name__ == "__main__":
    arguments = parse_arguments(__doc__, PARTS)
    for part in arguments.only:
        PARTS[part](arguments.data)
