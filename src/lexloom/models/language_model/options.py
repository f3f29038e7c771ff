"""The language model's options."""

from dataclasses import dataclass
from typing import ClassVar

from lexloom.options import GradientOptions, PretrainedOptions, TrainingOptions, option


@dataclass(kw_only=True, eq=False, repr=False)
class LanguageModelOptions(PretrainedOptions, GradientOptions, TrainingOptions):
    """Train a model that predicts each next word.

    TRAIN is text with one sequence a line, a table's text column, or ready-made windows in a
    file that ends in _inputs.npy. Options left out are worked out from the data.
    """

    _DATA: ClassVar = {"train": "text", "valid": "text"}

    context: int | None = option(int, "Words whose vectors are concatenated.", low=1, high=256)
    hidden: int | None = option(int, "Units in the hidden layer.", low=1, high=2**16)
    activation: str = option(
        str, "Of the hidden layer.", "relu", choices=("relu", "sigmoid", "tanh")
    )
    tied: bool = option(bool, "Score next words with the input vectors.", True)
    memory: float | None = option(float, "Decay of the pooled earlier words; 0 is off.", high=1)
