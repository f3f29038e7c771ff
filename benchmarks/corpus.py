"""Time `lexloom filter` on a large JSON Lines corpus, against fasttext-new and other jobs.

    python benchmarks/corpus.py DATA [--megabytes 1000] [--sets imdb sst2] [--runs 3]
                                     [--only filter formats top]

DATA holds imdb/ (long texts) and sst2/ (short ones). Both models learn from the training file, and
the test texts are repeated to make the corpus. Each figure is a whole process, start-up included.
`filter` also times `score`, on one core and two, and gives the serial share and a worker's memory.
`formats` compares `score`, and `filter` on the same records in CSV and Parquet, with `filter` on
JSON Lines. The temporary folder needs room for five times the corpus.
"""

import csv
import filecmp
import itertools
import json
import multiprocessing
import os
import random
import shutil
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from measuring import LEXLOOM, in_new_process, parse_arguments, run_command

SHARDS = 30
PEER = Path(__file__).with_name("corpus_peer.py")


def prepare(data: Path, work: Path, megabytes: int, with_peer: bool) -> None:
    import lexloom

    train, test = (lexloom.read_dataset(next(data.glob(f"{name}.*"))) for name in ("train", "test"))
    ours = lexloom.TextClassifier().fit(train.texts, train.labels)
    ours.save(work / "model.lexloom")
    (work / "label").write_text(str(ours.classes_[-1]))
    write_corpus(test.texts, work, megabytes * 10**6)
    print(f"{data.name}: accuracy {ours.score(test.texts, test.labels):.1%}", flush=True)
    if with_peer:
        train_peer(train, test, work)


def train_peer(train, test, work: Path) -> None:
    import fasttext_new
    from corpus_peer import normalise

    pairs = zip(train.labels, train.texts, strict=True)
    lines = [f"__label__{label} {normalise(text)}\n" for label, text in pairs]
    random.Random(0).shuffle(lines)
    (work / "train.txt").write_text("".join(lines), encoding="utf-8")
    peer = fasttext_new.train_supervised(
        str(work / "train.txt"), epoch=25, lr=0.5, wordNgrams=2, dim=16, thread=2, verbose=0
    )
    peer.save_model(str(work / "model.bin"))
    guesses, _ = peer.predict_batch(list(map(normalise, test.texts)))
    right = [best == [f"__label__{true}"] for best, true in zip(guesses, test.labels, strict=True)]
    print(f"  fasttext-new: accuracy {statistics.mean(right):.1%}", flush=True)


def write_corpus(texts: list[str], work: Path, size: int) -> None:
    spelled = [json.dumps(text, ensure_ascii=False).encode() for text in texts]
    random.Random(0).shuffle(spelled)

    def fill(path: Path, size: int) -> None:
        with path.open("wb") as file:
            for number, text in enumerate(itertools.cycle(spelled)):
                size -= file.write(
                    b'{"id": %d, "source": "reviews", "text": %s}\n' % (number, text)
                )
                if size <= 0:
                    return

    fill(work / "large.jsonl", size)
    fill(work / "small.jsonl", size // 10)
    fill(work / "tiny.jsonl", 10**4)
    (work / "shards").mkdir()
    for shard in range(SHARDS):
        fill(work / "shards" / f"{shard:02}.jsonl", size // SHARDS)


def measure(command: list[object], work: Path) -> tuple[float, float]:
    """Seconds, and peak memory in MB. Outputs go first, or finished shards would be skipped."""
    shutil.rmtree(work / "out", ignore_errors=True)
    for output in work.glob("out.*"):
        output.unlink()
    seconds, _, peak = run_command(command, work)
    return seconds, peak / 1e6


def medians(commands: dict[str, list[object]], work: Path, runs: int) -> list[dict[str, float]]:
    """The seconds of each command, and then its memory. The commands take turns."""
    if hasattr(os, "sync"):
        os.sync()  # Or the first runs would share the disk with the corpus being written.
    rounds = [{name: measure(line, work) for name, line in commands.items()} for _ in range(runs)]
    return [
        {name: statistics.median(results[name][part] for results in rounds) for name in commands}
        for part in (0, 1)
    ]


def compare(work: Path, megabytes: int, runs: int) -> None:
    label = (work / "label").read_text()
    jobs = {"filter": ["--label", label], "score": []}
    forms = {"one file": "large.jsonl", "shards": "shards"}

    def ours(job: str, source: str, threads: int) -> list[object]:
        paths = ["model.lexloom", source, "-o", "out" + Path(source).suffix]
        return [LEXLOOM, job, *paths, *jobs[job], "--threads", threads]

    peer = [sys.executable, PEER.resolve(), "model.bin", "large.jsonl", "out.jsonl", label]
    commands = {
        "start-up": ours("filter", "tiny.jsonl", 2),
        "filter, a tenth, 2": ours("filter", "small.jsonl", 2),
        **{
            f"{job}, {form}, {cores}": ours(job, forms[form], cores)
            for job, form, cores in itertools.product(jobs, forms, (1, 2))
        },
        **{f"fasttext-new, {plan}": [*peer, plan] for plan in ("split", "overlap")},
    }
    measure(commands["start-up"], work)  # Compiles the kernels.
    seconds, memory = medians(commands, work, runs)
    for name in commands:
        print(f"  {name:26} {seconds[name]:7.2f} s {memory[name]:6.0f} MB")

    best_peer = min(seconds["fasttext-new, split"], seconds["fasttext-new, overlap"])
    ratio, target = best_peer / seconds["filter, one file, 2"], 2.5 if is_short(work) else 2
    met = verdict(ratio >= target)
    print(f"  {'against fasttext-new':26} {ratio:7.2f}x   target: at least {target}x, {met}")
    for name in map(", ".join, itertools.product(jobs, forms)):
        one, two, start = seconds[f"{name}, 1"], seconds[f"{name}, 2"], seconds["start-up"]
        figures = f"{one / two:7.2f}x ({(one - start) / (two - start):.2f}x after start-up)"
        print(f"  {'2 cores, ' + name:26} {figures}   target: 1.8x, {verdict(one / two >= 1.8)}")
    growth = memory["filter, one file, 2"] / memory["filter, a tenth, 2"] - 1
    name = f"memory at {megabytes} MB"
    print(f"  {name:26} {growth:+8.1%}   target: at most +10% on a tenth, {verdict(growth <= 0.1)}")
    for job in jobs:
        serial, peak = in_new_process(serial_work, str(work), job)
        share = serial / seconds[f"{job}, one file, 1"]
        print(f"  {'serial, ' + job:26} {share:8.1%}   target: under 3%, {verdict(share < 0.03)}")
        print(f"  {'a worker, ' + job:26} {peak / 1e6:7.0f} MB")


def is_short(work: Path) -> bool:
    return (work / "tiny.jsonl").stat().st_size / count_lines(work / "tiny.jsonl") < 500


def serial_work(folder: str, job: str) -> tuple[float, int]:
    """CPU seconds of the thread that cuts one file and joins its parts, and a worker's peak bytes.

    The model is loaded and run first, as that is start-up. Linux only.
    """
    import lexloom

    work, peaks = Path(folder), [0]
    options = {"label": (work / "label").read_text()} if job == "filter" else {}
    model = lexloom.load(work / "model.lexloom")
    run = partial(getattr(lexloom, f"{job}_corpus"), model, out=work / "out.jsonl", **options)
    run(work / "tiny.jsonl")

    def watch() -> None:
        while not time.sleep(0.2):
            with suppress(OSError, IndexError):  # The worker has just ended.
                peaks.extend(peak_bytes(child.pid) for child in multiprocessing.active_children())

    threading.Thread(target=watch, daemon=True).start()
    start = time.thread_time()
    run(work / "large.jsonl", threads=2)
    return time.thread_time() - start, max(peaks)


def peak_bytes(process: int) -> int:
    return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def convert(work: Path) -> None:
    from pyarrow import json as arrow_json
    from pyarrow import parquet

    blocks = arrow_json.open_json(work / "large.jsonl", arrow_json.ReadOptions(block_size=2**25))
    with (
        (work / "large.csv").open("w", newline="", encoding="utf-8") as file,
        # With a dictionary, the repeated texts would take next to no room or time.
        parquet.ParquetWriter(work / "large.parquet", blocks.schema, use_dictionary=False) as table,
    ):
        rows = csv.writer(file)
        rows.writerow(blocks.schema.names)
        for block in blocks:
            table.write_batch(block)
            rows.writerows(zip(*block.to_pydict().values(), strict=True))


def formats(work: Path, megabytes: int, runs: int) -> None:
    apart(convert, work)
    jobs = {"filter": ["--label", (work / "label").read_text()], "score": []}
    commands = {
        f"{job}, {kind}": [
            *(LEXLOOM, job, "model.lexloom", f"large.{kind}", "-o", f"out.{kind}"),
            *(*options, "--threads", 2),
        ]
        for job, options in jobs.items()
        for kind in ("jsonl", "csv", "parquet")
    }
    measure(commands["filter, jsonl"], work)  # Compiles the kernels.
    seconds, memory = medians(commands, work, runs)
    for name in commands:
        ratio = seconds[name] / seconds["filter, jsonl"]
        figures = f"{seconds[name]:7.2f} s {memory[name]:6.0f} MB {ratio:6.2f}x"
        print(f"  {name:22} {figures}   target: at most 1.5x, {verdict(ratio <= 1.5)}")


def top_share(work: Path, megabytes: int, runs: int) -> None:
    label = (work / "label").read_text()
    plain = [LEXLOOM, "filter", "model.lexloom", "shards", "--label", label, "--threads", 2]
    top = [*plain, "--keep-top", "10%"]
    rounds = [[measure([*line, "-o", "out"], work) for line in (plain, top)] for _ in range(runs)]
    plain_seconds, top_seconds = (statistics.median(one[at][0] for one in rounds) for at in (0, 1))
    kept, read = (
        sum(map(count_lines, (work / name).glob("*.jsonl"))) for name in ("out", "shards")
    )
    share, ratio = kept / read, top_seconds / plain_seconds
    print(f"  {'plain filter':22} {plain_seconds:7.2f} s {rounds[-1][0][1]:6.0f} MB")
    print(f"  {'top 10%':22} {top_seconds:7.2f} s {rounds[-1][1][1]:6.0f} MB")
    print(f"  {'against plain':22} {ratio:7.2f}x   target: at most 2.2x, {verdict(ratio <= 2.2)}")
    print(f"  {'kept':22} {share:8.3%}   target: 10% ± 0.1, {verdict(abs(share - 0.1) <= 0.001)}")

    from distributed import LocalCluster

    loopback = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **loopback) as cluster:
        command = [*top, "-o", "out-dask", "--scheduler", cluster.scheduler_address]
        seconds = run_command(command, work)[0]
    names = [path.name for path in (work / "shards").iterdir()]
    same = filecmp.cmpfiles(work / "out", work / "out-dask", names, shallow=False)[0] == names
    print(f"  {'top 10% on Dask':22} {seconds:7.2f} s  target: the same bytes, {verdict(same)}")


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def apart(function, *arguments) -> None:
    """Call it in a process of its own, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(function, *arguments).result()


def main() -> None:
    parts = {"filter": compare, "formats": formats, "top": top_share}
    options = parse_arguments(__doc__, parts, megabytes=1000, sets=["imdb", "sst2"], runs=3)
    for name in options.sets:
        with tempfile.TemporaryDirectory() as folder:
            work, with_peer = Path(folder), "filter" in options.only
            apart(prepare, options.data / name, work, options.megabytes, with_peer)
            for part in options.only:
                apart(parts[part], work, options.megabytes, options.runs)


if __name__ == "__main__":
    main()
