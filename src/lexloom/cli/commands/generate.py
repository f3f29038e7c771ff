"""`lexloom generate`: text drawn from a language model."""

from typing import Any

import click

from lexloom.cli.opening import open_model
from lexloom.cli.parameters import COUNT, PROBABILITY, SEED, Checked, model_argument
from lexloom.cli.terminal import show
from lexloom.models.protocols import WordPredictor, require
from lexloom.options import Rule


@click.command("generate", context_settings={"show_default": True})
@model_argument
@click.option("--text", metavar="PROMPT", default="", help="The start of each line.")
@click.option("-n", "--count", type=COUNT, default=1, help="How many lines to write.")
@click.option("--max-words", type=COUNT, default=20, help="Add at most this many words.")
@click.option(
    "--temperature",
    type=Checked(Rule(float)),
    default=0.8,
    help="Higher is bolder; 0 always takes the likeliest word.",
)
@click.option("--top-k", type=COUNT, help="Draw from only this many of the likeliest words.")
@click.option("--top-p", type=PROBABILITY, help="Draw from the fewest words that add up to this.")
@click.option("--seed", type=SEED, help="Makes the output repeatable.")
@click.option("--rare-words", is_flag=True, help="Allow words that few training texts hold.")
def command(model_path: str, text: str, count: int, seed: int | None, **sampling: Any) -> None:
    """Continue a prompt with a language model."""
    model = require(open_model(model_path), WordPredictor, "generate", model_path)
    for line in range(count):
        show(model.generate(text, seed=None if seed is None else seed + line, **sampling))
