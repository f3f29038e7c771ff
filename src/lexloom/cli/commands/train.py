"""`lexloom train`: a subcommand for each kind of model that can be trained."""

from typing import Any

import click

from lexloom.cli.parameters import PATH, model_options, output_option, reader_options
from lexloom.kinds import KINDS, Kind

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
    more_data = [name for name in _MORE_DATA if name in declared._DATA]

    def train(options: dict[str, Any], train: tuple[str, ...], **run: Any) -> None:
        from lexloom.cli.training_run import TrainingRun

        files = {name: list(paths) for name in more_data if (paths := run.pop(name))}
        TrainingRun({"train": list(train), **files}, **run).carry_out(kind.model_class()(**options))

    parameters = [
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
        model_options(declared),
        reader_options,
    ]
    function: Any = train
    for parameter in reversed(parameters):
        function = parameter(function)
    return click.command(kind.command, help=declared.__doc__)(function)


for _kind in KINDS.values():
    if _kind.command:
        command.add_command(_subcommand(_kind))
