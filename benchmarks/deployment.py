"""Whole processes on an empty kernel cache and a warm one, beside fastText's.

    python benchmarks/deployment.py DATA [--only PART...] [--wheel FILE] [--lid lid.176.ftz]

DATA holds sst2/, banking77/, imdb/ and ptb/. FILE is what `make wheel` built. fastText's two
processes train the tuned model from normalised text and save it, and then load it and predict.
"""

import os
import statistics
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

from measuring import (
    LEXLOOM,
    data_file,
    in_new_process,
    parse_arguments,
    print_table,
    run_command,
)

TEXT = "where is my new card"
PEER_TRAINING = """import fasttext
fasttext.train_supervised("fasttext.txt", verbose=0, **{}).save_model("peer")"""
PEER_PREDICTION = f"import fasttext; fasttext.load_model('peer').predict({TEXT!r})"


@contextmanager
def empty_cache(source=""):
    """Gives a function that times a command. `source` is found before the installed lexloom."""
    with tempfile.TemporaryDirectory() as work:
        path = filter(None, [source and str(Path(source).resolve()), os.environ.get("PYTHONPATH")])
        settings = {"NUMBA_CACHE_DIR": f"{work}/cache", "PYTHONPATH": os.pathsep.join(path)}
        with mock.patch.dict(os.environ, settings):
            yield partial(run_command, folder=work), Path(work)


def cold_and_warm(commands, source=""):
    with empty_cache(source) as (run, _):
        return [sum(run([LEXLOOM, *line])[0] for line in commands) for _ in range(2)]


def peer_options(data, name, folder):
    import classifier_peers as peers
    from classifier import read

    return peers.prepare_fasttext(name, next(read(data, name)), Path(folder))


def peer_seconds(data, name):
    with empty_cache() as (run, work):
        options = in_new_process(peer_options, str(data), name, str(work))
        programs = PEER_TRAINING.format(options), PEER_PREDICTION
        return sum(run([sys.executable, "-c", program])[0] for program in programs)


def first_runs(arguments):
    def row(title, commands, peer=lambda: None):
        def once():
            from_wheel = cold_and_warm(commands, wheel)[0] if arguments.wheel else None
            return *cold_and_warm(commands), from_wheel, peer()

        columns = zip(*(once() for _ in range(arguments.runs)), strict=True)
        return [title, *(f"{statistics.median(one):.2f}" if one[0] else "" for one in columns)]

    def rows():
        for name in arguments.sets:
            train = ["train", "classifier", data_file(data, name, "train"), "-o", "model"]
            commands = [train, ["predict", "model", "--text", TEXT]]
            yield row(f"Train and predict, {name}", commands, partial(peer_seconds, data, name))
        yield from (row(f"`{command}`", [[command]]) for command in ("demo", "compile"))

    data = arguments.data.resolve()
    with tempfile.TemporaryDirectory() as wheel:
        if arguments.wheel:
            install = ["pip", "install", "--no-deps", "--target", wheel, arguments.wheel]
            run_command([sys.executable, "-m", *install], ".")
        header = ["", "Empty cache", "Warm", "Wheel, empty", "fastText"]
        print_table("Seconds for whole processes", header, rows())


def read_only(arguments):
    """Permissions do not bind root, so this also fails if the cache has changed by the end."""
    data, rows = arguments.data.resolve(), []
    with empty_cache() as (run, work):
        run([LEXLOOM, "compile"])
        filled = set((cache := work / "cache").iterdir())
        cache.chmod(0o555)
        for kind, name, more in ("classifier", "banking77", []), ("lm", "ptb", ["--epochs", 1]):
            run([LEXLOOM, "train", kind, data_file(data, name, "train"), "-o", name, *more])
        for model in ["banking77", "ptb", *[Path(arguments.lid).resolve()] * bool(arguments.lid)]:
            command = [LEXLOOM, "predict", model, "--text", TEXT]
            seconds, cpu, peak = min(run(command) for _ in range(3))
            rows.append([Path(model).name, f"{seconds:.2f}", f"{cpu:.2f}", f"{peak / 1e6:.0f}"])
        print_table("`predict --text` on a read-only cache", ["", "Seconds", "CPU", "MB"], rows)
        print(f"\nThe cache takes {sum(file.stat().st_size for file in filled) / 1e6:.0f} MB.")
        assert set(cache.iterdir()) == filled, "A command compiled something more."


PARTS = {"first": first_runs, "read-only": read_only}

if __name__ == "__main__":
    sets = ["sst2", "banking77", "imdb"]
    arguments = parse_arguments(__doc__, PARTS, sets=sets, runs=3, wheel="", lid="")
    for part in arguments.only:
        PARTS[part](arguments)
