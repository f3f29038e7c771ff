"""A bag's part of the model file. Kernels check no bounds, so reading checks them all."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import float32

from lexloom.models.bag.fitted import FittedBag, fits_16_bits
from lexloom.models.bag.network import BagNetwork, Layers
from lexloom.models.bag.tables import FullTable, SparseTable
from lexloom.models.feature_file import export_features, restore_features
from lexloom.nn.pooling import POOLINGS
from lexloom.options import Rule
from lexloom.storage.model_file import ModelFile
from lexloom.text.features import Features
from lexloom.text.tokenizer import Tokenizer

_IN_16_BITS = ("weights", "evidence", "sparse_values", "confidence")
_SPARSE = ("sparse_values", "sparse_labels", "sparse_offsets")


def export_bag(fitted: FittedBag, **more: Any) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """`more` has further optional arrays."""
    (header, arrays), network = export_features(fitted.features), fitted.network
    shareable = fitted.shareable_phrases
    optional = {
        **{name: values for term in network.terms for name, values in _arrays(term).items()},
        **more,
        "confidence": fitted.confidence,
        "shareable_phrases": None if shareable is None else np.packbits(shareable),
    }
    parts = {name: values for name, values in optional.items() if values is not None}
    header |= {"parts": [*parts], "missing_squared_weight": float(network.missing_squared_weight)}
    arrays |= parts | {"weights": np.sqrt(network.squared_weights), "bias": network.bias}
    return header, {
        name: values.astype(np.float16) if name in _IN_16_BITS and fits_16_bits(values) else values
        for name, values in arrays.items()
    }


def _arrays(layers: Layers) -> dict[str, np.ndarray]:
    table, output = layers
    if isinstance(table, SparseTable):
        return dict(zip(_SPARSE, table[:3], strict=True))
    return {"table": table.values, "output": output} if len(output) else {"evidence": table.values}


def restore_bag(
    file: ModelFile, options: Mapping[str, Any], tokenizer: Tokenizer, units: int
) -> tuple[Features, BagNetwork, np.ndarray | None, np.ndarray | None]:
    """The fields of a `FittedBag`."""
    options = {"pooling": "weighted", **options}
    header, features = file.header["model"], restore_features(file, options, tokenizer)
    parts = set(header["parts"])
    terms, confidence, shareable = [], None, None
    if sparse := "sparse_values" in parts:
        terms.append(Layers(_sparse(file, len(features), units)))
    elif "evidence" in parts:
        terms.append(Layers(FullTable(file.array("evidence", float32, len(features), units))))
    if {"table", "output"} & parts or not terms:
        rows = len(features.vocabulary) if sparse else len(features)
        if not len(output := file.array("output", float32, None, units)):
            raise ValueError("its output layer is empty")
        terms.append(Layers(FullTable(file.array("table", float32, rows, len(output))), output))
    if "confidence" in parts:
        confidence = file.array("confidence", float32, features.first_subword)
    if "shareable_phrases" in parts:
        shareable = file.bits("shareable_phrases", len(features.phrases))
    missing = Rule(float, 0, 1e30).check("missing_squared_weight", header["missing_squared_weight"])
    network = BagNetwork(
        terms[0],
        file.array("bias", float32, units),
        file.array("weights", float32, len(features)) ** 2,
        float32(missing),
        POOLINGS.index(options["pooling"]),
        *terms[1:],
    )
    return features, network, confidence, shareable


def _sparse(file: ModelFile, rows: int, units: int) -> SparseTable:
    offsets = file.array("sparse_offsets", np.int64, rows + 1)
    labels = file.array("sparse_labels", np.int32, offsets[-1])
    if offsets[0] or (offsets[1:] < offsets[:-1]).any() or ((labels < 0) | (labels >= units)).any():
        raise ValueError("its sparse evidence is out of range")
    return SparseTable(file.array("sparse_values", float32, len(labels)), labels, offsets, units)
