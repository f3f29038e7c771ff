"""What a bag of features keeps of its training."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lexloom.models.bag.examples import Examples
from lexloom.models.bag.known_features import KnownFeatures, mark_known
from lexloom.models.bag.network import BagNetwork
from lexloom.nn.pooling import folded
from lexloom.text import privacy
from lexloom.text.encoding import encode_all
from lexloom.text.features import Bags, Features


@dataclass(frozen=True, eq=False)
class FittedBag:
    """Each word's row has its subwords folded in, so a known word costs one look-up."""

    features: Features
    network: BagNetwork
    confidence: np.ndarray | None  # In each word's and phrase's row. No prediction uses it.
    shareable_phrases: np.ndarray | None  # Whether enough texts hold each for a list to show it.

    @cached_property
    def known(self) -> KnownFeatures:
        return KnownFeatures.of(self.features)

    def read(self, texts: list[str]) -> tuple[Bags, np.ndarray]:
        """The texts' bags, and whether each has known features."""
        data, bounds = encode_all(texts)
        bags, known = self.features.of_bytes(data, bounds), np.empty(len(texts), bool)
        mark_known(self.known, bags, data, bounds, known)
        return bags, known

    def describe(self) -> dict[str, Any]:
        layers = [part for table, output in self.network.terms for part in (table.values, output)]
        return {
            "parameters": sum(layer.size for layer in layers) + self.network.bias.size,
            "vocabulary_size": len(self.features.vocabulary),
            "features": len(self.features),
        }


def shareable_phrases(features: Features, examples: Examples, texts: np.ndarray) -> np.ndarray:
    """`texts` has how many hold each feature."""
    common = texts[: features.first_subword] >= privacy.FEWEST_TEXTS
    return privacy.shareable(*examples.bags[:2], len(common), common)[len(features.vocabulary) :]


def with_subwords_folded(network: BagNetwork, rows: np.ndarray, offsets: np.ndarray) -> BagNetwork:
    """What is saved in 16 bits is rounded too, so that a loaded model predicts the same."""
    layers = network.layers._replace(table=network.layers.table.folded(rows, offsets))
    if not len(layers.output):
        rounded(layers.table.values)
    weights = rounded(np.sqrt(folded(network.squared_weights[:, None], rows, offsets)[:, 0]))
    return network._replace(layers=layers, squared_weights=weights**2)


def fits_16_bits(values: np.ndarray) -> bool:
    return bool(max(values.max(initial=0), -values.min(initial=0)) < np.finfo(np.float16).max)


def rounded(values: np.ndarray) -> np.ndarray:
    """To the nearest float16, in place. NumPy's own conversion takes ten times as long."""
    if fits_16_bits(values):
        for block in np.array_split(values, values.size // 2**15 + 1):
            # A number of 2¹³ times a value's power of two pushes 13 bits out of their sum.
            powers = (block.view(np.int32) & 0x7F800000).view(np.float32)
            shift = np.maximum(powers, np.finfo(np.float16).smallest_normal) * (1.5 * 2**13)
            block += shift
            block -= shift
    return values
