"""The classifier's options."""

from dataclasses import dataclass
from typing import Any, ClassVar

from lexloom.models.bag.options import BagOptions
from lexloom.options import PretrainedOptions, option


@dataclass(kw_only=True, eq=False, repr=False)
class TextClassifierOptions(PretrainedOptions, BagOptions):
    """Train a model that gives texts their labels.

    TRAIN is a table with text and label columns, lines such as `__label__good I loved it`, or a
    folder for each label. Options left out are worked out from the data.
    """

    _DATA: ClassVar = {"train": "labelled", "valid": "labelled", "unlabelled": "text"}

    pooling: str = option(
        str,
        "mean and sum are the textbook's, on raw counts and a random table.",
        "weighted",
        choices=("weighted", "mean", "sum"),
    )
    class_weight: Any = option(object, "balanced, or a weight for each label.")
    precision: float | None = option(
        float, "Answer only where this share of the answers is right, such as 0.95.", high=1
    )
    teacher: Any = option(
        object,
        "A sentence encoder to label the unlabelled text: a Hugging Face name, or a folder.",
        one_run=True,
    )
