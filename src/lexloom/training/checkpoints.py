"""Saves a run's whole state beside a usable model, and finds it again."""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lexloom.errors import LexloomError
from lexloom.io.atomic import check_output
from lexloom.io.model_file import RESUME, read_model, write_model
from lexloom.options import as_path

_log = logging.getLogger("lexloom")

Export = Callable[[], tuple[dict[str, Any], dict[str, np.ndarray]]]


@dataclass(frozen=True)
class Destination:
    """Where a run keeps its work: a folder of epochs, one partial file, or nowhere."""

    folder: Path | None
    partial: Path | None
    resume: bool
    restart: bool

    @classmethod
    def prepare(
        cls,
        checkpoints: str | os.PathLike[str] | None,
        partial: str | os.PathLike[str] | None,
        resume: bool,
        restart: bool,
    ) -> "Destination":
        """Refuse at once what would fail later or overwrite an earlier run's work."""
        folder = None if checkpoints is None else Path(as_path("checkpoints", checkpoints))
        if folder:
            partial = folder / "partial.lexloom"
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise LexloomError(f"Cannot make the folder {folder}: {error.strerror}.") from None
        if resume and restart:
            raise LexloomError("Give either --resume or --restart, not both.")
        if partial is None and resume:
            raise LexloomError("resume=True needs checkpoints=FOLDER, where the run was saved.")
        if partial is not None:
            check_output(as_path("partial", partial))
        destination = cls(folder, None if partial is None else Path(partial), resume, restart)
        if (saved := destination.saved()) and not (resume or restart):
            raise LexloomError(
                f"{saved[-1]} holds an earlier run's work. Add --resume to go on from it, or "
                "--restart to discard it (in Python, resume=True or restart=True)."
            )
        return destination

    def saved(self) -> list[Path]:
        """The epochs in order, then the partial file."""
        files = self.folder.iterdir() if self.folder else ()
        epochs = [path for path in files if re.fullmatch(r"epoch-\d+\.lexloom", path.name)]
        epochs.sort(key=lambda path: (len(path.name), path.name))
        return epochs + ([self.partial] if self.partial and self.partial.exists() else [])


class Checkpoints:
    def __init__(
        self,
        destination: Destination,
        options: dict[str, Any],
        data: dict[str, Iterable[np.ndarray]],
        export: Export,
    ) -> None:
        self.destination, self._options, self._export = destination, options, export
        self._data = {name: _digest(data[name]) for name in data} if destination.partial else {}

    def save(self, cursor: dict[str, Any], arrays: list[np.ndarray], epoch: int = 0) -> None:
        """Write the checkpoint of a finished `epoch`, or else the partial file."""
        folder, partial = self.destination.folder, self.destination.partial
        assert partial
        header, model = self._export()
        header["resume"] = {"cursor": cursor, "options": self._options, "data": self._data}
        model |= {f"{RESUME}{index}": values for index, values in enumerate(arrays)}
        if folder and epoch:
            write_model(folder / f"epoch-{epoch:03}.lexloom", header, model)
            partial.unlink(missing_ok=True)
        else:
            write_model(partial, header, model)

    def restore(self, arrays: list[np.ndarray]) -> dict[str, Any] | None:
        """Fill `arrays` from the last checkpoint and return its cursor, when asked to resume."""
        saved = self.destination.saved()
        if self.destination.restart:
            for path in saved:
                path.unlink()
        if not self.destination.resume:
            return None
        if not saved:
            _log.info("There is nothing to resume, so training starts from the beginning.")
            return None
        with read_model(saved[-1]) as file:
            run = file.header["resume"]
            differences = self._differences(run["options"], run["data"])
            for index, values in enumerate([] if differences else arrays):
                values[...] = file.array(f"{RESUME}{index}", values.dtype.type, *values.shape)
            cursor = dict(run["cursor"])
        if differences:
            raise LexloomError(
                f"Cannot resume from {saved[-1]}: {'; '.join(differences)}. "
                "Repeat the earlier run's data and options, or discard it with --restart."
            )
        _log.info("Resuming from %s.", saved[-1])
        return cursor

    def _differences(self, options: dict[str, Any], data: dict[str, str]) -> list[str]:
        def shown(value: Any) -> str:
            return "not set" if value is None else str(value)

        return [
            f"{name} was {shown(options.get(name))} and is now {shown(value)}"
            for name, value in self._options.items()
            if options.get(name) != value
        ] or [
            f"the {name} is not the same"
            for name in self._data
            if data.get(name) != self._data[name]
        ]


def _digest(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for values in arrays:
        digest.update(f"{values.shape}".encode())
        digest.update(np.ascontiguousarray(values).ravel().data)
    return digest.hexdigest()
