"""Finds text that a low perplexity would wrongly pass as fluent."""

import functools
import re
from collections.abc import Sequence

import numpy as np
from numpy import uint64

from lexloom.models.language_model.lexicon import EncodedTexts, Lines
from lexloom.models.language_model.windows import NO_WORD
from lexloom.runtime.kernel import kernel
from lexloom.text.index import extend_key

_SLOT_BITS = 14  # The table of recent pairs of tokens fits in the L2 cache.
_ONLY_MARKUP = re.compile(r"(?:</?[A-Za-z][^<>]*+>|&#?\w++;|[\W\d_])*+")
_MOST_SYMBOLS = 0.8  # Of a text's tokens. "Wow!!!" stays under it.


@functools.cache
def _begins_a_word() -> np.ndarray:
    """For each code point, whether it is a letter or a digit."""
    return np.char.isalnum(np.arange(0x110000, dtype=np.uint32).view("U1"))


def find_flaws(texts: Sequence[str], lines: Lines, encoded: EncodedTexts) -> dict[str, np.ndarray]:
    """Which texts have each flaw. A text is under the first that applies."""
    lettered = np.fromiter((any(map(str.isalpha, text)) for text in texts), np.bool_, len(texts))
    offsets = lines.offsets[lines.firsts]
    sizes, copied = np.diff(offsets), np.zeros(len(texts), np.int64)
    _count_copies(lines.tokens.keys, offsets, np.zeros(1 << _SLOT_BITS, np.int64), copied)
    characters, starts, keys = lines.tokens
    words = np.r_[0, _begins_a_word()[characters[starts[: len(keys)] + 1]].cumsum()]
    markup = np.fromiter(map(bool, map(_ONLY_MARKUP.fullmatch, texts)), np.bool_, len(texts))
    flaws = {
        "no letters": ~lettered,
        "repetition": 2 * copied > sizes,
        "symbols or markup": markup | (sizes - np.diff(words[offsets]) > _MOST_SYMBOLS * sizes),
        # A model of ready-made windows has no unknown word, so its perplexity passes over them.
        "unknown words": 2 * encoded.sums(encoded.windows.targets == NO_WORD) > sizes,
    }
    flawless = np.ones(len(texts), np.bool_)
    for found in flaws.values():
        found &= flawless
        flawless &= ~found
    return flaws


@kernel
def _count_copies(
    keys: np.ndarray, offsets: np.ndarray, last_seen: np.ndarray, copied: np.ndarray
) -> None:
    """Count each text's tokens that lie in a run which repeats an earlier one.

    Any language repeats short phrases, the more so the further back one looks. So a run of n
    tokens counts only if its original is at most 4**n tokens back.
    """
    for text in range(len(copied)):
        start = counted = offsets[text]
        distance = run = 0
        for at in range(start + 1, offsets[text + 1]):
            slot = extend_key(extend_key(uint64(0), keys[at - 1]), keys[at]) >> uint64(
                64 - _SLOT_BITS
            )
            earlier, last_seen[slot] = last_seen[slot], at
            if run and keys[at] == keys[at - distance]:
                run += 1
            elif (
                earlier > start and keys[earlier] == keys[at] and keys[earlier - 1] == keys[at - 1]
            ):
                distance, run = at - earlier, 2
            else:
                run = 0
            if run and distance <= 1 << min(2 * run, 62):
                copied[text] += at + 1 - max(at + 1 - run, counted)
                counted = at + 1
