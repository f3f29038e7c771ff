import itertools
import logging

import numpy as np
import pytest
from corpora import rated, sentences, tagged, topics
from model_files import saved_bytes, take_apart

from lexloom import (
    LanguageModel,
    LexloomError,
    TextClassifier,
    TextEmbedder,
    TextRegressor,
    WordVectors,
    load,
)
from lexloom.models.language_model import defaults

SMALL = {"dim": 8, "hidden": 16, "batch_size": 64, "threads": 2, "dropout": 0.1}
VECTORS = WordVectors(["bread", "goal", "rain", "he", "snow"], np.eye(5, 8))
RUNS = {
    "language model": (LanguageModel, SMALL | {"valid_fraction": 0.1}, [sentences(60)]),
    "untied": (LanguageModel, SMALL | {"tied": False}, [sentences(60)]),
    "word classes": (LanguageModel, SMALL | {"word_classes": 6, "ngrams": 3}, [sentences(60)]),
    "best epoch first": (LanguageModel, SMALL, [["a b c d"] * 100, ["d c b a"]]),
    "embedder": (TextEmbedder, {"dim": 8}, [sentences(300)]),
    "grown": (TextEmbedder, {"pretrained": VECTORS, "phrases": True}, [sentences(300)]),
    "classifier": (TextClassifier, {"valid_fraction": 0.2}, topics(80)),
    "textbook": (TextClassifier, {"pooling": "mean", "weight_decay": 0.1}, topics(80, labels=2)),
    "multi-label": (TextClassifier, {"pretrained": VECTORS}, [*tagged(80), tagged(20, seed=1)]),
    "regressor": (TextRegressor, {}, [*rated(80), rated(20, seed=1)]),
}


def fit(run, changes=(), data=None, **arguments):
    model, options, usual = RUNS[run]
    return model(**options | {"epochs": 3} | dict(changes)).fit(*data or usual, **arguments)


def interrupt_at(report, error=KeyboardInterrupt):
    reports = itertools.count(1)

    def watch(_):
        if next(reports) == report:
            raise error

    return watch


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("run", ["language model", "classifier", "multi-label"])
def test_each_epoch_leaves_a_checkpoint_that_is_a_model(run, tmp_path):
    folder = tmp_path / "new" / "folder"
    model = fit(run, checkpoints=folder)
    assert names(folder) == ["epoch-001.lexloom", "epoch-002.lexloom", "epoch-003.lexloom"]
    assert saved_bytes(model) == saved_bytes(fit(run))
    for epoch, name in enumerate(names(folder), 1):
        checkpoint = load(folder / name)
        assert checkpoint.history_ == model.history_[:epoch]
        assert (
            checkpoint.evaluate(*RUNS[run][2][: 1 if run == "language model" else 2]).accuracy > 0
        )


@pytest.mark.parametrize(
    ("run", "options"),
    [
        (run, {"optimizer": optimizer} if optimizer else {})
        for run in RUNS
        for optimizer in (["auto", "adamw", "sgd"] if RUNS[run][0] is not TextEmbedder else [None])
    ],
    ids=str,
)
def test_an_interrupted_run_resumes_to_the_same_bytes(run, options, tmp_path, monkeypatch, clock):
    if run == "word classes":
        monkeypatch.setattr(defaults, "STEADY_ROWS", 10)
    reports = []
    unbroken = saved_bytes(fit(run, options, progress=reports.append))
    epoch_end = next(at for at, report in enumerate(reports, 1) if report.record)
    # Within an epoch, on either side of its validation, and when nothing is left to do.
    for report in {1, epoch_end - 1, epoch_end, epoch_end + 1, len(reports)}:
        folder = tmp_path / str(report)
        with pytest.raises(KeyboardInterrupt):
            fit(run, options, checkpoints=folder, progress=interrupt_at(report))
        assert saved_bytes(fit(run, options, checkpoints=folder, resume=True)) == unbroken
        assert len(names(folder)) == 3


@pytest.mark.parametrize("run", ["language model", "classifier"])
def test_a_run_interrupted_after_every_chunk_still_ends_the_same(run, tmp_path):
    model, partial, rounds = None, tmp_path / "model.partial", 0
    options = {"batch_size": 64, "epochs": 2}
    while model is None:
        try:
            model = fit(run, options, partial=partial, resume=True, progress=interrupt_at(1))
        except KeyboardInterrupt:
            rounds += 1
            assert load(partial).steps_ <= rounds < 100
    assert rounds > 2
    assert saved_bytes(model) == saved_bytes(fit(run, options))


@pytest.mark.parametrize("run", ["language model", "classifier"])
def test_a_run_that_dies_unwarned_resumes_from_the_save_of_the_last_minute(run, tmp_path, clock):
    clock.seconds_a_step, partial = 25, tmp_path / "model.partial"
    with pytest.raises(MemoryError):
        fit(run, partial=partial, progress=interrupt_at(5, MemoryError))
    assert load(partial).steps_ == 3
    assert saved_bytes(fit(run, partial=partial, resume=True)) == saved_bytes(fit(run))


def test_a_resumed_run_uses_only_the_time_that_was_left(tmp_path, clock):
    options = {"epochs": 1000, "time_limit": 1}
    with pytest.raises(KeyboardInterrupt):
        fit("language model", options, partial=tmp_path / "partial", progress=interrupt_at(8))
    assert clock.now > 0.2
    fit("language model", options, partial=tmp_path / "partial", resume=True)
    assert clock.now == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("run", "changes", "data", "message"),
    [
        ("language model", {"seed": 1}, None, "seed was 0 and is now 1"),
        ("language model", {"dim": 9, "epochs": 4}, None, "dim was 8.*epochs was 3"),
        ("language model", {}, [sentences(61)], "training data"),
        ("language model", {}, [[s.replace("cat", "dog") for s in sentences(60)]], "training data"),
        ("best epoch first", {}, [["a b c d"] * 100, ["d c a b"]], "validation data"),
        ("classifier", {"ngrams": 3}, None, "ngrams was not set and is now 3"),
        ("classifier", {}, [topics(80)[0], topics(80)[1][::-1]], "training data"),
        ("classifier", {}, [topics(80)[0], [s.upper() for s in topics(80)[1]]], "training data"),
        ("classifier", {}, [*topics(80), None, [1, 2] * 40], "training data"),
        ("multi-label", {}, [*tagged(80), tagged(20, seed=2)], "validation data"),
        (
            "multi-label",
            {"pretrained": WordVectors(VECTORS, 2 * VECTORS.matrix)},
            None,
            "pretrained",
        ),
        (
            "multi-label",
            {"pretrained": WordVectors(VECTORS.words[::-1], VECTORS.matrix)},
            None,
            "pretrained",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_resume_refuses_other_data_or_options_and_says_which(run, changes, data, message, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit(run, checkpoints=tmp_path, progress=interrupt_at(1))
    before = (tmp_path / "partial.lexloom").read_bytes()
    with pytest.raises(LexloomError, match=f"Cannot resume.*{message}"):
        fit(run, changes, data, checkpoints=tmp_path, resume=True)
    assert (tmp_path / "partial.lexloom").read_bytes() == before


def test_earlier_work_is_overwritten_only_on_request(tmp_path):
    fit("classifier", checkpoints=tmp_path)
    (tmp_path / "notes.txt").touch()
    with pytest.raises(LexloomError, match=r"resume.*restart"):
        fit("classifier", checkpoints=tmp_path)
    with pytest.raises(LexloomError, match="empty"):
        fit("classifier", data=[[], []], checkpoints=tmp_path, restart=True)
    assert len(names(tmp_path)) == 4
    fit("classifier", {"epochs": 1}, checkpoints=tmp_path, restart=True)
    assert names(tmp_path) == ["epoch-001.lexloom", "notes.txt"]


def test_resume_with_nothing_saved_starts_from_the_beginning_and_says_so(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "lexloom"):
        model = fit("classifier", checkpoints=tmp_path, resume=True)
    assert "nothing to resume" in caplog.text
    assert saved_bytes(model) == saved_bytes(fit("classifier"))


@pytest.mark.parametrize("damage", ["cut short", "a finished model"])
def test_resume_refuses_a_file_that_is_no_whole_checkpoint(damage, tmp_path):
    model, last = fit("classifier", checkpoints=tmp_path), tmp_path / "epoch-003.lexloom"
    last.write_bytes(last.read_bytes()[:-1] if damage == "cut short" else saved_bytes(model))
    with pytest.raises(LexloomError, match="epoch-003"):
        fit("classifier", checkpoints=tmp_path, resume=True)


def test_a_folder_that_cannot_be_made_is_refused_before_the_data_is_read(tmp_path):
    (tmp_path / "file").touch()
    texts = iter(["a b"])
    with pytest.raises(LexloomError, match="folder"):
        LanguageModel().fit(texts, checkpoints=tmp_path / "file" / "folder")
    assert list(texts) == ["a b"]


@pytest.mark.parametrize("run", ["language model", "classifier", "embedder"])
def test_a_checkpoint_holds_no_table_of_zeros(run, tmp_path):
    fit(run, checkpoints=tmp_path)
    arrays = take_apart((tmp_path / "epoch-002.lexloom").read_bytes())[1]
    resumed = [values for name, values in arrays.items() if name.startswith("resume/")]
    assert resumed and all(values.any() for values in resumed)


def test_fit_saves_to_its_output_and_then_removes_the_partial_file(tmp_path):
    paths = {"output": tmp_path / "model", "partial": tmp_path / "partial"}
    with pytest.raises(KeyboardInterrupt):
        fit("classifier", **paths, progress=interrupt_at(2))
    model = fit("classifier", **paths, resume=True, quantize=True)
    assert names(tmp_path) == ["model"]
    assert paths["output"].read_bytes() == saved_bytes(model, quantize=True)


def test_resume_refuses_a_checkpoint_of_another_kind_of_model(tmp_path):
    fit("embedder", checkpoints=tmp_path)
    with pytest.raises(LexloomError, match="holds an embedder, and not a language model"):
        fit("language model", checkpoints=tmp_path, resume=True)
