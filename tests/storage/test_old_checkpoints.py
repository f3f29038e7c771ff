"""Runs that format 1's release began, stopped after the third of six epochs."""

import json
import shutil
from pathlib import Path

import pytest

from lexloom import load

SAVED = Path(__file__).parents[1] / "saved_models" / "checkpoints"
RUNS = json.loads((SAVED / "expected.json").read_text())
TEXTS = ["Warm bread, please!", "café and cheese", "don't kick the ball", "a late goal", "下雨了"]
LABELS = ["food", "food", "sport", "sport", "weather"]


@pytest.mark.parametrize("name", RUNS)
def test_a_format_1_checkpoint_opens_and_resumes_as_its_run_would_have_gone_on(name, tmp_path):
    stopped, partial = load(SAVED / name), shutil.copy(SAVED / name, tmp_path)
    assert len(stopped.history_) == 3
    data = [TEXTS, LABELS] if stopped.kind == "classifier" else [TEXTS]
    model = type(stopped)(**RUNS[name]["options"]).fit(*data, partial=partial, resume=True)
    losses = [record["loss"] for record in model.history_]
    assert losses == pytest.approx(RUNS[name]["losses"], rel=1e-3)
