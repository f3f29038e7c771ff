import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
from corpus_files import contents
from dataset_files import write

from lexloom import embed_corpus, filter_corpus, score_corpus
from lexloom.corpus import workers

# It has no __main__ guard. A batch takes long enough for a test to step in.
SCRIPT = """
import signal, sys, time, lexloom
from lexloom.corpus import execution, parts

class Slow(lexloom.TextClassifier):
    def map_verdicts(self, texts, use):
        time.sleep(0.2)
        return super().map_verdicts(texts, use)

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
execution._PROCESS_BYTES, parts._RANGE_BYTES = 1, (1, 1)
model = lexloom.load("model")
model.__class__ = Slow
try:
    print(lexloom.score_corpus(model, "in.jsonl", "out/a.jsonl", threads=3).kept)
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.parametrize(
    ("model", "job"),
    [
        ("topic_model", score_corpus),
        ("topic_model", embed_corpus),
        ("topic_model", partial(filter_corpus, label="food")),
        ("topic_model", partial(filter_corpus, label="food", keep_top=0.1)),
        ("rating_model", score_corpus),
        ("rating_model", partial(filter_corpus, min_score=2.5, max_score=3.5)),
        ("rating_model", partial(filter_corpus, keep_top=0.1)),
        ("grammar_model", score_corpus),
        ("grammar_model", partial(filter_corpus, keep_top=0.1)),
    ],
)
def test_workers_write_what_one_thread_does(
    request, small_ranges, shards, tmp_path, monkeypatch, model, job
):
    counts = job(model := request.getfixturevalue(model), shards, tmp_path / "one", threads=1)
    run_shard, here = workers.run_shard, []

    def slowly(*arguments):
        here.append(time.sleep(0.2))
        return run_shard(*arguments)

    monkeypatch.setattr(workers, "run_shard", slowly)
    assert job(model, shards, tmp_path / "two", threads=2) == counts
    assert contents(tmp_path / "two") == contents(tmp_path / "one")
    assert len(here) < 4 * (2 if counts.cutoff else 1)


def test_small_inputs_and_pipes_start_no_process(topic_model, shards, tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr(workers, "_started_pool", lambda *_: started.append(True))
    assert score_corpus(topic_model, shards, tmp_path / "out", threads=4).kept == 240
    monkeypatch.setattr("lexloom.corpus.execution._PROCESS_BYTES", 1)
    with (shards / "a.jsonl").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert score_corpus(topic_model, ["-", shards], tmp_path / "a.jsonl", threads=4).kept == 300
    assert not started


def test_a_job_is_done_here_if_no_process_can_start(
    topic_model, small_ranges, shards, tmp_path, monkeypatch
):
    def refuse(*_, **__):
        raise OSError("no semaphores")

    monkeypatch.setattr("joblib.externals.loky.ProcessPoolExecutor", refuse)
    assert score_corpus(topic_model, shards, tmp_path / "out", threads=3).kept == 240


@pytest.fixture
def script(topic_model, tmp_path):
    """The running script and its child processes, once there are workers."""
    if os.name != "posix":
        pytest.skip("It is sent signals.")
    topic_model.save(tmp_path / "model")
    lines = (b'{"id": %d, "text": "rain", "more": "%b"}\n' % (n, b"x" * 10**4) for n in range(3000))
    write(tmp_path / "in.jsonl", b"".join(lines))
    (tmp_path / "out").mkdir()
    command = [sys.executable, write(tmp_path / "script.py", SCRIPT)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command, cwd=tmp_path, start_new_session=True, **streams) as parent:
        while not any((tmp_path / "out").glob("*/*.bad")):
            assert parent.poll() is None, parent.stderr.read()
            time.sleep(0.01)
        yield parent, parent.children()


def have_ended(processes):
    alive = psutil.wait_procs(processes, timeout=5)[1]
    return all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_killed_worker_loses_nothing(script, topic_model, tmp_path):
    parent, children = script
    while not (busy := [c for c in children if any("in.jsonl" in f.path for f in c.open_files())]):
        time.sleep(0.01)
    busy[0].kill()
    assert parent.communicate() == ("3000\n", "")
    score_corpus(topic_model, tmp_path / "in.jsonl", tmp_path / "a.jsonl", threads=1)
    assert contents(tmp_path / "out") == {"a.jsonl": (tmp_path / "a.jsonl").read_bytes()}


def test_ctrl_c_leaves_no_process_file_or_traceback(script, tmp_path):
    parent, children = script
    os.killpg(parent.pid, signal.SIGINT)
    assert parent.communicate() == ("stopped\n", "")
    assert have_ended(children)
    assert not list((tmp_path / "out").iterdir())


def test_workers_end_with_a_killed_parent(script, topic_model, tmp_path):
    parent, children = script
    parent.kill()
    parent.communicate(timeout=60)  # Its children hold the pipes open too.
    assert have_ended(children)
    score_corpus(topic_model, tmp_path / "in.jsonl", tmp_path / "out/a.jsonl")
    assert list(contents(tmp_path / "out")) == ["a.jsonl"]
