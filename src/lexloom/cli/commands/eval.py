"""`lexloom eval`: how well a model does on data whose answers are known."""

import shlex
from dataclasses import asdict
from itertools import compress
from typing import Any

import click

from lexloom.cli.opening import open_model_or_vectors, open_test_data
from lexloom.cli.parameters import (
    PROBABILITY,
    data_argument,
    data_options,
    json_option,
    vectors_argument,
)
from lexloom.cli.terminal import note, show, show_json, show_table
from lexloom.cli.vector_scores import show_vector_scores
from lexloom.errors import LexloomError, Option
from lexloom.models.protocols import Labeller, Regressor, WordPredictor, require

_LISTED_LABELS = 10


@click.command("eval")
@vectors_argument
@data_argument
@click.option(
    "--precision",
    type=PROBABILITY,
    metavar="P",
    help="Find the threshold at which this share of a classifier's answers is right, such as 0.95.",
)
@click.option("--label", help="Find that threshold for this label alone.")
@click.option(
    "--vectors", is_flag=True, help="Score a classifier's or language model's word vectors."
)
@json_option
@data_options
def command(
    source: str,
    data: tuple[str, ...],
    precision: float | None,
    label: str | None,
    vectors: bool,
    as_json: bool,
    threads: int | None,
    reading: dict[str, Any],
) -> None:
    """Measure a model on test data.

    A classifier gets accuracy, scores for each label and its most confused pairs. A regressor gets
    correlations and errors. A language model gets perplexity. Other models and vector files are
    scored on rated word pairs (tiger cat 7.35) or analogy questions (boy girl king queen).
    """
    if vectors and precision is not None:
        raise click.UsageError("Give either --vectors or --precision, not both.")
    if label is not None and precision is None:
        raise click.UsageError("--label gets a threshold, so it needs --precision.")
    model = open_model_or_vectors(source, threads)
    if precision is not None:
        require(model, Labeller, Option("precision"), source)
    if vectors or not isinstance(model, Labeller | Regressor | WordPredictor):
        show_vector_scores(model, data, reading, as_json)
        return
    if isinstance(model, Labeller):
        from lexloom.models.labelling.scores import evaluate_texts

        _, texts, labels, skipped = read_labelled(model, data, reading)
        scores = asdict(evaluate_texts(model, texts, labels, precision, label)[0])
        scores["multi_label"] = model.multi_label_
    elif isinstance(model, Regressor):
        _, texts, labels, skipped = read_labelled(model, data, reading)
        scores = asdict(model.evaluate(texts, labels))
    else:
        scores, skipped = _score_language_model(model, data, reading)
    if as_json:
        show_json(scores | {"skipped": skipped})
        return
    rows = [(f"skipped {reason}", f"{count:,}") for reason, count in skipped.items()]
    show_table([*score_rows(scores.get("multi_label", False), scores), *rows], "<>")
    if isinstance(model, Labeller):
        _show_labels(scores)


def read_labelled(
    model: Any, data: tuple[str, ...], reading: dict[str, Any], with_records: bool = False
) -> tuple[list[Any], list[str], list[Any], dict[str, int]]:
    """The labelled rows' records, which are slow to make, texts and labels; and the skipped."""
    from lexloom.models.labelling.labels import label_tokens_in

    stream = open_test_data(model, data, reading)
    records = list(stream.records()) if with_records else []
    texts = [record.text for record in records] or list(stream.texts)
    labels, skipped = stream.labels, stream.skipped
    labels += [record.label for record in records]
    note(stream.summary())
    if not labels or labels[0] is None:
        found = [label_tokens_in(text, model) for text in texts]
        records, texts = list(compress(records, found)), list(compress(texts, found))
        if not (labels := list(filter(None, found))):
            token = min(model.label_tokens_)
            raise LexloomError(f"No text in {', '.join(data)} has a label such as {token!r}.")
        if len(texts) < len(found):
            skipped = skipped | {"rows without a label": len(found) - len(texts)}
    return records, texts, labels, skipped


def _score_language_model(
    model: WordPredictor, data: tuple[str, ...], reading: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, int]]:
    from lexloom.cli.window_files import are_windows, windows_over

    if are_windows(data):
        inputs, targets = windows_over(data, model.vocabulary_, "the model")
        return asdict(model.evaluate_windows(inputs, targets)), {}
    stream = open_test_data(model, data, reading)
    scores = asdict(model.evaluate(stream.texts))
    note(stream.summary())
    return scores, stream.skipped


def score_rows(multi_label: bool, *scores: dict[str, Any]) -> list[tuple[str, ...]]:
    """A row for each measure that applies, with a column for each model's scores."""
    several = multi_label or scores[0].get("multi_label_data")
    abstains = any(one.get("answered", 1) < 1 for one in scores)
    unknown = any(one.get("no_known_word") for one in scores)
    measures = [
        ("examples", "examples", ",", True),
        ("tokens", "tokens", ",", True),
        ("unknown words", "oov", ",", True),
        ("cross-entropy (nats a token)", "cross_entropy", ".3f", True),
        ("perplexity", "perplexity", ".5g", True),
        ("perplexity without unknown words", "perplexity_without_oov", ".5g", True),
        ("precision at 1", "precision_at_1", ".1%", several or abstains),
        ("whole set right" if several else "accuracy", "accuracy", ".1%", True),
        ("answered", "answered", ".1%", abstains),
        ("answers right", "micro_precision", ".1%", abstains),
        ("micro F1", "micro_f1", ".3f", several),
        ("macro F1", "macro_f1", ".3f", True),
        ("log loss", "log_loss", ".3f", True),
        ("calibration error", "calibration_error", ".3f", True),
        ("texts with no known word", "no_known_word", ",", unknown),
        ("Pearson's r", "pearson", ".3f", True),
        ("Spearman's rho", "spearman", ".3f", True),
        ("root mean squared error", "rmse", ",.4g", True),
        ("mean absolute error", "mae", ",.4g", True),
    ]
    return [
        (name, *("-" if one[key] is None else format(one[key], style) for one in scores))
        for name, key, style, applies in measures
        if applies and key in scores[0]
    ]


def _show_labels(scores: dict[str, Any]) -> None:
    if scores["precision"] is not None:
        show()
        show(_threshold_advice(scores))

    if unseen := [f"{label} ({count:,})" for label, count in scores["unseen_labels"].items()]:
        rest = len(unseen) - _LISTED_LABELS
        listed = ", ".join(unseen[:_LISTED_LABELS]) + (f" and {rest:,} more" if rest > 0 else "")
        show()
        show(f"Labels unseen in training, which count as mistakes: {listed}")

    show()
    per_label = [
        (
            label,
            *(f"{row[key]:.3f}" for key in ("precision", "recall", "f1")),
            f"{row['support']:,}",
        )
        for label, row in scores["per_label"].items()
    ]
    show_table([("label", "precision", "recall", "F1", "examples"), *per_label], "<>>>>")

    if pairs := scores["most_confused"]:
        show()
        confused = [(pair["label"], pair["predicted"], f"{pair['count']:,}") for pair in pairs]
        show_table([("most confused", "taken for", "times"), *confused], "<<>")


def _threshold_advice(scores: dict[str, Any]) -> str:
    from lexloom.models.labelling.thresholds import rounded_down

    answers = "likeliest labels" if scores["multi_label"] else "answers"
    flag, verb = "--threshold", "answers"
    if (label := scores["label"]) is not None:
        answers, verb = f"{label!r} answers", "keeps"
        flag = f"filter --label {shlex.quote(str(label))} --min-probability"
    aim = f"{100 * scores['precision']:g}% of the {answers} right"
    if scores["threshold"] is None:
        return (
            f"No threshold is sure to get {aim}, on the evidence of {scores['examples']:,} "
            "examples. Ask for less, evaluate on more, or improve the model."
        )
    threshold = rounded_down(scores["threshold"])
    share = f"{scores['coverage']:.1%} of the texts"
    return f"To get {aim}, use {flag} {threshold}. It {verb} {share}."
