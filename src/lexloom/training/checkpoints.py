"""Saves a run's whole state beside a usable model, and finds it again."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lexloom.errors import LexloomError, Option
from lexloom.kinds import KINDS
from lexloom.options import Rule, as_path, checked
from lexloom.storage.atomic import check_output, make_folder
from lexloom.storage.model_file import RESUME, digest_of, read_model, write_model
from lexloom.storage.room import free_space
from lexloom.text.tokenizer import TOKENIZER_VERSION

_log = logging.getLogger("lexloom")
_RESUME, _RESTART = Option("resume", True), Option("restart", True)

Export = Callable[[], tuple[dict[str, Any], dict[str, np.ndarray]]]


@dataclass(frozen=True)
class Destination:
    """Where a run keeps its work: a folder of epochs, one partial file, or nowhere."""

    folder: Path | None
    partial: Path | None
    resume: bool
    restart: bool

    @classmethod
    def prepare(cls, run: Mapping[str, Any]) -> "Destination":
        """From `fit`'s keywords. Refuses what would fail later or overwrite an earlier run."""
        resume, restart = run.get("resume", False), run.get("restart", False)
        if resume and restart:
            raise LexloomError("Give either ", _RESUME, " or ", _RESTART, ", not both.")
        folder = partial = None
        if run.get("checkpoints") is not None:
            folder = Path(as_path("checkpoints", run["checkpoints"]))
            make_folder(folder)
            partial = folder / "partial.lexloom"
        elif run.get("partial") is not None:
            partial = Path(as_path("partial", run["partial"]))
        if partial:
            check_output(partial)
        elif resume:
            raise LexloomError(
                _RESUME, " needs ", Option("checkpoints"), ": the folder where the run was saved."
            )
        destination = cls(folder, partial, resume, restart)
        if (saved := destination.saved()) and not (resume or restart):
            raise LexloomError(
                f"{saved[-1]} holds an earlier run's work. ",
                *("Add ", _RESUME, " to go on from it, or ", _RESTART, " to discard it."),
            )
        return destination

    def saved(self) -> list[Path]:
        """The epochs in order, then the partial file."""
        files = self.folder.iterdir() if self.folder else ()
        epochs = [path for path in files if re.fullmatch(r"epoch-\d+\.lexloom", path.name)]
        epochs.sort(key=lambda path: (len(path.name), path.name))
        return epochs + ([self.partial] if self.partial and self.partial.exists() else [])

    def earlier_settings(self, kind: str) -> dict[str, Any]:
        """The settings of the run that is resumed, if one is."""
        if not (self.resume and (saved := self.saved())):
            return {}
        with read_model(saved[-1]) as file:
            if (found := file.header["info"]["kind"]) != kind:
                raise ValueError(f"it holds {KINDS[found].noun}, and not {KINDS[kind].noun}")
            version = Rule(int, 1, TOKENIZER_VERSION).check(
                "tokenizer_version", file.header["tokenizer_version"]
            )
            options = checked(KINDS[kind].options_class(), file.header["info"]["options"])
            switches = file.header["resume"]["switches"].items()
            switches = {name: Rule(bool).check(name, value) for name, value in switches}
            return switches | options | {"tokenizer_version": version}


class Checkpoints:
    def __init__(
        self,
        destination: Destination,
        options: dict[str, Any],
        switches: dict[str, bool],
        data: dict[str, Iterable[np.ndarray]],
        export: Export,
    ) -> None:
        """`switches` are the settings that are no options. A resumed run keeps them too."""
        self.destination, self._options, self._export = destination, options, export
        self._switches, self._failed = switches, False
        self._data = {name: digest_of(data[name]) for name in data} if destination.partial else {}

    def save(self, cursor: dict[str, Any], arrays: dict[str, np.ndarray], epoch: int = 0) -> None:
        """Write a finished `epoch`, or else the partial file. A failure is only a warning."""
        folder, partial = self.destination.folder, self.destination.partial
        assert partial
        header, model = self._export()
        model_bytes = sum(values.nbytes for values in model.values())
        zeros = [name for name, values in arrays.items() if not values.any()]
        run = {"cursor": cursor, "options": self._options, "data": self._data, "zeros": zeros}
        header["resume"] = run | {"switches": self._switches}
        model |= {RESUME + name: values for name, values in arrays.items() if name not in zeros}
        path = folder / f"epoch-{epoch:03}.lexloom" if folder and epoch else partial
        try:
            # The finished model, which is about as large as the one in here, must still fit.
            if free_space(path) < 2 * model_bytes + sum(a.nbytes for a in arrays.values()):
                raise LexloomError(f"Writing {path} would leave no room for the model.")
            write_model(path, header, model)
        except LexloomError as error:
            if not self._failed:
                _log.warning("%s Training goes on without that checkpoint.", error)
            self._failed = True
        else:
            if path != partial:
                partial.unlink(missing_ok=True)

    def restore(self, arrays: dict[str, np.ndarray]) -> dict[str, Any] | None:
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
            # An option that the earlier run did not record may be given the value that it had.
            info = file.header["info"]
            used = checked(KINDS[info["kind"]].options_class(), info["options"])
            same = {name: value for name, value in self._options.items() if used.get(name) == value}
            differences = self._differences(same | run["options"], run["data"])
            cursor = dict(run["cursor"])
            if not differences:
                for name, values in arrays.items():
                    dtype, is_zero = values.dtype.type, name in run["zeros"]
                    values[...] = 0 if is_zero else file.array(RESUME + name, dtype, *values.shape)
        if differences:
            raise LexloomError(
                f"Cannot resume from {saved[-1]}: ",
                *differences,
                *("repeat the earlier run's data and options, or discard it with ", _RESTART, "."),
            )
        _log.info("Resuming from %s.", saved[-1])
        return cursor

    def _differences(self, options: dict[str, Any], data: dict[str, str]) -> list[str | Option]:
        def shown(value: Any) -> str:
            return "not set" if value is None else str(value)

        parts: list[str | Option] = []
        for name, value in self._options.items():
            if (earlier := options.get(name)) != value:
                parts += [Option(name), f" was {shown(earlier)} and is now {shown(value)}; "]
        changed = (name for name, digest in data.items() if self._data.get(name) != digest)
        return parts or [f"the {name} is not the same; " for name in changed]
