"""`lexloom filter`: keep the records of a corpus that pass a model's test."""

from typing import Any

import click

from lexloom.cli.commands.score import corpus_parameters, run_over_corpus
from lexloom.cli.parameters import PROBABILITY, Checked
from lexloom.options import Rule


@click.command("filter")
@click.option(
    "--label",
    multiple=True,
    help="Keep what a classifier gives this label. Repeat it to allow several.",
)
@click.option(
    "--min-probability",
    type=PROBABILITY,
    help="Keep where the label is at least this likely, whether or not it is the likeliest.",
)
@click.option(
    "--max-perplexity",
    type=Checked(Rule(float, low=1)),
    help="Keep what a language model gives at most this perplexity.",
)
@corpus_parameters
def command(label: tuple[str, ...], **options: Any) -> None:
    """Keep the records that have a label, or that are fluent enough.

    With a folder as the output, running the command again skips the finished shards.
    """
    run_over_corpus("filter_corpus", label=label or None, **options)
