"""The rows that a report looks at: all of them, or a random sample that keeps it quick."""

import heapq
import os
import random
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from lexloom.datasets.dataset import DatasetStream
from lexloom.datasets.summary import counted
from lexloom.errors import LexloomError
from lexloom.models.labelling.labels import label_tokens_in, read_labels
from lexloom.models.protocols import Labeller, Regressor
from lexloom.models.regressor.scores import read_scores
from lexloom.text.inputs import as_column, as_list, check_text

MOST_ROWS, MOST_BYTES = 200_000, 40_000_000  # For a bag of features, which scores quickly.
# A longer text is scored on its beginning, so that no single one uses up the budget.
_LONGEST_TEXT = 100_000


class Row(NamedTuple):
    place: str  # Where its owner will find it, such as "test.csv, row 12".
    text: str
    label: Any


class Sample(NamedTuple):
    rows: list[Row]
    total: int
    shortened: int
    trained_on: bool | None  # Whether all the rows are the model's training data, if it knows.

    def __str__(self) -> str:
        phrase = counted(self.total, "text(s)")
        if len(self.rows) < self.total:
            phrase = f"a random {len(self.rows):,} of {phrase}"
        if self.shortened:
            phrase += f" ({self.shortened:,} cut at {_LONGEST_TEXT:,} characters)"
        return phrase


def rows_of(texts: Iterable[str] | DatasetStream, labels: Any, model: Any) -> Iterator[Row]:
    """Each text with its place. Those from files go by line, and those from Python by index."""
    labelled = isinstance(model, Labeller | Regressor)
    if isinstance(texts, DatasetStream):
        if labels is not None:
            raise LexloomError("A stream brings its own labels: leave labels out.")
        return _rows_of_files(texts, model)
    if labelled and labels is None:
        raise LexloomError("This model's report needs labels beside the texts, or neither.")
    if labels is not None and not labelled:
        raise LexloomError("This model's report takes no labels.")
    if labelled:
        texts = as_list(texts, "texts")
        if isinstance(model, Regressor):
            labels = read_scores(labels, len(texts)).tolist()
        else:
            labels = read_labels(labels, len(texts)).values()
    rows = (
        Row(f"texts[{at}]", check_text(text, f"texts[{at}]"), label)
        for at, (text, label) in enumerate(zip_longest(as_column(texts, "texts"), labels or ()))
    )
    return rows if labelled else (row for row in rows if row.text.strip())


def file_names(stream: DatasetStream) -> dict[Path | None, str]:
    """Paths from the working folder, or else from the folder that holds them all.

    They tell files apart, and a page that is shared does not give away whole paths.
    """
    paths = {one.path: Path(os.path.abspath(one.path)) for one in stream.sources if one.path}  # noqa: PTH100
    root = Path.cwd()
    if not all(path.is_relative_to(root) for path in paths.values()):
        root = Path(os.path.commonpath([path.parent for path in paths.values()])).parent
    names = {given: str(path.relative_to(root)) for given, path in paths.items()}
    return {one.path: names[one.path] if one.path else one.name for one in stream.sources}


def _rows_of_files(stream: DatasetStream, model: Any) -> Iterator[Row]:
    names, has_tokens = file_names(stream), isinstance(model, Labeller) and model.label_tokens_
    for record in stream.records():
        label: Any = record.label
        if has_tokens and not (label := label or label_tokens_in(record.text, model)):
            stream.findings.skipped["row(s) without a label"] += 1
            continue
        place = f"row {record.row}" if record.row else f"{record.unit} {record.number}"
        yield Row(f"{names[record.source.path]}, {place}", record.text, label)


def _size(row: Row) -> int:
    """In bytes, which follow the number of tokens in any script better than characters do."""
    return len(row.text.encode(errors="replace"))


def take_sample(rows: Iterable[Row], most_rows: int, most_bytes: int, model: Any = None) -> Sample:
    """Reservoir sampling, in one pass and within the limits. The same rows give the same sample."""
    draw, total = random.Random(0).random, 0
    kept: list[tuple[float, int, Row, bool]] = []  # A heap of (key, number, row, whether cut).

    def read() -> Iterator[str]:
        nonlocal total
        size = 0
        dropped_key = 0.0  # The largest so far. Letting in smaller ones would favour short texts.
        for total, row in enumerate(rows, 1):
            yield row.text
            if (key := draw()) < dropped_key:
                continue
            if cut := len(row.text) > _LONGEST_TEXT:
                row = row._replace(text=row.text[:_LONGEST_TEXT])
            heapq.heappush(kept, (key, total, row, cut))
            size += _size(row)
            while len(kept) > most_rows or (size > most_bytes and len(kept) > 1):
                dropped_key, _, dropped, _ = heapq.heappop(kept)
                size -= _size(dropped)

    texts = read()
    trained_on = model.trained_on(texts) if hasattr(model, "trained_on") else None
    deque(texts, maxlen=0)  # Whatever the model left unread.
    if not kept:
        raise LexloomError("There is nothing to report on: the data holds no text.")
    _, _, chosen, were_cut = zip(*sorted(kept, key=itemgetter(1)), strict=True)
    return Sample(list(chosen), total, sum(were_cut), trained_on)
