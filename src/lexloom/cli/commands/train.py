"""`lexloom train`: a subcommand for each kind of model that can be trained."""

import dataclasses
from typing import Any

import click

from lexloom.cli.commands.info import describe_model
from lexloom.cli.parameters import PATH, model_option, output_option, reader_options, together
from lexloom.cli.terminal import note, show
from lexloom.kinds import KINDS, Kind
from lexloom.options import purposes, rules
from lexloom.storage.atomic import is_stream

# What each keyword of a `fit` that takes further data is for.
_MORE_DATA = {
    "valid": "Data to score each epoch; never trained on.",
    "unlabelled": "Text without labels, to learn from too where that helps.",
}


@click.group("train")
def command() -> None:
    """Train a model.

    Options left out are worked out from the data. Ctrl-C keeps the work so far, for --resume.
    """


def _subcommand(kind: Kind) -> click.Command:
    declared = kind.options_class()
    more_data = [name for name in _MORE_DATA if name in purposes(declared)]

    def train(**values: Any) -> None:
        from lexloom.cli.training_run import fit_and_save
        from lexloom.training.progress import describe

        files = {name: paths for name in ["train", *more_data] if (paths := values.pop(name))}
        model = kind.model_class()(**{name: values.pop(name) for name in rules(declared)})
        fit_and_save(model, files, **values)
        report = note if is_stream(values["output"]) else show
        report(f"Saved {values['output']}: {describe_model(model.info())}.")
        if model.history_:
            report(f"Kept {describe(model.history_[model.best_epoch_ - 1])}.")

    parameters = together(
        click.argument("train", metavar="TRAIN...", nargs=-1, required=True, type=PATH),
        output_option("The model file to write."),
        *(
            click.option(f"--{name}", type=PATH, multiple=True, help=_MORE_DATA[name])
            for name in more_data
        ),
        click.option(
            "--checkpoints", metavar="DIR", type=PATH, help="Keep a model of each epoch here."
        ),
        click.option("--resume", is_flag=True, help="Go on from a stopped run's checkpoint."),
        click.option("--restart", is_flag=True, help="Discard a stopped run's checkpoints."),
        click.option("--quantize", is_flag=True, help="Save large tables in 8 bits a number."),
        *map(model_option, dataclasses.fields(declared)),
        reader_options,
    )
    return click.command(kind.command, help=declared.__doc__)(parameters(train))


for _kind in KINDS.values():
    if _kind.command:
        command.add_command(_subcommand(_kind))
