"""`lexloom compare`: what changes when one model takes another's place."""

from dataclasses import asdict
from typing import Any

import click

from lexloom.cli.commands.audit import record_columns, write_rows
from lexloom.cli.commands.eval import read_labelled, score_rows
from lexloom.cli.opening import open_model
from lexloom.cli.parameters import (
    PATH,
    data_argument,
    data_options,
    json_option,
    output_option,
    verbatim_option,
)
from lexloom.cli.terminal import show, show_json, show_table
from lexloom.models.protocols import Regressor
from lexloom.storage.atomic import check_output, is_stream

_SIGNIFICANCE = 0.05


@click.command("compare")
@click.argument("paths", metavar="OLD NEW", nargs=2, type=PATH)
@data_argument
@output_option("Write the broken and fixed rows to this table.", required=False)
@json_option
@verbatim_option
@data_options
def command(
    paths: tuple[str, str],
    data: tuple[str, ...],
    output: str | None,
    as_json: bool,
    verbatim: bool,
    threads: int | None,
    reading: dict[str, Any],
) -> None:
    """Compare two classifiers, or two regressors, on test data.

    It counts the rows that NEW fixes and breaks, and says whether that is more than chance.
    """
    from lexloom.models.comparison import check_comparable, compare

    if output:
        check_output(output, [*paths, *data])
    old, new = (open_model(path, threads) for path in paths)
    check_comparable(old, new, paths)
    # A fastText model knows no columns, but only it knows its own label tokens.
    with_tokens = (model for model in (new, old) if getattr(model, "label_tokens_", None))
    reader = next(with_tokens, new if new.text_columns_ else old)
    records, texts, labels, skipped = read_labelled(reader, data, reading, bool(output))
    change = compare(old, new, texts, labels)
    if output:
        rows = change.broken + change.fixed
        columns = record_columns([records[row]._replace(label=labels[row]) for row in rows])
        columns["old_prediction"] = _predicted(old, columns["text"])
        columns["new_prediction"] = _predicted(new, columns["text"])
        columns["change"] = ["broken"] * len(change.broken) + ["fixed"] * len(change.fixed)
        write_rows(output, columns, verbatim)
    if not (output and is_stream(output)):
        several = any(getattr(model, "multi_label_", False) for model in (old, new))
        result = asdict(change) | {"multi_label": several, "skipped": skipped}
        (show_json if as_json else _show)(result)


def _predicted(model: Any, texts: list[str]) -> list[Any]:
    from lexloom.models.labelling.decisions import predicted

    if isinstance(model, Regressor):
        return model.score_texts(texts).scores.tolist()
    blocks = model.map_verdicts(texts, lambda block: predicted(model, block, None)[0])
    return [labels for block in blocks for labels in block]


def _show(result: dict[str, Any]) -> None:
    rows = score_rows(result["multi_label"], result["old"], result["new"])
    show_table([("", "old", "new"), *rows], "<>>")
    show()
    fixed, broken, p_value = len(result["fixed"]), len(result["broken"]), result["p_value"]
    verdict = "is more than chance" if p_value < _SIGNIFICANCE else "may be chance"
    show(f"Rows fixed: {fixed:,}. Rows broken: {broken:,}.")
    show(f"The difference {verdict} ({result['test']}, p = {p_value:.2g}).")
    if changes := [
        (label, *map("{:,}".format, row.values()))
        for label, row in result["per_label"].items()
        if row["fixed"] or row["broken"]
    ]:
        show()
        show_table([("label", "fixed", "broken", "examples"), *changes], "<>>>")
