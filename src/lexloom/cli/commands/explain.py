"""`lexloom explain`: the words behind one decision, or behind each label."""

from typing import Any

import click

from lexloom.cli.opening import open_model
from lexloom.cli.parameters import COUNT, json_option, model_argument
from lexloom.cli.terminal import show, show_json, show_table
from lexloom.models.protocols import Explainer, Labeller, Regressor, require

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
    """Show which words decide a classifier's labels, or a regressor's score.

    With --text, each word's and phrase's exact share of the score. Without it, the strongest
    features of each label, or those that most raise and lower a regressor's score.
    """
    model = open_model(model_path)
    if label is not None or not isinstance(model, Regressor):
        for ability in Labeller, Explainer:
            require(model, ability, "explain" if label is None else "explain --label", model_path)
        # A model trained in Python may have labels that are not strings.
        label = None if label is None else model.classes_.item(model.label_index(label))
    if text is None:
        strongest = _strongest(model, label, top or _FEATURES_A_LABEL)
        (show_json if as_json else _show_strongest)(strongest)
    else:
        (show_json if as_json else _show_decision)(_decision(model, text, label, top))


def _strongest(model: Any, label: Any, top: int) -> dict[str, Any]:
    def entry(label: Any, found: list[tuple[str, float]]) -> dict[str, Any]:
        return {"label": label, "features": [{"feature": n, "evidence": e} for n, e in found]}

    if isinstance(model, Regressor):
        sides = {"higher": model.top_features(top, 1), "lower": model.top_features(top, -1)}
        return {"labels": list(map(entry, sides, sides.values()))}
    labels = model.classes_.tolist() if label is None else [label]
    return {"labels": [entry(label, model.top_features(label, top)) for label in labels]}


def _decision(model: Any, text: str, label: Any, top: int | None) -> dict[str, Any]:
    if not isinstance(model, Regressor):
        probabilities = dict(model.classify(text, len(model.classes_)))
        label = next(iter(probabilities)) if label is None else label
        answer = {"label": label, "probability": probabilities[label]}
        shares, baseline = model.explain(text, label), model.baseline(label)
    else:
        answer = {"score": model.score_texts([text]).scores.item()}
        shares, baseline = model.explain(text), model.baseline()
    # Evidence against the label matters as much as evidence for it.
    largest = set(sorted(shares, key=lambda pair: -abs(pair[1]))[:top])
    return answer | {
        "known_words": int(model.known_words([text])[0]),
        "baseline": baseline,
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
    answer = "{score:.6g}" if "score" in decision else "{label}, with probability {probability:.4f}"
    show(answer.format(**decision) + remark)
    if not decision["shares"]:
        return  # The answer is then the training data's average, not the baseline.
    rows = [(share["share"], share["feature"]) for share in decision["shares"]]
    if decision["other_features"]:
        rows.append((decision["other_features"], "(other features)"))
    rows.append((decision["baseline"], "(baseline)"))
    show_table([(f"{share:+.3f}", feature) for share, feature in rows], "><")
