"""`lexloom embed`: one vector for each record of a corpus."""

from typing import Any

import click

from lexloom.cli.corpus_run import corpus_parameters, run_over_corpus
from lexloom.cli.parameters import field_options


@click.command("embed")
@field_options
@corpus_parameters
def command(**options: Any) -> None:
    """Give each record a vector.

    An output that ends in .npy is a NumPy array, with a row for each record. Any other gets the
    records themselves, with the field `vector` added.
    """
    run_over_corpus("embed_corpus", **options)
