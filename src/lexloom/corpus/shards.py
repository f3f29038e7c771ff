"""The work on one shard, which is the same on this machine and on a cluster."""

import json
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import BinaryIO

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.receipts import Receipt
from lexloom.datasets.reader import read_batches
from lexloom.datasets.records import Batch, Findings, ReadOptions, Source
from lexloom.datasets.writer import Columns, Fields, open_output, write_records

# From the records that were read to those that are written, and the values added to them.
Step = Callable[[Batch], tuple[Batch, Columns]]
# Like `map`, and may use other threads.
Mapper = Callable[[Step, Iterable[Batch]], Iterator[tuple[Batch, Columns]]]


@dataclass(frozen=True)
class Job:
    """What all shards share. The model is inside `step`."""

    step: Step
    fields: Fields
    reading: ReadOptions


@dataclass(frozen=True)
class Shard:
    """One output file, and the inputs that go into it."""

    sources: list[Source]
    output: Path
    bad_records: Path | None = None
    receipt: Receipt | None = None


class _BadRecords:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.count = 0

    def add(self, source: Source, number: int, problem: str, record: str) -> None:
        entry = {"file": source.name, "line": number, "problem": problem, "record": record}
        self._file.write(json.dumps(entry).encode() + b"\n")
        self.count += 1


def run_shard(
    job: Job,
    shard: Shard,
    stop: Event,
    mapper: Mapper = map,
    on_read: Callable[[int], None] | None = None,
) -> CorpusCounts:
    """Write the shard whole or not at all. Setting `stop` abandons it at the next batch."""
    findings, read, bad = Findings(), 0, None

    def batches() -> Iterator[Batch]:
        nonlocal read
        for batch in read_batches(shard.sources, job.reading, findings):
            if stop.is_set():
                raise CancelledError
            read += len(batch.texts)
            if on_read:
                on_read(len(batch.texts))
            yield batch

    with ExitStack() as stack:
        if shard.bad_records:
            bad = _BadRecords(stack.enter_context(open_output(shard.bad_records)))
            findings.set_aside = bad.add
        records = mapper(job.step, batches())
        kept = write_records(shard.output, shard.sources[0], records, job.fields)
    counts = CorpusCounts(kept, read - kept, bad.count if bad else 0, shards=1)
    if shard.receipt:
        shard.receipt.write(counts)
    return counts
