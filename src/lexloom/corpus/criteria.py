"""Which texts pass a filter."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from lexloom.datasets.formats.plain_text import PREFIX
from lexloom.errors import LexloomError
from lexloom.models.classifier.model import TextClassifier
from lexloom.models.labelling.decisions import choose
from lexloom.models.labelling.labels import Label
from lexloom.models.language_model.model import LanguageModel
from lexloom.models.protocols import Verdicts
from lexloom.options import Rule

# From texts to a boolean for each.
Criterion = Callable[[Sequence[str]], np.ndarray]


def criterion(
    model: LanguageModel | TextClassifier,
    label: Label | Iterable[Label] | None,
    min_probability: float | None,
    max_perplexity: float | None,
) -> tuple[Criterion, list[object]]:
    """The test, and its settings in a form that is the same whenever the test is."""
    if isinstance(model, LanguageModel):
        if max_perplexity is None or label is not None or min_probability is not None:
            raise LexloomError(
                "A language model filters by --max-perplexity. "
                "--label and --min-probability need a classifier."
            )
        limit = Rule(float, low=1).check("max_perplexity", max_perplexity)
        return partial(_is_fluent, model, limit), [limit]

    several = isinstance(label, Iterable) and not isinstance(label, str)
    labels = [] if label is None else list(label) if several else [label]  # type: ignore[arg-type]
    if not labels or max_perplexity is not None:
        raise LexloomError(
            "A classifier filters by --label. --max-perplexity needs a language model."
        )
    if min_probability is not None:
        min_probability = Rule(float, 0, 1).check("min_probability", min_probability)
    names = set(map(str, model.classes_))
    # fastText's users are in the habit of writing the prefix.
    wanted = (name if name in names else name.removeprefix(PREFIX) for name in map(str, labels))
    numbers = sorted(set(map(model.label_index, wanted)))
    return partial(_has_label, model, numbers, min_probability), [numbers, min_probability]


def _is_fluent(model: LanguageModel, limit: float, texts: Sequence[str]) -> np.ndarray:
    # The end of a line is scored too, so a text without tokens has a perplexity, often a low one.
    offsets = model._lexicon.tokenizer.split_all(texts)[1]
    return (np.diff(offsets) > 0) & (model.perplexity(texts) <= limit)


def _has_label(
    model: TextClassifier, numbers: list[int], least: float | None, texts: Sequence[str]
) -> np.ndarray:
    def passes(verdicts: Verdicts) -> np.ndarray:
        probabilities = verdicts.probabilities
        if least is None:
            chosen = choose(model, verdicts)[:, numbers]
        else:
            # In float64, so that the filter agrees with a comparison of the written scores.
            chosen = probabilities[:, numbers] >= np.float64(least)
        # With no known word the model falls back on the labels' frequencies, which prove nothing.
        return chosen.any(axis=1) & verdicts.judged

    return np.concatenate(model.map_verdicts(texts, passes))
