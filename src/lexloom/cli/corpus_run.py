"""What the commands that stream a corpus through a model share."""

import sys
from collections.abc import Callable
from typing import Any

import click

import lexloom
from lexloom.cli.notes import announce_compiling
from lexloom.cli.parameters import (
    PATH,
    Decorator,
    model_argument,
    output_option,
    reader_options,
    threads_option,
)
from lexloom.cli.terminal import note
from lexloom.storage.atomic import STANDARD_OUTPUT


def _together(*parameters: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for parameter in reversed(parameters):
            function = parameter(function)
        return function

    return decorate


inputs_argument = click.argument("inputs", metavar="[INPUT]...", nargs=-1, type=PATH)
verbatim_option = click.option(
    "--verbatim",
    is_flag=True,
    help="Do not put ' before CSV and TSV cells that a spreadsheet would run as formulas.",
)
# For the commands that add fields.
field_options = _together(
    click.option("--field-prefix", default="", help="Goes before the name of each added field."),
    click.option("--into", metavar="FIELD", help="Put the added fields inside this object."),
)
corpus_parameters = _together(
    model_argument,
    inputs_argument,
    # The library claims the output, for its Python callers too.
    output_option("A file, - for standard output, or a folder for several inputs.", claim=False),
    click.option(
        "--bad-records",
        type=PATH,
        help="Set bad records aside in this file, instead of stopping at the first.",
    ),
    verbatim_option,
    click.option("--scheduler", metavar="ADDRESS", help="Run the shards on this Dask cluster."),
    threads_option,
    reader_options,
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
    announce_compiling()
    typing = (not inputs or "-" in inputs) and sys.stdin.isatty()
    # A bar would be drawn over the records.
    progress = not typing and not (output == STANDARD_OUTPUT and sys.stdout.isatty())
    call = getattr(lexloom, name)
    note(call(model_path, inputs or "-", output, progress=progress, **reading, **options).summary())
