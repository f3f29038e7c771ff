"""`lexloom map`: a labelled picture of word vectors."""

import click

from lexloom import viz
from lexloom.cli.opening import open_model_or_vectors
from lexloom.cli.parameters import COUNT, SEED, output_option, vectors_argument
from lexloom.cli.terminal import note
from lexloom.storage.atomic import check_output


@click.command("map")
@vectors_argument
@output_option("A .png, .svg or .pdf picture, or an interactive .html page.")
@click.option(
    "--words", "count", type=COUNT, help="How many: the commonest, or each label's strongest."
)
@click.option("--word", "chosen", multiple=True, help="Draw only these words. Repeat it for each.")
@click.option("--title", help="A heading above the map.")
@click.option("--seed", type=SEED, default=0, help="Another seed gives another layout.")
def command(
    source: str,
    output: str,
    count: int | None,
    chosen: tuple[str, ...],
    title: str | None,
    seed: int,
) -> None:
    """Draw a t-SNE map of words."""
    if count and chosen:
        raise click.UsageError("Give either --words N or --word, not both.")
    check_output(output, [source])
    # A classifier knows which label each word favours, and its bare vectors may not.
    viz.save_map(open_model_or_vectors(source), output, chosen or count, title=title, seed=seed)
    note(f"Wrote {output}.")
