"""The table that gives the tokenizer each character's kind, and the character that it reads as."""

import functools
from pathlib import Path

import numpy as np

from lexloom.text.folding import DOT_ABOVE, GREEK_ACCENTS, SELECTORS, letter_folds

# LETTERs run together, and a SINGLE (Han, Thai, punctuation) stands alone. The kinds from MARK on
# depend on their neighbours. characters.txt has those up to ANGLE, which are all of version 1.
SPACE, LETTER, SINGLE, MARK, IGNORED, APOSTROPHE, POINT, ANGLE = range(8)
JOINER = 8  # A zero-width joiner or a virama: the next character joins its token.
MODIFIER = 9  # Makes an emoji of a symbol or a digit. Anywhere else it is invisible.
FLAG = 10  # A regional indicator: half of a flag emoji.
ACCENT = 11  # A mark that some capitals drop.
# The last two are letters.
YIWN = 12  # Armenian ւ, which reads as վ after ե.
LIGATURE = 13  # Folds to several letters. Its entry is their offset in the table.

KIND_SHIFT = 24
CODE_MASK = (1 << KIND_SHIFT) - 1
LONGEST_LIGATURE = 3
_CODES = 0x110000

# What version 2 changes so that a grapheme cluster is never split: (first, last, kind).
_CLUSTER_KINDS = [
    (0x200D, 0x200D, JOINER),
    # Myanmar, Khmer and Tai Tham stack one consonant under another.
    *((code, code, JOINER) for code in (0x1039, 0x17D2, 0x1A60)),
    (0xFE0E, 0xFE0F, MODIFIER),
    (0x20E3, 0x20E3, MODIFIER),  # The keycap.
    (0xE0020, 0xE007F, MODIFIER),  # Tags, which spell a region's flag.
    (0x1F1E6, 0x1F1FF, FLAG),
    (0x2139, 0x2139, SINGLE),  # The one emoji that Unicode counts as a letter.
    # The Thai and Lao vowel am, and the voicing of half-width kana.
    *((code, code, MARK) for code in (0xE33, 0xEB3, 0xFF9E, 0xFF9F)),
    # Visible signs that span the digits or letters after them.
    (0x600, 0x605, LETTER),
    *((code, code, LETTER) for code in (0x6DD, 0x70F, 0x890, 0x891, 0x8E2, 0x110BD, 0x110CD)),
]


@functools.cache
def character_table(name: str, lowercase: bool, version: int, folded: bool) -> np.ndarray:
    """For each code point, `kind << KIND_SHIFT | normalised code point`."""
    first, kind, to_plain, to_lower = _runs()
    if name == "whitespace":
        kind = np.where((kind == SPACE) | (kind == IGNORED) & (first == 0xD800), kind, LETTER)
        to_plain = 0 * to_plain
    change = (kind << KIND_SHIFT) + to_plain + lowercase * to_lower
    table = np.repeat(change.astype(np.int32), np.diff(first, append=_CODES))
    table += np.arange(len(table), dtype=np.int32)
    if version == 1:
        return table
    if name == "unicode":
        for start, last, new_kind in _CLUSTER_KINDS:
            table[start : last + 1] = new_kind << KIND_SHIFT | np.arange(start, last + 1)
        if folded:
            table[list(map(ord, SELECTORS))] = MODIFIER << KIND_SHIFT
    return _with_folds(table, folded) if lowercase else table


@functools.cache
def _runs() -> np.ndarray:
    return np.loadtxt(Path(__file__).with_name("characters.txt"), np.int32).T


def _with_folds(table: np.ndarray, folded: bool) -> np.ndarray:
    # Cherokee is written in its capitals, and folds to them, so that is also how it is spelled.
    folds = {old: new for old, new in letter_folds().items() if folded or new.isupper()}
    entries, listed = {}, list[int]()
    for letter, letters in folds.items():
        if len(letters) == 1:
            entries[letter] = table[ord(letter)] & ~CODE_MASK | ord(letters)
        else:
            entries[letter] = LIGATURE << KIND_SHIFT | _CODES + len(listed)
            listed += map(ord, letters.ljust(LONGEST_LIGATURE, "\0"))
    if folded:
        entries |= {mark: ACCENT << KIND_SHIFT | ord(mark) for mark in GREEK_ACCENTS + DOT_ABOVE}
        entries["ւ"] = YIWN << KIND_SHIFT | ord("ւ")
    # A capital takes the new entry of its lower case. No letter past these code points folds.
    replacements, basic = np.zeros(2**16, np.int32), table[: 2**16]
    replacements[list(map(ord, entries))] = list(entries.values())
    new = replacements[basic & CODE_MASK]
    basic[new > 0] = new[new > 0]
    return np.append(table, np.array(listed, np.int32))
