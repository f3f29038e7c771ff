"""`lexloom train lm` and `lexloom train classifier`."""

from collections.abc import Callable
from typing import Any

import click

from lexloom.cli.parameters import PATH, model_options, output_option, reader_options
from lexloom.options import ClassifierOptions, LanguageModelOptions


def _run_options(function: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        click.argument("train", metavar="TRAIN...", nargs=-1, required=True, type=PATH),
        output_option("The model file to write."),
        click.option("--valid", type=PATH, help="Data to score each epoch; never trained on."),
        click.option(
            "--checkpoints", metavar="DIR", type=PATH, help="Keep a model of each epoch here."
        ),
        click.option("--resume", is_flag=True, help="Go on from a stopped run's checkpoint."),
        click.option("--restart", is_flag=True, help="Discard a stopped run's checkpoints."),
        click.option("--quantize", is_flag=True, help="Save large tables in 8 bits a number."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


@click.group("train")
def command() -> None:
    """Train a language model or a classifier.

    Options left out are worked out from the data. Ctrl-C keeps the work so far, for --resume.
    """


@command.command("lm")
@_run_options
@model_options(LanguageModelOptions)
@reader_options
def _language_model(options: dict[str, Any], **run: Any) -> None:
    """Train a model that predicts each next word.

    TRAIN is text with one sequence a line, a table's text column, or ready-made windows in a
    file that ends in _inputs.npy. Options left out are worked out from the data.
    """
    from lexloom import LanguageModel
    from lexloom.cli.training_data import fit_language_model
    from lexloom.cli.training_run import TrainingRun

    TrainingRun(**run).carry_out(LanguageModel(**options), fit_language_model)


@command.command("classifier")
@_run_options
@model_options(ClassifierOptions)
@reader_options
def _classifier(options: dict[str, Any], **run: Any) -> None:
    """Train a model that gives texts their labels.

    TRAIN is a table with text and label columns, lines such as `__label__good I loved it`, or a
    folder for each label. Options left out are worked out from the data.
    """
    from lexloom import TextClassifier
    from lexloom.cli.training_data import fit_classifier
    from lexloom.cli.training_run import TrainingRun

    TrainingRun(**run).carry_out(TextClassifier(**options), fit_classifier)
