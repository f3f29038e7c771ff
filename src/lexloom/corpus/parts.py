"""Cuts a shard into parts that run apart, and joins them into the bytes that it would have had."""

import json
import os
import secrets
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.shards import Shard, Step
from lexloom.datasets.formats.names import format_of
from lexloom.datasets.ranges import cut
from lexloom.datasets.records import ByteRange, Source
from lexloom.datasets.writer import output_format
from lexloom.errors import LexloomError
from lexloom.storage.atomic import is_stream

# Each range reads the file's head again, and waits on disk for those before it.
_RANGE_BYTES = 2**23, 2**26


def plan_parts(step: Step, shards: list[Shard], processes: int) -> list[list[Source]]:
    """For each shard, what each of its parts reads, or [] if it runs whole.

    Ranges shrink with the work that is left (guided self-scheduling), so that all end together.
    """
    left = sum(one.path.stat().st_size for shard in shards for one in shard.sources if one.path)
    (least, most), plans = _RANGE_BYTES, list[list[Source]]()

    def share(done: int) -> int:
        return max((left - done) // (2 * processes), least)

    for shard in shards:
        parts, joins = [], _can_join(step, shard)
        for source in shard.sources:
            size, ranges = source.path.stat().st_size if source.path else 0, [source]
            if joins and size > share(0):
                with suppress(LexloomError):  # It comes again, in its turn.
                    ranges = cut(source, shard.reading, lambda at: min(share(at), most))
            parts += ranges
            left -= size
        plans.append(parts if joins and parts[1:] else [])
    return plans


def _can_join(step: Step, shard: Shard) -> bool:
    first, *others = shard.sources
    if shard.select or any(source.format == "documents" for source in shard.sources):
        return False
    if step.row is not None or format_of(shard.output) == "jsonl":
        return True
    # In the other formats, the first input decides how the others are written.
    return not others and output_format(shard.output, first, {}) not in ("parquet", "xlsx")


def join_parts(
    step: Step,
    shard: Shard,
    sources: list[Source],
    submit: Callable[[Shard], Future[CorpusCounts]],
    folder: Path,
    ahead: int,
) -> CorpusCounts:
    """A range that fails may only have been cut wrongly, and does not know its line numbers.

    So the rest of its file is then run as one range, whose start is known to be right.
    """

    def start(source: Source) -> tuple[Path, Future[CorpusCounts]]:
        part = folder / secrets.token_hex(8)
        return part, submit(replace(shard, sources=[source], receipt=None, part=part))

    def in_order() -> Iterator[tuple[Path, CorpusCounts, int]]:
        """With the number of lines that each part skipped."""
        started: dict[int, tuple[Path, Future[CorpusCounts]]] = {}
        at = head_lines = skipped = 0
        while at < len(sources):
            for later in range(at, min(at + ahead, len(sources))):
                started[later] = started.get(later) or start(sources[later])
            source, (part, task), at = sources[at], started.pop(at), at + 1
            span = source.range or ByteRange()
            skipped = skipped if span.start else 0
            if source.range and isinstance(task.exception(), LexloomError):
                while at < len(sources) and (sources[at].range or ByteRange()).start:
                    at += 1
                rest = replace(span, stop=sys.maxsize, skipped_lines=skipped)
                part, task = start(replace(source, range=rest))
            yield part, (counts := task.result()), skipped
            head_lines = head_lines if span.start else counts.lines
            skipped += counts.lines - head_lines

    total, gap = CorpusCounts(), b""
    may_lack_end = step.row is None and len(shard.sources) > 1  # An input's last line, that is.
    with shard.opened(step.row) as (file, bad_records):
        for part, counts, skipped in in_order():
            with part.open("rb") as written, part.with_suffix(".bad").open("rb") as bad:
                while length := written.read(8):
                    if data := written.read(int.from_bytes(length)):
                        file.writelines([gap, data])
                        gap = b"\n" if may_lack_end and data[-1] not in b"\r\n" else b""
                for entry in map(json.loads, bad):
                    entry["line"] += skipped
                    bad_records.write(json.dumps(entry).encode() + b"\n")
            part.unlink()
            if not is_stream(shard.output):  # Now the disk works while the processes do.
                os.fsync(file.fileno())
            total += counts
    return shard.finish(replace(total, shards=1, lines=0))
