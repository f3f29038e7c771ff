"""Scoring and filtering a corpus: the two calls, and the course that both take."""

import copy
import os
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from lexloom.corpus import planning
from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.filtering import filtering_step
from lexloom.corpus.local import run_locally
from lexloom.corpus.receipts import recipe_of
from lexloom.corpus.scoring import scoring_step
from lexloom.corpus.shards import Shard, Step
from lexloom.datasets.records import ReadOptions
from lexloom.datasets.sources import Paths, as_paths
from lexloom.errors import LexloomError
from lexloom.models.labelling.labels import Label
from lexloom.models.protocols import Model
from lexloom.options import Options, as_path, checked
from lexloom.progress import ProgressDisplay
from lexloom.runtime.threads import available_cores
from lexloom.storage.atomic import AnyPath, check_output
from lexloom.storage.loading import load


class CorpusOptions(TypedDict, total=False):
    """How a corpus is read and where the work is done."""

    bad_records: AnyPath | None  # A file for them. Without it, the first one is an error.
    threads: int | None
    scheduler: str | None  # The address of a Dask scheduler.
    progress: bool
    # As in `read_dataset`.
    input_format: str | None
    text_column: str | int | None
    label_column: str | int | None
    label_separator: str | None
    encoding: str | None
    header: bool | None


def score_corpus(
    model: Model | AnyPath,
    inputs: Paths,
    out: AnyPath,
    *,
    threshold: float | None = None,
    field_prefix: str = "",
    **options: Unpack[CorpusOptions],
) -> CorpusCounts:
    """Copy each record, adding `predicted_label` and `probability`, or `perplexity`.

    For a folder or several files, `out` is a folder, and its finished shards are not redone.
    """
    job = Job(model, inputs, out, options)
    return job.run(scoring_step(job.model, threshold, field_prefix))


def filter_corpus(
    model: Model | AnyPath,
    inputs: Paths,
    out: AnyPath,
    *,
    label: Label | Iterable[Label] | None = None,
    min_probability: float | None = None,
    max_perplexity: float | None = None,
    **options: Unpack[CorpusOptions],
) -> CorpusCounts:
    """Copy the records that a classifier gives `label`, or that a language model finds fluent.

    With `min_probability`, the label must be that likely instead of being the predicted one.
    For a folder or several files, `out` is a folder, and its finished shards are not redone.
    """
    job = Job(model, inputs, out, options)
    return job.run(filtering_step(job.model, label, min_probability, max_perplexity))


class Job:
    """A model, its inputs and its output, with the options checked."""

    def __init__(self, model: Any, inputs: Paths, out: AnyPath, options: CorpusOptions) -> None:
        if unknown := options.keys() - CorpusOptions.__annotations__.keys():
            raise LexloomError(f"There is no option {min(unknown)} for a corpus.")
        given: dict[str, Any] = dict(options)
        aside, threads = given.pop("bad_records", None), given.pop("threads", None)
        self.scheduler, self.progress = given.pop("scheduler", None), given.pop("progress", False)
        self.reading, self.inputs = ReadOptions("predict", **given), as_paths(inputs)
        self.bad_records = None if aside is None else Path(as_path("bad_records", aside))
        self.out = "/dev/stdout" if out == "-" else as_path("out", out)
        for written in filter(None, [self.out, self.bad_records]):
            if isinstance(model, str | os.PathLike) and Path(written).is_file():
                check_output(written, [model])
        model = copy.copy(model) if hasattr(model, "kind") else load(model)
        model.info()  # Refuses a model that has not been fitted.
        wanted = checked(Options, {"threads": model.threads if threads is None else threads})
        self.threads: int = wanted["threads"] or available_cores()
        if hasattr(model, "pretrained"):  # Only training needs it, and workers would be sent it.
            model.set_params(pretrained=None)
        self.model: Model = model.set_params(threads=1)  # The job shares out whole batches.

    def run(self, step: Step) -> CorpusCounts:
        sources = planning.sources_for(self.model, self.inputs, self.reading)
        settings = [step.settings, list(step.fields), astuple(self.reading), not self.bad_records]
        recipe = partial(recipe_of, self.model, settings)
        shards = planning.plan_shards(
            self.inputs, sources, self.reading, self.out, self.bad_records, recipe
        )
        planning.remove_leftovers(shards)
        earlier = [shard.receipt.finished() if shard.receipt else None for shard in shards]
        pending = [shard for shard, counts in zip(shards, earlier, strict=True) if not counts]
        total = sum(filter(None, earlier), CorpusCounts())
        records = total.read

        def advance(more: int) -> None:
            nonlocal records
            records += more
            done = f"{total.shards:,} of {len(shards):,} shards done; " * (len(shards) > 1)
            display.update(f"{done}{records:,} records read")

        with (
            ProgressDisplay(self.progress) as display,
            closing(self._results(step, pending, advance)) as results,
        ):
            for counts in results:
                total += counts
                advance(counts.read if self.scheduler else 0)
        planning.remove_leftovers(pending)
        if self.bad_records and shards[0].receipt:
            planning.gather_bad_records(shards, self.bad_records)
        return total

    def _results(self, step: Step, shards: list[Shard], advance: Callable[[int], None]) -> Any:
        if self.scheduler is None or not shards:
            return run_locally(step, shards, self.threads, advance)
        from lexloom.corpus.cluster import run_on_cluster

        return run_on_cluster(step, list(map(planning.for_workers, shards)), self.scheduler)
