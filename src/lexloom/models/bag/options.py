"""The options that choose a bag's features."""

from dataclasses import dataclass

from lexloom.options import GradientOptions, TrainingOptions, option


@dataclass(kw_only=True, eq=False, repr=False)
class BagOptions(GradientOptions, TrainingOptions):
    ngrams: int | None = option(int, "Longest run of words that is a feature.", low=1, high=8)
    subwords: bool | None = option(bool, "Use character n-grams.")
    max_tokens: int | None = option(int, "Read only the start of each text.", low=1, high=2**40)
