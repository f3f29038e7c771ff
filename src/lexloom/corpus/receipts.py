"""Completion markers, which let the next run skip a finished shard."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from lexloom.corpus.counts import CorpusCounts
from lexloom.datasets.records import Source
from lexloom.errors import LexloomError
from lexloom.models.protocols import Model
from lexloom.storage.atomic import atomic_write

# Hidden, so that lexloom, pyarrow, Spark and the shell's * all pass over it.
FOLDER = ".lexloom"


def job_digest(model: Model, settings: list[Any]) -> str:
    """A digest of everything but the shard's own input that decides what is written."""
    facts = [version("lexloom"), settings, model.fingerprint()]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def stamp(path: Path | None) -> list[int] | None:
    """Differs after any write to a file, even one that keeps its size and restores its date."""
    if path is None or not path.is_file():
        return None
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


@dataclass(frozen=True)
class Receipt:
    """Ties an output to the job and to the input, as it was before any of it was read."""

    path: Path
    digest: str
    input_stamp: list[int] | None

    @classmethod
    def of(cls, folder: Path, source: Source, digest: str) -> "Receipt":
        return cls(_path_for(folder, source.relative), digest, stamp(source.path))

    @property
    def bad_records(self) -> Path:
        """Kept with the receipt, so that a skipped shard still reports its own."""
        return self.path.with_suffix(".bad")

    def write(self, output: Path, counts: CorpusCounts) -> None:
        with atomic_write(self.path) as file:
            file.write(msgspec.json.encode([self._state(output), counts]))

    def finished(self, output: Path) -> CorpusCounts | None:
        """The shard's counts, if nothing has changed since it was written."""
        with suppress(OSError, ValueError):
            content = self.path.read_bytes()
            state, counts = msgspec.json.decode(content, type=tuple[list[Any], CorpusCounts])
            if self.input_stamp is not None and state == self._state(output):
                return replace(counts, skipped_shards=1)
        return None

    def _state(self, output: Path) -> list[Any]:
        return [self.digest, self.input_stamp, stamp(output), stamp(self.bad_records)]


def count_other_shards(folder: Path, receipts: list[Receipt]) -> int:
    """How many shards this run would leave as they are. Any from another job is an error."""
    others = set((folder / FOLDER).glob("*.done")) - {receipt.path for receipt in receipts}
    names = (path.relative_to(folder) for path in folder.rglob("*")) if others else ()
    found = [name for name in names if _path_for(folder, name) in others]
    for name in found:
        if receipts[0].digest.encode() not in _path_for(folder, name).read_bytes():
            raise LexloomError(
                f"{folder / name} is from a job with another model, options or top share, and this "
                f"one would not replace it. So as not to mix the two, empty {folder} or choose "
                "another output."
            )
    return len(found)


def _path_for(folder: Path, name: Path) -> Path:
    return folder / FOLDER / f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}.done"
