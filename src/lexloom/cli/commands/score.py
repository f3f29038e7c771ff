"""`lexloom score`: add a model's prediction to each record of a corpus."""

from typing import Any

import click

from lexloom.cli.corpus_run import corpus_parameters, run_over_corpus
from lexloom.cli.parameters import field_options, threshold_option


@click.command("score")
@click.option(
    "--label", multiple=True, help="Also add this label's probability. Repeat it to add up several."
)
@threshold_option
@field_options
@corpus_parameters
def command(**options: Any) -> None:
    """Add a label and its probability, a predicted score or a perplexity, to each record.

    With a folder as the output, running the command again skips the finished shards.
    """
    run_over_corpus("score_corpus", **options)
