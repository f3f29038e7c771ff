"""Scoring, filtering and embedding a corpus."""

import copy
import os
import shutil
from contextlib import nullcontext
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.execution import run_shards
from lexloom.corpus.filtering import filtering_step
from lexloom.corpus.planning import plan_outputs, plan_reading
from lexloom.corpus.receipts import FOLDER, Receipt, count_other_shards, job_digest
from lexloom.corpus.scoring import Labels, embedding_step, scoring_step
from lexloom.corpus.shards import Shard, Step
from lexloom.corpus.top_share import parse_share, run_top_share, stamps
from lexloom.datasets.records import ColumnChoice
from lexloom.datasets.sources import Paths, as_paths
from lexloom.datasets.writer import open_output
from lexloom.errors import LexloomError
from lexloom.models.protocols import Model
from lexloom.options import Options, Rule, as_path, checked
from lexloom.runtime.threads import available_cores
from lexloom.storage.atomic import (
    STANDARD_OUTPUT,
    AnyPath,
    check_output,
    make_folder,
    remove_drafts,
)
from lexloom.storage.claims import claimed
from lexloom.storage.loading import load


class CorpusOptions(TypedDict, total=False):
    """How a corpus is read and written, and where the work is done."""

    bad_records: AnyPath | None  # A file for them. Without it, the first one is an error.
    verbatim: bool  # Leave CSV and TSV cells as they are, even those that look like formulas.
    threads: int | None
    scheduler: str | None  # The address of a Dask scheduler.
    progress: bool
    # As in `read_dataset`.
    input_format: str | None
    text_column: ColumnChoice
    label_column: ColumnChoice
    label_separator: str | None
    encoding: str | None
    header: bool | None


def score_corpus(
    model: Model | AnyPath,
    inputs: Paths,
    out: AnyPath,
    *,
    threshold: float | None = None,
    label: Labels = None,
    field_prefix: str = "",
    into: str | None = None,
    **options: Unpack[CorpusOptions],
) -> CorpusCounts:
    """Copy each record with `predicted_label` and `probability`, `predicted_score` or `perplexity`.

    `label` adds `label_probability`, and `into` names an object field to hold the new ones.
    For a folder or several files, `out` is a folder, and its finished shards are not redone.
    """
    job = _Job(model, inputs, out, options, into)
    return job.run(scoring_step(job.model, threshold, label, field_prefix))


def filter_corpus(
    model: Model | AnyPath,
    inputs: Paths,
    out: AnyPath,
    *,
    label: Labels = None,
    min_probability: float | None = None,
    min_perplexity: float | None = None,
    max_perplexity: float | None = None,
    min_score: float | None = None,
    max_score: float | None = None,
    keep_top: float | str | None = None,
    **options: Unpack[CorpusOptions],
) -> CorpusCounts:
    """Copy the records that a classifier gives `label`, or whose score or perplexity passes.

    With `min_probability`, the label must be that likely instead of being the predicted one.
    `keep_top`, such as 0.1 or "10%", keeps the best share of the whole input.
    For a folder or several files, `out` is a folder, and its finished shards are not redone.
    """
    job = _Job(model, inputs, out, options, None)
    ranges = (min_perplexity, max_perplexity), (min_score, max_score)
    step = filtering_step(job.model, label, min_probability, *ranges, ranked=keep_top is not None)
    return job.run(step, None if keep_top is None else parse_share(keep_top))


def embed_corpus(
    model: Model | AnyPath,
    inputs: Paths,
    out: AnyPath,
    *,
    field_prefix: str = "",
    into: str | None = None,
    **options: Unpack[CorpusOptions],
) -> CorpusCounts:
    """Write each record's vector as a row of an `.npy` array, or add it as the field `vector`."""
    job = _Job(model, inputs, out, options, into)
    return job.run(embedding_step(job.model, job.out, field_prefix))


class _Job:
    """A model, its inputs and its output, with the options checked."""

    def __init__(
        self, model: Any, inputs: Paths, out: AnyPath, options: CorpusOptions, into: str | None
    ) -> None:
        if unknown := options.keys() - CorpusOptions.__annotations__.keys():
            raise LexloomError(f"There is no option {min(unknown)} for a corpus.")
        given: dict[str, Any] = dict(options)
        bad_records, threads = given.pop("bad_records", None), given.pop("threads", None)
        scheduler, progress = given.pop("scheduler", None), given.pop("progress", False)
        verbatim = Rule(bool).check("verbatim", given.pop("verbatim", False))
        self.writing = {"into": into, "verbatim": verbatim}
        self.inputs = as_paths(inputs)
        self.out = STANDARD_OUTPUT if out == "-" else as_path("out", out)
        self.bad_records = None
        if bad_records is not None:
            name = as_path("bad_records", bad_records)
            self.bad_records = Path(STANDARD_OUTPUT if name == "-" else name)
        for written in filter(None, [self.out, self.bad_records]):
            if isinstance(model, str | os.PathLike) and Path(written).is_file():
                check_output(written, [model])

        model = copy.copy(model) if hasattr(model, "kind") else load(model)
        model.info()  # Refuses a model that has not been fitted.
        wanted = checked(Options, {"threads": model.threads if threads is None else threads})
        self.execution = wanted["threads"] or available_cores(), scheduler, progress
        if hasattr(model, "pretrained"):  # Only training needs it, and workers would be sent it.
            model.set_params(pretrained=None)
        self.model: Model = model.set_params(threads=1)  # The executor shares out whole batches.
        self.sources, self.reading, self.findings = plan_reading(model, self.inputs, given)

    def run(self, step: Step, share: float | None = None) -> CorpusCounts:
        shards, total = self._shards(step, share), CorpusCounts.of(self.findings)
        receipts = [shard.receipt for shard in shards if shard.receipt]
        written = [path for shard in shards for path in (shard.output, shard.bad_records) if path]
        written += [receipt.path for receipt in receipts]
        with claimed(self.out), claimed(self.bad_records) if self.bad_records else nullcontext():
            if receipts:
                total.other_shards = count_other_shards(Path(self.out).absolute(), receipts)
            remove_drafts(written)  # Those of a killed run, each as large as a shard.
            run = partial(run_shards, *self.execution)
            parts = run_top_share(run, step, shards, share) if share else run(step, shards)
            remove_drafts(written)  # Those of a worker that died.
            if receipts and self.bad_records:
                with open_output(self.bad_records) as file:
                    for receipt in receipts:
                        with receipt.bad_records.open("rb") as part:
                            shutil.copyfileobj(part, file)
        return sum(parts, total)

    def _shards(self, step: Step, share: float | None) -> list[Shard]:
        """Only an output folder gets receipts, so that a single file has nothing beside it."""
        top = share and [share, stamps(self.sources)]  # Every input moves every shard's cut-off.
        plan = plan_outputs(self.inputs, self.sources, self.out, self.bad_records)
        if (out := Path(self.out)) in plan:
            return [Shard(self.sources, self.reading, out, self.writing, self.bad_records)]
        make_folder(out / FOLDER)
        formats = [astuple(self.reading), self.writing, self.bad_records is None]
        settings = [step.settings, list(step.fields), formats, top]
        shards, digest = [], job_digest(self.model, settings)
        for path, [source] in plan.items():
            receipt = Receipt.of(out.absolute(), source, digest)  # Workers run in other folders.
            aside = self.bad_records and receipt.bad_records
            shards.append(Shard([source], self.reading, path, self.writing, aside, receipt))
        return shards
