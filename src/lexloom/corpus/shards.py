"""Reads a shard's records, puts them through a step and writes them, here or on a cluster."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from lexloom.corpus.arrays import write_rows
from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.receipts import Receipt
from lexloom.datasets.reader import read_batches
from lexloom.datasets.records import Batch, Columns, Fields, Findings, ReadOptions, Source
from lexloom.datasets.writer import open_output, write_records
from lexloom.errors import LexloomError
from lexloom.storage.atomic import STANDARD_OUTPUT


@dataclass(frozen=True)
class Shard:
    """One output file, and the inputs that go into it."""

    sources: list[Source]
    reading: ReadOptions
    output: Path
    writing: Mapping[str, Any]  # The keywords of `write_records`.
    bad_records: Path | None = None
    receipt: Receipt | None = None

    def finished(self) -> CorpusCounts | None:
        return self.receipt.finished() if self.receipt else None


class Outcome(NamedTuple):
    """What a step makes of a batch: the records to write, and the values to add to them."""

    batch: Batch
    added: Columns
    counts: CorpusCounts


# Like `map`, and may use other threads.
Mapper = Callable[[Callable[[Batch], Outcome], Iterable[Batch]], Iterator[Outcome]]


@dataclass(frozen=True, kw_only=True)
class Step:
    """What is done to a shard's records between reading and writing."""

    fields: Fields = field(default_factory=dict)
    # Set if the output is no table but an .npy array, with the one added value as each row.
    row: np.dtype | None = None

    def outcomes(self, shard: Shard, batches: Iterable[Batch], mapper: Mapper) -> Iterator[Outcome]:
        raise NotImplementedError


@dataclass(frozen=True)
class ModelStep(Step):
    """Treats each batch by itself, so that threads can share them. The model is inside `apply`."""

    apply: Callable[[Batch], Outcome]
    settings: list[Any]  # Whatever decides the outcome, besides the model and `fields`.

    def outcomes(self, shard: Shard, batches: Iterable[Batch], mapper: Mapper) -> Iterator[Outcome]:
        return mapper(self._outcome, batches)

    def _outcome(self, batch: Batch) -> Outcome:
        if not batch.texts:  # A table with no rows still has a header to write.
            return Outcome(batch, [[] for _ in self.fields], CorpusCounts())
        return self.apply(batch)


def _keep_earlier_output(shard: Shard) -> None:
    """An empty pipe is what a command that failed leaves behind."""
    piped, output = any(source.path is None for source in shard.sources), shard.output
    if piped and output != Path(STANDARD_OUTPUT) and output.is_file() and output.stat().st_size:
        raise LexloomError(
            f"Standard input is empty, as it is when the command before has failed, so {output} "
            "is left as it was. If no records were expected, delete it."
        )


def run_shard(
    step: Step,
    shard: Shard,
    stop: Event,
    on_progress: Callable[[int], None] = lambda records: None,
    mapper: Mapper = map,
) -> CorpusCounts:
    """Write the shard whole or not at all. Setting `stop` abandons it at the next batch."""
    findings, counts = Findings(), CorpusCounts(shards=1)

    def set_aside(source: Source, number: int, problem: str, record: str) -> None:
        entry = {"file": source.name, "line": number, "problem": problem, "record": record}
        bad_records.write(json.dumps(entry).encode() + b"\n")
        counts.set_aside += 1

    def records() -> Iterator[tuple[Batch, Columns]]:
        nonlocal counts
        batches, outcome = read_batches(shard.sources, shard.reading, findings), None
        for outcome in step.outcomes(shard, batches, mapper):
            if stop.is_set():
                raise CancelledError
            counts += outcome.counts
            on_progress(outcome.counts.read)
            yield outcome.batch, outcome.added
        if outcome is None and not counts.set_aside:
            _keep_earlier_output(shard)

    with ExitStack() as stack:
        if shard.bad_records:
            bad_records = stack.enter_context(open_output(shard.bad_records))
            findings.set_aside = set_aside
        if step.row is not None:
            write_rows(shard.output, (rows for _, [rows] in records()), step.row)
        else:
            first = shard.sources[0]
            escaped = write_records(shard.output, first, records(), step.fields, **shard.writing)
            counts.escaped_cells = escaped
    counts += CorpusCounts.of(findings)
    if shard.receipt:
        if not shard.bad_records:  # An earlier run's would stay hidden in the output.
            shard.receipt.bad_records.unlink(missing_ok=True)
        shard.receipt.write(counts)
    return counts
