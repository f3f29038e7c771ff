"""Fill an empty kernel cache, make it read-only, and time a first answer from it.

    python benchmarks/deployment.py DATA [--lid lid.176.ftz]

DATA holds banking77/ and ptb/. Permissions do not bind root, so the run also fails if the cache
has changed by the end.
"""

import os
import tempfile
from pathlib import Path

from measuring import LEXLOOM, data_file, parse_arguments, print_table, run_command


def row(name, seconds, cpu, peak):
    return name, f"{seconds:.2f}", f"{cpu:.2f}", f"{peak / 1e6:.0f}"


def main():
    arguments = parse_arguments(__doc__, lid="")
    data = arguments.data.resolve()
    with tempfile.TemporaryDirectory() as work:
        os.environ["NUMBA_CACHE_DIR"] = str(Path(work, "empty"))
        first = [LEXLOOM, "train", "classifier", data_file(data, "banking77", "train"), "-o", "a"]
        rows = [row("`train classifier` on an empty cache", *run_command(first, work))]
        cache = Path(work, "cache")
        os.environ["NUMBA_CACHE_DIR"] = str(cache)
        rows.append(row("`compile`", *run_command([LEXLOOM, "compile"], work)))
        filled = set(cache.iterdir())
        cache.chmod(0o555)
        for kind, name, options in [
            ("classifier", "banking77", []),
            ("lm", "ptb", ["--epochs", 1]),
        ]:
            train = data_file(data, name, "train")
            run_command([LEXLOOM, "train", kind, train, "-o", name, *options], work)
        for model in ["banking77", "ptb", *[Path(arguments.lid).resolve()] * bool(arguments.lid)]:
            command = [LEXLOOM, "predict", model, "--text", "where is my new card"]
            best = min(run_command(command, work) for _ in range(3))
            rows.append(row(f"`predict --text`, {Path(model).name}", *best))
        print_table("Starting", ["", "Seconds", "CPU", "Peak MB"], rows)
        print(f"\nThe cache takes {sum(file.stat().st_size for file in filled) / 1e6:.0f} MB.")
        assert set(cache.iterdir()) == filled, "A command compiled something more."


if __name__ == "__main__":
    main()
