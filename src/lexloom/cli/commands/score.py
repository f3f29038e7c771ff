"""`lexloom score`: add a model's verdict to each record of a corpus."""

from collections.abc import Callable
from typing import Any

import click

import lexloom
from lexloom.cli.notes import announce_compiling
from lexloom.cli.parameters import (
    PATH,
    PROBABILITY,
    field_prefix_option,
    model_argument,
    output_option,
    reader_options,
    threads_option,
)
from lexloom.cli.terminal import note


def corpus_parameters(function: Callable[..., Any]) -> Callable[..., Any]:
    """What `score` and `filter` both take."""
    parameters = [
        model_argument,
        click.argument("inputs", metavar="[INPUT]...", nargs=-1, type=PATH),
        output_option("A file, - for standard output, or a folder for several inputs."),
        click.option(
            "--bad-records",
            type=PATH,
            help="Set bad records aside in this file, instead of stopping at the first.",
        ),
        click.option("--scheduler", metavar="ADDRESS", help="Run the shards on this Dask cluster."),
        threads_option,
        reader_options,
    ]
    for parameter in reversed(parameters):
        function = parameter(function)
    return function


def run_over_corpus(
    name: str,
    model_path: str,
    inputs: tuple[str, ...],
    output: str,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Call the library's function of that name, and report its counts."""
    announce_compiling()
    call = getattr(lexloom, name)
    note(call(model_path, inputs or "-", output, progress=True, **reading, **options).summary())


@click.command("score")
@corpus_parameters
@click.option("--threshold", type=PROBABILITY, help="Give no label that is less likely than this.")
@field_prefix_option
def command(**options: Any) -> None:
    """Add a label and its probability, or a perplexity, to each record.

    With a folder as the output, running the command again skips the finished shards.
    """
    run_over_corpus("score_corpus", **options)
