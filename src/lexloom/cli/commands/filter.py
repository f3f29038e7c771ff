"""`lexloom filter`: keep the records of a corpus that pass a model's test."""

from typing import Any

import click

from lexloom.cli.corpus_run import corpus_parameters, run_over_corpus
from lexloom.cli.parameters import PROBABILITY, Checked
from lexloom.options import Rule

_PERPLEXITY = Checked(Rule(float, low=1))


@click.command("filter")
@click.option(
    "--label",
    multiple=True,
    help="Keep what a classifier gives this label. Repeat it to allow several.",
)
@click.option(
    "--min-probability",
    type=PROBABILITY,
    help="Keep where the label is at least this likely, whether or not it is the likeliest. "
    "Several exclusive labels add up.",
)
@click.option(
    "--max-perplexity",
    type=_PERPLEXITY,
    help="Keep what a language model gives at most this perplexity.",
)
@click.option(
    "--min-perplexity",
    type=_PERPLEXITY,
    help="Keep what has at least this perplexity, which drops boilerplate.",
)
@click.option("--min-score", type=float, metavar="X", help="Keep what a regressor gives X or more.")
@click.option("--max-score", type=float, metavar="X", help="Keep what a regressor gives X or less.")
@click.option(
    "--keep-top",
    metavar="SHARE",
    help="Keep this share of the whole input, such as 10%: where the label is likeliest, "
    "the score highest, or the text most fluent.",
)
@corpus_parameters
def command(**options: Any) -> None:
    """Keep the records that have a label, a score within limits, or that are fluent enough.

    With a folder as the output, running the command again skips the finished shards.
    """
    run_over_corpus("filter_corpus", **options)
