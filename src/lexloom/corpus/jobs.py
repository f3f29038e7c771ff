"""Scoring and filtering a corpus: the two calls, and the course that both take."""

import copy
import logging
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from lexloom.corpus import planning
from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.criteria import Criterion, criterion
from lexloom.corpus.fields import Compute, score_fields
from lexloom.corpus.local import run_locally
from lexloom.corpus.progress import Tally
from lexloom.corpus.receipts import recipe_of
from lexloom.corpus.shards import Job, Shard, Step
from lexloom.datasets.records import Batch, Findings, ReadOptions
from lexloom.datasets.sources import Paths, as_paths, find_sources
from lexloom.datasets.summary import describe_skipped
from lexloom.datasets.writer import Columns, Fields
from lexloom.errors import LexloomError
from lexloom.models.classifier.model import TextClassifier
from lexloom.models.labelling.labels import Label
from lexloom.models.language_model.model import LanguageModel
from lexloom.options import Options, as_path, rules
from lexloom.runtime.threads import available_cores
from lexloom.storage.atomic import AnyPath, check_output
from lexloom.storage.loading import load

AnyModel = LanguageModel | TextClassifier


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
    model: AnyModel | AnyPath,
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
    run = _Run(model, inputs, out, options)
    fields, compute = score_fields(run.model, threshold)
    fields = {f"{field_prefix}{name}": kind for name, kind in fields.items()}
    step = partial(_scored, compute)
    return run.complete(step, fields, ["score", list(fields), str(threshold)])


def filter_corpus(
    model: AnyModel | AnyPath,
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
    run = _Run(model, inputs, out, options)
    passes, settings = criterion(run.model, label, min_probability, max_perplexity)
    return run.complete(partial(_passing, passes), {}, ["filter", *settings])


def _scored(compute: Compute, batch: Batch) -> tuple[Batch, Columns]:
    return batch, compute(batch.texts)


def _passing(passes: Criterion, batch: Batch) -> tuple[Batch, Columns]:
    return batch.select(passes(batch.texts)) if batch.texts else batch, []


class _Run:
    def __init__(
        self, model: AnyModel | AnyPath, inputs: Paths, out: AnyPath, options: CorpusOptions
    ) -> None:
        if unknown := options.keys() - CorpusOptions.__annotations__.keys():
            raise LexloomError(f"There is no option {min(unknown)} for a corpus.")
        given: dict[str, Any] = dict(options)
        bad_records, threads = given.pop("bad_records", None), given.pop("threads", None)
        self.scheduler, self.progress = given.pop("scheduler", None), given.pop("progress", False)
        self.reading = ReadOptions("predict", **given)
        self.bad_records = (
            None if bad_records is None else Path(as_path("bad_records", bad_records))
        )
        self.inputs = as_paths(inputs)
        self.out = "/dev/stdout" if out == "-" else as_path("out", out)

        if not isinstance(model, AnyModel):
            path, model = model, load(model)
            for written in filter(None, [self.out, self.bad_records]):
                if Path(written).is_file():
                    check_output(written, [path])
        model._require_fitted()
        threads = model.threads if threads is None else threads
        if threads is not None:
            threads = rules(Options)["threads"].check("threads", threads)
        # Dask gives each task one thread.
        threads = 1 if self.scheduler is not None else threads or available_cores()
        # A language model's time all goes on its products, which it shares out by itself.
        own = threads if isinstance(model, LanguageModel) else 1
        self.threads: int = threads // own
        self.model = copy.copy(model).set_params(threads=own, pretrained=None)

    def complete(self, step: Step, fields: Fields, settings: list[Any]) -> CorpusCounts:
        findings = Findings()
        # Subfolders hold shards, not the documents of one label each.
        sources = find_sources(self.inputs, replace(self.reading, purpose="text"), findings)
        if skipped := describe_skipped(findings):
            logging.getLogger("lexloom").info(skipped)
        settings = [*settings, astuple(self.reading), self.bad_records is None]
        recipe = partial(recipe_of, self.model, settings)
        shards = planning.plan_shards(self.inputs, sources, self.out, self.bad_records, recipe)
        planning.remove_leftovers(shards)

        with closing(Tally(len(shards), self.progress)) as tally:
            pending = []
            for shard in shards:
                if counts := shard.receipt and shard.receipt.finished():
                    tally.shard_done(counts, reported=False)
                else:
                    pending.append(shard)
            job = Job(step, fields, self.reading)
            with closing(self._results(job, pending, tally)) as results:
                for counts in results:
                    tally.shard_done(counts, reported=self.scheduler is None)

        planning.remove_leftovers(pending)
        if self.bad_records and shards[0].receipt:
            planning.gather_bad_records(shards, self.bad_records)
        return tally.total

    def _results(
        self, job: Job, shards: list[Shard], tally: Tally
    ) -> Generator[CorpusCounts, None, None]:
        if self.scheduler is None:
            yield from run_locally(job, shards, self.threads, tally.records_read)
        elif shards:
            from lexloom.corpus.cluster import run_on_cluster

            yield from run_on_cluster(job, list(map(planning.for_workers, shards)), self.scheduler)
