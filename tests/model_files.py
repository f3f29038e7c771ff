"""Looks into model files, and forges ones whose checksum is right."""

import hashlib
import json
import tempfile
from pathlib import Path

import numpy as np
import safetensors.numpy

from lexloom.storage.model_file import read_model


def saved_bytes(model, **options):
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.lexloom"), **options)
        return Path(folder, "model.lexloom").read_bytes()


def take_apart(content):
    """The header, and the arrays as they are stored."""
    table = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return json.loads(table["__metadata__"]["lexloom"]), safetensors.numpy.load(content)


def put_together(header, arrays):
    blank = "0" * 64
    text = json.dumps({**header, "sha256": blank}, separators=(",", ":"))
    arrays = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
    before, after = safetensors.numpy.save(arrays, {"lexloom": text}).split(blank.encode(), 1)
    return before + hashlib.sha256(before + after).hexdigest().encode() + after


def classes_of(model):
    """A language model's class for each word."""
    with read_model(saved_bytes(model)) as file:
        return file.array("word_classes", np.int32, None)


def layers_of(model):
    """The model's real-valued arrays that are not empty, in float64."""
    arrays = take_apart(saved_bytes(model))[1]
    return {
        name: values.astype(float)
        for name, values in arrays.items()
        if values.dtype.kind == "f" and values.size
    }
