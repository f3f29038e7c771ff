"""Whatever stops a training command, no file is damaged and `--resume` gives the same bytes."""

import random
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest
from corpora import SCALE, sentences, topics

import lexloom
from lexloom.datasets.dataset import DatasetStream
from lexloom.models.trainable import TrainableModel
from lexloom.training.loop import Loop

RUNS = {
    "vectors": "train vectors lines.txt --dim 8 --epochs 6 --threads 1",
    "lm": "train lm lines.txt --dim 16 --hidden 32 --batch-size 32 --epochs 6 --threads 1",
    "classifier": "train classifier topics.csv --epochs 6 --threads 1",
}
# LEXLOOM_FUZZ=50 makes 50 kills.
KILLS = max(4, SCALE)


@pytest.fixture
def signal_before(monkeypatch):
    """Sends this process a signal just before a method's nth call."""

    def signal_before(owner, name, number=signal.SIGINT, call=1):
        method, calls = getattr(owner, name), []

        def signalling(*arguments):
            calls.append(None)
            if len(calls) == call:
                signal.raise_signal(number)
            return method(*arguments)

        monkeypatch.setattr(owner, name, signalling)

    # A shell starts background jobs with Ctrl-C ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    on_hangup = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield signal_before
    signal.signal(signal.SIGINT, previous)
    signal.signal(signal.SIGHUP, on_hangup)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("kind", RUNS)
@pytest.mark.parametrize("options", ["", "--checkpoints ck"])
def test_a_stopped_run_resumes_to_the_same_bytes(run, signal_before, kind, number, options):
    run(f"{RUNS[kind]} -o unbroken")
    Path("m").write_text("old")
    signal_before(Loop, "_take_chunk", number, call=3)
    notes = run(f"{RUNS[kind]} -o m {options}", exit_code=128 + number).stderr
    partial = "ck/partial.lexloom" if options else "m.partial"
    assert f"kept in {partial}" in notes and "--resume" in notes
    assert Path("m").read_text() == "old"

    assert f"Resuming from {partial}" in run(f"{RUNS[kind]} -o m {options} --resume").stderr
    assert Path("m").read_bytes() == Path("unbroken").read_bytes()
    assert not Path(partial).exists()


@pytest.fixture
def stopped(run, signal_before):
    signal_before(Loop, "_take_chunk", call=3)
    run(f"{RUNS['lm']} -o m", exit_code=130)
    return f"{RUNS['lm']} -o m"


def test_kept_work_is_discarded_only_on_request(run, refused, stopped):
    assert "--resume" in refused(stopped)
    assert "Resuming" not in run(f"{stopped} --restart").stderr


def test_resume_says_what_differs(refused, stopped):
    assert "--batch-size was 32 and is now 16" in refused(f"{stopped} --resume --batch-size 16")
    Path("lines.txt").write_text("\n".join(sentences(100, seed=1)))
    assert "training data is not the same" in refused(f"{stopped} --resume")
    assert Path("m.partial").exists()


def test_resume_with_nothing_saved_says_so(run):
    assert "from the beginning" in run(f"{RUNS['lm']} -o m --resume").stderr


def test_a_stop_while_reading_claims_no_kept_work(run, signal_before):
    signal_before(DatasetStream, "summary")
    assert "before anything was saved" in run(f"{RUNS['lm']} -o m", exit_code=130).stderr
    assert not list(Path().glob("m*"))


def test_an_earlier_checkpoint_is_not_claimed_as_new_work(run, signal_before, stopped):
    signal_before(DatasetStream, "summary")
    assert "m.partial is as it was" in run(f"{stopped} --restart", exit_code=130).stderr


def test_a_stop_while_saving_lets_the_save_end(run, signal_before):
    signal_before(TrainableModel, "save")
    assert "Saved m" in run(f"{RUNS['lm']} -o m").stdout
    lexloom.load("m")


def test_a_failed_save_keeps_the_partial_file(refused, monkeypatch, stopped):
    def fail(*_):
        raise lexloom.LexloomError("Cannot write m: No space left on device.")

    monkeypatch.setattr(TrainableModel, "save", fail)
    assert "No space left" in refused(f"{stopped} --resume")
    lexloom.load("m.partial")


def test_under_nohup_a_hangup_stops_nothing(run, signal_before):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal_before(Loop, "_take_chunk", signal.SIGHUP, call=3)
    assert "Saved m" in run(f"{RUNS['lm']} -o m").stdout


@pytest.mark.parametrize("kind", RUNS)
def test_a_checkpoint_that_does_not_fit_never_costs_the_model(run, refused, kind):
    run(f"{RUNS[kind]} -o unbroken")
    size, limits = Path("unbroken").stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size + 100, limits[1]))
        notes = run(f"{RUNS[kind]} -o m --checkpoints ck").stderr
        resource.setrlimit(resource.RLIMIT_FSIZE, (size // 2, limits[1]))
        refusal = refused(f"{RUNS[kind]} -o other")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert notes.count("goes on without that checkpoint") == 1
    assert Path("m").read_bytes() == Path("unbroken").read_bytes()
    assert "Cannot write other: the model needs" in refusal and "epoch 1" not in refusal


def test_on_a_disk_that_is_nearly_full_checkpoints_leave_room_for_the_model(run, monkeypatch):
    run(f"{RUNS['lm']} -o unbroken")
    usage = shutil.disk_usage(".")._replace(free=3 * Path("unbroken").stat().st_size)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert "no room for the model" in run(f"{RUNS['lm']} -o m --checkpoints ck").stderr
    assert Path("m").exists() and not list(Path("ck").iterdir())


def wait_for(process, opening):
    assert any(line.startswith(opening) for line in process.stderr)


def test_sigterm_from_another_process_keeps_the_work(start):
    process = start("train lm lines.txt -o m --epochs 1000000 --threads 1")
    wait_for(process, "Expected time")
    process.terminate()
    assert "kept in m.partial" in process.stderr.read()
    assert process.wait() == 143
    lexloom.load("m.partial")


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_at_any_moment_damages_nothing(run, start, seed):
    Path("lines.txt").write_text("\n".join(sentences(3000)))
    rows = map(",".join, zip(*topics(5000), strict=True))
    Path("topics.csv").write_text("\n".join(["text,label", *rows]))
    line = list(RUNS.values())[seed % len(RUNS)]
    options = "--checkpoints ck" if seed % 4 < 2 else ""
    run(f"{line} -o old --epochs 1")
    Path("m").write_bytes(Path("old").read_bytes())
    started = time.monotonic()
    run(f"{line} -o unbroken {options and '--checkpoints other'}")
    seconds = time.monotonic() - started

    # Saving after every chunk puts many of the kills in the middle of a write.
    setup = "from lexloom.training import loop; loop.SECONDS_BETWEEN_SAVES = 0"
    process = start(f"{line} -o m {options}", setup)
    wait_for(process, "epoch 1" if seed % 5 else "Read ")
    time.sleep(random.Random(seed).uniform(0, seconds))
    process.kill()
    process.wait()

    assert Path("m").read_bytes() in (Path("old").read_bytes(), Path("unbroken").read_bytes())
    for checkpoint in [*Path().glob("m.partial"), *Path().glob("ck/*.lexloom")]:
        lexloom.load(checkpoint)
    run(f"{line} -o m {options} --resume")
    assert Path("m").read_bytes() == Path("unbroken").read_bytes()
    assert not list(Path().rglob(".*.tmp"))
