"""Runs that earlier releases began, stopped after the third of six epochs."""

import json
import shutil
from pathlib import Path

import pytest
from stopped_runs import LABELS, RUNS_BY_FORMAT, TEXTS, awkward_data

from lexloom import TextClassifier, WordVectors, load

SAVED = Path(__file__).parents[1] / "saved_models" / "checkpoints"
RUNS = json.loads((SAVED / "expected.json").read_text())


@pytest.mark.parametrize("name", RUNS)
def test_a_format_1_checkpoint_opens_and_resumes_as_its_run_would_have_gone_on(name, tmp_path):
    stopped, partial = load(SAVED / name), shutil.copy(SAVED / name, tmp_path)
    assert len(stopped.history_) == 3
    texts, labels = awkward_data() if name.startswith("awkward") else (TEXTS, LABELS)
    data = [texts, labels] if stopped.kind == "classifier" else [texts]
    model = type(stopped)(**RUNS[name]["options"]).fit(*data, partial=partial, resume=True)
    losses = [record["loss"] for record in model.history_]
    assert losses == pytest.approx(RUNS[name]["losses"], rel=1e-3)


@pytest.mark.parametrize("activation", [None, "relu"])
def test_a_format_1_run_with_a_sampled_softmax_resumes_with_the_full_one(activation, tmp_path):
    """It was stopped after the first of three epochs. The release ended it at 3.081."""
    lines = [f"the w{word} of w{(word + 1) % 600}" for word in range(600)] * 2
    options = {"dim": 4, "hidden": 4, "epochs": 3, "threads": 1, "activation": activation}
    partial = shutil.copy(SAVED / "sampled.partial", tmp_path)
    stopped = load(partial)
    model = type(stopped)(**options).fit(lines, partial=partial, resume=True)
    assert (model.options_["word_classes"], model.history_[:1]) == (1, stopped.history_)
    assert model.history_[-1]["valid_loss"] == pytest.approx(3.081, rel=0.02)


@pytest.mark.parametrize("count", [3, 513])
def test_a_format_1_run_with_pretrained_vectors_resumes(count, tmp_path):
    """Format 1 trained an output layer for them, and had full rows for any number of labels."""
    words, rows = ["bread", "goal", "ball", "toast"], [[1, 0], [0, 1], [0.1, 0.9], [0.9, 0.1]]
    texts, labels = ["bread", "goal", "rain"] * 171, [row % count for row in range(513)]
    partial = shutil.copy(SAVED / f"pretrained_{count}.partial", tmp_path)
    stopped = load(partial)
    model = TextClassifier(pretrained=WordVectors(words, rows), epochs=6, subwords=False, threads=1)
    model.fit(texts, labels, partial=partial, resume=True)
    assert (len(model.history_), model.history_[:3]) == (6, stopped.history_)
    assert (model.predict(["bread", "goal", "rain", "toast", "ball"]) % 3).tolist() == [
        0,
        1,
        2,
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("version", "name"),
    [(version, name) for version, runs in RUNS_BY_FORMAT.items() for name in runs],
)
def test_a_later_checkpoint_resumes_as_its_run_would_have_gone_on(version, name, tmp_path):
    folder = SAVED.parent / f"format_{version}" / "checkpoints"
    kind, options, data = RUNS_BY_FORMAT[version][name]
    partial = shutil.copy(folder / f"{name}.partial", tmp_path)
    assert len(load(partial).history_) == 3
    model = kind(**options, epochs=6, threads=1).fit(*data, partial=partial, resume=True)
    expected = json.loads((folder / "losses.json").read_text())[name]
    assert [record["loss"] for record in model.history_] == pytest.approx(expected, rel=1e-3)
