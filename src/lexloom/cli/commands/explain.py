"""`lexloom explain`: the words behind one decision, or behind each label."""

from typing import TYPE_CHECKING, Any

import click

from lexloom.cli.opening import open_model
from lexloom.cli.parameters import COUNT, json_option, model_argument
from lexloom.cli.terminal import show, show_json, show_table
from lexloom.models.protocols import Explainer, Labeller, require

if TYPE_CHECKING:
    from lexloom import TextClassifier

_FEATURES_A_LABEL = 10


@click.command("explain")
@model_argument
@click.option("--text", help="The text whose decision to explain.")
@click.option("--label", help="Explain this label, and not the likeliest or all of them.")
@click.option(
    "--top",
    type=COUNT,
    help=f"How many features to list: by default all of a text's, or {_FEATURES_A_LABEL} a label.",
)
@json_option
def command(
    model_path: str, text: str | None, label: str | None, top: int | None, as_json: bool
) -> None:
    """Show which words decide a classifier's labels.

    With --text, each word's and phrase's exact share of the label's score. Without it, the
    strongest features of each label.
    """
    model = require(open_model(model_path), Labeller, "explain", model_path)
    require(model, Explainer, "explain", model_path)
    # A model trained in Python may have labels that are not strings.
    label = None if label is None else model.classes_.item(model.label_index(label))
    if text is None:
        strongest = _strongest(model, label, top or _FEATURES_A_LABEL)
        (show_json if as_json else _show_strongest)(strongest)
    else:
        (show_json if as_json else _show_decision)(_decision(model, text, label, top))


def _strongest(model: "TextClassifier", label: Any, top: int) -> dict[str, Any]:
    def features(label: Any) -> list[dict[str, Any]]:
        return [{"feature": name, "evidence": e} for name, e in model.top_features(label, top)]

    labels = model.classes_.tolist() if label is None else [label]
    return {"labels": [{"label": label, "features": features(label)} for label in labels]}


def _decision(model: "TextClassifier", text: str, label: Any, top: int | None) -> dict[str, Any]:
    probabilities = dict(model.classify(text, len(model.classes_)))
    label = next(iter(probabilities)) if label is None else label
    shares = model.explain(text, label)
    # Evidence against the label matters as much as evidence for it.
    largest = set(sorted(shares, key=lambda pair: -abs(pair[1]))[:top])
    return {
        "label": label,
        "probability": probabilities[label],
        "known_words": int(model.known_words([text])[0]),
        "baseline": model.baseline(label),
        "shares": [{"feature": name, "share": s} for name, s in shares if (name, s) in largest],
        "other_features": sum((pair[1] for pair in shares if pair not in largest), 0.0),
    }


def _show_strongest(strongest: dict[str, Any]) -> None:
    rows = [
        (entry["label"], f"{feature['evidence']:+.3f}", feature["feature"])
        for entry in strongest["labels"]
        for feature in entry["features"]
    ]
    show_table([("label", "evidence", "feature"), *rows], "<><")


def _show_decision(decision: dict[str, Any]) -> None:
    remark = "" if decision["known_words"] else " (no known word)"
    show(f"{decision['label']}, with probability {decision['probability']:.4f}{remark}")
    if not decision["shares"]:
        return  # The answer is then the labels' frequencies, in which the baseline has no part.
    rows = [(share["share"], share["feature"]) for share in decision["shares"]]
    if decision["other_features"]:
        rows.append((decision["other_features"], "(other features)"))
    rows.append((decision["baseline"], "(baseline)"))
    show_table([(f"{share:+.3f}", feature) for share, feature in rows], "><")
