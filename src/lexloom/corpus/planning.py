"""From the paths that a user gives to the shards of a job, checked before any work starts."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lexloom.corpus.receipts import FOLDER, Receipt
from lexloom.corpus.shards import Shard
from lexloom.datasets.formats.names import TABLE_FORMATS, format_of
from lexloom.datasets.records import Findings, ReadOptions, Source
from lexloom.datasets.sources import find_sources
from lexloom.datasets.summary import describe_skipped
from lexloom.datasets.writer import open_output
from lexloom.errors import LexloomError
from lexloom.models.protocols import Labeller, Model
from lexloom.storage.atomic import AnyPath, check_output, refuse_inside, remove_drafts


def sources_for(model: Model, inputs: list[str], reading: ReadOptions) -> list[Source]:
    """Subfolders named after the model's labels hold documents, as in training. Others, shards."""
    labels = map(str, model.classes_) if isinstance(model, Labeller) else ()
    sources = find_sources(inputs, reading, findings := Findings())
    if {source.label for source in sources} - {None, *labels}:
        sources = find_sources(inputs, replace(reading, purpose="text"), findings := Findings())
    if skipped := describe_skipped(findings):
        logging.getLogger("lexloom").info(skipped)
    return sources


def plan_shards(
    inputs: list[str],
    sources: list[Source],
    reading: ReadOptions,
    output: str,
    bad_records: Path | None,
    recipe: Callable[[], str],
) -> list[Shard]:
    """Only an output folder gets receipts, so that a single file comes with nothing beside it."""
    if bad_records:
        refuse_inside(bad_records, inputs)
    plan, folder = plan_outputs(inputs, sources, output), Path(output)
    if bad_records:
        check_output(bad_records, inputs)
        if bad_records.resolve() in map(Path.resolve, plan):
            raise LexloomError(f"{bad_records} is already an output. Choose another --bad-records.")
    if folder in plan:
        return [Shard(sources, reading, folder, bad_records)]

    try:
        (folder / FOLDER).mkdir(exist_ok=True)
    except OSError as error:
        raise LexloomError(f"Cannot write {folder / FOLDER}: {error.strerror}.") from error
    shards, digest = [], recipe()
    for path, [source] in plan.items():
        receipt = Receipt.of(folder, source.relative, source.path, digest)
        shards.append(Shard([source], reading, path, bad_records and receipt.bad_records, receipt))
    return shards


def plan_outputs(
    inputs: list[str], sources: list[Source], output: AnyPath
) -> dict[Path, list[Source]]:
    """Say which file each source goes to, having checked them all and made their folders.

    A folder or several files go to a folder, unless `output` is named like one table.
    """
    target = Path(output)
    several = len(inputs) > 1 or Path(inputs[0]).is_dir()
    is_device = target.is_relative_to("/dev") and target.exists() and not target.is_dir()
    if not several or is_device or (format_of(target) in TABLE_FORMATS and not target.is_dir()):
        check_output(output, inputs)
        return {target: sources}

    refuse_inside(target, inputs)
    plan: dict[Path, list[Source]] = {}
    for source in sources:
        first = plan.setdefault(target / source.relative, [source])[0]
        if first is not source:
            raise LexloomError(
                f"{first.name} and {source.name} would both be written to "
                f"{target / source.relative}. Give the folder that holds both, or run them apart."
            )
    # Comparing each output with each input would be quadratic in the number of files.
    read = {_identity(source.path): source.path for source in sources if source.path}
    for path in plan:
        try:
            target.mkdir(exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LexloomError(
                f"Several inputs need a folder to write to, and {error.filename} cannot be made: "
                f"{error.strerror}."
            ) from error
        same = read.get(_identity(path))
        check_output(path, [same] if same else [])
    return plan


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def for_workers(shard: Shard) -> Shard:
    """With absolute paths, since a worker runs in a folder of its own."""
    written = [path for path in (shard.output, shard.bad_records) if path and path.exists()]
    for path in [*(source.path for source in shard.sources), *written]:
        if path is None or not path.is_file() or path.is_relative_to("/dev/stdout"):
            raise LexloomError(
                f"With --scheduler, {path or 'standard input'} must be a file that the workers "
                "can open too."
            )
    receipt = shard.receipt
    return Shard(
        [replace(source, path=source.path and source.path.absolute()) for source in shard.sources],
        shard.reading,
        shard.output.absolute(),
        shard.bad_records and shard.bad_records.absolute(),
        receipt
        and replace(receipt, path=receipt.path.absolute(), output=receipt.output.absolute()),
    )


def remove_leftovers(shards: list[Shard]) -> None:
    """A killed run or worker leaves hidden drafts, each as large as a shard."""
    paths = [path for shard in shards for path in (shard.output, shard.bad_records) if path]
    remove_drafts(paths + [shard.receipt.path for shard in shards if shard.receipt])


def gather_bad_records(shards: list[Shard], path: Path) -> None:
    """Join the shards' own lists, in the order of the input."""
    with open_output(path) as file:
        for part in filter(None, (shard.bad_records for shard in shards)):
            with part.open("rb") as records:
                shutil.copyfileobj(records, file)
