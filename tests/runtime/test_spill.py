import errno
import io
import re
import tempfile

import numpy as np
import pytest
from corpora import rated, sentences, tagged, topics
from large_data import spill_early
from model_files import saved_bytes

from lexloom import LanguageModel, LexloomError, TextClassifier, TextEmbedder, TextRegressor
from lexloom.models.bag import examples

TEXTS, LABELS = topics(300)
WEIGHTS = {"sample_weight": [at % 4 for at in range(300)]}
# With an empty text, one that is cut short, and a rare label that comes late.
AWKWARD = [*TEXTS, "", "rain " * 900, *sentences(9)], [*LABELS, "food", "weather", *["rare"] * 9]
TAGS = tagged(300)[0], [tags if at % 7 else [] for at, tags in enumerate(tagged(300)[1])]
HELD = {"valid_fraction": 0.2}
RUNS = {
    "classifier": (TextClassifier, HELD, AWKWARD, {}),
    "two labels": (TextClassifier, {}, topics(300, labels=2), {"valid": topics(50, 1, 2)}),
    "multi-label": (TextClassifier, HELD | {"class_weight": "balanced"}, TAGS, {}),
    "weighted": (TextClassifier, {"class_weight": {"food": 2}}, (TEXTS, LABELS), WEIGHTS),
    "embedder": (TextEmbedder, {"dim": 8, "phrases": False}, [sentences(300)], {}),
    "phrases": (TextEmbedder, {"dim": 8, "phrases": True}, [sentences(600)], {}),
    "language model": (LanguageModel, HELD | {"dim": 8, "hidden": 16}, [["", *sentences(200)]], {}),
    "regressor": (TextRegressor, HELD, rated(300), WEIGHTS),
}


def fit(run, **arguments):
    model, options, data, more = RUNS[run]
    return model(**options, epochs=3, threads=2).fit(*map(iter, data), **more, **arguments)


@pytest.mark.parametrize("run", [run for run in RUNS if run != "regressor"])
def test_spilling_changes_no_byte_of_a_model(run, monkeypatch):
    in_memory, folders = saved_bytes(fit(run)), spill_early(monkeypatch)
    assert saved_bytes(fit(run)) == in_memory
    assert folders


@pytest.mark.parametrize(("buffer_blocks", "tolerance"), [(1024, 1e-5), (1, 0.05)])
def test_a_spilled_regressor_predicts_nearly_the_same(buffer_blocks, tolerance, monkeypatch):
    in_memory, folders = fit("regressor").predict(TEXTS), spill_early(monkeypatch)
    monkeypatch.setattr(examples, "BUFFER_BLOCKS", buffer_blocks)  # Each has its own quantiles.
    assert fit("regressor").predict(TEXTS) == pytest.approx(in_memory, abs=tolerance)
    assert folders


def test_sorted_texts_that_fill_several_shuffle_buffers_are_learned(monkeypatch):
    monkeypatch.setattr(examples, "BLOCK_IDS", 64)  # Blocks of 2 texts, in buffers of 2,048.
    labels, texts = zip(*sorted(zip(*topics(5001)[::-1], strict=True)), strict=True)
    assert TextClassifier(epochs=1).fit(texts, labels).evaluate(*topics(100, 1)).accuracy == 1


@pytest.mark.parametrize("run", ["classifier", "phrases", "language model", "regressor"])
def test_a_spilled_run_resumes_to_the_same_bytes(run, monkeypatch, tmp_path):
    def interrupt(report):
        if report.record:
            raise KeyboardInterrupt

    folders, checkpoints = spill_early(monkeypatch), tmp_path / "new"
    with pytest.raises(KeyboardInterrupt):
        fit(run, checkpoints=checkpoints, progress=interrupt)
    resumed = saved_bytes(fit(run, checkpoints=checkpoints, resume=True))
    assert set(folders) == {str(checkpoints)}
    assert resumed == saved_bytes(fit(run))


@pytest.mark.parametrize("chosen", [False, True])
def test_temporary_files_go_to_tmpdir_or_else_beside_the_output(chosen, monkeypatch, tmp_path):
    folders, scratch = spill_early(monkeypatch), tmp_path / "scratch"
    scratch.mkdir()
    if chosen:
        monkeypatch.setenv("TMPDIR", str(scratch))
    fit("classifier", output=tmp_path / "m")
    assert set(folders) == {str(scratch if chosen else tmp_path)}
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["m", "scratch"]


@pytest.mark.parametrize("run", ["classifier", "phrases", "language model", "regressor"])
def test_a_disk_that_fills_at_any_stage_is_named(run, monkeypatch, tmp_path):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left")

    folders, make = spill_early(monkeypatch), tempfile.TemporaryFile
    fit(run)
    for room in np.linspace(0, len(folders) - 1, 4, dtype=int):
        folders.clear()
        monkeypatch.setattr(
            tempfile, "TemporaryFile", lambda n=room, **o: make(**o) if len(folders) < n else Full()
        )
        with pytest.raises(LexloomError, match=re.escape(f"in {tmp_path}: No space left")):
            fit(run, output=tmp_path / "m")
        assert not list(tmp_path.iterdir())
