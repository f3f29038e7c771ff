"""Takes a training command from checked paths to a saved model, losing no work on the way."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lexloom.cli.commands.info import describe_model
from lexloom.cli.notes import announce_compiling
from lexloom.cli.terminal import note, show
from lexloom.cli.training_data import Files, fit_files
from lexloom.datasets.formats.names import TABLE_FORMATS, format_of
from lexloom.datasets.sources import as_paths
from lexloom.datasets.windows import is_windows_path, windows_files
from lexloom.errors import LexloomError
from lexloom.models.trainable import TrainableModel
from lexloom.storage.atomic import check_output, is_stream, refuse_inside, remove_drafts
from lexloom.storage.loading import is_model_file
from lexloom.training.checkpoints import Destination
from lexloom.training.progress import describe
from lexloom.training.run import RunOptions


@dataclass
class TrainingRun:
    files: Files
    reading: dict[str, Any]
    output: str
    quantize: bool
    checkpoints: str | None
    resume: bool
    restart: bool

    def __post_init__(self) -> None:
        self.data = as_paths(path for paths in self.files.values() for path in paths)
        check_output(self.output)
        target = Path(self.output)
        is_data = format_of(target) in TABLE_FORMATS or ".txt" in target.suffixes
        if (
            is_data
            and target.is_file()
            and not is_model_file(target)
            and self.output not in self.data
        ):
            raise LexloomError(
                f"{self.output} is a data file, and the model would replace it. "
                "Give -o another name, such as model.lexloom."
            )
        self._to_stream = is_stream(self.output)  # It has no place for a partial file beside it.
        unsaved = self._to_stream or self.checkpoints is not None
        self._partial = None if unsaved else Path(f"{self.output}.partial")

    @property
    def fit_options(self) -> RunOptions:
        return RunOptions(
            output=self.output,
            quantize=self.quantize,
            checkpoints=self.checkpoints,
            partial=self._partial,
            resume=self.resume,
            restart=self.restart,
            progress=True,
        )

    def carry_out(self, model: TrainableModel) -> None:
        announce_compiling()
        self._fit_and_save(model)
        report = note if self._to_stream else show
        report(f"Saved {self.output}: {describe_model(model.info())}.")
        if model.history_:
            report(f"Kept {describe(model.history_[model.best_epoch_ - 1])}.")

    def _fit_and_save(self, model: TrainableModel) -> None:
        inputs = self._input_files(getattr(model, "pretrained", None))
        check_output(self.output, inputs)
        if self._partial:  # A resumed run would take it for one more text file.
            refuse_inside(Path(self.output), self.data)
        destination = Destination.prepare(
            self.checkpoints, self._partial, self.resume, self.restart
        )
        for path in destination.saved():  # The run may replace or delete any of them.
            check_output(path, inputs)
        earlier = _last_checkpoint(destination)
        try:
            fit_files(model, self.files, self.reading, **self.fit_options)
        except KeyboardInterrupt as interrupt:
            if not hasattr(model, "history_"):  # Otherwise it came while the model was being saved.
                interrupt.args = (self._what_was_kept(earlier, _last_checkpoint(destination)),)
                raise
        remove_drafts(filter(None, [Path(self.output), destination.partial, *destination.saved()]))

    def _input_files(self, pretrained: str | None) -> list[str | Path]:
        files: list[str | Path] = [pretrained] if pretrained else []
        for path in self.data:
            files += windows_files(path) if is_windows_path(path) else [path]
        return files

    def _what_was_kept(self, earlier: "_Stamp | None", last: "_Stamp | None") -> str:
        if last is None:
            return "Stopped before anything was saved. Run the same command to start again."
        if last == earlier:
            return f"Stopped before any new work was saved. {last.path} is as it was."
        change = " in place of --restart" if self.restart else ""
        return (
            f"Stopped. The work so far is kept in {last.path}.\n"
            f"To go on, run the same command with --resume{change}."
        )


@dataclass(frozen=True)
class _Stamp:
    """Tells a checkpoint of this run from one that an earlier run left under the same name."""

    path: Path
    inode: int
    modified: int


def _last_checkpoint(destination: Destination) -> _Stamp | None:
    if not (saved := destination.saved()):
        return None
    status = saved[-1].stat()
    return _Stamp(saved[-1], status.st_ino, status.st_mtime_ns)
