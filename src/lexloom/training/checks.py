"""Refusals that every kind of model makes in training."""

from lexloom.errors import LexloomError, Option
from lexloom.limits import MAX_PARAMETERS


def check_words_left(kept: int, min_count: int) -> None:
    if not kept:
        raise LexloomError(
            f"No word occurs {min_count} times or more, so ",
            Option("min_count"),
            " leaves nothing to learn. Lower it, or add text.",
        )


def check_size(parameters: int) -> None:
    if parameters > MAX_PARAMETERS:
        raise LexloomError(
            f"The model would have {parameters:,} parameters; the limit is {MAX_PARAMETERS:,}. ",
            *("Lower ", Option("dim"), " or ", Option("max_vocab"), "."),
        )


def diverged(rate: float) -> LexloomError:
    return LexloomError(
        f"Training diverged: the learning rate {rate:g} is too large for this data. ",
        *("Lower ", Option("learning_rate"), " to a tenth or less."),
    )
