"""The part of a model file that says which words, phrases and subwords have a row."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lexloom.options import Rule
from lexloom.storage.model_file import ModelFile, strings_array
from lexloom.text.features import Features
from lexloom.text.tokenizer import Tokenizer

_LONGEST_NGRAM = 8


def export_features(features: Features) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    return {"shortest_subword": features.shortest_subword}, {
        "words": strings_array(features.vocabulary.words),
        "phrases": features.phrases.T,
        "subwords": features.subwords.T,
    }


def restore_features(file: ModelFile, options: Mapping[str, Any], tokenizer: Tokenizer) -> Features:
    words = file.strings("words")
    phrases, subwords = (
        file.array(name, np.int32, None, None).T for name in ("phrases", "subwords")
    )
    for symbols, limit in (phrases, len(words)), (subwords, 0x110000):
        too_long = not bool(len(symbols)) <= symbols.shape[1] <= _LONGEST_NGRAM
        if not words or too_long or ((symbols < -1) | (symbols >= limit)).any():
            raise ValueError("its n-grams are out of range")
    shortest = file.header["model"]["shortest_subword"]
    shortest = Rule(int, 1, _LONGEST_NGRAM).check("shortest_subword", shortest)
    return Features(tokenizer, words, phrases, subwords, shortest, options)
