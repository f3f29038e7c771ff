"""The way of a shard's records: read, put through a step, written. It is the same on a cluster."""

import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.receipts import Receipt
from lexloom.datasets.reader import read_batches
from lexloom.datasets.records import Batch, Findings, ReadOptions, Source
from lexloom.datasets.writer import Columns, Fields, open_output, write_records


class Outcome(NamedTuple):
    """What a step makes of a batch: the records to write, and the values to add to them."""

    batch: Batch
    added: Columns
    counts: CorpusCounts


@dataclass(frozen=True)
class Step:
    """What is done to every record. The model is inside `apply`."""

    apply: Callable[[Batch], Outcome]
    fields: Fields
    settings: list[Any]  # Whatever decides the outcome, besides the model and `fields`.

    def __call__(self, batch: Batch) -> Outcome:
        if not batch.texts:  # A table with no rows still has a header to write.
            return Outcome(batch, [[] for _ in self.fields], CorpusCounts())
        return self.apply(batch)


@dataclass(frozen=True)
class Shard:
    """One output file, and the inputs that go into it."""

    sources: list[Source]
    reading: ReadOptions
    output: Path
    bad_records: Path | None = None
    receipt: Receipt | None = None


def run_shard(
    step: Step,
    shard: Shard,
    stop: Event,
    on_progress: Callable[[int], None] = lambda records: None,
    mapper: Callable[[Step, Iterable[Batch]], Iterator[Outcome]] = map,
) -> CorpusCounts:
    """Write the shard whole or not at all. Setting `stop` abandons it at the next batch."""
    findings, counts = Findings(), CorpusCounts(shards=1)

    def set_aside(source: Source, number: int, problem: str, record: str) -> None:
        nonlocal counts
        entry = {"file": source.name, "line": number, "problem": problem, "record": record}
        bad_records.write(json.dumps(entry).encode() + b"\n")
        counts += CorpusCounts(set_aside=1)

    def records() -> Iterator[tuple[Batch, Columns]]:
        nonlocal counts
        for outcome in mapper(step, read_batches(shard.sources, shard.reading, findings)):
            if stop.is_set():
                raise CancelledError
            counts += outcome.counts
            on_progress(outcome.counts.read)
            yield outcome.batch, outcome.added

    with ExitStack() as stack:
        if shard.bad_records:
            bad_records = stack.enter_context(open_output(shard.bad_records))
            findings.set_aside = set_aside
        write_records(shard.output, shard.sources[0], records(), step.fields)
    if shard.receipt:
        shard.receipt.write(counts)
    return counts
