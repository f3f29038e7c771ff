"""`lexloom pick`: a sheet of the texts that are most worth labelling."""

import json
from pathlib import Path
from typing import Any

import click

from lexloom.cli import parameters
from lexloom.cli.parameters import COUNT, PATH, SEED
from lexloom.cli.terminal import note, note_rows_written
from lexloom.errors import LexloomError
from lexloom.storage.atomic import check_output


@click.command("pick")
@click.argument("pool", metavar="POOL...", nargs=-1, type=PATH)
@click.option("-n", "count", type=COUNT, default=200, show_default=True, help="Texts to pick.")
@parameters.output_option("The sheet to write, such as batch.csv or batch.xlsx.")
@click.option("--labelled", type=PATH, multiple=True, help="Labels so far, such as a filled sheet.")
@click.option("--seed", type=SEED, default=0, help="Another gives other picks.")
@parameters.verbatim_option
@parameters.data_options
def command(
    pool: tuple[str, ...],
    count: int,
    output: str,
    labelled: tuple[str, ...],
    verbatim: bool,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Choose the texts that are most worth labelling.

    They cover the pool or, with --labelled, the part of it that a model of those labels is unsure
    of. Fill in the sheet's label column, and train on it.
    """
    from lexloom.datasets.columns import chosen_names, plain_name
    from lexloom.datasets.dataset import read_dataset, stream_dataset
    from lexloom.datasets.reader import read_batches
    from lexloom.datasets.sheets import may_have_labels, write_sheet
    from lexloom.datasets.summary import describe
    from lexloom.datasets.writer import output_format
    from lexloom.models.picking.picks import pick

    stream, path = stream_dataset(pool or ("-",), purpose="text", **reading), Path(output)
    label_columns = chosen_names("label", stream.options)
    check_output(output, [*(source.path or "-" for source in stream.sources), *labelled])
    output_format(path, stream.sources[0], {})  # A wrong name is refused before any work.
    if may_have_labels(path, label_columns):
        raise LexloomError(f"{output} may have labels in it. Choose another output, or delete it.")
    if labelled:
        # A sheet has a header and a format of its own, whatever the pool has.
        own: dict[str, Any] = dict.fromkeys(["input_format", "header", "text_column"])
        own["preferred_columns"] = reading["text_column"]
        done = read_dataset(labelled, purpose="labelled", **reading | own)
        settings["labelled"] = done.texts, done.labels
        note(f"Labelled: {done.summary().removeprefix('Read ')}")
    batches = list(read_batches(stream.sources, stream.options, stream.findings))
    texts = [text for batch in batches for text in batch.texts]
    note(describe(stream.sources, len(texts), stream.label_counts, stream.findings))
    if not (picks := pick(texts, count, **settings)):
        raise LexloomError("Nothing is left to pick, so no sheet is written.")
    indices, sizes, keywords, suggested = zip(*picks, strict=True)
    typed = [_as_typed(one, reading["label_separator"]) for one in suggested]
    hints: dict[str, Any] = {"suggested_label": typed} if labelled else {}
    hints |= {"size": sizes, "keywords": list(map(", ".join, keywords))}
    added: dict[str, Any] = {name: [None] * len(picks) for name in label_columns or ["label"]}
    taken = set(map(plain_name, added))
    added |= {"pick_" * (plain_name(name) in taken) + name: hints[name] for name in hints}
    escaped = write_sheet(path, batches, stream.options, indices, added, verbatim)
    note_rows_written(len(picks), output, escaped)


def _as_typed(label: Any, separator: str | None) -> str | None:
    """As it can be copied into the label column."""
    if not isinstance(label, list):
        return label
    return separator.join(label) if separator and label else json.dumps(label, ensure_ascii=False)
