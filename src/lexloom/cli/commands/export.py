"""`lexloom export`: word vectors in the formats of other tools."""

from pathlib import Path

import click

from lexloom.cli.opening import open_vectors
from lexloom.cli.parameters import limit_option, output_option, vectors_argument
from lexloom.cli.terminal import note
from lexloom.errors import LexloomError
from lexloom.storage.atomic import check_output


@click.command("export")
@vectors_argument
@output_option("The file to write, or a folder for the projector.")
@click.option(
    "--format",
    metavar="FORMAT",
    help="word2vec, word2vec-binary, glove, or projector for TensorBoard. "
    "By default, as the name says: .txt or .vec, .bin, or .glove.",
)
@limit_option
def command(source: str, output: str, format: str | None, limit: int | None) -> None:
    """Write word vectors for other tools.

    A name that ends in .gz, .bz2, .xz or .zst is compressed.
    """
    from lexloom.storage.loading import is_model_file
    from lexloom.vectors.names import format_for

    if format != "projector":
        check_output(output, [source])
    elif Path(output).is_dir():
        check_output(Path(output, "vectors.tsv"), [source])
    if is_model_file(output):
        raise LexloomError(f"{output} is a model, and the vectors would replace it.")
    format = format or format_for(output)
    vectors = open_vectors(source, limit)
    vectors.save(output, format)
    note(
        f"Wrote {output} as {format}: {len(vectors):,} words, with vectors of width {vectors.dim}."
    )
