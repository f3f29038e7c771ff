"""`lexloom similar`: a word's nearest neighbours, or the answers to an analogy."""

import click

import lexloom
from lexloom.cli.parameters import COUNT, json_option, limit_option, vectors_argument
from lexloom.cli.terminal import show_json, show_table


@click.command("similar")
@vectors_argument
@click.argument("words", metavar="WORD [WORD WORD]", nargs=-1, required=True)
@click.option("-k", type=COUNT, default=10, show_default=True, help="How many words to list.")
@limit_option
@json_option
def command(source: str, words: tuple[str, ...], k: int, limit: int | None, as_json: bool) -> None:
    """List a word's nearest neighbours, or answer an analogy.

    Three words are an analogy: `he his they` asks "he is to his as they is to what?".
    """
    if len(words) not in (1, 3):
        raise click.UsageError("Give one word, or three for an analogy, such as: he his they")
    vectors = lexloom.WordVectors.load(source, limit=limit)
    if len(words) == 1:
        nearest = vectors.most_similar(words[0], k)
    else:
        nearest = vectors.analogy(words[0], words[1], words[2], k)
    if as_json:
        show_json([{"word": word, "similarity": similarity} for word, similarity in nearest])
    else:
        show_table([(word, f"{similarity:.4f}") for word, similarity in nearest], "<>")
