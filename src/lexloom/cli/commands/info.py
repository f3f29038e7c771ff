"""`lexloom info`: what a model file holds, read without loading the model."""

from typing import Any

import click

from lexloom.cli.parameters import json_option, model_argument
from lexloom.cli.terminal import show, show_json, show_table
from lexloom.errors import Option
from lexloom.kinds import KINDS

_LISTED_LABELS = 20


@click.command("info")
@model_argument
@json_option
def command(model_path: str, as_json: bool) -> None:
    """Describe a model and the options it was trained with."""
    from lexloom.storage.loading import read_info
    from lexloom.training.progress import describe

    info = read_info(model_path)
    if as_json:
        show_json(info)
        return
    show(f"{model_path}: {describe_model(info)}; file format {info['format_version']}.")
    if labels := info.get("labels"):
        more = ", ..." if len(labels) > _LISTED_LABELS else ""
        show(f"Labels: {', '.join(map(str, labels[:_LISTED_LABELS]))}{more}")
    if threshold := info.get("threshold"):
        aim = f"{100 * info['options']['precision']:g}% of the answers right"
        never = f"none is sure to get {aim}, so the model gives no label"
        show(f"Threshold: {never}." if threshold > 1 else f"Threshold: {threshold}, to get {aim}.")
    if "score_range" in info:
        show("Scores: {:g} to {:g}".format(*info["score_range"]))
    if columns := info.get("text_columns"):
        show(f"Text columns: {', '.join(columns)}")
    if "history" in info:
        show(f"Epochs: {len(info['history']):,}, in {info['steps']:,} steps.")
    if info.get("history"):
        show(f"Kept {describe(info['history'][info['best_epoch'] - 1])}.")
    show()
    options = info["options"].items()
    show_table([(Option(name).as_flag(), _spelled(value)) for name, value in options], "<<")


def describe_model(info: dict[str, Any]) -> str:
    kind = KINDS[info["kind"]].noun
    if info.get("multi_label"):
        kind = f"a multi-label {kind.partition(' ')[2]}"
    labels = f"{len(info['labels']):,} labels, " if "labels" in info else ""
    phrases = f", {info['phrases']:,} phrases" if info["options"].get("phrases") else ""
    sizes = f"{info['vocabulary_size']:,} words{phrases} and {info['parameters']:,} parameters"
    return f"{kind} with {labels}{sizes}"


def _spelled(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ",".join(f"{label}={weight:g}" for label, weight in value.items())
    return "-" if value is None else str(value)
