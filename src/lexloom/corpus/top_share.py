"""Keeping the best share of a whole corpus, in bounded memory and in the input's order.

A first pass writes each record's sort key to disk, where the cut is found by bisection.
A second pass, which needs no model, copies the records that make it.
"""

import shutil
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np

from lexloom.corpus.arrays import open_array, read_blocks, value_reader
from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.receipts import stamp
from lexloom.corpus.shards import Outcome, Shard, Step, scratch_folder
from lexloom.datasets.records import Batch, Source
from lexloom.datasets.writer import output_format
from lexloom.errors import LexloomError, Option
from lexloom.storage.atomic import is_stream

# The lowest keys are kept. The score is a probability, a predicted score or a perplexity.
RANK = np.dtype([("key", np.int64), ("score", np.float64)])
FAILED = 2**62  # The key of a record that fails the filter. All others are nearer to 0.
_HASH_BITS = 31
_CHANGED = "it changed after it was ranked. Run the job again."


def parse_share(keep_top: float | str) -> float:
    if keep_top == "1":
        raise LexloomError(Option("keep_top"), " 1 could mean 1% or 100%. Write one of those.")
    text = str(keep_top).strip()
    with suppress(ValueError):
        share = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
        if 0 < share <= 1:
            return share
    problem = f" must be a share such as 10% or 0.1, above 0 and up to 100%, not {keep_top!r}."
    raise LexloomError(Option("keep_top"), problem)


def stamps(sources: list[Source]) -> dict[str, list[int] | None]:
    """By absolute path, to tell whether an input has changed between the passes."""
    for source in sources:
        if source.path is None or is_stream(source.path):
            problem = f"{source.path or 'standard input'} can be read only once. Save it to a file."
            raise LexloomError(Option("keep_top"), f" reads the input twice, but {problem}")
    return {str(one.path.absolute()): stamp(one.path) for one in sources if one.path}


def sort_keys(costs: np.ndarray, texts: list[str]) -> np.ndarray:
    """Integers that sort by cost, then by a hash of the text, so that file order breaks no tie."""
    bits = np.abs(costs, dtype=np.float32).view(np.int32).astype(np.int64)  # They sort as it does.
    encoded = map(str.encode, texts, repeat("utf-8"), repeat("surrogatepass"))
    hashes = np.fromiter(map(zlib.crc32, encoded), np.int64)
    return np.where(costs < 0, -bits, bits) << _HASH_BITS | hashes >> (32 - _HASH_BITS)


def run_top_share(
    run: Callable[..., list[CorpusCounts]], ranking: Step, shards: list[Shard], share: float
) -> list[CorpusCounts]:
    """`ranking` writes a RANK for each record. `run(step, shards)` makes one pass."""
    finished = [counts for shard in shards if (counts := shard.finished())]
    if len(finished) == len(shards):
        return finished
    output_format(shards[0].output, shards[0].sources[0], {})  # Before the long wait.
    before = [stamps(shard.sources) for shard in shards]
    with _scores_folder(shards[0]) as folder:
        files, keys = [folder / f"{at}.npy" for at in range(len(shards))], folder / "keys.npy"
        ranked = run(replace(ranking, verb="ranked"), list(map(_for_ranking, shards, files)))
        total = sum(ranked, CorpusCounts())
        places = min(round(share * (total.kept + total.dropped)), total.kept)
        with open_array(keys, RANK["key"]) as array:
            array.writelines(block["key"].tobytes() for block in read_blocks(files))
        below = partial(_count_below, keys)
        cut = bisect_left(range(1 - FAILED, FAILED), places, key=below) - FAILED
        kept = (block["score"][block["key"] <= cut] for block in read_blocks(files))
        worst = [ranking.worst(scores) for scores in kept if len(scores)]
        cutoff = float(ranking.worst(worst)) if worst else None
        first = cut >> _HASH_BITS << _HASH_BITS  # The lowest key with the cut's cost.
        through = below(first + 2**_HASH_BITS)
        tied = through - below(first) if through > places else 0

        copies, selecting = places - below(cut), []
        for shard, file, counts, inputs in zip(shards, files, ranked, before, strict=True):
            known = CorpusCounts(0, counts.dropped_by_reason, cutoff=cutoff, tied=tied)
            select = partial(_select, file, cut, copies, known, inputs)
            selecting.append(replace(shard, select=select))
            copies -= min(copies, sum(int((b["key"] == cut).sum()) for b in read_blocks([file])))
        return run(Step(None, []), selecting)


def _count_below(keys: Path, limit: int) -> int:
    return sum(int(np.count_nonzero(block < limit)) for block in read_blocks([keys]))


def _select(
    ranks: Path, cut: int, copies: int, known: CorpusCounts, inputs: dict, batches: Iterable[Batch]
) -> Iterator[tuple[Batch, Outcome]]:
    """Keep the keys below `cut`, and the first `copies` that equal it. `known` is counted once."""
    with value_reader(ranks) as read:
        for batch in batches:
            if len(keys := read(len(batch.texts))["key"]) < len(batch.texts):
                raise batch.source.error(None, _CHANGED)
            keep, equal = keys < cut, np.flatnonzero(keys == cut)[:copies]
            keep[equal], copies = True, copies - len(equal)
            beaten = {"outside the top share": int((~keep & (keys != FAILED)).sum())}
            yield batch, Outcome([], known + CorpusCounts(int(keep.sum()), beaten), keep)
            known = CorpusCounts()
    for name, earlier in inputs.items():
        if stamp(Path(name)) != earlier:
            raise LexloomError(f"{name}: {_CHANGED}")


@contextmanager
def _scores_folder(shard: Shard) -> Iterator[Path]:
    """Near the output, where there is room and a cluster's workers can reach it."""
    if shard.receipt:  # Kept after a failure, for the next run to go on from.
        folder = shard.receipt.path.with_name("scores")
        folder.mkdir(exist_ok=True)
        yield folder
        shutil.rmtree(folder)
        return
    with scratch_folder(shard.output) as name:
        yield Path(name)


def _for_ranking(shard: Shard, file: Path) -> Shard:
    receipt = shard.receipt and replace(shard.receipt, path=file.with_suffix(".done"))
    bad_records = shard.bad_records and file.with_suffix(".bad")
    return replace(shard, output=file, bad_records=bad_records, receipt=receipt)
