"""`lexloom curves`: loss and accuracy by epoch."""

from pathlib import Path
from types import SimpleNamespace

import click

from lexloom.cli.parameters import PATH, output_option
from lexloom.cli.terminal import note
from lexloom.storage.atomic import check_output


@click.command("curves")
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True, type=PATH)
@output_option("A .png, .svg or .pdf picture.")
@click.option("--title", help="A heading above the curves.")
def command(paths: tuple[str, ...], output: str, title: str | None) -> None:
    """Draw loss and accuracy by epoch, for one model or several."""
    from lexloom.storage.loading import read_info
    from lexloom.viz import save_curves

    check_output(output, paths)
    short = [Path(path).name.removesuffix(".lexloom") for path in paths]
    names = short if len(set(short)) == len(paths) else paths
    # The history is in the header, so no model needs loading.
    histories = [SimpleNamespace(history_=read_info(path).get("history")) for path in paths]
    save_curves(dict(zip(names, histories, strict=True)), output, title=title)
    note(f"Wrote {output}.")
