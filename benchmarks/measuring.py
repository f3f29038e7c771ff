"""What the benchmarks share: their arguments, clocks and tables."""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

LEXLOOM = Path(sysconfig.get_path("scripts")) / "lexloom"


def parse_arguments(description, parts=(), **options):
    """The data folder, the parts to run, and each of `options` with its default."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="folder of data sets: see docs/benchmarks.md")
    if parts:
        parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    for name, default in options.items():
        several = {"nargs": "+"} if isinstance(default, list) else {"type": type(default)}
        parser.add_argument(f"--{name}", default=default, **several)
    return parser.parse_args()


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start


def fastest(functions, rounds, in_a_row=1):
    """The best time of each function. They take turns, so a slow moment hits all alike.

    Short calls need several in a row, as one's idle threads still spin while the next starts.
    """
    times = [
        [min(timed(function)[1] for _ in range(in_a_row)) for function in functions]
        for _ in range(rounds)
    ]
    return [min(column) for column in zip(*times, strict=True)]


def peak_bytes():
    """This process's largest resident size so far. Linux only."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def in_new_process(function, *arguments):
    """Call a benchmark's own function in a fresh interpreter, where its peak memory is its own."""
    module = Path(function.__code__.co_filename)
    code = (
        f"import json, {module.stem} as m; print(json.dumps(m.{function.__name__}(*{arguments!r})))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=module.parent, check=True, stdout=subprocess.PIPE
    )
    return json.loads(done.stdout.splitlines()[-1])


def run_command(command, folder):
    """A whole process's seconds, CPU seconds and peak bytes. The peak starts from this one's."""
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), cwd=folder, **streams) as process:
        notes = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if status:
        sys.exit(notes.decode())
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit


def print_table(title, header, rows):
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def data_file(folder, name, split):
    return next(Path(folder, name).glob(f"{split}.*"))
