"""A classifier's part of the model file. Kernels check no bounds, so reading checks them all."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import float32

from lexloom.models.bag.network import BagNetwork, Layers
from lexloom.models.bag.tables import FullTable, SparseTable
from lexloom.models.classifier.calibration import Calibration
from lexloom.models.classifier.fitted import Fitted, fits_16_bits
from lexloom.models.feature_file import export_features, restore_features
from lexloom.nn.pooling import POOLINGS
from lexloom.options import Rule
from lexloom.storage.model_file import ModelFile
from lexloom.text.tokenizer import Tokenizer

_IN_16_BITS = ("weights", "evidence", "sparse_values", "confidence")
_SPARSE = ("sparse_values", "sparse_labels", "sparse_offsets")
_CALIBRATION = {
    "gain": Rule(float, 0, 1e30),
    "knee": Rule(float, -1e30, 1e30),
    "bend": Rule(float, -1, 1e30),
    "threshold": Rule(float, 0, 1),
    "floor": Rule(float, 0, 1),
}


def export(fitted: Fitted) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    (header, arrays), network = export_features(fitted.features), fitted.network
    shareable = fitted.shareable_phrases
    optional = {
        **{name: values for term in network.terms for name, values in _arrays(term).items()},
        "word_vectors": fitted.word_vectors,
        "confidence": fitted.confidence,
        "shareable_phrases": None if shareable is None else np.packbits(shareable),
    }
    parts = {name: values for name, values in optional.items() if values is not None}
    header |= {
        "labels": fitted.classes,
        "multi_label": fitted.multi_label,
        "indicator": fitted.indicator,
        "parts": list(parts),
        "subwords_in_vectors": fitted.subwords_in_vectors,
        **{name: getattr(fitted.calibration, name) for name in _CALIBRATION},
        "missing_squared_weight": float(network.missing_squared_weight),
    }
    arrays |= parts | {
        "weights": np.sqrt(network.squared_weights),
        "bias": network.bias,
        "prior": fitted.prior,
    }
    return header, {
        name: values.astype(np.float16) if name in _IN_16_BITS and fits_16_bits(values) else values
        for name, values in arrays.items()
    }


def _arrays(layers: Layers) -> dict[str, np.ndarray]:
    table, output = layers
    if isinstance(table, SparseTable):
        return dict(zip(_SPARSE, table[:3], strict=True))
    return {"table": table.values, "output": output} if len(output) else {"evidence": table.values}


def restore(file: ModelFile, options: Mapping[str, Any], tokenizer: Tokenizer) -> Fitted:
    header, features = file.header["model"], restore_features(file, options, tokenizer)
    classes, multi_label = header["labels"], bool(header["multi_label"])
    if (
        type(classes) is not list
        or set(map(type, classes)) not in ({str}, {int}, {bool})
        or len(set(classes)) < max(len(classes), 1 if multi_label else 2)
    ):
        raise ValueError("its labels are not two or more different ones of one type")

    parts = set(header["parts"])

    def part(name: str, *shape: int | None) -> np.ndarray | None:
        return file.array(name, float32, *shape) if name in parts else None

    units = 1 if len(classes) == 2 and not multi_label else len(classes)
    terms, shareable = [], None
    if sparse := "sparse_values" in parts:
        terms.append(Layers(_sparse(file, len(features), units)))
    elif "evidence" in parts:
        terms.append(Layers(FullTable(file.array("evidence", float32, len(features), units))))
    if {"table", "output"} & parts or not terms:
        rows = len(features.vocabulary) if sparse else len(features)
        if not len(output := file.array("output", float32, None, units)):
            raise ValueError("its output layer is empty")
        terms.append(Layers(FullTable(file.array("table", float32, rows, len(output))), output))
    if "shareable_phrases" in parts:
        bits = file.array("shareable_phrases", np.uint8, (len(features.phrases) + 7) // 8)
        shareable = np.unpackbits(bits, count=len(features.phrases)).view(np.bool_)
    missing = Rule(float, 0, 1e30).check("missing_squared_weight", header["missing_squared_weight"])
    network = BagNetwork(
        terms[0],
        file.array("bias", float32, units),
        file.array("weights", float32, len(features)) ** 2,
        float32(missing),
        POOLINGS.index(options["pooling"]),
        *terms[1:],
    )
    return Fitted(
        features,
        network,
        classes,
        multi_label,
        bool(header["indicator"]),
        Calibration(**{key: rule.check(key, header[key]) for key, rule in _CALIBRATION.items()}),
        file.array("prior", float32, len(classes)),
        part("word_vectors", len(features.vocabulary), None),
        part("confidence", features.first_subword),
        shareable,
        bool(header["subwords_in_vectors"]),
    )


def _sparse(file: ModelFile, rows: int, units: int) -> SparseTable:
    offsets = file.array("sparse_offsets", np.int64, rows + 1)
    labels = file.array("sparse_labels", np.int32, offsets[-1])
    if offsets[0] or (offsets[1:] < offsets[:-1]).any() or ((labels < 0) | (labels >= units)).any():
        raise ValueError("its sparse evidence is out of range")
    return SparseTable(file.array("sparse_values", float32, len(labels)), labels, offsets, units)
