"""The regressor's options."""

from dataclasses import dataclass
from typing import ClassVar

from lexloom.models.bag.options import BagOptions


@dataclass(kw_only=True, eq=False, repr=False)
class TextRegressorOptions(BagOptions):
    """Train a model that gives texts a number.

    TRAIN is a table with a text column, and numbers in a column named score or rating, or in
    --label-column. Options left out are worked out from the data.
    """

    _DATA: ClassVar = {"train": "scored", "valid": "scored"}
    dim: ClassVar = 1  # type: ignore[misc]  # No option here: a feature's row is one number.
