"""The proof that a shard is finished, which lets the next run skip it."""

import hashlib
import json
import os
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from lexloom.corpus.counts import CorpusCounts
from lexloom.errors import LexloomError
from lexloom.models.protocols import Model
from lexloom.storage.atomic import atomic_write

# Hidden, so that lexloom, pyarrow, Spark and the shell's * all pass over it.
FOLDER = ".lexloom"


def recipe_of(model: Model, settings: list[Any]) -> str:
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
    """Ties an output to the recipe and to the input, as it was before any of it was read."""

    path: Path
    output: Path
    recipe: str
    input_stamp: list[int] | None

    @classmethod
    def of(cls, folder: Path, name: Path, source: Path | None, recipe: str) -> "Receipt":
        return cls(_path_for(folder, name), folder / name, recipe, stamp(source))

    @property
    def bad_records(self) -> Path:
        """Kept with the receipt, so that a skipped shard still reports its own."""
        return self.path.with_suffix(".bad")

    def write(self, counts: CorpusCounts) -> None:
        with atomic_write(self.path) as file:
            file.write(msgspec.json.encode([self._proof(), counts]))

    def finished(self) -> CorpusCounts | None:
        """The shard's counts, if nothing has changed since it was written."""
        try:
            content = self.path.read_bytes()
            proof, counts = msgspec.json.decode(content, type=tuple[list[Any], CorpusCounts])
            is_same = self.input_stamp is not None and proof == self._proof()
        except (OSError, ValueError, msgspec.DecodeError):
            return None
        return replace(counts, skipped_shards=1) if is_same else None

    def _proof(self) -> list[Any]:
        return [self.recipe, self.input_stamp, stamp(self.output), stamp(self.bad_records)]


def count_other_shards(folder: Path, receipts: list[Receipt]) -> int:
    """How many shards this run would leave as they are. Any from another job is an error."""
    others = set((folder / FOLDER).glob("*.done")) - {receipt.path for receipt in receipts}
    if not others:
        return 0
    found = 0
    for output in folder.rglob("*"):
        if (path := _path_for(folder, output.relative_to(folder))) in others:
            if receipts[0].recipe.encode() not in path.read_bytes():
                raise LexloomError(
                    f"{output} is from a job with another model, options or top share, and this "
                    f"one would not replace it. So as not to mix the two, empty {folder} or choose "
                    "another output."
                )
            found += 1
    return found


def _path_for(folder: Path, name: Path) -> Path:
    return folder / FOLDER / f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}.done"
