"""The proof that a shard is finished, which lets the next run skip it."""

import hashlib
import json
import os
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from lexloom.corpus.counts import CorpusCounts
from lexloom.io.atomic import atomic_write
from lexloom.models.base import Model

# Hidden, so that lexloom, pyarrow, Spark and the shell's * all pass over it.
FOLDER = ".lexloom"


def recipe_of(model: Model, settings: list[Any]) -> str:
    """A digest of everything but the input that decides what is written."""
    header, arrays = model._contents()
    # Training's thread count and history do not bear on a prediction.
    options = header["info"]["options"] | {"threads": None}
    shapes = {name: [values.dtype.str, values.shape] for name, values in arrays.items()}
    facts = [version("lexloom"), settings, options, header["model"], shapes]
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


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
        key = hashlib.sha256(os.fsencode(name)).hexdigest()[:32]
        return cls(folder / FOLDER / f"{key}.done", folder / name, recipe, stamp(source))

    @property
    def bad_records(self) -> Path:
        """Kept with the receipt, so that a skipped shard still reports its own."""
        return self.path.with_suffix(".bad")

    def write(self, counts: CorpusCounts) -> None:
        content = {
            "proof": self._proof(),
            "counts": [counts.kept, counts.dropped, counts.set_aside],
        }
        with atomic_write(self.path) as file:
            file.write(json.dumps(content).encode())

    def finished(self) -> CorpusCounts | None:
        """The shard's counts, if nothing has changed since it was written."""
        try:
            content = json.loads(self.path.read_bytes())
            kept, dropped, set_aside = map(int, content["counts"])
            is_same = self.input_stamp is not None and content["proof"] == self._proof()
        except (OSError, ValueError, LookupError, TypeError):
            return None
        return CorpusCounts(kept, dropped, set_aside, 1, 1) if is_same else None

    def _proof(self) -> list[Any]:
        return [self.recipe, self.input_stamp, stamp(self.output), stamp(self.bad_records)]
