"""Feeds a run's files to a model's `fit`, and says what was read before training starts."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from lexloom import LanguageModel, TextClassifier
from lexloom.cli.terminal import note
from lexloom.cli.training_run import TrainingRun
from lexloom.cli.window_files import are_windows, vocabulary_of, windows_over
from lexloom.io.datasets import DatasetStream, stream_dataset
from lexloom.io.formats import TABLE_FORMATS
from lexloom.io.records import Purpose
from lexloom.io.summary import counted


def fit_classifier(model: TextClassifier, run: TrainingRun) -> None:
    train, valid = _streams(run, "labelled")
    held_out = (list(valid.texts), valid.labels) if valid else None
    model.fit(_then_summary(train, valid), train.labels, held_out, **run.fit_options)


def fit_language_model(model: LanguageModel, run: TrainingRun) -> None:
    if are_windows(run.data):
        _fit_windows(model, run)
        return
    train, valid = _streams(run, "text")
    held_out = list(valid.texts) if valid else None
    model.fit(_then_summary(train, valid), held_out, **run.fit_options)


def _fit_windows(model: LanguageModel, run: TrainingRun) -> None:
    vocabulary = vocabulary_of(run.train[0])
    inputs, targets = windows_over(run.train, vocabulary, run.train[0])
    valid = None if run.valid is None else windows_over([run.valid], vocabulary, run.train[0])
    note(
        f"Read {counted(len(inputs), 'window(s)')} of {counted(inputs.shape[1], 'word(s)')} from "
        f"{', '.join(run.train)}, over a vocabulary of {len(vocabulary):,}."
    )
    if valid:
        note(f"For validation: {counted(len(valid[0]), 'window(s)')} from {run.valid}.")
    model.fit_windows(inputs, targets, vocabulary, valid, **run.fit_options)


def _streams(run: TrainingRun, purpose: Purpose) -> tuple[DatasetStream, DatasetStream | None]:
    def stream(paths: Any, **changes: Any) -> DatasetStream:
        return stream_dataset(paths, purpose=purpose, **run.reading | changes)

    train = stream(run.train)
    if run.valid is None:
        return train, None
    valid = stream(run.valid)
    # Beside a table, --text-column is meant for the table, and plain text would refuse it.
    if _has_table(train) and not _has_table(valid):
        valid = stream(run.valid, text_column=None)
    elif _has_table(valid) and not _has_table(train):
        train = stream(run.train, text_column=None)
    return train, valid


def _has_table(stream: DatasetStream) -> bool:
    return any(source.format in TABLE_FORMATS for source in stream.sources)


def _then_summary(train: DatasetStream, valid: DatasetStream | None) -> Iterator[str]:
    """The training texts. Reading ends inside `fit`, so the last step says what was read."""

    def summary() -> Iterator[str]:
        note(train.summary())
        if valid:
            note(f"For validation: {valid.summary().removeprefix('Read ')}")
        yield from ()

    return chain(train.texts, summary())
