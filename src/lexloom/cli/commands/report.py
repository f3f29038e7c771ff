"""`lexloom report`: one page that explains a model."""

from pathlib import Path
from typing import Any

import click

from lexloom import viz
from lexloom.cli.opening import open_model, open_test_data
from lexloom.cli.parameters import PATH, data_options, model_argument, output_option
from lexloom.cli.terminal import note
from lexloom.models.protocols import WordPredictor, require
from lexloom.storage.atomic import check_output


@click.command("report")
@model_argument
@click.argument("data", metavar="[DATA]...", nargs=-1, type=PATH)
@output_option("The .html page to write.")
@click.option("--title", help="The page's heading. By default, the model's file name.")
@click.option(
    "--live", is_flag=True, help="Add a box to type in. The page then holds the whole model."
)
@data_options
def command(
    model_path: str,
    data: tuple[str, ...],
    output: str,
    title: str | None,
    live: bool,
    threads: int | None,
    reading: dict[str, Any],
) -> None:
    """Write one page that explains a model, and opens offline.

    It holds a map of the words and the training curves. DATA adds scores, and a classifier's most
    confident mistakes, a regressor's worst misses or the lines that most surprise a language model.
    """
    from lexloom.cli.window_files import are_windows, windows_over

    check_output(output, [model_path, *data])
    model = open_model(model_path, threads)
    stream = windows = None
    if are_windows(data):
        require(model, WordPredictor, "A report on windows", model_path)
        windows = windows_over(data, model.vocabulary_, "the model")
    elif data:
        stream = open_test_data(model, data, reading)
    title = title or Path(model_path).name.removesuffix(".lexloom")
    viz.save_report(model, output, stream, title=title, windows=windows, live=live)
    if stream:
        note(stream.summary())
    note(f"Wrote {output}.")
    if live:
        note("The page holds the whole model, so share it only where you would share the model.")
