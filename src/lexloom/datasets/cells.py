"""From the cells of the chosen columns to texts and labels, the same way in every format."""

from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

from lexloom import limits
from lexloom.datasets.columns import Layout, is_repeated
from lexloom.datasets.label_cells import LabelReader, read_flags, read_numbers
from lexloom.datasets.records import Batch, Findings, ReadOptions, Source
from lexloom.datasets.streams import Lines, decoded, is_text, not_text, too_long
from lexloom.datasets.values import cell_text

_NOT_TEXT: dict[type, str] = {
    dict: "an object, not a string. Choose a field in it, as in --text-column doc.text.",
    list: "a list, not a string. Choose another --text-column.",
    bytes: "raw bytes, not a string. Choose another --text-column.",
}


class CellReader:
    """Finds the texts and labels of one run's records."""

    def __init__(self, options: ReadOptions, findings: Findings) -> None:
        self.options, self.findings = options, findings
        self.labels = LabelReader(options.label_separator, findings)
        self._names = LabelReader(options.label_separator, findings, are_names=True)

    def read_names(self, names: Sequence[Any], batch: Batch) -> list[Any]:
        """fastText's label tokens and the names of folders are never lists or flags."""
        if self.options.purpose == "scored":
            return read_numbers(names, batch)
        return self._names.read(names, batch.blame)

    def lines(self, stream: BinaryIO, source: Source) -> Lines:
        return Lines(stream, source, self.options, lenient=self.findings.set_aside is not None)

    def fill(self, batch: Batch, layout: Layout, column: Callable[[int], Any]) -> Batch:
        """Give `batch` its texts and labels, from the cells of each `column` that is read."""
        layout.report(self.options, self.findings)
        problems: dict[int, str] = {}
        parts = [_texts(column(index), problems) for index in layout.text]
        batch.texts = texts = parts[0] if len(parts) == 1 else list(map(_joined, *parts))
        if max(map(len, texts), default=0) > limits.MAX_RECORD_LENGTH:
            raise too_long(batch.source, batch.numbers[texts.index(max(texts, key=len))])
        if self.options.purpose == "scored":
            if len(layout.label) > 1:
                raise batch.source.error(None, "choose one column of scores with --label-column.")
            batch.labels = read_numbers(column(*layout.label), batch)
        elif self.options.wants_labels and len(layout.label) == 1:
            batch.labels = self.labels.read(column(*layout.label), batch.blame)
        elif self.options.wants_labels and is_repeated(layout.names, layout.label):
            rows = zip(*map(column, layout.label), strict=True)
            batch.labels = self.labels.read(list(rows), batch.blame)
        elif self.options.wants_labels and layout.label:
            flags = {layout.names[index]: column(index) for index in layout.label}
            batch.labels = read_flags(flags, batch.blame)

        for index, problem in sorted(problems.items()):
            record = decoded(batch.lines[index]) if batch.lines else texts[index]
            self.findings.reject(batch.source, batch.numbers[index], problem, record)
        return batch.select([at not in problems for at in range(len(texts))]) if problems else batch

    def decodable(self, batch: Batch) -> Batch:
        """Set aside the records with bytes that are not text."""
        if not self.findings.set_aside or is_text(b"".join(batch.lines)):
            return batch
        keep, problem = list(map(is_text, batch.lines)), not_text(self.options.encoding)
        for number, line, good in zip(batch.numbers, batch.lines, keep, strict=True):
            if not good:
                self.findings.reject(batch.source, number, problem, decoded(line))
        return batch.select(keep)


def _texts(cells: Sequence[Any], problems: dict[int, str]) -> Any:
    if set(map(type, cells)) <= {str}:
        return cells
    for index, cell in enumerate(cells):
        if type(cell) in _NOT_TEXT:
            problems[index] = f"the text is {_NOT_TEXT[type(cell)]}"
    return list(map(cell_text, cells))


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))
