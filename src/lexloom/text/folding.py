"""Case folding: merges lower-case spellings that have the same capitals, such as ß and ss.

A word is looked up by its folded form, and shown as its texts spell it.
"""

import functools
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

# Greek capitals are written without these. The dot is what `str.lower` leaves of a Turkish İ.
GREEK_ACCENTS = "\u0300\u0301\u0304\u0306\u0308\u0313\u0314\u0342"
DOT_ABOVE = "\u0307"
# Variation selectors, which choose between a symbol's text and emoji forms.
SELECTORS = "\ufe0e\ufe0f"

# Every letter that folds lies in one of these ranges. Unicode's case folding is stable.
_RANGES = [(0xB5, 0x1F0), (0x345, 0x3F5), (0x587, 0x587), (0x13F8, 0x13FD), (0x1C80, 0x1C88)]
_RANGES += [(0x1E96, 0x1FFC), (0xAB70, 0xABBF), (0xFB00, 0xFB17)]
_FINAL_SIGMA = re.compile(r"(?<=[^\W\d])σ$")


@functools.cache
def letter_folds() -> dict[str, str]:
    """Each lower-case letter that folds, and the one to three characters that it folds to."""
    folds = {}
    for first, last in _RANGES:
        for letter in filter(str.islower, map(chr, range(first, last + 1))):
            folded = letter.upper().casefold()
            if "α" <= (parts := unicodedata.normalize("NFD", folded))[0] <= "ω":
                folded = "".join(part for part in parts if part not in GREEK_ACCENTS)
            if folded != letter:
                folds[letter] = folded
    return folds | {"և": "եվ"}  # In capitals, Armenian writes it as ԵՎ or as ԵՒ.


def fold_case(text: str) -> str:
    """For text that is in lower case already."""
    if text.isascii():
        return text
    text = text.translate(_translation()).replace("եւ", "եվ")
    return re.sub(f"(?<=[α-ω])[{GREEK_ACCENTS}]+|(?<=i){DOT_ABOVE}+", "", text)


def without_selectors(text: str) -> str:
    return text.replace(SELECTORS[0], "").replace(SELECTORS[1], "")


def fold_word(word: str) -> str:
    """A key that is equal for all spellings of a word, whichever tokenizer made it."""
    return fold_case(without_selectors(word).lower().replace("’", "'"))


def foldable(words: Sequence[str]) -> list[int]:
    """The indices of the words that may have other spellings. Most languages have few."""
    return [] if all(map(str.isascii, words)) else foldable_among(*code_points(words))


def foldable_among(characters: np.ndarray, starts: np.ndarray) -> list[int]:
    """The same for words as `code_points` gives them."""
    if characters[: starts[-1]].max(initial=0) < _RANGES[0][0]:
        return []
    places = np.flatnonzero(_may_fold().take(characters[: starts[-1]], mode="clip"))
    return np.unique(starts.searchsorted(places) - 1).tolist()


def code_points(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The words as " one two ", and the index of each space."""
    spelled = f" {' '.join(words)} ".encode("utf-32-le", "surrogatepass")
    starts = np.zeros(len(words) + 1, np.int64)
    (np.fromiter(map(len, words), np.int64, len(words)) + 1).cumsum(out=starts[1:])
    return np.frombuffer(spelled, np.int32).copy(), starts


def with_final_sigma(word: str) -> str:
    """A word that was only ever seen in capitals, as Greek writes it in lower case."""
    return _FINAL_SIGMA.sub("ς", word) if word.endswith("σ") else word


@functools.cache
def _translation() -> dict[int, str]:
    return str.maketrans(letter_folds())


@functools.cache
def _may_fold() -> np.ndarray:
    """A flag for each of the first 65,536 code points, past which nothing folds."""
    characters = "".join(letter_folds()) + GREEK_ACCENTS + DOT_ABOVE + SELECTORS + "ւσ"
    flags = np.zeros(2**16, bool)
    flags[list(map(ord, characters))] = True
    return flags
