"""The embedder's options."""

from dataclasses import dataclass

from lexloom.options import PretrainedOptions, TrainingOptions, option


@dataclass(kw_only=True, eq=False, repr=False)
class TextEmbedderOptions(PretrainedOptions, TrainingOptions):
    """Learn word vectors from text that needs no labels.

    TRAIN is text with a sentence, paragraph or document on each line, or a table's text column.
    Options left out are worked out from the data.
    """

    window: int | None = option(int, "Words on each side that are neighbours.", low=1, high=100)
    subwords: bool | None = option(bool, "Give unseen words a vector from character n-grams.")
    phrases: bool | None = option(
        bool, "Give set phrases vectors too. On for text without spaces.", implied=False
    )
