"""What the commands that stream a corpus through a model share."""

import sys
from typing import Any

import click

import lexloom
from lexloom.cli import parameters
from lexloom.cli.terminal import note
from lexloom.storage.atomic import STANDARD_OUTPUT

corpus_parameters = parameters.together(
    parameters.model_argument,
    parameters.inputs_argument,
    # The library claims the output, for its Python callers too.
    parameters.output_option(
        "A file, - for standard output, or a folder for several inputs.", claim=False
    ),
    click.option(
        "--bad-records",
        type=parameters.PATH,
        help="Set bad records aside in this file, instead of stopping at the first.",
    ),
    parameters.verbatim_option,
    click.option("--scheduler", metavar="ADDRESS", help="Run the shards on this Dask cluster."),
    parameters.data_options,
)


def run_over_corpus(
    name: str,
    model_path: str,
    inputs: tuple[str, ...],
    output: str,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Call the library's function of that name, and report its counts."""
    typing = (not inputs or "-" in inputs) and sys.stdin.isatty()
    # A bar would be drawn over the records.
    progress = not typing and not (output == STANDARD_OUTPUT and sys.stdout.isatty())
    call = getattr(lexloom, name)
    note(call(model_path, inputs or "-", output, progress=progress, **reading, **options).summary())
