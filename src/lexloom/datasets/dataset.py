"""Texts and labels from files, all at once or as a stream."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress
from typing import Any

from lexloom.datasets.reader import read_batches
from lexloom.datasets.records import Batch, Findings, Label, Purpose, ReadOptions
from lexloom.datasets.sources import Paths, find_sources
from lexloom.datasets.summary import describe, describe_skipped, label_doubts, source_names
from lexloom.errors import LexloomError

_UNLABELLED = "row(s) without a label"


class DatasetStream:
    """One pass over the inputs that holds only a batch of text at a time.

    Use one of `texts` and `batches()`. `labels`, `rows`, `label_counts` and `skipped` fill in
    meanwhile, and are complete at its end. `labels` is the same list throughout, so
    `fit(stream.texts, stream.labels)` works.
    """

    def __init__(self, paths: Paths, options: ReadOptions) -> None:
        self.options = options
        self.findings = Findings()
        self.sources = find_sources(paths, options, self.findings)
        self.rows = 0
        self.labels: list[Any] = []
        self.label_counts: Counter[str] = Counter()
        self.texts: Iterator[str] = chain.from_iterable(self._selected())

    @property
    def skipped(self) -> dict[str, int]:
        """How many rows or files were left out, by reason."""
        counts = self.findings.skipped.items()
        return {reason.replace("(s)", "s"): count for reason, count in counts if count}

    def summary(self) -> str:
        return describe(self.sources, self.rows, self.label_counts, self.findings)

    def batches(self) -> Iterator[Batch]:
        """Yield every record, blank ones too, with what it takes to write it back."""
        for batch in read_batches(self.sources, self.options, self.findings):
            self.rows += len(batch.texts)
            yield batch

    def _selected(self) -> Iterator[Sequence[str]]:
        if self.options.purpose == "predict":
            yield from (batch.texts for batch in self.batches())
            return
        batches = read_batches(self.sources, self.options, self.findings)
        pairs: Iterable[tuple[Sequence[str], list[Label] | None]]
        pairs = ((batch.texts, batch.labels) for batch in batches)
        labelled = self.options.purpose == "labelled"
        if self.options.purpose == "auto":
            # The first label may be on the last line, so this purpose cannot stream.
            pairs = list(pairs)
            labelled = any(any(labels or ()) for _, labels in pairs)
        for texts, labels in pairs:
            yield self._keep(texts, (labels or [None] * len(texts)) if labelled else None)
        if not self.rows:
            raise self._nothing_read()
        if self.label_counts.total() > self.rows:
            self.labels[:] = [[one] if isinstance(one, str) else list(one) for one in self.labels]

    def _keep(self, texts: Sequence[str], labels: list[Label] | None) -> Sequence[str]:
        if not all(texts) or any(map(str.isspace, texts)):
            filled = [bool(text.strip()) for text in texts]
            self.findings.skipped["row(s) without text"] += filled.count(False)
            texts = list(compress(texts, filled))
            labels = labels and list(compress(labels, filled))
        if labels:
            counts = Counter(labels)
            if None in counts:
                self.findings.skipped[_UNLABELLED] += counts[None]
                texts, labels = list(compress(texts, labels)), list(filter(None, labels))
            self.labels += labels
            for label, count in counts.items():
                for name in [label] if isinstance(label, str) else label or ():
                    self.label_counts[name] += count
        self.rows += len(texts)
        return texts

    def _nothing_read(self) -> LexloomError:
        names = source_names(self.sources)
        if not self.findings.skipped[_UNLABELLED]:
            skipped = describe_skipped(self.findings)
            cause = f". {skipped}" if skipped else ": the input is empty, or has only a header."
            return LexloomError(f"There is no text in {names}{cause}")
        advice = "Choose the column that holds them with --label-column."
        if not self.findings.layouts:
            advice = (
                "Plain text needs lines such as `__label__good I loved it`, or a folder for each "
                "label. If this is a table, say which kind with --input-format, such as csv."
            )
        return LexloomError(f"No text in {names} has a label. {advice}")


@dataclass(frozen=True)
class Dataset:
    """Texts and their labels: None, a label for each text, or a list of labels for each."""

    texts: list[str] = field(repr=False)
    labels: list[str] | list[list[str]] | None = field(repr=False)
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
    text_column: str | int | None = None,
    label_column: str | int | None = None,
    label_separator: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    purpose: Purpose = "auto",
) -> Dataset:
    """Read texts, and labels if there are any, from files, folders or standard input ("-").

    Columns are found by their usual names, or chosen by name or by number from 1. Rows without
    text are skipped and counted, and so are unlabelled rows among labelled ones. With `purpose`,
    "labelled" requires labels, "text" ignores them, and "predict" also keeps every record.
    """
    stream = stream_dataset(
        paths,
        purpose=purpose,
        input_format=input_format,
        text_column=text_column,
        label_column=label_column,
        label_separator=label_separator,
        encoding=encoding,
        header=header,
    )
    texts = list(stream.texts)
    for doubt in label_doubts(stream.label_counts):
        warnings.warn(doubt, stacklevel=2)
    return Dataset(texts, stream.labels or None, stream.skipped, stream.summary())
