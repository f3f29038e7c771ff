"""The step that keeps the records which pass a model's test."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from lexloom.corpus.counts import CorpusCounts
from lexloom.corpus.shards import Outcome, Step
from lexloom.datasets.formats.plain_text import PREFIX
from lexloom.datasets.records import Batch
from lexloom.errors import LexloomError, Option
from lexloom.models.labelling.decisions import choose, passes
from lexloom.models.labelling.labels import Label
from lexloom.models.protocols import Labeller, Model, Verdicts, WordPredictor, require
from lexloom.options import Rule


def filtering_step(
    model: Model,
    label: Label | Iterable[Label] | None,
    min_probability: float | None,
    max_perplexity: float | None,
) -> Step:
    several = isinstance(label, Iterable) and not isinstance(label, str)
    labels = [] if label is None else list(label) if several else [label]  # type: ignore[arg-type]
    if max_perplexity is not None:
        require(model, WordPredictor, Option("max_perplexity"))
    if isinstance(model, WordPredictor) and not labels and min_probability is None:
        limit = Rule(float, low=1).check("max_perplexity", max_perplexity)
        return Step(partial(_kept, partial(_is_fluent, model, limit)), {}, ["filter", limit])

    labeller = require(model, Labeller, Option("label" if labels else "min_probability"))
    if not labels:
        raise LexloomError("A classifier filters by ", Option("label"), ".")
    if min_probability is not None:
        min_probability = Rule(float, 0, 1).check("min_probability", min_probability)
    names = set(map(str, labeller.classes_))
    # fastText's users are in the habit of writing the prefix.
    wanted = (name if name in names else name.removeprefix(PREFIX) for name in map(str, labels))
    columns = sorted(set(map(labeller.label_index, wanted)))
    test = partial(_has_label, labeller, columns, min_probability)
    return Step(partial(_kept, test), {}, ["filter", columns, min_probability])


def _kept(test: Callable[[Sequence[str]], np.ndarray], batch: Batch) -> Outcome:
    keep = test(batch.texts)
    return Outcome(batch.select(keep), [], CorpusCounts(int(keep.sum()), int((~keep).sum())))


def _is_fluent(model: WordPredictor, limit: float, texts: Sequence[str]) -> np.ndarray:
    fluency = model.fluency(texts)
    return ~np.any([fluency.perplexity > limit, *fluency.flaws.values()], axis=0)


def _has_label(
    model: Labeller, columns: list[int], least: float | None, texts: Sequence[str]
) -> np.ndarray:
    def use(verdicts: Verdicts) -> np.ndarray:
        chosen = choose(model, verdicts) if least is None else passes(verdicts, least)
        return chosen[:, columns].any(axis=1) & verdicts.judged

    return np.concatenate(model.map_verdicts(texts, use))
