"""A real scheduler and two worker processes, all on 127.0.0.1."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from corpus_files import contents
from dataset_files import write
from fasttext_files import trained

from lexloom import LexloomError, filter_corpus, load, score_corpus

distributed = pytest.importorskip("distributed")
# Even without a dashboard each process has an HTTP server, on every interface unless told.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Only against a hang: the workers may have to compile the kernels on a busy machine.
PATIENCE = 300

# The first worker to read a shard with a marker beside it stops there, its output half written.
# So the kill is surely midway, however fast or slow the machine is.
HOLD_MARKED_SHARD = """
import os, time
from lexloom.corpus import shards
from lexloom.datasets.reader import read_batches

def held(sources, *rest):
    yield from read_batches(sources, *rest)
    marker = sources[0].path.with_name(".hold")
    try:
        marker.rename(marker.with_suffix(f".{os.getpid()}"))
    except FileNotFoundError:
        return
    time.sleep(600)

shards.read_batches = held
"""


def wait_for(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@contextmanager
def dask(folder, *arguments):
    command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
    settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=settings) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The workers' current folder, which is not the caller's."""
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def scheduler(home):
    def address():
        try:
            return json.loads((home / "scheduler.json").read_text())["address"]
        except (FileNotFoundError, ValueError):
            return None

    with dask(home, "scheduler", "--port", "0", "--scheduler-file", "scheduler.json"):
        yield wait_for(address)


@pytest.fixture(scope="module")
def workers(home, scheduler):
    preload = write(home / "hold_marked_shard.py", HOLD_MARKED_SHARD)
    options = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--preload", preload]
    with ExitStack() as stack:
        started = [stack.enter_context(dask(home, "worker", scheduler, *options)) for _ in range(2)]
        with distributed.Client(scheduler, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=PATIENCE)
        yield {process.pid: process for process in started}


@pytest.mark.usefixtures("workers")
def test_a_cluster_writes_what_this_machine_does(
    scheduler, topic_model, grammar_model, rating_model, shards, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    models = {"labels": topic_model, "perplexity": grammar_model, "ftz": load(trained("pruned")[1])}
    for name, model in (models | {"scores": rating_model}).items():
        counts = score_corpus(model, shards.name, f"{name}-here")
        assert score_corpus(model, shards.name, f"{name}-there", scheduler=scheduler) == counts
        assert contents(Path(f"{name}-there")) == contents(Path(f"{name}-here"))
        assert score_corpus(model, shards, f"{name}-there").skipped_shards == 4
    with distributed.Client(scheduler, set_as_default=False) as client:
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert "lexloom" not in str(plugins)


@pytest.mark.usefixtures("workers")
@pytest.mark.parametrize("suffix", ["", ".jsonl"])
@pytest.mark.parametrize(
    ("model", "test"),
    [("topic_model", {"label": "food"}), ("rating_model", {"min_score": 2.5, "max_score": 9})],
)
def test_a_cluster_finds_the_same_top_share(
    request, scheduler, shards, tmp_path, monkeypatch, suffix, model, test
):
    monkeypatch.chdir(tmp_path)
    write(shards / "ties.jsonl", '{"text": "bread soup bread"}\n' * 100)
    here, there = Path("here"), Path("there")
    counts, model = [], request.getfixturevalue(model)
    for folder, address in {here: None, there: scheduler}.items():
        folder.mkdir()
        options = {**test, "keep_top": "25%", "scheduler": address}
        counts.append(filter_corpus(model, shards.name, folder / f"top{suffix}", **options))
    assert counts[0] == counts[1] and counts[0].kept == 85
    assert contents(there) == contents(here)


@pytest.mark.usefixtures("workers")
def test_a_bad_record_on_a_worker_is_reported_as_here(scheduler, topic_model, shards, tmp_path):
    write(shards / "b.jsonl", '{"text": "rain"}\noops\n')
    with pytest.raises(LexloomError, match=r"b\.jsonl, line 2: not valid JSON"):
        score_corpus(topic_model, shards, tmp_path / "failed", scheduler=scheduler)
    options = {"scheduler": scheduler, "bad_records": tmp_path / "bad.jsonl"}
    assert score_corpus(topic_model, shards, tmp_path / "out", **options).set_aside == 1
    assert "oops" in options["bad_records"].read_text()


@pytest.mark.usefixtures("workers")
def test_a_worker_with_another_version_is_refused(
    scheduler, topic_model, shards, tmp_path, monkeypatch
):
    monkeypatch.setattr("lexloom.corpus.cluster.version", lambda name: "0.0.1")
    with pytest.raises(LexloomError, match=r"Install this version .* not 0\.0\.1"):
        score_corpus(topic_model, shards, tmp_path / "out", scheduler=scheduler)


def test_a_scheduler_that_does_not_answer_is_named(topic_model, shards, tmp_path):
    impatient = {"distributed.comm.timeouts.connect": "0.2s"}
    with socket.socket() as deaf, pytest.importorskip("dask").config.set(impatient):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(LexloomError, match=f"Cannot reach a Dask scheduler at {address}"):
            score_corpus(topic_model, shards, tmp_path / "out", scheduler=address)


def test_tls_without_certificates_is_explained(topic_model, shards, tmp_path):
    with socket.socket() as deaf, pytest.raises(LexloomError, match=r"certificates.*ca-file"):
        deaf.bind(("127.0.0.1", 0))
        address = f"tls://127.0.0.1:{deaf.getsockname()[1]}"
        score_corpus(topic_model, shards, tmp_path / "out", scheduler=address)


def test_a_scheduler_that_dies_ends_the_job(topic_model, shards, tmp_path):
    def count_tasks(dask_scheduler):
        return len(dask_scheduler.tasks)

    file, impatient = tmp_path / "own.json", {"distributed.comm.timeouts.connect": "5s"}
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(1))
        arguments = "scheduler", "--port", "0", "--scheduler-file", file
        process = stack.enter_context(dask(tmp_path, *arguments))
        address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]
        with distributed.Client(address, timeout=PATIENCE, set_as_default=False) as client:
            stack.enter_context(pytest.importorskip("dask").config.set(impatient))
            job = pool.submit(score_corpus, topic_model, shards, tmp_path / "o", scheduler=address)
            wait_for(lambda: job.done() or client.run_on_scheduler(count_tasks) == 4)
        process.kill()
        with pytest.raises(LexloomError, match="dropped the job"):
            job.result(PATIENCE)


def test_workers_are_not_sent_to_read_standard_input(scheduler, topic_model, tmp_path):
    with pytest.raises(LexloomError, match="standard input must be a file"):
        score_corpus(topic_model, "-", tmp_path / "out.jsonl", scheduler=scheduler)


def test_killing_a_worker_midway_changes_nothing(scheduler, workers, topic_model, shards, tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    counts = filter_corpus(topic_model, shards, here, label="food")
    (shards / ".hold").touch()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(
            filter_corpus, topic_model, shards, there, label="food", scheduler=scheduler
        )
        wait_for(lambda: job.done() or any(shards.glob(".hold.*")))
        assert not job.done(), job.result()
        was_writing = any(there.glob(".*.tmp"))
        [held] = shards.glob(".hold.*")
        workers[int(held.suffix[1:])].kill()
    assert was_writing
    assert job.result() == counts
    assert contents(there) == contents(here)
