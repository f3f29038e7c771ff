"""Splits text into tokens, the same way on every Python: see docs/model-file.md for the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import uint64

from lexloom.runtime.kernel import as_int64, inline, kernel, subroutine
from lexloom.text.characters import (
    ACCENT,
    ANGLE,
    APOSTROPHE,
    CODE_MASK,
    FLAG,
    IGNORED,
    JOINER,
    KIND_SHIFT,
    LETTER,
    LIGATURE,
    LONGEST_LIGATURE,
    MARK,
    MODIFIER,
    POINT,
    SINGLE,
    SPACE,
    YIWN,
    character_table,
)
from lexloom.text.encoding import decode, encode_all
from lexloom.text.folding import (
    code_points,
    fold_case,
    foldable,
    foldable_among,
    without_selectors,
)
from lexloom.text.index import EMPTY_KEY, extend_key, sequence_keys, shorten_key
from lexloom.text.joining import close_up
from lexloom.text.ragged import pick

# The version of the splitting rules. A saved model keeps the version that it was trained with.
TOKENIZER_VERSION = 2

GAP = ord(" ")
_ZERO_WIDTH_JOINER, _KEYCAP, _DOT_ABOVE = 0x200D, 0x20E3, 0x307
_I, _ALPHA, _OMEGA, _ECH, _VEW = map(ord, "iαωեվ")
_UNKNOWN = np.frombuffer(b"<unk>", np.uint8)
# A mask that is all ones where a token begins, by the previous kind (rows; the last is MARK) and
# this one (columns). LLVM would turn arithmetic back into branches, but not a look-up table.
_BEGINS = np.array([[0, -1, -1, 0], [0, 0, -1, 0], [0, -1, -1, 0], [0, 0, 0, 0]], np.int64).ravel()
# Three rows: that mask, a mask for characters that are kept, and a new token's initial key.
# As one table they need one register.
_TRANSITIONS = np.stack([_BEGINS, np.tile(_BEGINS[:4], 4), _BEGINS & np.int64(EMPTY_KEY)])


class Tokens(NamedTuple):
    """Spellings as " one two ": token i is `characters[starts[i] + 1 : starts[i + 1]]`."""

    characters: np.ndarray
    starts: np.ndarray
    keys: np.ndarray

    @classmethod
    def room_for(cls, size: int) -> "Tokens":
        """Buffers for the tokens of `size` bytes.

        malloc reuses one large block on the next call, but would return three to the system.
        """
        characters, starts, keys = np.empty((3, size + 2), np.int64)
        starts[0] = 0
        return cls(characters.view(np.int32), starts, keys.view(uint64))

    @classmethod
    def of_words(cls, words: Sequence[str]) -> "Tokens":
        characters, starts = code_points(words)
        keys = np.empty(len(words), uint64)
        sequence_keys(characters, starts[:-1] + 1, starts[1:], keys)
        return cls(characters, starts, keys)

    def words(self) -> list[str]:
        spelled = self.characters[1 : self.starts[len(self.keys)]].tobytes().decode("utf-32-le")
        return spelled.split(" ") if spelled else []

    def foldable(self) -> list[int]:
        return foldable_among(self.characters, self.starts[: len(self.keys) + 1])

    def take(self, chosen: np.ndarray) -> "Tokens":
        characters, starts = pick(self.characters, self.starts, chosen)
        return Tokens(np.append(characters, np.int32(GAP)), starts, self.keys[chosen])


@dataclass(frozen=True)
class Tokenizer:
    name: str
    lowercase: bool
    version: int = TOKENIZER_VERSION

    @property
    def table(self) -> np.ndarray:
        return character_table(self.name, self.lowercase, self.version, True)

    @property
    def folds_case(self) -> bool:
        return self.lowercase and self.version > 1

    def split_all(self, texts: Sequence[str], folded: bool = True) -> tuple[Tokens, np.ndarray]:
        """The tokens of all texts, and the offsets at which each text's tokens begin.

        Words are looked up in their folded form. Folding changes only spellings, never the split.
        """
        data, bounds = encode_all(texts)
        tokens, offsets = Tokens.room_for(len(data)), np.zeros(len(bounds), np.int64)
        table = character_table(self.name, self.lowercase, self.version, folded)
        _split_all(data, bounds, table, tokens, offsets)
        return tokens._replace(keys=tokens.keys[: offsets[-1]]), offsets

    def split(self, text: str) -> list[str]:
        """The tokens before folding."""
        return self.split_all([text], folded=False)[0].words()

    def fold(self, words: Sequence[str], places: list[int] | None = None) -> list[str]:
        """Ready-made tokens in the form that `split_all` gives. `places` are the foldable ones."""
        words = list(words)
        for at in (places or foldable(words)) if self.version > 1 else ():
            word = without_selectors(words[at]) if self.name == "unicode" else words[at]
            words[at] = fold_case(word) if self.lowercase else word
        return words

    def phrase(self, words: list[str]) -> str:
        """The name of these words in a row."""
        return close_up(" ".join(words)) if self.name == "unicode" else " ".join(words)

    def spell(self, words: Sequence[str]) -> Tokens:
        """The result of `fold`, as `Tokens`."""
        tokens = Tokens.of_words(words)
        places = tokens.foldable()
        return Tokens.of_words(self.fold(words, places)) if places else tokens


def stands_alone(codes: np.ndarray) -> np.ndarray:
    """Which code points are tokens by themselves: unspaced scripts, symbols and most marks."""
    return Tokenizer("unicode", True).table[codes] >> KIND_SHIFT == SINGLE


class _Cursor(NamedTuple):
    """How far a `Tokens` is filled."""

    size: int  # Characters.
    tokens: int
    key: uint64  # Of the last token so far.
    previous: int  # The kind of the last character. MARK keeps the next in the same token.


@inline
def _is_digit(code: int) -> bool:
    return 0x30 <= code <= 0x39


@inline
def _spells_unknown(data: np.ndarray, position: int, stop: int) -> bool:
    matches = position + len(_UNKNOWN) <= stop
    for offset in range(len(_UNKNOWN)):
        either_case = 0x20 * (0 < offset < len(_UNKNOWN) - 1)
        matches = matches and data[uint64(position + offset)] | either_case == _UNKNOWN[offset]
    return matches


@inline
def _is_emoji(code: int) -> bool:
    return 0x2190 <= code < 0x2C00 or 0x1F000 <= code < 0x20000


@inline
def _character(tokens: Tokens, place: int) -> int:
    return as_int64(tokens.characters[uint64(place)])


@inline
def _append(tokens: Tokens, at: _Cursor, kind: int, code: int) -> _Cursor:
    """Add a SPACE, LETTER or SINGLE.

    Word ends are too irregular to predict, so nothing here branches: a space writes to places
    that the next token overwrites.
    """
    step = uint64(4 * at.previous + kind)
    begins, kept, first_key = _TRANSITIONS[0, step], _TRANSITIONS[1, step], _TRANSITIONS[2, step]
    tokens.characters[uint64(at.size)] = GAP
    tokens.starts[uint64(at.tokens)] = at.size
    size, count = at.size - begins, at.tokens - begins
    tokens.characters[uint64(size)] = code
    key = extend_key(at.key & ~uint64(begins), first_key ^ code)
    tokens.keys[uint64(count + kept)] = key
    return _Cursor(size - kept, count, key, kind)


@inline
def _after(at: _Cursor, previous: int) -> _Cursor:
    return _Cursor(at.size, at.tokens, at.key, as_int64(previous))


@inline
def _attach(tokens: Tokens, at: _Cursor, code: int) -> _Cursor:
    """Append a combining character to the current token, whatever its kind."""
    joined = _after(at, at.previous and MARK)
    return _append(tokens, joined, at.previous or LETTER, code)


@inline
def _detach_digit(tokens: Tokens, at: _Cursor) -> _Cursor:
    """Make the last character, which turns out to be on a keycap, a token of its own."""
    digit, key = _character(tokens, at.size - 1), tokens.keys[uint64(at.tokens - 1)]
    if _character(tokens, at.size - 2) == GAP:
        return _after(at, SINGLE)
    tokens.keys[uint64(at.tokens - 1)] = shorten_key(key, digit)
    return _append(
        tokens, _Cursor(at.size - 1, at.tokens, key, at.previous), as_int64(SINGLE), digit
    )


@inline
def _add_special(tokens: Tokens, at: _Cursor, table: np.ndarray, entry: int, after: int) -> _Cursor:
    """Add a character of a kind from JOINER on. `after` is the next one's entry."""
    kind, code = entry >> KIND_SHIFT, entry & CODE_MASK
    last = _character(tokens, at.size - 1) if at.previous else 0
    if kind == LIGATURE:
        for place in range(LONGEST_LIGATURE):
            letter = as_int64(table[uint64(code + place)])
            if letter:
                at = _append(tokens, at, as_int64(LETTER), letter)
        return at
    if kind == YIWN:
        return _append(tokens, at, as_int64(LETTER), _VEW if last == _ECH else code)
    if kind == FLAG:
        opens = at.previous != MARK and after >> KIND_SHIFT == FLAG
        return _after(_append(tokens, at, as_int64(SINGLE), code), MARK if opens else SINGLE)
    if kind == ACCENT and (last == _I if code == _DOT_ABOVE else _ALPHA <= last <= _OMEGA):
        return at
    if kind == MODIFIER:
        if _is_digit(last):
            at = _detach_digit(tokens, at)
        if not code or (at.previous != SINGLE and code != _KEYCAP):  # Folded away, or invisible.
            return at
    at = _attach(tokens, at, code)
    if kind == JOINER and at.previous == SINGLE and after >> KIND_SHIFT == SINGLE:
        first, following = (
            _character(tokens, tokens.starts[uint64(at.tokens - 1)] + 1),
            after & CODE_MASK,
        )
        emoji = _is_emoji(first) and _is_emoji(following)
        if emoji if code == _ZERO_WIDTH_JOINER else following >> 7 == code >> 7:  # One script.
            return _after(at, MARK)
    return at


@subroutine
def split_into(
    data: np.ndarray, position: int, stop: int, table: np.ndarray, tokens: Tokens, count: int
) -> int:
    """Add the tokens of `data[position:stop]` after the first `count`. Return the new count."""
    at = _Cursor(tokens.starts[uint64(count)] if count else 0, count, EMPTY_KEY, as_int64(SPACE))
    while position < stop:
        code, position = decode(data, position)
        entry = as_int64(table[uint64(code)])
        kind, code = entry >> KIND_SHIFT, entry & CODE_MASK
        if kind < MARK:
            at = _append(tokens, at, kind, code)
        elif kind == MARK:
            at = _attach(tokens, at, code)
        elif kind == ANGLE and _spells_unknown(data, position - 1, stop):
            at = _after(at, SPACE)
            for letter in _UNKNOWN:
                at = _append(tokens, at, as_int64(LETTER), as_int64(letter))
            at, position = _after(at, SPACE), position + len(_UNKNOWN) - 1
        elif kind != IGNORED:
            after = as_int64(table[uint64(decode(data, position)[0])] if position < stop else 0)
            if kind >= JOINER:
                at = _add_special(tokens, at, table, entry, after)
                continue
            inside = False  # As in "don't" and "3.14".
            if at.previous == LETTER and kind == APOSTROPHE:
                inside = after >> KIND_SHIFT == LETTER or after >> KIND_SHIFT >= YIWN
            elif at.previous == LETTER and kind == POINT:
                inside = _is_digit(after & CODE_MASK) and _is_digit(_character(tokens, at.size - 1))
            at = _append(tokens, at, LETTER if inside else SINGLE, code)
    tokens.characters[uint64(at.size)], tokens.starts[uint64(at.tokens)] = GAP, at.size
    return at.tokens


@kernel
def _split_all(
    data: np.ndarray, bounds: np.ndarray, table: np.ndarray, tokens: Tokens, offsets: np.ndarray
) -> None:
    for text in range(len(bounds) - 1):
        start, stop = bounds[text], bounds[text + 1]
        offsets[text + 1] = split_into(data, start, stop, table, tokens, offsets[text])
