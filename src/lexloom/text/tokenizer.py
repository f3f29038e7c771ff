"""Splits text into tokens, the same way on every Python: see docs/model-file.md for the rules."""

import functools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy import uint64

from lexloom.runtime.kernel import inline, kernel
from lexloom.text.index import EMPTY_KEY, extend_key

# Of the rules. A saved model keeps the version that it was trained with.
TOKENIZER_VERSION = 2

# Kinds of character. LETTERs run together, and a SINGLE (Han, Thai, punctuation) stands alone.
# The kinds from MARK on depend on their neighbours.
SPACE, LETTER, SINGLE, MARK, IGNORED, APOSTROPHE, POINT, ANGLE = range(8)
GAP = ord(" ")
_KIND_SHIFT = 24
_CODE_MASK = (1 << _KIND_SHIFT) - 1
_UNKNOWN = np.frombuffer(b"<unk>", np.uint8)
# All bits set where a token begins, by the previous kind (rows) and this one; the last row is for
# a mark. The compiler cannot see into a table, and so cannot turn its use back into branches.
_BEGINS = np.array([[0, -1, -1, 0], [0, 0, -1, 0], [0, -1, -1, 0], [0, 0, 0, 0]], np.int64).ravel()

_FIRST_COMBINING = 0xCC  # Text whose UTF-8 has no byte this large is composed already.
_is_composed = functools.partial(unicodedata.is_normalized, "NFC")


class Tokens(NamedTuple):
    """Spellings as " one two ": token i is `characters[starts[i] + 1 : starts[i + 1]]`."""

    characters: np.ndarray
    starts: np.ndarray
    keys: np.ndarray

    @classmethod
    def room_for(cls, size: int) -> "Tokens":
        """Buffers for the tokens of `size` bytes."""
        return cls(
            np.empty(2 * size + 2, np.int32),
            np.empty(size + 2, np.int64),
            np.empty(size + 1, uint64),
        )

    def words(self) -> list[str]:
        spelled = self.characters[1 : self.starts[len(self.keys)]].tobytes().decode("utf-32-le")
        return spelled.split(" ") if spelled else []


@dataclass(frozen=True)
class Tokenizer:
    name: str
    lowercase: bool
    version: int = TOKENIZER_VERSION

    @property
    def table(self) -> np.ndarray:
        return _character_table(self.name, self.lowercase)

    def split_all(self, texts: Sequence[str]) -> tuple[Tokens, np.ndarray]:
        """The tokens of all texts, and the offsets at which each text's tokens begin."""
        data, bounds = encode_all(texts)
        tokens, offsets = Tokens.room_for(len(data)), np.zeros(len(bounds), np.int64)
        _split_all(data, bounds, self.table, tokens, offsets)
        return tokens._replace(keys=tokens.keys[: offsets[-1]]), offsets

    def split(self, text: str) -> list[str]:
        return self.split_all([text])[0].words()


def encode(text: str) -> bytes:
    """Composed UTF-8. Half a surrogate pair passes through, and the tokenizer ignores it."""
    return unicodedata.normalize("NFC", text).encode("utf-8", "surrogatepass")


def encode_all(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of all texts, and the offsets of each text in them."""
    try:
        data, bounds = _joined(list(map(str.encode, texts)))
        if data.max(initial=0) < _FIRST_COMBINING or all(map(_is_composed, texts)):
            return data, bounds
    except UnicodeEncodeError:
        pass
    return _joined(list(map(encode, texts)))


def _joined(encoded: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    bounds = np.zeros(len(encoded) + 1, np.int64)
    np.fromiter(map(len, encoded), np.int64, len(encoded)).cumsum(out=bounds[1:])
    return np.frombuffer(b"".join(encoded), np.uint8), bounds


def stands_alone(codes: np.ndarray) -> np.ndarray:
    """Which code points are tokens by themselves: unspaced scripts, symbols and most marks."""
    return _character_table("unicode", True)[codes] >> _KIND_SHIFT == SINGLE


@functools.cache
def _character_table(name: str, lowercase: bool) -> np.ndarray:
    """For each code point, its kind above the code point that a token spells it with."""
    runs = np.loadtxt(Path(__file__).with_name("characters.txt"), np.int32)
    first, kind, to_plain, to_lower = runs.T
    if name == "whitespace":
        kind = np.where((kind == SPACE) | (kind == IGNORED) & (first == 0xD800), kind, LETTER)
        to_plain = 0 * to_plain
    change = (kind << _KIND_SHIFT) + to_plain + lowercase * to_lower
    table = np.repeat(change.astype(np.int32), np.diff(first, append=0x110000))
    table += np.arange(len(table), dtype=np.int32)
    return table


@inline
def _decode(data: np.ndarray, position: int) -> tuple[int, int]:
    """The code point at `position` of valid UTF-8, and the position after it."""
    code = np.int64(data[uint64(position)])
    if code < 0x80:
        return int(code), position + 1
    size = 2 + (code >= 0xE0) + (code >= 0xF0)
    code &= 0x7F >> size
    for follower in range(position + 1, position + size):
        code = code << 6 | data[uint64(follower)] & 0x3F
    return int(code), int(position + size)


@inline
def _is_digit(code: int) -> bool:
    return 0x30 <= code <= 0x39


@inline
def _spells_unknown(data: np.ndarray, position: int, stop: int) -> bool:
    matches = position + len(_UNKNOWN) <= stop
    for offset in range(len(_UNKNOWN)):
        either_case = 0x20 * (0 < offset < len(_UNKNOWN) - 1)
        matches = matches and data[position + offset] | either_case == _UNKNOWN[offset]
    return matches


@kernel
def split_into(
    data: np.ndarray, position: int, stop: int, table: np.ndarray, tokens: Tokens, count: int
) -> int:
    """Add the tokens of `data[position:stop]` after the first `count`. Return the new count."""
    characters, starts, keys = tokens
    size = starts[count] if count else 0
    previous, key = SPACE, EMPTY_KEY
    while position < stop:
        code, position = _decode(data, position)
        entry = table[uint64(code)]
        kind, code = entry >> _KIND_SHIFT, entry & _CODE_MASK
        if kind >= MARK:
            if kind == IGNORED:
                continue
            if kind == MARK:  # It goes on with any token, as a letter does with a word.
                kind = LETTER if previous == SPACE else previous
                previous = previous and MARK
            elif kind == ANGLE and _spells_unknown(data, position - 1, stop):
                characters[size], starts[count], key = GAP, size, EMPTY_KEY
                for offset in range(len(_UNKNOWN)):
                    characters[size + 1 + offset] = _UNKNOWN[offset]
                    key = extend_key(key, _UNKNOWN[offset])
                keys[count], previous = key, SPACE
                count, size, position = count + 1, size + 6, position + 4
                continue
            else:
                inside = False  # As in "don't" and "3.14".
                if previous == LETTER and position < stop:
                    after = table[_decode(data, position)[0]]
                    if kind == APOSTROPHE:
                        inside = after >> _KIND_SHIFT == LETTER
                    elif kind == POINT:
                        inside = _is_digit(characters[size - 1]) and _is_digit(after & _CODE_MASK)
                kind = LETTER if inside else SINGLE
        # Word ends are too irregular to predict, so from here on nothing branches: a space
        # writes to places that the next token overwrites.
        begins, kept = _BEGINS[uint64(4 * previous + kind)], _BEGINS[uint64(kind)]
        characters[uint64(size)] = GAP
        starts[uint64(count)] = size
        size -= begins
        count -= begins
        characters[uint64(size)] = code
        size -= kept
        key = extend_key(key & ~uint64(begins) | EMPTY_KEY & uint64(begins), code)
        keys[uint64(count + kept)] = key
        previous = kind
    characters[size], starts[count] = GAP, size
    return count


@kernel
def _split_all(
    data: np.ndarray, bounds: np.ndarray, table: np.ndarray, tokens: Tokens, offsets: np.ndarray
) -> None:
    for text in range(len(bounds) - 1):
        start, stop = bounds[text], bounds[text + 1]
        offsets[text + 1] = split_into(data, start, stop, table, tokens, offsets[text])
