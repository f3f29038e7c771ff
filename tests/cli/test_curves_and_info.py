"""The commands that read only a model file's header."""

import json
from pathlib import Path

import pytest

from lexloom import viz

pytestmark = pytest.mark.usefixtures("models")


def test_curves_writes_a_picture(run):
    run("curves lm topics -o curves.png")
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")


def test_curves_tells_models_of_one_name_apart(run, monkeypatch):
    drawn = []
    monkeypatch.setattr(viz, "save_curves", lambda models, *_, **__: drawn.append(list(models)))
    Path("other").mkdir()
    Path("tags").rename("other/lm")
    run("curves topics other/lm -o curves.png")
    run("curves lm other/lm -o curves.png")
    assert drawn == [["topics", "lm"], ["lm", "other/lm"]]


def test_info_gives_what_python_gives(run, grammar_model, tag_model):
    assert json.loads(run("info lm --json").stdout) == grammar_model.info()
    assert json.loads(run("info tags --json").stdout) == tag_model.info()


def test_info_shows_the_kind_labels_and_options(run):
    shown = " ".join(run("info tags").stdout.split())
    assert "multi-label classifier" in shown and "food, sport, weather" in shown
    assert "--dim 16" in " ".join(run("info lm").stdout.split())
