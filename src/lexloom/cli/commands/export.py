"""`lexloom export`: a model as WebAssembly, or word vectors in the formats of other tools."""

from pathlib import Path

import click

import lexloom
from lexloom.cli.opening import open_model
from lexloom.cli.parameters import limit_option, output_option, vectors_argument
from lexloom.cli.terminal import note
from lexloom.errors import LexloomError
from lexloom.models.protocols import Exportable, require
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
    """Write a model as WebAssembly, or its word vectors for other tools.

    A name that ends in .mjs gets the whole model as a JavaScript module, and .wasm as a module for
    any other host. Other names get word vectors, compressed if they end in .gz, .bz2, .xz or .zst.
    """
    from lexloom.storage.loading import is_model_file
    from lexloom.vectors.names import format_for

    if format != "projector":
        check_output(output, [source])
    elif Path(output).is_dir():
        check_output(Path(output, "vectors.tsv"), [source])
    if is_model_file(output):
        raise LexloomError(f"{output} is a model, and the export would replace it.")
    if Path(output).suffix.lower() in (".mjs", ".wasm"):
        if format or limit:
            raise LexloomError(f"--format and --limit are for word vectors, not for {output}.")
        model = require(open_model(source), Exportable, "WebAssembly", source)
        note("Compiling the model to WebAssembly.")
        model.export(output)
        note(f"Wrote {output}: {Path(output).stat().st_size:,} bytes, with the whole model.")
        return
    format = format or format_for(output)
    vectors = lexloom.WordVectors.load(source, limit=limit)
    vectors.save(output, format)
    note(
        f"Wrote {output} as {format}: {len(vectors):,} words, with vectors of width {vectors.dim}."
    )
