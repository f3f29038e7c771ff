"""Texts and labels from files, all at once or as a stream."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any, NamedTuple, cast

from lexloom.datasets.reader import read_batches
from lexloom.datasets.records import (
    Batch,
    ColumnChoice,
    Findings,
    Purpose,
    ReadOptions,
    RecordLabels,
    Source,
)
from lexloom.datasets.sources import Paths, find_sources
from lexloom.datasets.summary import (
    describe,
    describe_skipped,
    in_plural,
    label_warnings,
    source_names,
)
from lexloom.errors import LexloomError

_TEXTLESS = "row(s) without text"


class Record(NamedTuple):
    """A text with its labels, and where its owner will find it."""

    source: Source
    unit: str  # What `number` counts: a line, a row, or a record of a JSON array.
    number: int
    text: str
    label: RecordLabels
    # In CSV and TSV, where a cell may have several lines: the row that a spreadsheet shows.
    row: int | None


class Texts(list[str]):
    """A list that can tell a model which columns it came from, for the model to remember."""

    text_columns: Sequence[str] = ()


class Scores(list[float]):
    """A list that knows where its highest and lowest scores stand, in case one is an outlier."""

    def __init__(self, scores: Iterable[float] = (), places: Iterable[tuple[float, str]] = ()):
        super().__init__(scores)
        self.places = dict(places)


class StreamedTexts(chain[str]):
    """The same for an iterator."""

    text_columns: Sequence[str]


class DatasetStream:
    """One pass over the inputs that holds only a batch of text at a time.

    Use either `texts` or `records()`. The counts fill in meanwhile. `labels` fills in beside
    `texts` and is the same list throughout, so `fit(stream.texts, stream.labels)` works.
    """

    def __init__(self, paths: Paths, options: ReadOptions) -> None:
        self.options = options
        self.findings = Findings()
        self.sources = find_sources(paths, options, self.findings)
        self.rows = 0
        self.labels: Any = Scores() if options.purpose == "scored" else []
        self.label_counts: Counter[str] = Counter()
        self.texts = cast(StreamedTexts, StreamedTexts.from_iterable(self._texts()))
        self.texts.text_columns = self.findings.text_columns
        self._has_lists = False
        self._noun = "score" if options.purpose == "scored" else "label"
        self._unlabelled = f"row(s) without a {self._noun}"

    @property
    def skipped(self) -> dict[str, int]:
        """How many rows or files were left out, by reason."""
        return in_plural(self.findings.skipped)

    def summary(self) -> str:
        return describe(self.sources, self.rows, self.label_counts, self.findings)

    def records(self) -> Iterator[Record]:
        """Yield what `texts` and `labels` would hold, with the place of each. Nothing is kept."""
        for batch in self._batches():
            yield from map(
                Record,
                batch.documents or repeat(batch.source),
                repeat(batch.source.unit),
                batch.numbers,
                batch.texts,
                batch.labels or repeat(None),
                batch.rows or repeat(None),
            )

    def _texts(self) -> Iterator[Sequence[str]]:
        for batch in self._batches():
            self.labels += batch.labels or ()
            yield batch.texts
        if self._has_lists:
            self.labels[:] = [[one] if isinstance(one, str) else list(one) for one in self.labels]

    def _batches(self) -> Iterator[Batch]:
        batches: Iterable[Batch] = read_batches(self.sources, self.options, self.findings)
        skips = self.options.purpose != "predict"
        labelled = self.options.purpose in ("labelled", "scored")
        if self.options.purpose == "auto":
            # The first label may be on the last line, so this purpose cannot stream.
            batches = [batch.without_fields() for batch in batches]
            labelled = any(any(batch.labels or ()) for batch in batches)
        for batch in batches:
            if skips and (not all(batch.texts) or any(map(str.isspace, batch.texts))):
                batch = self._skip(batch, [not t.strip() for t in batch.texts], _TEXTLESS)
            batch = self._labelled(batch) if labelled else replace(batch, labels=None)
            self.rows += len(batch.texts)
            yield batch
        if skips and not self.rows:
            raise self._nothing_read()

    def _labelled(self, batch: Batch) -> Batch:
        labels: list[Any] = batch.labels or [None] * len(batch.texts)
        counts = Counter(labels)
        for label, count in counts.items() if self._noun == "label" else ():
            self._has_lists |= isinstance(label, tuple)
            for name in [label] if isinstance(label, str) else label or ():
                self.label_counts[name] += count
        if self._noun == "score" and (scores := counts.keys() - {None}):
            for at in map(labels.index, (min(scores), max(scores))):
                source = batch.documents[at] if batch.documents else batch.source
                self.labels.places.setdefault(labels[at], source.place(batch.numbers[at]))
        if None in counts:
            return self._skip(batch, [label is None for label in labels], self._unlabelled)
        return batch

    def _skip(self, batch: Batch, unwanted: list[bool], reason: str) -> Batch:
        self.findings.skipped[reason] += sum(unwanted)
        return batch.select([not flag for flag in unwanted])

    def _nothing_read(self) -> LexloomError:
        names = source_names(self.sources)
        if not self.findings.skipped[self._unlabelled]:
            skipped = describe_skipped(self.findings)
            cause = f". {skipped}" if skipped else ": the input is empty, or has only a header."
            return LexloomError(f"There is no text in {names}{cause}")
        advice = "Fill them in, or choose the column that holds them with --label-column."
        if not self.findings.layouts:
            advice = (
                "Plain text needs lines such as `__label__good I loved it`, or a folder for each "
                "label. If this is a table, say which kind with --input-format, such as csv."
            )
        return LexloomError(f"No text in {names} has a {self._noun}. {advice}")


@dataclass(frozen=True)
class Dataset:
    """Texts and their labels: None, a label for each text, or a list of labels for each."""

    texts: list[str] = field(repr=False)
    labels: list[str] | list[list[str]] | list[float] | None = field(repr=False)
    # How many rows or files were left out, by reason.
    skipped: dict[str, int]
    _summary: str = field(repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<Dataset: {' '.join(self._summary.splitlines())}>"

    def summary(self) -> str:
        """Say in a line or two what was read, and what was skipped and why."""
        return self._summary


def stream_dataset(paths: Paths, *, purpose: Purpose, **options: Any) -> DatasetStream:
    """Like `read_dataset`, but read as the texts are asked for, without keeping them."""
    return DatasetStream(paths, ReadOptions(purpose, **options))


def read_dataset(
    paths: Paths,
    *,
    input_format: str | None = None,
    text_column: ColumnChoice = None,
    label_column: ColumnChoice = None,
    label_separator: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    preferred_columns: Sequence[str] = (),
    purpose: Purpose = "auto",
) -> Dataset:
    """Read texts, and labels if there are any, from files, folders or standard input ("-").

    Columns are found by their usual names, or chosen by name or by number from 1. Several text
    columns are joined, and several label columns hold 0 or 1. `preferred_columns`, such as a
    model's `text_columns_`, give the text in any table that has them all.

    Rows without text are skipped and counted, and so are unlabelled rows among labelled ones. With
    `purpose`, "labelled" requires labels, "scored" requires numbers and gives them as the labels,
    "text" ignores labels, and "predict" keeps every record.
    """
    stream = stream_dataset(**locals())  # Every argument, by its name.
    texts = Texts(stream.texts)
    texts.text_columns = stream.findings.text_columns
    for message in label_warnings(stream.label_counts):
        warnings.warn(message, stacklevel=2)
    return Dataset(texts, stream.labels or None, stream.skipped, stream.summary())
