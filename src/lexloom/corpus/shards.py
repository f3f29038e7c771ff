"""Reads a shard's records, maps a step over their batches and writes them, here or on a cluster."""

import json
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BufferedWriter, BytesIO, FileIO
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from lexloom.corpus.arrays import open_array
from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.receipts import Receipt
from lexloom.corpus.threads import map_ahead
from lexloom.datasets.reader import read_batches
from lexloom.datasets.records import Batch, Columns, Fields, Findings, ReadOptions, Source
from lexloom.datasets.writer import open_output, writable, write_records
from lexloom.errors import LexloomError
from lexloom.storage.atomic import STANDARD_OUTPUT, draft_stem, is_stream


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
    worst: Callable[[Any], Any] = np.min  # Of several scores, in a step that ranks.
    verb: str = "read"  # For the progress line.
    threads: int = 1  # They take whole batches, since a model's rounding may depend on the batch.

    def __call__(self, batch: Batch) -> tuple[Batch, Outcome]:
        if self.apply and batch.texts:
            return batch, self.apply(batch.texts)
        # A table with no rows still has a header to write.
        return batch, Outcome([[] for _ in self.fields], CorpusCounts())


class _Framed(BufferedWriter):
    """Puts each write's length before it. A compressor's output can depend on those lengths."""

    def write(self, data: Any, /) -> int:
        super().write(len(data).to_bytes(8))
        return super().write(data)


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
    # Set if this is only a part of a shard: where its records go, without header or compression.
    part: Path | None = None

    def finished(self) -> CorpusCounts | None:
        return self.receipt.finished(self.output) if self.receipt else None

    @contextmanager
    def opened(self, row: np.dtype | None) -> Iterator[tuple[BinaryIO, BinaryIO]]:
        """The files for its records and its bad records. A part is not worth syncing to disk."""
        if self.part:
            files: Any = self.part.with_suffix(".bad").open("wb"), _Framed(FileIO(self.part, "w"))
        else:
            output = open_output(self.output) if row is None else open_array(self.output, row)
            files = open_output(self.bad_records) if self.bad_records else BytesIO(), output
        with files[0] as bad_records, files[1] as file:
            yield file, bad_records

    def finish(self, counts: CorpusCounts) -> CorpusCounts:
        if self.receipt:
            if not self.bad_records:  # An earlier run's would stay hidden in the output.
                self.receipt.bad_records.unlink(missing_ok=True)
            self.receipt.write(self.output, counts)
        return counts


def scratch_folder(output: Path) -> TemporaryDirectory[str]:
    """Beside the output, and named as its draft, so that the next run clears a killed one's."""
    beside = None if is_stream(output) else output.resolve().parent
    return TemporaryDirectory(".tmp", f"{draft_stem(output.resolve())}.", beside)


def run_shard(
    step: Step,
    shard: Shard,
    stop: Event | None = None,
    on_progress: Callable[[int], None] = lambda records: None,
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
        done = shard.select(batches) if shard.select else map_ahead(step, batches, step.threads)
        for batch, outcome in done:
            if stop and stop.is_set():
                raise CancelledError
            counts += outcome.counts
            on_progress(len(batch.texts))
            yield batch if outcome.keep is None else batch.select(outcome.keep), outcome.added
        if outcome is None and not counts.set_aside:
            _keep_earlier_output(shard)

    with shard.opened(step.row) as (file, bad_records):
        findings.set_aside = set_aside if shard.bad_records else None
        first = shard.sources[0]
        if (row := step.row) is not None:
            file.writelines(np.asarray(block, row.base).tobytes() for block in rows(row))
        else:
            writing = {**shard.writing, "file": file}
            escaped = write_records(shard.output, first, records(), step.fields, **writing)
            counts.escaped_cells = escaped
    counts.lines = first.range.lines if first.range else 0
    return shard.finish(counts + CorpusCounts.of(findings))


def _keep_earlier_output(shard: Shard) -> None:
    """An empty pipe is what a command that failed leaves behind."""
    piped, output = any(source.path is None for source in shard.sources), shard.output
    if piped and output != Path(STANDARD_OUTPUT) and output.is_file() and output.stat().st_size:
        raise LexloomError(
            f"Standard input is empty, as it is when the command before has failed, so {output} "
            "is left as it was. If no records were expected, delete it."
        )
