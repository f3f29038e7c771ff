"""Plain text: one text on each line, with fastText's labels if any, or one text in each file."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO

from lexloom.datasets.cells import CellReader
from lexloom.datasets.columns import quote
from lexloom.datasets.formats.names import TABLE_FORMATS
from lexloom.datasets.records import Batch, Blame, ReadOptions, Source, as_tuple
from lexloom.datasets.streams import CHUNK_BYTES, LINES_ADVICE, Lines, decoded, joined, open_bytes
from lexloom.datasets.values import SURROGATE
from lexloom.text.paragraphs import paragraphs

PREFIX = "__label__"
# Text copied from a terminal has its colour codes, which are no part of a label.
_COLOUR = r"\x1b\[[0-9;]*[mK]"
# As in fastText, a label is a whole token anywhere in the line. Joined files leave marks before it.
_LABEL = re.compile(
    rf"(?<!\S)(?:\ufeff|{_COLOUR})*+{PREFIX}"
    rf"([^\s\x1b]*+\S*?)(?:{_COLOUR}){{0,8}}(?!\S)\s*"
)
# How files start whose markup or other fields would be learned as words.
_NOT_PROSE = {
    r"<doc\b": "file(s) with <doc> tags, which count as words (run WikiExtractor with --json)",
    r"(?i)\s*<(\?xml|!doctype|html)": "file(s) of XML or HTML, whose tags count as words",
    r"(var |const )?[\w.]+ ?=\s*\[\s*\{": "file(s) of JSON inside JavaScript, as in a Twitter "
    "archive, whose keys count as words (delete all before the first [ and name it .json)",
    r"((?!__label__)[^\t\n]+\t.+(\n|\Z)){3}": "file(s) with tabs, as whole lines (for a table, "
    "give --input-format tsv)",
}


def read_lines(stream: BinaryIO, source: Source, cells: CellReader) -> Iterator[Batch]:
    options = cells.options
    seen: set[str] = set()
    has_tokens = False
    file = cells.lines(stream, source)
    if options.purpose == "text" or (options.purpose == "auto" and source.label is None):
        file.cut = partial(_paragraphs, options.wants_labels)
    for numbers, lines in file:
        batch, labels = cells.decodable(Batch(source, numbers, lines=lines)), None
        batch.texts = texts = [line.decode().rstrip("\r\n") for line in batch.lines]
        batch.names, batch.columns = ["text"], [texts]
        if 1 in numbers and not options.input_format:
            cells.findings.suspect.update(_not_prose("\n".join(texts[:3])))
        # The search for one byte is far quicker, and most texts lack it.
        if b"_" in (data := b"".join(lines)) and PREFIX.encode() in data:
            labels = _take_labels(texts)
            has_tokens |= 1 in numbers and any(labels)
            _check_labels(labels, seen, options, batch.blame)
        elif source.label is not None:
            labels = [source.label] * len(texts)
        elif 1 in numbers and options.chosen("text") and not options.input_format:
            raise source.error(
                None,
                "plain text has no columns for --text-column to choose from. "
                "If this is a table, say which kind with --input-format.",
            )
        # A table has one header, so the first lines decide whether it has a column for labels.
        if has_tokens:
            batch.names, batch.columns = ["text", "label"], [texts, labels or [None] * len(texts)]
        if labels and options.wants_labels:
            batch.labels = cells.read_names(labels, batch)
        yield batch


def read_documents(sources: Sequence[Source], cells: CellReader) -> Iterator[Batch]:
    """Read each file as one text. A batch spans many files."""
    group: list[Source] = []
    texts: list[str] = []
    size = 0
    for source in sources:
        group.append(source)
        texts.append(_document(source, cells.options))
        size += len(texts[-1])
        cells.findings.suspect.update(_not_prose(texts[-1]))
        if size < CHUNK_BYTES and source is not sources[-1]:
            continue
        columns = [[SURROGATE.sub("\ufffd", file.name) for file in group], texts]
        batch = Batch(group[0], [1] * len(group), ["file", "text"], columns, texts=texts)
        batch.documents = group
        if cells.options.wants_labels:
            batch.labels = cells.read_names([file.label for file in group], batch)
        yield batch
        group, texts, size = [], [], 0


def text_lines(batch: Batch) -> list[bytes]:
    """For records with no fields added, as plain text has no place for them."""
    if batch.source.format in TABLE_FORMATS:
        problem = "its columns do not fit the plain text before it. Write JSON Lines instead."
        raise batch.source.error(None, problem)
    return batch.lines or [f"{text}\n".encode() for text in batch.texts]


def _paragraphs(wants_labels: bool, line: bytes, unfinished: bool) -> list[bytes]:
    if wants_labels and PREFIX.encode() in line:  # The label is that of the whole line.
        return [line]
    return [text.encode(errors="surrogateescape") for text in paragraphs(decoded(line), unfinished)]


def _not_prose(start: str) -> list[str]:
    return [kind for mark, kind in _NOT_PROSE.items() if re.match(mark, start)]


def _document(source: Source, options: ReadOptions) -> str:
    with open_bytes(source) as stream:
        text = joined(Lines(stream, source, options), source, f" {LINES_ADVICE}").decode()
    if text.startswith(PREFIX):
        raise source.error(
            1,
            f"the file has {PREFIX} lines, but was about to be read as one text. "
            "Give --input-format text.",
        )
    return text.rstrip("\r\n")


def _take_labels(texts: list[str]) -> list[Any]:
    """Remove the label tokens from `texts`, and return each line's label, or tuple of labels."""
    cells: list[Any] = []
    # Nearly every line is one label and a space before the text, which needs no search.
    heads: dict[str, str] = {}
    for index, line in enumerate(texts):
        head, _, rest = line.partition(" ")
        if head in heads and PREFIX not in rest:
            texts[index] = rest.strip()
            cells.append(heads[head])
            continue
        pieces = _LABEL.split(line)
        names = pieces[1::2]
        if names:
            texts[index] = "".join(pieces[::2]).strip()
            if head == PREFIX + names[0]:
                heads[head] = names[0]
        cells.append(names[0] if len(names) == 1 else tuple(names) or None)
    return cells


def _check_labels(cells: list[Any], seen: set[str], options: ReadOptions, blame: Blame) -> None:
    """Refuse a label that has run into its text, as in `__label__a,red apple`."""
    names = {name: cell for cell in dict.fromkeys(cells) for name in as_tuple(cell)}
    seen.update(re.sub("(?<=[,;]).*", "", name) for name in names)
    # A comma may be part of a label, but not of every label, nor after another whole label.
    always = all(name.endswith((",", ";")) for name in seen)
    for name, cell in names.items():
        start, *rest = re.split("[,;]", name, maxsplit=1)
        if not name and options.wants_labels:
            raise blame(cells.index(cell), f"{PREFIX} has no name. Remove the space after it.")
        if rest and (always or start in seen) and not options.label_separator:
            raise blame(
                cells.index(cell),
                f"the label {quote(name)} seems to run into the text. "
                f"Put a space after the label, in place of the {name[len(start)]!r}. "
                "If it is several labels, give --label-separator.",
            )
