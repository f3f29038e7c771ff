"""A classifier's part of the model file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import float32

from lexloom.models.bag.saving import export_bag, restore_bag
from lexloom.models.classifier.calibration import Calibration
from lexloom.models.classifier.fitted import Fitted
from lexloom.models.labelling.thresholds import UNREACHABLE
from lexloom.options import Rule
from lexloom.storage.model_file import ModelFile
from lexloom.text.tokenizer import Tokenizer

_CALIBRATION = {
    "gain": Rule(float, 0, 1e30),
    "knee": Rule(float, -1e30, 1e30),
    "bend": Rule(float, -1, 1e30),
    "threshold": Rule(float, 0, UNREACHABLE),
    "floor": Rule(float, 0, UNREACHABLE),
}


def export(fitted: Fitted) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    header, arrays = export_bag(fitted, word_vectors=fitted.word_vectors)
    header |= {
        "labels": fitted.classes,
        "multi_label": fitted.multi_label,
        "indicator": fitted.indicator,
        "subwords_in_vectors": fitted.subwords_in_vectors,
        **{name: getattr(fitted.calibration, name) for name in _CALIBRATION},
    }
    return header, arrays | {"prior": fitted.prior}


def restore(file: ModelFile, options: Mapping[str, Any], tokenizer: Tokenizer) -> Fitted:
    header = file.header["model"]
    classes, multi_label = header["labels"], bool(header["multi_label"])
    if (
        type(classes) is not list
        or set(map(type, classes)) not in ({str}, {int}, {bool})
        or len(set(classes)) < max(len(classes), 1 if multi_label else 2)
    ):
        raise ValueError("its labels are not two or more different ones of one type")

    units = 1 if len(classes) == 2 and not multi_label else len(classes)
    bag, word_vectors = restore_bag(file, options, tokenizer, units), None
    if "word_vectors" in header["parts"]:
        word_vectors = file.array("word_vectors", float32, len(bag[0].vocabulary), None)
    return Fitted(
        *bag,
        classes,
        multi_label,
        bool(header["indicator"]),
        Calibration(**{key: rule.check(key, header[key]) for key, rule in _CALIBRATION.items()}),
        file.array("prior", float32, len(classes)),
        word_vectors,
        bool(header["subwords_in_vectors"]),
    )
