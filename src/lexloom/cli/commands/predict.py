"""`lexloom predict`: labels, scores or next words, with one result for each record."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from lexloom.cli.corpus_run import run_over_corpus
from lexloom.cli.opening import open_model
from lexloom.cli.parameters import (
    COUNT,
    data_options,
    field_options,
    inputs_argument,
    json_option,
    model_argument,
    output_option,
    threshold_option,
    verbatim_option,
)
from lexloom.cli.terminal import note, write_lines
from lexloom.datasets.formats.names import format_of
from lexloom.errors import Option
from lexloom.storage.atomic import STANDARD_OUTPUT, check_output


@click.command("predict")
@model_argument
@inputs_argument
@click.option("--text", "texts", multiple=True, help="A text, in place of INPUT. May be repeated.")
@click.option("-k", type=COUNT, help="How many labels or words to give. By default 1 or 5.")
@threshold_option
@click.option("--prefix", help="Give only words that start with this.")
@click.option("--rare-words", is_flag=True, help="Allow words that few training texts hold.")
@json_option
@output_option(
    "Write the records here, with the results as new fields.", claim=False, required=False
)
@field_options
@verbatim_option
@data_options
def command(
    model_path: str,
    inputs: tuple[str, ...],
    texts: tuple[str, ...],
    k: int | None,
    threshold: float | None,
    prefix: str | None,
    rare_words: bool,
    as_json: bool,
    output: str | None,
    threads: int | None,
    reading: dict[str, Any],
    **writing: Any,
) -> None:
    """Predict labels, scores or next words.

    Each record of INPUT gets one line, in order. No INPUT, or -, is standard input. A multi-label
    model gives all the labels that it predicts, unless -k says how many.
    """
    if texts and inputs:
        raise click.UsageError("Give either INPUT or --text, not both.")
    if typed := next((name for name in inputs if " " in name and not os.path.lexists(name)), None):
        raise click.UsageError(
            f"There is no file {typed!r}. If it is a text, put --text before it."
        )
    inputs = inputs or ("-",)
    if output is not None:
        other_format = as_json and format_of(Path(output)) != "jsonl"
        clashes = {"--text": texts, "-k": k, "--prefix": prefix, "--json": other_format}
        clashes["--rare-words"] = rare_words
        if clash := next((name for name, given in clashes.items() if given), None):
            raise click.UsageError(
                f"{clash} is for printed results, and -o adds fixed fields to the records of "
                "INPUT. To keep printed results, redirect them with > in place of -o."
            )
        scoring = {"threshold": threshold, "threads": threads, **writing}
        run_over_corpus("score_corpus", model_path, inputs, output, reading, **scoring)
        return
    if stray := next(filter(writing.get, writing), None):
        raise click.UsageError(f"{Option(stray).as_flag()} is for written records, so it needs -o.")

    from lexloom.cli.prediction_lines import prediction_lines

    model = open_model(model_path, threads)
    lines_for = prediction_lines(model, k, threshold, prefix, rare_words, as_json)
    for batch in [texts] if texts else _batches(model, list(inputs), reading):
        write_lines(lines_for(batch))


def _batches(model: Any, inputs: list[str], reading: dict[str, Any]) -> Iterator[Sequence[str]]:
    from lexloom.corpus.planning import plan_reading
    from lexloom.datasets.reader import read_batches
    from lexloom.datasets.summary import describe, describe_skipped

    sources, options, findings = plan_reading(model, inputs, reading | {"interactive": True})
    check_output(STANDARD_OUTPUT, inputs)  # After `>> INPUT`, the results would be read for ever.
    if "-" in inputs and sys.stdin.isatty():
        note("Type one text on each line. Ctrl-D ends.")
    rows = 0
    for batch in read_batches(sources, options, findings):
        rows += len(batch.texts)
        yield batch.texts
    if findings.layouts or describe_skipped(findings):
        note(describe(sources, rows, Counter(), findings))
