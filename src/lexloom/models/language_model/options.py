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
    activation: str | None = option(
        str, "Of the hidden layer.", choices=("relu", "squared_relu", "sigmoid", "tanh")
    )
    tied: bool = option(bool, "Score next words with the input vectors.", True)
    memory: float | None = option(float, "Decay of the pooled earlier words; 0 is off.", high=1)
    word_classes: int | None = option(
        int,
        "Predict a class, then a word in it; 1 is a plain softmax.",
        low=1,
        high=4096,
        implied=1,
    )
    sparsity: float | None = option(
        float, "Penalty on ReLU units that fire; more scores faster.", high=1, implied=0.0
    )
    ngrams: int | None = option(
        int, "Longest run of words that is also counted; 1 is none.", low=1, high=8, implied=1
    )
