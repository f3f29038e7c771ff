"""Which texts have known features: those in which a classifier knows more than punctuation.

A known word or subword with a letter is evidence. Numbers and emoji are the same in every
language, so they are evidence only in a text that has no letters, and numbers only to a model
that knows more of them than words.
"""

import unicodedata

import numpy as np
from numpy import uint64

from lexloom.models.bag.network import bag_of
from lexloom.runtime.kernel import kernel
from lexloom.text.features import Bags, Features

_PUNCTUATION, _NUMBER_OR_EMOJI, _ALPHABET, _SYLLABLE = range(4)
# Any string of an alphabet has a known subword by chance. So such subwords count only where this
# share of a text's features is known.
_FAMILIAR = 0.25


class KnownFeatures:
    def __init__(self, features: Features) -> None:
        spellings, subwords = features.vocabulary.spellings, features.subwords.clip(0)
        starts = spellings.starts[:-1]
        codes = np.flatnonzero(np.bincount(np.r_[spellings.characters, subwords.ravel()]))
        kinds = np.zeros(codes[-1] + 1, np.uint8)
        characters = list(map(chr, codes.tolist()))
        kinds[codes] = list(map(_kind, characters))
        words = np.maximum.reduceat(kinds[spellings.characters], starts)
        if np.sum(words >= _ALPHABET) > np.sum(words == _NUMBER_OR_EMOJI):
            kinds[codes[list(map(str.isnumeric, characters))]] = _PUNCTUATION
        self._first_subword = features.first_subword
        # A row has the highest kind among its characters. A phrase adds nothing to its words.
        self._kinds = np.concatenate(
            [
                np.maximum.reduceat(kinds[spellings.characters], starts),
                np.zeros(len(features.phrases), np.uint8),
                kinds[subwords].max(axis=1, initial=0),
            ]
        )

    def __call__(self, texts: list[str], bags: Bags) -> np.ndarray:
        best = np.empty(len(texts), np.uint8)
        _best_kinds(self._kinds, self._first_subword, bags, best)
        has_features = best >= _ALPHABET
        for text in np.flatnonzero(best == _NUMBER_OR_EMOJI).tolist():
            has_features[text] = not any(map(str.isalpha, texts[text]))
        return has_features


def _kind(character: str) -> int:
    if character.isalpha():
        return _SYLLABLE if unicodedata.east_asian_width(character) == "W" else _ALPHABET
    is_emoji = unicodedata.category(character) == "So"
    return _NUMBER_OR_EMOJI if is_emoji or character.isnumeric() else _PUNCTUATION


@kernel
def _best_kinds(kinds: np.ndarray, first_subword: int, bags: Bags, best: np.ndarray) -> None:
    for text in range(len(best)):
        bag = bag_of(bags, text)
        familiar = len(bag) >= _FAMILIAR * (len(bag) + bags.missing[text])
        best[text] = _PUNCTUATION
        for row in bag:
            kind = kinds[uint64(row)]
            if row < first_subword or familiar or kind == _SYLLABLE:
                best[text] = max(best[text], kind)
            if best[text] >= _ALPHABET:
                break
