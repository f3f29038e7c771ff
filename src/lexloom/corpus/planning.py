"""From the paths that a user gives to the shards of a job, checked before any work starts."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lexloom.datasets.formats.names import TABLE_FORMATS, format_of
from lexloom.datasets.records import Findings, ReadOptions, Source
from lexloom.datasets.sources import find_sources
from lexloom.errors import LexloomError, Option
from lexloom.models.protocols import Labeller, Model
from lexloom.storage.atomic import check_output, is_stream, refuse_inside


def plan_reading(
    model: Model, inputs: list[str], options: Mapping[str, Any]
) -> tuple[list[Source], ReadOptions, Findings]:
    """Subfolders named after the model's labels hold documents, as in training. Others, shards."""
    reading = ReadOptions("predict", preferred_columns=tuple(model.text_columns_), **options)
    labels = map(str, model.classes_) if isinstance(model, Labeller) else ()
    sources = find_sources(inputs, reading, findings := Findings())
    if {source.label for source in sources} - {None, *labels}:
        sources = find_sources(inputs, replace(reading, purpose="text"), findings := Findings())
    return sources, reading, findings


def plan_outputs(
    inputs: list[str], sources: list[Source], output: str, bad_records: Path | None
) -> dict[Path, list[Source]]:
    """Say which file each source goes to, having checked them all and made their folders.

    A folder or several files go to a folder, unless `output` is named like one table or array.
    """
    if bad_records:
        refuse_inside(bad_records, inputs)
    target = Path(output)
    several = len(inputs) > 1 or Path(inputs[0]).is_dir()
    is_file_name = format_of(target) in (*TABLE_FORMATS, None) and not target.is_dir()
    if several and not is_stream(output) and not is_file_name:
        refuse_inside(target, inputs)
        plan = _plan_folder(sources, target)
    else:
        check_output(output, inputs)
        plan = {target: sources}
    if bad_records:
        check_output(bad_records, inputs)  # Only now, since it may be in the new folder.
        if bad_records.resolve() in map(Path.resolve, plan):
            problem = f"{bad_records} is already an output. Choose another "
            raise LexloomError(problem, Option("bad_records"), ".")
    return plan


def _plan_folder(sources: list[Source], folder: Path) -> dict[Path, list[Source]]:
    plan: dict[Path, list[Source]] = {}
    for source in sources:
        first = plan.setdefault(folder / source.relative, [source])[0]
        if first is not source:
            raise LexloomError(
                f"{first.name} and {source.name} would both be written to "
                f"{folder / source.relative}. Give the folder that holds both, or run them apart."
            )
    # Comparing each output with each input would be quadratic in the number of files.
    read = {_identity(one.path): one.path for one in sources if one.path and one.path.exists()}
    try:
        folder.mkdir(exist_ok=True)
        for path in plan:
            path.parent.mkdir(parents=True, exist_ok=True)
            same = path.exists() and read.get(_identity(path))
            check_output(path, [same] if same else [])
    except OSError as error:
        raise LexloomError(
            f"Several inputs need a folder to write to, and {error.filename} cannot be made: "
            f"{error.strerror}."
        ) from error
    return plan


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
