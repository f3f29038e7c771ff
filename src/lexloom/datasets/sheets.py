"""A sheet for a person to label: chosen records with all their fields. It trains as it is."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from lexloom.datasets.columns import chosen_names, find_layout, plain_name
from lexloom.datasets.formats.writing import unique_names
from lexloom.datasets.reader import read_batches
from lexloom.datasets.records import Batch, CsvStyle, Findings, ReadOptions, Source
from lexloom.datasets.sources import find_sources
from lexloom.datasets.writer import with_columns, write_records
from lexloom.errors import LexloomError
from lexloom.storage.atomic import is_stream


def may_have_labels(path: Path, label_column: Any) -> bool:
    """Any file may, but a sheet that is as it was written and has no suggestions to type over."""
    if is_stream(path) or not path.is_file() or not path.stat().st_size:
        return False
    options, findings = ReadOptions("labelled", label_column=label_column), Findings()
    with suppress(LexloomError):
        for batch in read_batches(find_sources(path, options, findings), options, findings):
            names = with_columns(batch).names
            filled = any(label is not None for label in batch.labels or ())
            if filled or names[-1:] != ["keywords"] or "suggested_label" in names:
                return True
        return bool(findings.skipped["other sheet(s)"])
    return True


def write_sheet(
    path: Path,
    pool: list[Batch],
    options: ReadOptions,
    chosen: Sequence[int],
    added: dict[str, Any],
    verbatim: bool,
) -> int:
    """The pool's chosen records, then `added` columns. Returns how many formulas were escaped."""
    found, source = dict(_records(pool, set(chosen))), Source(path, "table")
    texts, rows = zip(*map(found.__getitem__, chosen), strict=True)
    own = {name: [row.get(name) for row in rows] for name in dict.fromkeys(chain(*rows))}
    asked = chosen_names("text", options)
    if len(asked) == 1 and plain_name(asked[0]) not in map(plain_name, own):
        own[asked[0]] = list(texts)  # A nested field, which --text-column should find here too.
    usual, names = None, [*own, *added]
    with suppress(LexloomError):
        usual = own.get(names[find_layout(names, source, ReadOptions("text")).text[0]])
    if usual != list(texts):  # Training would not find the texts by itself.
        added = {"text": texts} | added
    taken = {"label", "labels", *map(plain_name, added)}
    names = unique_names([f"pool_{name}" if plain_name(name) in taken else name for name in own])
    # Without the mark, Excel takes a CSV file to be in the computer's legacy encoding.
    style = CsvStyle(byte_order_mark=not str([own, added]).isascii())
    batch = Batch(source, range(1, len(rows) + 1), names, list(own.values()), style=style)
    fields = {name: int if type(cells[0]) is int else str for name, cells in added.items()}
    return write_records(path, source, [(batch, list(added.values()))], fields, verbatim=verbatim)


def _records(pool: list[Batch], chosen: set[int]) -> Iterator[tuple[int, tuple[str, Any]]]:
    """The place of each chosen record, with its text and fields."""
    start = 0
    for batch in pool:
        places = range(start, start := start + len(batch.texts))
        if wanted := sorted(chosen.intersection(places)):
            batch = with_columns(batch.select([place in chosen for place in places]))
            for place, text, *cells in zip(wanted, batch.texts, *batch.columns, strict=True):
                yield place, (text, dict(zip(unique_names(batch.names), cells, strict=True)))
