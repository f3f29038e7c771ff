"""Reads a shard's records, maps a step over their batches and writes them, here or on a cluster."""

import json
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from lexloom.corpus.arrays import write_rows
from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.receipts import Receipt
from lexloom.datasets.reader import read_batches
from lexloom.datasets.records import Batch, Columns, Fields, Findings, ReadOptions, Source
from lexloom.datasets.writer import open_output, writable, write_records
from lexloom.errors import LexloomError
from lexloom.storage.atomic import STANDARD_OUTPUT


class Outcome(NamedTuple):
    """What a step makes of a batch's texts."""

    added: Any  # A column for each of the step's fields.
    counts: CorpusCounts
    keep: np.ndarray | None = None  # Which records to write, if not all.


@dataclass(frozen=True)
class Step:
    """A function of texts, which holds the model. It, its input and its result all pickle."""

    apply: Callable[[list[str]], Outcome] | None  # None if each shard has its own `select`.
    settings: list[Any]  # Whatever decides the outcome, besides the model and `fields`.
    fields: Fields = field(default_factory=dict)
    # Set if the output is no table but an .npy array, with the one added value as each row.
    row: np.dtype | None = None
    verb: str = "read"  # For the progress line.

    def __call__(self, batch: Batch) -> tuple[Batch, Outcome]:
        if self.apply and batch.texts:
            return batch, self.apply(batch.texts)
        # A table with no rows still has a header to write.
        return batch, Outcome([[] for _ in self.fields], CorpusCounts())


@dataclass(frozen=True)
class Shard:
    """One output file, and the inputs that go into it."""

    sources: list[Source]
    reading: ReadOptions
    output: Path
    writing: Mapping[str, Any]  # The keywords of `write_records`.
    bad_records: Path | None = None
    receipt: Receipt | None = None
    # Takes the step's place where an earlier pass has decided which records to keep.
    select: Callable[[Iterable[Batch]], Iterator[tuple[Batch, Outcome]]] | None = None

    def finished(self) -> CorpusCounts | None:
        return self.receipt.finished(self.output) if self.receipt else None


def run_shard(
    step: Step,
    shard: Shard,
    stop: Event | None = None,
    on_progress: Callable[[int], None] = lambda records: None,
    map_batches: Callable[..., Iterator[tuple[Batch, Outcome]]] = map,
) -> CorpusCounts:
    """Write the shard whole or not at all. Setting `stop` abandons it at the next batch."""
    findings, counts = Findings(), CorpusCounts(shards=1)
    order = {id(one.path): at for at, one in enumerate(shard.sources)}  # A file may come twice.
    gaps: list[tuple[int, int]] = []  # The source and line of bad records that still need a row.

    def set_aside(source: Source, number: int, problem: str, record: str) -> None:
        entry = {"file": source.name, "line": number, "problem": problem, "record": record}
        bad_records.write(json.dumps(entry).encode() + b"\n")
        counts.set_aside += 1
        if step.row is not None and step.row.shape:  # Only its position ties a vector to a record.
            gaps.append((order[id(source.path)], number))

    def rows(row: np.dtype) -> Iterator[Any]:
        """With zeros for each gap. Reading runs ahead, so some lie past the batch in hand."""
        for batch, added in records():
            if batch.texts:
                source, numbers = order[id(batch.source.path)], batch.numbers
                due = [gap for gap in gaps if gap < (source, numbers[-1])]
                gaps[:] = [gap for gap in gaps if gap > (source, numbers[-1])]
                places = [bisect(numbers, at) if file == source else 0 for file, at in due]
                yield np.insert(added[0], places, 0, axis=0) if places else added[0]
        yield np.zeros(len(gaps), row)

    def records() -> Iterator[tuple[Batch, Columns]]:
        nonlocal counts
        batches, outcome = read_batches(shard.sources, shard.reading, findings), None
        if shard.bad_records and (into := shard.writing["into"]):
            batches = (writable(batch, shard.output, into, findings) for batch in batches)
        for batch, outcome in shard.select(batches) if shard.select else map_batches(step, batches):
            if stop and stop.is_set():
                raise CancelledError
            counts += outcome.counts
            on_progress(len(batch.texts))
            yield batch if outcome.keep is None else batch.select(outcome.keep), outcome.added
        if outcome is None and not counts.set_aside:
            _keep_earlier_output(shard)

    with open_output(shard.bad_records) if shard.bad_records else BytesIO() as bad_records:
        findings.set_aside = set_aside if shard.bad_records else None
        if step.row is not None:
            write_rows(shard.output, rows(step.row), step.row)
        else:
            first = shard.sources[0]
            escaped = write_records(shard.output, first, records(), step.fields, **shard.writing)
            counts.escaped_cells = escaped
    counts += CorpusCounts.of(findings)
    if shard.receipt:
        if not shard.bad_records:  # An earlier run's would stay hidden in the output.
            shard.receipt.bad_records.unlink(missing_ok=True)
        shard.receipt.write(shard.output, counts)
    return counts


def _keep_earlier_output(shard: Shard) -> None:
    """An empty pipe is what a command that failed leaves behind."""
    piped, output = any(source.path is None for source in shard.sources), shard.output
    if piped and output != Path(STANDARD_OUTPUT) and output.is_file() and output.stat().st_size:
        raise LexloomError(
            f"Standard input is empty, as it is when the command before has failed, so {output} "
            "is left as it was. If no records were expected, delete it."
        )
