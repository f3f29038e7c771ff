import json
import signal
from pathlib import Path

import pytest
from corpora import rated, topics
from large_data import SPILL_EARLY, spill_early

import lexloom

TRAIN = "train classifier topics.csv --epochs 2 --threads 1"


def write_rows(name, texts, values, column="label"):
    rows = ({"text": text, column: value} for text, value in zip(texts, values, strict=True))
    Path(name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))


@pytest.fixture
def scratch(monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("scratch").resolve()))
    return Path("scratch").resolve()


@pytest.mark.parametrize("listed", [None, 0, 299])
def test_spilled_labels_give_the_same_classifier(run, monkeypatch, listed):
    texts, labels = topics(300)
    labels = [["é", label] if at == listed else label for at, label in enumerate(labels)]
    for at in (0, 100, 200):  # Each file is a batch of its own.
        write_rows(f"{at}.jsonl", texts[at : at + 100], labels[at : at + 100])
    run("train classifier 0.jsonl 100.jsonl 200.jsonl -o in_memory")
    folders = spill_early(monkeypatch)
    run("train classifier 0.jsonl 100.jsonl 200.jsonl -o m")
    assert set(folders) == {str(Path.cwd())}
    assert Path("m").read_bytes() == Path("in_memory").read_bytes()


def test_spilled_scores_give_nearly_the_same_regressor_and_keep_their_places(run, monkeypatch):
    texts, scores = rated(300)
    write_rows("r.jsonl", texts, [*scores[:200], 9999, *scores[201:]], "score")
    run("train regressor r.jsonl -o in_memory")
    folders = spill_early(monkeypatch)
    assert "line 201: the score 9999" in run("train regressor r.jsonl -o m").stderr
    spilled, in_memory = (lexloom.load(name).predict(texts) for name in ("m", "in_memory"))
    assert folders and spilled == pytest.approx(in_memory, abs=0.05)


def test_a_killed_run_leaves_no_temporary_file(start, scratch):
    pause = "lambda *_: (print('training', flush=True), input())"
    setup = f"{SPILL_EARLY}\nfrom lexloom.training.loop import Loop\nLoop._take_chunk = {pause}"
    process = start(f"{TRAIN} -o m", setup)
    assert process.stdout.readline() == "training\n"
    if (maps := Path(f"/proc/{process.pid}/maps")).exists():
        assert str(scratch) in maps.read_text()
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert not list(scratch.iterdir())


def test_a_full_disk_is_named_without_a_traceback(start, scratch):
    before, limit = set(Path().rglob("*")), "resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))"
    process = start(f"{TRAIN} -o m", f"{SPILL_EARLY}\nimport resource\n{limit}")
    errors = process.communicate()[1]
    assert process.returncode == 1 and "Traceback" not in errors
    assert f"Cannot write a temporary file in {scratch}: File too large" in errors
    assert set(Path().rglob("*")) == before


def test_a_missing_tmpdir_matters_only_to_large_data(run, refused, monkeypatch):
    monkeypatch.setenv("TMPDIR", "missing")
    run(f"{TRAIN} -o small")
    spill_early(monkeypatch)
    monkeypatch.setenv("TMPDIR", "missing")
    assert "temporary file in missing: No such file" in refused(f"{TRAIN} -o m")


def test_a_model_for_standard_output_spills_to_the_usual_folder(run, monkeypatch, capfdbinary):
    run(f"{TRAIN} -o m")
    folders = spill_early(monkeypatch)
    run(f"{TRAIN} -o /dev/stdout")
    assert set(folders) == {None}
    assert capfdbinary.readouterr().out == Path("m").read_bytes()
