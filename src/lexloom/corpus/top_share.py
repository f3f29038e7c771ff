"""Keeping the best share of a whole corpus, in bounded memory and in the input's order.

A first pass writes each record's score to disk, and the exact cut-off is found in those files.
A second pass, which needs no model, copies the records that make it.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from lexloom.corpus.arrays import value_reader
from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.receipts import stamp
from lexloom.corpus.runner import Runner
from lexloom.corpus.shards import Mapper, Outcome, Shard, Step
from lexloom.datasets.records import Batch, Source
from lexloom.datasets.writer import output_format
from lexloom.errors import LexloomError, Option
from lexloom.storage.atomic import draft_stem, is_stream

_BLOCK_SCORES = 2**18
_DIGIT_BITS = 16
_CHANGED = "it changed after it was ranked. Run the job again."


@dataclass(frozen=True)
class TopShare:
    share: float
    highest: bool  # Whether a high score is a good one.
    # Of every input, since each has a say in every shard's cut-off.
    stamps: dict[str, list[int] | None]

    @classmethod
    def of(cls, keep_top: float | str, highest: bool, sources: list[Source]) -> "TopShare":
        share = _share(keep_top)
        for source in sources:
            if source.path is None or is_stream(source.path):
                raise LexloomError(
                    Option("keep_top"),
                    " reads the input twice, to rank it and then to copy the best, but "
                    f"{source.path or 'standard input'} can be read only once. Save it to a file.",
                )
        return cls(share, highest, _stamps(sources))

    def run(self, runner: Runner, ranking: Step, shards: list[Shard]) -> list[CorpusCounts]:
        """`ranking` writes a score for each record, and NaN for one that fails the filter."""
        finished = [counts for shard in shards if (counts := shard.finished())]
        if len(finished) == len(shards):
            return finished
        output_format(shards[0].output, shards[0].sources[0], {})  # Before the long wait.
        with _scores_folder(shards[0]) as folder:
            files = [folder / f"{number}.npy" for number in range(len(shards))]
            ranked = runner.run(ranking, list(map(_for_ranking, shards, files)), "ranked")
            candidates = sum(counts.kept for counts in ranked)
            records = candidates + sum(counts.dropped for counts in ranked)
            places = min(round(self.share * records), candidates)
            rank = candidates - places if self.highest else places - 1
            cutoff = _ranked_at(files, rank) if places else np.nan

            is_better = np.greater if self.highest else np.less
            places -= sum(_count(file, is_better, cutoff) for file in files)
            parts = {}
            for shard, file, counts in zip(shards, files, ranked, strict=True):
                ties = min(_count(file, np.equal, cutoff), places)  # The earliest get in.
                places -= ties
                parts[shard.output.absolute()] = _Part(file, ties, counts.dropped_by_reason)
            return runner.run(_Selection(cutoff, is_better, parts, self.stamps), shards)


class _Part(NamedTuple):
    """What the first pass found for one shard."""

    scores: Path
    ties: int  # How many of its records with exactly the cut-off are kept.
    dropped: dict[str, int]


@dataclass(frozen=True)
class _Selection(Step):
    cutoff: float  # NaN if nothing is kept.
    is_better: np.ufunc
    parts: dict[Path, _Part]
    stamps: dict[str, list[int] | None]

    def outcomes(self, shard: Shard, batches: Iterable[Batch], mapper: Mapper) -> Iterator[Outcome]:
        path, ties, dropped = self.parts[shard.output.absolute()]
        with value_reader(path) as read:
            for batch in batches:
                scores = read(len(batch.texts))
                if len(scores) < len(batch.texts):
                    raise batch.source.error(None, _CHANGED)
                keep = self.is_better(scores, self.cutoff)
                tied = np.flatnonzero(scores == self.cutoff)[:ties]
                keep[tied], ties = True, ties - len(tied)
                beaten = {"outside the top share": int((~keep & ~np.isnan(scores)).sum())}
                counts = CorpusCounts(int(keep.sum()), dropped | beaten)
                counts.cutoff = None if np.isnan(self.cutoff) else self.cutoff
                dropped = {}  # They are counted once, with the first batch.
                yield Outcome(batch.select(keep), [], counts)
        for source in shard.sources:
            if not _stamps([source]).items() <= self.stamps.items():
                raise source.error(None, _CHANGED)


def _share(keep_top: float | str) -> float:
    if keep_top == "1":
        raise LexloomError(Option("keep_top"), " 1 could mean 1% or 100%. Write one of those.")
    text = str(keep_top).strip()
    with suppress(ValueError):
        share = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
        if 0 < share <= 1:
            return share
    problem = f" must be a share such as 10% or 0.1, above 0 and up to 100%, not {keep_top!r}."
    raise LexloomError(Option("keep_top"), problem)


def _stamps(sources: list[Source]) -> dict[str, list[int] | None]:
    return {str(one.path.absolute()): stamp(one.path) for one in sources if one.path}


@contextmanager
def _scores_folder(shard: Shard) -> Iterator[Path]:
    """Near the output, where there is room and a cluster's workers can reach it."""
    if shard.receipt:  # Kept after a failure, for the next run to go on from.
        folder = shard.receipt.path.absolute().with_name("scores")
        folder.mkdir(exist_ok=True)
        yield folder
        shutil.rmtree(folder)
        return
    output = shard.output.resolve()
    beside = None if is_stream(shard.output) else output.parent
    with TemporaryDirectory(".tmp", f"{draft_stem(output)}.", beside) as name:
        yield Path(name)


def _for_ranking(shard: Shard, scores: Path) -> Shard:
    receipt = shard.receipt and replace(
        shard.receipt, path=scores.with_suffix(".done"), output=scores
    )
    bad_records = shard.bad_records and scores.with_suffix(".bad")
    return replace(shard, output=scores, bad_records=bad_records, receipt=receipt)


def _blocks(files: list[Path]) -> Iterator[np.ndarray]:
    for file in files:
        with value_reader(file) as read:
            while len(block := read(_BLOCK_SCORES)):
                yield block


def _count(file: Path, compare: np.ufunc, cutoff: float) -> int:
    return sum(int(compare(block, cutoff).sum()) for block in _blocks([file]))


def _ranked_at(files: list[Path], rank: int) -> float:
    """The score that sorting would put at `rank`, by radix selection: a pass for each digit.

    Floats that are not negative sort as their bits do, with NaN last.
    """
    digits, found = 2**_DIGIT_BITS, 0
    for shift in reversed(range(0, 64, _DIGIT_BITS)):
        counts = np.zeros(digits, np.int64)
        for block in _blocks(files):
            leading = block.view(np.int64) >> shift
            matching = leading[leading >> _DIGIT_BITS == found]
            counts += np.bincount(matching % digits, minlength=digits)
        digit = int(counts.cumsum().searchsorted(rank, side="right"))
        rank -= int(counts[:digit].sum())
        found = found * digits + digit
    return float(np.int64(found).view(np.float64))
