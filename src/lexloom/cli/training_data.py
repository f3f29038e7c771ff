"""Feeds a run's files to a model's `fit`, and says what was read before training starts."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from lexloom.cli.terminal import note
from lexloom.cli.window_files import are_windows, vocabulary_of, windows_over
from lexloom.datasets.dataset import DatasetStream, StreamedTexts, stream_dataset
from lexloom.datasets.formats.names import TABLE_FORMATS
from lexloom.datasets.summary import counted
from lexloom.options import purposes
from lexloom.runtime.spill import BLOCK_ITEMS, Spill, Spool
from lexloom.training.run import spill_beside

# The paths for "train", and for each other keyword of `fit` that was given data.
Files = dict[str, Sequence[str]]

_INTRODUCTIONS = {"valid": "For validation", "unlabelled": "Unlabelled"}
_MANY_UNLABELLED = 20


def fit_files(model: Any, files: Files, reading: dict[str, Any], **run: Any) -> None:
    if hasattr(model, "fit_windows") and are_windows([*chain(*files.values())]):
        _fit_windows(model, files["train"], files.get("valid", ()), **run)
        return
    streams = _streams(files, purposes(type(model)), reading)
    train = streams.pop("train")
    more = {
        name: (list(stream.texts), stream.labels)
        if stream.options.wants_labels
        else list(stream.texts)
        for name, stream in streams.items()
    }
    spilled = _SpilledLabels(train, spill_beside(run["output"]))
    labels = [spilled] if train.options.wants_labels else []
    texts = StreamedTexts(_announced(spilled.texts(), train, streams))
    texts.text_columns = train.texts.text_columns
    model.fit(texts, *labels, **more, **run)


class _SpilledLabels:
    """Takes a stream's labels from it as they pile up, and gives them back once it has ended."""

    def __init__(self, stream: DatasetStream, spill: Spill) -> None:
        self._stream, self._spool, self._offsets = stream, Spool(spill, np.uint8), [0]
        self.places = getattr(stream.labels, "places", {})

    def texts(self) -> Iterator[str]:
        texts, labels = self._stream.texts, self._stream.labels
        for first in texts:
            if len(labels) >= BLOCK_ITEMS:
                self._spool.append(np.frombuffer(json.dumps(labels).encode(), np.uint8))
                self._offsets.append(len(self._spool))
                labels.clear()
            yield first
            yield from islice(texts, BLOCK_ITEMS)

    def __iter__(self) -> Iterator[Any]:
        data = self._spool.array()
        parts = (json.loads(data[start:stop].tobytes()) for start, stop in pairwise(self._offsets))
        return chain(chain.from_iterable(parts), self._stream.labels)


def _fit_windows(model: Any, train: Sequence[str], valid: Sequence[str], **run: Any) -> None:
    vocabulary = vocabulary_of(train[0])
    inputs, targets = windows_over(train, vocabulary, train[0])
    held_out = windows_over(valid, vocabulary, train[0]) if valid else None
    note(
        f"Read {counted(len(inputs), 'window(s)')} of {counted(inputs.shape[1], 'word(s)')} from "
        f"{', '.join(train)}, over a vocabulary of {len(vocabulary):,}."
    )
    if held_out:
        windows = counted(len(held_out[0]), "window(s)")
        note(f"For validation: {windows} from {', '.join(valid)}.")
    model.fit_windows(inputs, targets, vocabulary, held_out, **run)


def _streams(
    files: Files, purpose_of: dict[str, Any], reading: dict[str, Any]
) -> dict[str, DatasetStream]:
    def stream(name: str, options: dict[str, Any]) -> DatasetStream:
        return stream_dataset(files[name], purpose=purpose_of[name], **options)

    streams = {name: stream(name, reading) for name in files}
    tables = [name for name in files if _has_table(streams[name])]
    # --text-column is only a preference for plain text beside a table, and for unlabelled text,
    # which often comes from elsewhere with its own names for columns.
    preferring = reading | {"text_column": None, "preferred_columns": reading["text_column"]}
    for name in files:
        if name == "unlabelled" or (tables and name not in tables):
            streams[name] = stream(name, preferring)
    return streams


def _has_table(stream: DatasetStream) -> bool:
    return any(source.format in TABLE_FORMATS for source in stream.sources)


def _announced(
    texts: Iterator[str], train: DatasetStream, others: dict[str, DatasetStream]
) -> Iterator[str]:
    """The training texts. Reading ends inside `fit`, so its last step says what was read."""
    yield from texts
    note(train.summary())
    skipped = train.skipped.get("rows without a label", 0)
    if "unlabelled" not in others and skipped >= max(_MANY_UNLABELLED, train.rows / 10):
        note("To learn from the rows without a label too, give their file as --unlabelled.")
    for name, stream in others.items():
        note(f"{_INTRODUCTIONS[name]}: {stream.summary().removeprefix('Read ')}")
