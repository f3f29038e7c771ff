"""Which texts have known features: those in which a model knows more than punctuation.

A known word or subword with a letter is evidence. Numbers and emoji are the same in every
language, so they are evidence only in a text that has no letters, and numbers only to a model
that knows more of them than words.
"""

import unicodedata
from typing import NamedTuple

import numpy as np
from numpy import uint64

from lexloom.models.bag.network import bag_of
from lexloom.runtime.kernel import inline, kernel
from lexloom.text.encoding import decode
from lexloom.text.features import Bags, Features

_PUNCTUATION, _NUMBER_OR_EMOJI, _ALPHABET, _SYLLABLE = range(4)
# Any string of an alphabet has a known subword by chance. So such subwords count only where this
# share of a text's features is known.
_FAMILIAR = 0.25
_LETTERS_END = 0x40000  # Unicode has no letter past its fourth plane.


class KnownFeatures(NamedTuple):
    kinds: np.ndarray  # Of each row.
    first_subword: int
    letters: np.ndarray  # A bit for each code point.

    @classmethod
    def of(cls, features: Features) -> "KnownFeatures":
        spellings, subwords = features.vocabulary.spellings, features.subwords.clip(0)
        starts = spellings.starts[:-1]
        codes = np.flatnonzero(np.bincount(np.r_[spellings.characters, subwords.ravel()]))
        kinds = np.zeros(codes[-1] + 1, np.uint8)
        characters = list(map(chr, codes.tolist()))
        kinds[codes] = list(map(_kind, characters))
        words = np.maximum.reduceat(kinds[spellings.characters], starts)
        if np.sum(words >= _ALPHABET) > np.sum(words == _NUMBER_OR_EMOJI):
            kinds[codes[list(map(str.isnumeric, characters))]] = _PUNCTUATION
        # A row has the highest kind among its characters. A phrase adds nothing to its words.
        rows = np.concatenate(
            [
                np.maximum.reduceat(kinds[spellings.characters], starts),
                np.zeros(len(features.phrases), np.uint8),
                kinds[subwords].max(axis=1, initial=0),
            ]
        )
        letters = np.strings.isalpha(np.arange(_LETTERS_END, dtype=np.uint32).view("U1"))
        return cls(rows, features.first_subword, np.packbits(letters, bitorder="little"))


def _kind(character: str) -> int:
    if character.isalpha():
        return _SYLLABLE if unicodedata.east_asian_width(character) == "W" else _ALPHABET
    is_emoji = unicodedata.category(character) == "So"
    return _NUMBER_OR_EMOJI if is_emoji or character.isnumeric() else _PUNCTUATION


@inline
def _has_letter(letters: np.ndarray, data: np.ndarray, position: int, stop: int) -> bool:
    while position < stop:
        code, position = decode(data, position)
        if code < _LETTERS_END and letters[code >> 3] >> (code & 7) & 1:
            return True
    return False


@kernel
def mark_known(
    known: KnownFeatures, bags: Bags, data: np.ndarray, bounds: np.ndarray, out: np.ndarray
) -> None:
    """Whether each text has known features. `bags` were read from `data`."""
    for text in range(len(out)):
        bag, best = bag_of(bags, text), _PUNCTUATION
        familiar = len(bag) >= _FAMILIAR * (len(bag) + bags.missing[text])
        for row in bag:
            kind = known.kinds[uint64(row)]
            if row < known.first_subword or familiar or kind == _SYLLABLE:
                best = max(best, kind)
            if best >= _ALPHABET:
                break
        out[text] = best >= _ALPHABET
        if best == _NUMBER_OR_EMOJI:
            out[text] = not _has_letter(known.letters, data, bounds[text], bounds[text + 1])
