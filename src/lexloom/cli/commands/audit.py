"""`lexloom audit`: the rows of labelled data that are likeliest to have a wrong label."""

from pathlib import Path
from typing import Any

import click

from lexloom.cli.parameters import (
    COUNT,
    data_argument,
    data_options,
    output_option,
    verbatim_option,
)
from lexloom.cli.terminal import note, note_rows_written, show_table
from lexloom.storage.atomic import check_output
from lexloom.viz.style import visible

_SHOWN = 20
_SHOWN_CHARACTERS = 70


@click.command("audit")
@data_argument
@output_option("Write the rows to this table, with their whole texts.", required=False)
@click.option(
    "--top", type=COUNT, help=f"How many rows to list: by default {_SHOWN}, or all with -o."
)
@verbatim_option
@data_options
def command(
    data: tuple[str, ...],
    output: str | None,
    top: int | None,
    verbatim: bool,
    threads: int | None,
    reading: dict[str, Any],
) -> None:
    """List the rows that are likeliest to be labelled wrongly.

    Each row is judged by a classifier that was trained on the others. The probability is the one
    that it gives to the row's own label.
    """
    from lexloom.datasets.dataset import stream_dataset
    from lexloom.datasets.summary import counted
    from lexloom.models.classifier.audit import audit

    stream = stream_dataset(data, purpose="labelled", **reading)
    if output:
        check_output(output, [source.path or "-" for source in stream.sources])
    records = list(stream.records())
    note(stream.summary())
    suspects = audit([one.text for one in records], [one.label for one in records], threads=threads)
    note(
        f"A model of the other rows disagrees with {counted(len(suspects), 'row(s)')}. Further "
        "down the list, more and more of those are the model's own mistakes."
    )
    suspects = suspects[: top or (None if output else _SHOWN)]
    columns = record_columns([records[suspect.index] for suspect in suspects])
    columns |= {
        "label": [suspect.label for suspect in suspects],
        "suggested_label": [suspect.suggested_label for suspect in suspects],
        "probability": [suspect.probability for suspect in suspects],
    }
    if output:
        write_rows(output, columns, verbatim)
    elif suspects:
        rows = [
            (file, str(row), f"{probability:.3f}", label or "", other or "", _shortened(text))
            for file, row, text, label, other, probability in zip(*columns.values(), strict=True)
        ]
        show_table([("file", "row", "probability", "given", "suggested", "text"), *rows], "<>><<<")


def record_columns(records: list[Any]) -> dict[str, list[Any]]:
    return {
        "file": [record.source.name for record in records],
        "row": [record.row or record.number for record in records],
        "text": [record.text for record in records],
        "label": [record.label for record in records],
    }


def write_rows(output: str, columns: dict[str, list[Any]], verbatim: bool) -> None:
    from lexloom.datasets.writer import write_table

    note_rows_written(len(columns["row"]), output, write_table(Path(output), columns, verbatim))


def _shortened(text: str) -> str:
    return visible(" ".join(text.split()), _SHOWN_CHARACTERS)
