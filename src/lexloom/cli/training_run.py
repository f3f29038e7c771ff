"""Takes a training command from checked paths to a saved model, losing no work on the way."""

from pathlib import Path
from typing import Any

from lexloom.cli.training_data import Files, fit_files
from lexloom.datasets.formats.names import TABLE_FORMATS, format_of
from lexloom.datasets.sources import as_paths
from lexloom.datasets.windows import is_windows_path, windows_files
from lexloom.errors import LexloomError
from lexloom.runtime import precompile
from lexloom.storage.atomic import check_output, is_stream, refuse_inside, remove_drafts
from lexloom.storage.loading import is_model_file
from lexloom.training.checkpoints import Destination


def fit_and_save(model: Any, files: Files, reading: dict[str, Any], **run: Any) -> None:
    """`run` has the keywords of `fit` that the command has flags for."""
    output, data = run["output"], as_paths(path for paths in files.values() for path in paths)
    inputs = _input_files(data, getattr(model, "pretrained", None))
    check_output(output, inputs)
    _refuse_data_file(Path(output))
    # A stream has no place for a partial file beside it.
    if run["checkpoints"] is None and not is_stream(output):
        run["partial"] = f"{output}.partial"
        refuse_inside(Path(output), data)  # A resumed run would read the partial file as text.
    destination = Destination.prepare(run)
    for path in destination.saved():  # The run may replace or delete any of them.
        check_output(path, inputs)
    earlier = _last_checkpoint(destination)
    try:
        fit_files(model, files, reading, progress=True, **run)
    except KeyboardInterrupt:
        if not hasattr(model, "history_"):  # Otherwise it came while the model was being saved.
            raise KeyboardInterrupt(_what_was_kept(destination, earlier)) from None
    remove_drafts(filter(None, [destination.partial, *destination.saved()]))
    precompile.finish()


def _input_files(data: list[str], pretrained: str | None) -> list[str | Path]:
    files: list[str | Path] = [pretrained] if pretrained else []
    for path in data:
        files += windows_files(path) if is_windows_path(path) else [path]
    return files


def _refuse_data_file(output: Path) -> None:
    named_as_data = format_of(output) in TABLE_FORMATS or ".txt" in output.suffixes
    if named_as_data and output.is_file() and not is_model_file(output):
        raise LexloomError(
            f"{output} is a data file, and the model would replace it. "
            "Give -o another name, such as model.lexloom."
        )


def _last_checkpoint(destination: Destination) -> tuple[int, int] | None:
    """Its inode and time, which tell it from one that another run left under the same name."""
    if not (saved := destination.saved()):
        return None
    status = saved[-1].stat()
    return status.st_ino, status.st_mtime_ns


def _what_was_kept(destination: Destination, earlier: tuple[int, int] | None) -> str:
    if not (saved := destination.saved()):
        return "Stopped before anything was saved. Run the same command to start again."
    if _last_checkpoint(destination) == earlier:
        return f"Stopped before any new work was saved. {saved[-1]} is as it was."
    change = " in place of --restart" if destination.restart else ""
    return (
        f"Stopped. The work so far is kept in {saved[-1]}.\n"
        f"To go on, run the same command with --resume{change}."
    )
